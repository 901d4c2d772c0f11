// @ts-check
// Hashrate charts.

/** @import {Chart, Sample} from "./api.js" */
import { createElement } from "./dom.js";

/** @typedef {(sample: Sample) => number | null} HashrateGetter */

const VIEW_BOX_SIZE = 1000;
/** A chart up to this duration labels its time axis with seconds, and a longer one with weekdays. */
const MAX_SHORT_SECONDS = 600;

/**
 * Creates a group's chart with both axes. `startTime` is the Unix time of uptime 0, in milliseconds.
 * @type {(chart: Chart, startTime: number) => Element}
 */
export function createGroupChart(chart, startTime) {
  if (chart.samples.length === 0) return createElement("small", {}, "No samples yet.");
  const [first, last] = getTimeRange(chart);
  /** @type {Intl.DateTimeFormatOptions} */
  const extraField = last - first > MAX_SHORT_SECONDS ? { weekday: "short" } : { second: "2-digit" };
  const format = new Intl.DateTimeFormat(undefined, { hour: "numeric", minute: "2-digit", ...extraField });
  const times = [first, (first + last) / 2, last];
  /** @type {(className: string, labels: string[]) => Element} */
  const createAxis = (className, labels) =>
    createElement("div", { class: className }, ...labels.map((label) => createElement("span", {}, label)));
  return createElement(
    "div",
    { class: "chart" },
    createAxis("y-axis", chart.ticks),
    createPlot(chart, chart.ceiling, {
      implied: (sample) => sample.implied,
      measured: (sample) => sample.rates.reduce((sum, hashrate) => sum + hashrate, 0),
    }),
    createAxis("x-axis", times.map((time) => format.format(startTime + 1000 * time))),
  );
}

/** @type {(chart: Chart, deviceIndex: number) => Element} */
export function createDeviceChart(chart, deviceIndex) {
  const maxHashrate = Math.max(1, ...chart.samples.map((sample) => sample.rates[deviceIndex]));
  return createPlot(chart, 1.1 * maxHashrate, { measured: (sample) => sample.rates[deviceIndex] });
}

/** @type {(chart: Chart) => [number, number]} */
function getTimeRange({ samples, max_interval }) {
  const first = samples[0]?.time ?? 0;
  return [first, Math.max(samples.at(-1)?.time ?? 0, first + max_interval)];
}

/** `series` maps class names to lines. @type {(chart: Chart, ceiling: number, series: Record<string, HashrateGetter>) => Element} */
function createPlot(chart, ceiling, series) {
  return createElement(
    "svg",
    { viewBox: `0 0 ${VIEW_BOX_SIZE} ${VIEW_BOX_SIZE}`, preserveAspectRatio: "none", "aria-hidden": true },
    ...Object.entries(series).map(([className, getHashrate]) =>
      createElement("path", { class: className, d: formatPath(chart, ceiling, getHashrate) }),
    ),
  );
}

/** Leaves a gap where samples are missing. @type {(chart: Chart, ceiling: number, getHashrate: HashrateGetter) => string} */
function formatPath(chart, ceiling, getHashrate) {
  const [first, last] = getTimeRange(chart);
  const samples = chart.samples.filter((sample) => getHashrate(sample) !== null);
  const segments = samples.map((sample, index) => {
    const fractions = [(sample.time - first) / (last - first), 1 - getHashrate(sample) / ceiling];
    const point = fractions.map((fraction) => (VIEW_BOX_SIZE * fraction).toFixed(1)).join(" ");
    const isConnected = index > 0 && sample.time - samples[index - 1].time <= chart.max_interval;
    // The short horizontal line makes a single sample visible.
    return isConnected ? `L${point}` : `M${point}h2`;
  });
  return segments.join("");
}
