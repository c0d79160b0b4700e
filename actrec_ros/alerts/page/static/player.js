// Plays an incident's clip, and moves the cursor of the plot with it.

/** Start the player in `root`, unless it has already been started. */
export async function loadPlayer(root) {
  if (!root || root.isLoading) return;
  root.isLoading = true;
  let frames;
  try {
    frames = await (await fetch(root.dataset.source)).json();
  } catch {
    root.isLoading = false; // The next refresh retries.
    return;
  }
  const [image, button, slider, caption] = ["img", "button", "input", "span"].map((tag) =>
    root.querySelector(tag),
  );
  let timer = null;

  function showFrame(index) {
    const { time_s: timeS, image: url } = frames[index];
    const cursor = document.getElementById("cursor");
    image.src = url;
    slider.value = index;
    caption.textContent = `${timeS > 0 ? "+" : ""}${timeS.toFixed(1)} s`;
    slider.setAttribute("aria-valuetext", `${timeS.toFixed(1)} seconds`);
    cursor?.setAttribute("transform", `translate(${timeS * cursor.dataset.scale})`);
    cursor?.removeAttribute("visibility");
  }

  function pauseClip() {
    clearTimeout(timer);
    timer = null;
    button.textContent = "Play";
  }

  function playFrom(index) {
    showFrame(index);
    if (index === frames.length - 1 || !root.isConnected) return pauseClip();
    button.textContent = "Pause";
    timer = setTimeout(playFrom, 1000 * (frames[index + 1].time_s - frames[index].time_s), index + 1);
  }

  const landingIndex = Math.max(frames.findIndex((frame) => frame.time_s >= 0), 0);
  let hasStarted = false;
  slider.max = frames.length - 1;
  slider.oninput = () => {
    hasStarted = true;
    pauseClip();
    showFrame(slider.valueAsNumber);
  };
  button.onclick = () => {
    if (timer) return pauseClip();
    playFrom(hasStarted && slider.valueAsNumber < frames.length - 1 ? slider.valueAsNumber : 0);
    hasStarted = true;
  };
  button.disabled = slider.disabled = false;
  showFrame(landingIndex);
}
