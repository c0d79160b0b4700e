// Sound and vibration. Browsers allow both only after the first tap on the page.
const REPEAT_MS = 2500;
const SILENCE_MS = 120_000;
const TONES_HZ = { urgent: [880, 660, 880, 660], fault: [440, 330], test: [660] };
const VIBRATION_MS = [400, 150, 400];

const button = document.getElementById("sound");
let audio = null;
let alarmIds = [];
let silencedIds = [];
let silencedAt = -Infinity;
let playedAt = -Infinity;

const isSoundOn = () => audio?.state === "running";
const isRinging = () =>
  alarmIds.some((id) => !silencedIds.includes(id) || performance.now() - silencedAt > SILENCE_MS);

/** Ring while `ids` has an alarm that is not silenced. Call at every refresh. */
export function updateAlarm(ids, isUrgent) {
  alarmIds = ids;
  silencedIds = silencedIds.filter((id) => ids.includes(id));
  if (isRinging() && performance.now() - playedAt >= REPEAT_MS) {
    playedAt = performance.now();
    playTones(isUrgent ? TONES_HZ.urgent : TONES_HZ.fault);
  }
  renderButton();
}

function playTones(frequenciesHz) {
  if (audio) navigator.vibrate?.(VIBRATION_MS);
  if (!isSoundOn()) return;
  frequenciesHz.forEach((frequency, index) => {
    const oscillator = new OscillatorNode(audio, { type: "triangle", frequency });
    const startS = audio.currentTime + 0.25 * index;
    oscillator.connect(audio.destination);
    oscillator.start(startS);
    oscillator.stop(startS + 0.2);
  });
}

function renderButton() {
  const activeLabel = alarmIds.length ? (isRinging() ? "Silence 2 min" : "Silenced") : "Sound is on";
  const label = isSoundOn() ? activeLabel : "Turn sound on";
  if (button.textContent !== label) button.textContent = label;
  button.classList.toggle("attention", !isSoundOn());
}

async function enableSound() {
  if (navigator.audioSession) navigator.audioSession.type = "playback"; // Overrides iOS's mute switch.
  audio ??= Object.assign(new AudioContext(), { onstatechange: renderButton });
  await audio.resume();
  renderButton();
}

button.addEventListener("click", async () => {
  if (isSoundOn() && isRinging()) {
    [silencedIds, silencedAt] = [alarmIds, performance.now()];
  } else {
    silencedIds = [];
    await enableSound();
    playTones(TONES_HZ.test);
  }
  renderButton();
});
document.addEventListener("click", () => isSoundOn() || enableSound());
renderButton();
