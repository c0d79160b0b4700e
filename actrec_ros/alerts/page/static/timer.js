// A worker's timers keep their rate in a background tab; the document's drop to one a minute.
setInterval(() => postMessage("tick"), 1500);
