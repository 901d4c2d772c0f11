// @ts-check
// Renders the page from its state.

/** @import {Chart, Group, PageDocument, Row, Table} from "./api.js" */
import { listGroups } from "./api.js";
import { createDeviceChart, createGroupChart } from "./chart.js";
import { createElement, getElement, patchChildren } from "./dom.js";

/**
 * @typedef {object} Snapshot
 * @property {PageDocument} pageDocument
 * @property {Chart[]} dayCharts By group index. Empty until they are fetched.
 * @property {number} time The Unix time at which its `uptime` was first seen, in milliseconds.
 */
/**
 * @typedef {object} PageState
 * @property {Snapshot | null} snapshot The latest statistics. They are stale if there is a `failure`.
 * @property {{title: string, message: string, needsToken?: boolean} | null} failure
 * @property {boolean} showsDay Whether the charts cover 24 hours instead of 5 minutes.
 */

/** @type {Record<string, string>} */
const COMMAND_LABELS = {
  pause: "Pause",
  resume: "Resume",
  switch_pool: "Switch",
  enable_pool: "Enable",
  disable_pool: "Disable",
  remove_pool: "Remove",
  enable_device: "Enable",
  disable_device: "Disable",
};
/** The columns that may wrap. All others hold numbers or short names. */
const TEXT_COLUMNS = new Set(["Name", "Pool", "Where", "What"]);

/** @type {(state: PageState) => void} */
export function renderPage({ snapshot, failure, showsDay }) {
  const rig = snapshot?.pageDocument;
  const groups = rig ? listGroups(rig) : [];
  const liveGroups = failure ? [] : groups;
  const hasControls = Boolean(rig?.may_control);
  /** @type {(id: string, ...children: import("./dom.js").Child[]) => void} */
  const patch = (id, ...children) => patchChildren(getElement(id), ...children);

  const summaries = liveGroups.map(({ state, totals }) => (state.is_mining ? totals[0][1] : state.headline));
  document.title = [failure?.title, ...new Set(summaries), rig?.worker, "Adit"].filter(Boolean).join(" · ");
  const age = snapshot ? ` The statistics below are from ${new Date(snapshot.time).toLocaleString()}.` : "";
  patch("connection-error", failure?.message && failure.message + age);
  getElement("connection-error").hidden = !failure?.message;
  getElement("login").hidden = !failure?.needsToken;
  getElement("statistics").classList.toggle("stale", Boolean(failure));

  patch("worker", rig?.worker ?? "Adit");
  patch("headline", !failure && rig?.headline);
  patch("rig-controls", hasControls && createCommandButton(rig.paused ? "resume" : "pause"));
  patch("states", ...liveGroups.map((group) => createEarningState(group, groups.length > 1)));
  patch("groups", ...groups.map((group, index) => createGroup(group, snapshot, index, showsDay)));
  const [pools, ...tables] = (rig?.others ?? []).map((table) => table.rows.length > 0 && createTable(table));
  patch("pools", pools);
  renderPoolForm(hasControls ? groups : []);
  patch("tables", ...tables);
  const hint = hasControls ? "" : " · Read-only: --http-access-token and --http-no-restricted enable the controls.";
  patch("footer", ...markFlags(rig ? `Adit ${rig.version}${hint}` : ""));
  // A miner that restarts may number its pools and devices differently.
  for (const button of document.querySelectorAll("button[data-command], #add-pool button")) {
    button.toggleAttribute("disabled", Boolean(failure));
  }
}

/** Keeps each command-line flag on one line. @type {(text: string) => (Element | string)[]} */
function markFlags(text) {
  const parts = text.split(/(?<= )(--?[a-z][a-z-]{0,24})\b/);
  return parts.map((part, index) => (index % 2 === 1 ? createElement("code", {}, part) : part));
}

/** @type {(group: Group, showsTitle: boolean) => Element} */
function createEarningState({ title, state }, showsTitle) {
  return createElement(
    "div",
    { class: `state ${state.tone}` },
    createElement(
      "h2",
      {},
      createElement("span", { role: "status" }, state.headline),
      showsTitle && createElement("small", {}, title),
    ),
    ...state.details.map((detail) => createElement("p", {}, ...markFlags(detail))),
  );
}

