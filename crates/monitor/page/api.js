// @ts-check
// Requests to the rig, and the types of its documents.

/**
 * @typedef {object} Row
 * @property {string} key Identifies the row between polls. For a pool or device, its index.
 * @property {string} tone
 * @property {string[]} cells
 * @property {string[]} [commands]
 */
/** @typedef {{title: string, columns: string[], rows: Row[]}} Table */
/** @typedef {{time: number, rates: number[], implied: number | null}} Sample `time` is an uptime. */
/**
 * @typedef {object} Chart
 * @property {string | null} algorithm The algorithm of every sample.
 * @property {Sample[]} samples
 * @property {number} max_interval The longest time between two connected samples, in seconds.
 * @property {number} ceiling The hashrate at the chart's top.
 * @property {string[]} ticks
 */
/** @typedef {{is_mining: boolean, tone: string, headline: string, details: string[]}} EarningState */
/** @typedef {Chart & {title: string, state: EarningState, totals: [string, string][], devices: Table}} Group */
/**
 * @typedef {object} RigFields
 * @property {string} worker
 * @property {string} version
 * @property {string} headline
 * @property {number} uptime In seconds.
 * @property {boolean} paused
 * @property {boolean} may_control
 * @property {Group[]} other_groups
 * @property {Table[]} others The pools, followed by further tables.
 */
/** @typedef {Group & RigFields} PageDocument */

const REQUEST_TIMEOUT_MS = 5000;

/** A response with an error status. */
export class HttpError extends Error {
  /** @param {number} status @param {string} message */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** Keeps `token` until the tab closes. @type {(token: string) => void} */
export function setToken(token) {
  sessionStorage.setItem("token", token);
}

/** Posts `body` if there is one. @type {(path: string, body?: object) => Promise<any>} */
export async function fetchJson(path, body) {
  const token = sessionStorage.getItem("token");
  const headers = new Headers(body ? { "Content-Type": "application/json" } : {});
  // A header takes bytes, and the rig compares UTF-8.
  if (token) headers.set("Authorization", `Bearer ${String.fromCharCode(...new TextEncoder().encode(token))}`);
  const options = body ? { method: "POST", body: JSON.stringify(body) } : {};
  const response = await fetch(path, { ...options, headers, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
  const json = await response.json();
  if (!response.ok) throw new HttpError(response.status, json.error);
  return json;
}

/** @type {(pageDocument: PageDocument) => Group[]} */
export function listGroups(pageDocument) {
  return [pageDocument, ...pageDocument.other_groups];
}
