// @ts-check
// Polls the rig's statistics, and sends the user's commands.

/** @import {PageDocument} from "./api.js" */
/** @import {PageState, Snapshot} from "./view.js" */
import { fetchJson, HttpError, listGroups, setToken } from "./api.js";
import { getElement } from "./dom.js";
import { renderPage } from "./view.js";

const POLL_INTERVAL_MS = 2000;
/** A hidden tab polls too, since its title shows the hashrate. */
const HIDDEN_POLL_INTERVAL_MS = 10_000;
/** The rig publishes statistics once per second. */
const MAX_SNAPSHOT_AGE_MS = 6000;
const DAY_CHART_INTERVAL_SECONDS = 60;
const COMMAND_RESULT_DURATION_MS = 10_000;

/** @type {PageState} */
const state = { snapshot: null, failure: null, showsDay: false };
let startedPollCount = 0;
/** The number of the latest poll that `state` reflects. Polls can finish out of order. */
let appliedPollNumber = 0;
let commandResultTimer = 0;

/** Identifies the content of `history.json`. @type {(pageDocument: PageDocument) => string} */
function getDayChartKey(pageDocument) {
  const algorithms = listGroups(pageDocument).map((group) => group.algorithm);
  return [Math.floor(pageDocument.uptime / DAY_CHART_INTERVAL_SECONDS), ...algorithms].join();
}

/** @type {() => Promise<Snapshot>} */
async function fetchSnapshot() {
  /** @type {PageDocument} */
  const pageDocument = await fetchJson("page.json");
  const previous = state.snapshot;
  const time = previous?.pageDocument.uptime === pageDocument.uptime ? previous.time : Date.now();
  if (!state.showsDay) return { pageDocument, time, dayCharts: [] };
  const hasCurrentCharts =
    !state.failure &&
    previous?.dayCharts.length > 0 &&
    previous.dayCharts.every((chart) => chart.samples.length > 0) &&
    getDayChartKey(previous.pageDocument) === getDayChartKey(pageDocument);
  return { pageDocument, time, dayCharts: hasCurrentCharts ? previous.dayCharts : (await fetchJson("history.json")).groups };
}

/** @type {(snapshot: Snapshot) => boolean} */
function isExpired(snapshot) {
  return Date.now() - snapshot.time > MAX_SNAPSHOT_AGE_MS;
}

/** @type {() => Promise<Partial<PageState>>} */
async function fetchStateChanges() {
  try {
    const snapshot = await fetchSnapshot();
    const failure = { title: "Not updating", message: "The rig answers, but its statistics have stopped changing." };
    return { snapshot, failure: isExpired(snapshot) ? failure : null };
  } catch (error) {
    if (!(error instanceof HttpError)) {
      return { failure: { title: "No answer", message: "The rig does not answer. Trying again." } };
    }
    if (![401, 403].includes(error.status)) {
      return { failure: { title: "Refused", message: `Refused: ${error.message}.` } };
    }
    const message = error.status === 403 ? "That is not this rig's token." : "";
    return { snapshot: null, failure: { title: "Token needed", message, needsToken: true } };
  }
}

/** @type {() => Promise<void>} */
async function refreshPage() {
  const pollNumber = ++startedPollCount;
  const changes = await fetchStateChanges();
  if (pollNumber < appliedPollNumber) return;
  appliedPollNumber = pollNumber;
  renderPage(Object.assign(state, changes));
}

/** Marks the statistics as stale until the next poll. @type {() => void} */
function markSuspended() {
  state.failure ??= { title: "Not updating", message: "Waiting for the rig." };
  renderPage(state);
}

/** @type {(text: string, tone: string) => void} */
function showCommandResult(text, tone) {
  const element = getElement("command-result");
  Object.assign(element, { textContent: text, className: `state ${tone}`, hidden: !text });
  clearTimeout(commandResultTimer);
  commandResultTimer = setTimeout(() => (element.hidden = true), COMMAND_RESULT_DURATION_MS);
}

/** Returns whether the rig has executed `command`. @type {(command: object, confirmation?: string) => Promise<boolean>} */
async function sendCommand(command, confirmation = "") {
  try {
    await fetchJson("command", command);
    showCommandResult(confirmation, "good");
    return true;
  } catch (error) {
    const isRefused = error instanceof HttpError;
    showCommandResult(isRefused ? `Not done: ${error.message}.` : "The rig did not confirm the command.", "bad");
    return false;
  } finally {
    refreshPage();
  }
}

document.addEventListener("click", ({ target, detail: clickCount }) => {
  if (!(target instanceof HTMLButtonElement)) return;
  const { command, index, range } = target.dataset;
  // The first click of a double click changes which command is under the pointer.
  if (command && clickCount < 2) sendCommand({ command, index: Number(index) });
  if (range) {
    state.showsDay = range === "day";
    renderPage(state);
    refreshPage();
  }
});

getElement("login").addEventListener("submit", (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  setToken(String(new FormData(form).get("token")));
  form.reset();
  refreshPage();
});

getElement("add-pool").addEventListener("submit", async (event) => {
  event.preventDefault();
  const form = /** @type {HTMLFormElement} */ (event.target);
  if (form.ariaBusy) return;
  const { group, url, user, password } = Object.fromEntries(new FormData(form));
  const command = { command: "add_pool", group: Number(group), url, user: String(user).trim(), password };
  form.ariaBusy = "true";
  if (await sendCommand(command, "The pool is added as a fallback.")) form.reset();
  form.ariaBusy = null;
});

// A browser freezes background tabs, and keeps their titles.
document.addEventListener("freeze", markSuspended);
document.addEventListener("visibilitychange", () => {
  if (document.hidden) return;
  if (state.snapshot && isExpired(state.snapshot)) markSuspended();
  refreshPage();
});

for (;;) {
  await refreshPage();
  await new Promise((resolve) => setTimeout(resolve, document.hidden ? HIDDEN_POLL_INTERVAL_MS : POLL_INTERVAL_MS));
}