/** @type {(group: Group, snapshot: Snapshot, groupIndex: number, showsDay: boolean) => Element} */
function createGroup(group, { pageDocument, dayCharts, time }, groupIndex, showsDay) {
  // The two documents are separate responses, and the algorithm may change between them.
  const hasDayChart = dayCharts[groupIndex]?.algorithm === group.algorithm;
  const dayChart = hasDayChart ? dayCharts[groupIndex] : { ...group, samples: [] };
  const chart = showsDay ? dayChart : group;
  const totals = group.totals.map(([name, value]) =>
    createElement("div", {}, createElement("dt", {}, name), createElement("dd", {}, value)),
  );
  const chartHeading = createElement(
    "div",
    { class: "chart-heading" },
    createElement("h2", {}, "Hashrate"),
    createElement(
      "div",
      { class: "legend" },
      createElement("span", { class: "measured" }, "measured"),
      createElement("span", { class: "implied" }, "by shares"),
    ),
    createElement(
      "div",
      { class: "buttons" },
      createElement("button", { "data-range": "recent", "aria-pressed": String(!showsDay) }, "5 minutes"),
      createElement("button", { "data-range": "day", "aria-pressed": String(showsDay) }, "24 hours"),
    ),
  );
  return createElement(
    "article",
    {},
    createElement("h2", { class: "title" }, group.title),
    createElement("dl", { class: "totals" }, ...totals),
    createElement("section", {}, chartHeading, createGroupChart(chart, time - 1000 * pageDocument.uptime)),
    createTable(group.devices, chart),
  );
}

/** With a `chart`, each row shows its device's hashrate. @type {(table: Table, chart?: Chart) => Element} */
function createTable({ title, columns, rows }, chart) {
  /** @type {(row: Row, rowIndex: number) => Element} */
  const createRow = ({ key, tone, cells, commands }, rowIndex) =>
    createElement(
      "tr",
      { "data-key": key, class: tone },
      ...columns.map((name, index) =>
        createElement("td", { "data-key": name, class: TEXT_COLUMNS.has(name) && "text" }, cells[index]),
      ),
      chart && createElement("td", { class: "graph" }, createDeviceChart(chart, rowIndex)),
      commands?.length > 0 &&
        createElement(
          "td",
          { class: "buttons" },
          ...commands.map((command) => createCommandButton(command, key, cells[0])),
        ),
    );
  const headings = createElement("tr", {}, ...columns.map((name) => createElement("th", { "data-key": name }, name)));
  return createElement(
    "section",
    { "data-key": title },
    createElement("h2", {}, title),
    createElement("table", {}, createElement("thead", {}, headings), createElement("tbody", {}, ...rows.map(createRow))),
  );
}

/** `index` and `target` identify a pool or device. @type {(command: string, index?: string, target?: string) => Element} */
function createCommandButton(command, index, target) {
  const label = COMMAND_LABELS[command];
  const attributes = { "data-command": command, "data-index": index ?? false, "aria-label": target ? `${label} ${target}` : false };
  // The two commands of a toggle share a key, so the button keeps the focus.
  const key = command.replace(/^(enable|disable|pause|resume)/, "toggle");
  return createElement("button", { ...attributes, "data-key": key }, label);
}

/** Removes the form if `groups` is empty. Otherwise entered text stays. @type {(groups: Group[]) => void} */
function renderPoolForm(groups) {
  const container = getElement("add-pool");
  if (groups.length === 0) return container.replaceChildren();
  const template = /** @type {HTMLTemplateElement} */ (getElement("add-pool-template"));
  if (!container.hasChildNodes()) container.append(template.content.cloneNode(true));
  const select = container.querySelector("select");
  patchChildren(select, ...groups.map(({ title }, index) => createElement("option", { value: index }, title)));
  select.parentElement.hidden = groups.length === 1;
}
