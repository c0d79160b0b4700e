// Polls, navigates and submits without leaving the document: a failed request then cannot end the
// polling, and the browser's permission to play sound lasts.
import { updateAlarm } from "./alarm.js";
import { keepOrder, patchNode } from "./patch.js";
import { loadPlayer } from "./player.js";

const REQUEST_TIMEOUT_MS = 5000;
const OFFLINE_ALARM_DELAY_MS = 5000; // A shorter outage is shown, but makes no sound.
const ORDER_LOCK_MS = 5000; // Cards keep their order for this long after a touch.
const TAP_GUARD_MS = 1000; // A button ignores taps for this long after it has moved or appeared.
const MOVE_TOLERANCE_PX = 12;
const MESSAGE_DURATION_MS = 8000;
const NAME_COOKIE = "actrec_name";

const getElement = (id) => document.getElementById(id);
const getSubmitButtons = () => [...document.querySelectorAll("main form button")];
const movedAt = new WeakMap();
let touchedAt = -Infinity;
let offlineSince = null;
let requestCount = 0;
let pendingCount = 0;
let isSubmitting = false;
let hasBeenSignedIn = false;
let messageTimer = null;

/** Return the response and its document, or null if the node did not produce one. */
async function fetchDocument(url, options) {
  const abort = new AbortController();
  const timer = setTimeout(() => abort.abort(), REQUEST_TIMEOUT_MS);
  try {
    const response = await fetch(url, { ...options, signal: abort.signal });
    const page = new DOMParser().parseFromString(await response.text(), "text/html");
    return page.getElementById("banner") && response.status < 500 ? { response, page } : null;
  } catch {
    return null;
  } finally {
    clearTimeout(timer);
  }
}

/** Run `fetchDocument`, and track the connection. A later request makes the result stale. */
async function sendRequest(url, options) {
  const requestIndex = ++requestCount;
  pendingCount++;
  const result = await fetchDocument(url, options);
  pendingCount--;
  offlineSince = result ? null : (offlineSince ?? performance.now());
  document.body.classList.toggle("offline", !result);
  getElement("offline").hidden = Boolean(result);
  return result && { ...result, isStale: requestIndex !== requestCount };
}

function renderDocument(page, isNavigation = false) {
  const focused = document.activeElement;
  const focusedCard = focused.closest("article");
  const tops = new Map(getSubmitButtons().map((b) => [b, b.getBoundingClientRect().top]));
  const [list, targetList] = [getElement("cards"), page.getElementById("cards")];
  if (list && targetList && performance.now() - touchedAt < ORDER_LOCK_MS) keepOrder(list, targetList);
  formatTimes(page);
  document.title = page.title;
  showRefusal(page);
  if (isNavigation) getElement("main").replaceChildren();
  for (const id of ["banner", "main", "tabs"]) patchNode(getElement(id), page.getElementById(id));
  for (const button of isNavigation ? [] : getSubmitButtons()) {
    const distancePx = Math.abs(button.getBoundingClientRect().top - (tops.get(button) ?? Infinity));
    if (distancePx > MOVE_TOLERANCE_PX) movedAt.set(button, performance.now());
  }
  const url = new URL(getElement("main").dataset.url, location).href;
  if (url !== location.href) history.replaceState(null, "", url);
  if (document.activeElement !== focused) {
    (focused.isConnected ? focused : focusedCard)?.focus({ preventScroll: true });
  }
  loadPlayer(document.querySelector(".player"));
}

function formatTimes(root) {
  for (const element of root.querySelectorAll("time")) {
    const date = new Date(element.dateTime);
    const isToday = date.toDateString() === new Date().toDateString();
    const year = date.getFullYear() === new Date().getFullYear() ? undefined : "numeric";
    const day = isToday ? {} : { day: "numeric", month: "short", year };
    element.textContent = date.toLocaleString([], { ...day, hour: "numeric", minute: "2-digit" });
  }
}

function showMessage(text) {
  getElement("message").textContent = text;
  clearTimeout(messageTimer);
  messageTimer = setTimeout(() => (getElement("message").textContent = ""), MESSAGE_DURATION_MS);
}

/** Show the page's refusal, if it has one, as a message that outlasts the next refresh. */
function showRefusal(page) {
  const refusal = page.getElementById("refusal");
  if (refusal) showMessage(refusal.textContent);
  return Boolean(refusal);
}

function checkAlarms() {
  const { alarms, level } = getElement("banner").dataset;
  const isSignedOut = level === "signed-out";
  const isOffline = offlineSince !== null && performance.now() - offlineSince > OFFLINE_ALARM_DELAY_MS;
  hasBeenSignedIn ||= !isSignedOut;
  const ids = alarms.split(" ").filter(Boolean);
  if (isOffline || (isSignedOut && hasBeenSignedIn)) ids.push("offline");
  updateAlarm(ids, level === "urgent");
}

async function refreshPage() {
  if (!pendingCount) {
    const result = await sendRequest(getElement("main").dataset.url);
    if (result && !result.isStale) renderDocument(result.page);
  }
  checkAlarms();
}

async function openPage(url, shouldPushState) {
  const result = await sendRequest(url);
  if (!result) return showMessage("No connection. Try again in a moment.");
  if (result.isStale) return;
  if (shouldPushState && url !== location.href) history.pushState(null, "", url);
  renderDocument(result.page, true);
  scrollTo(0, 0);
  getElement("main").focus({ preventScroll: true });
}

async function submitForm(form, submitter) {
  const body = new URLSearchParams(new FormData(form));
  if (submitter?.name) body.set(submitter.name, submitter.value);
  isSubmitting = true;
  const result = await sendRequest(form.getAttribute("action"), { method: "POST", body });
  isSubmitting = false;
  if (!result) return showMessage("No connection, so that may not have been saved. Try again.");
  if (showRefusal(result.page)) return;
  showMessage(result.response.ok ? form.dataset.success : "Nothing was saved. Sign in first.");
  if (!result.isStale) renderDocument(result.page);
  checkAlarms();
}

document.addEventListener("submit", (event) => {
  event.preventDefault();
  if (performance.now() - (movedAt.get(event.submitter) ?? -Infinity) < TAP_GUARD_MS) {
    showMessage("The list has just changed. Check the room, then tap again.");
  } else if (!isSubmitting) {
    submitForm(event.target, event.submitter);
  }
});
document.addEventListener("click", (event) => {
  const link = event.target.closest("a[href]:not([target])");
  if (!link || event.ctrlKey || event.metaKey || event.shiftKey) return;
  event.preventDefault();
  openPage(link.href, true);
});
for (const type of ["pointerdown", "pointerup", "keydown", "click"]) {
  getElement("main").addEventListener(type, () => (touchedAt = performance.now()), true);
}
addEventListener("popstate", () => openPage(location.href, false));
document.addEventListener("visibilitychange", refreshPage);

getElement("name").addEventListener("input", ({ target }) => {
  const name = encodeURIComponent(target.value.trim());
  document.cookie = `${NAME_COOKIE}=${name}; Max-Age=34560000; SameSite=Lax`;
});
getElement("name").addEventListener("keydown", (event) => event.key === "Enter" && event.target.blur());

getElement("toolbar").hidden = false;
formatTimes(document);
showRefusal(document);
loadPlayer(document.querySelector(".player"));
checkAlarms();
new Worker("timer.js").onmessage = refreshPage;
