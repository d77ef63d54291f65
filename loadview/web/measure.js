// From intervals to what each column of a window holds, as loadview/query/window.c does for pictures.

/** @import {Metadata, Interval, Intervals, Span, Window} from "./types.js" */
import { C, STATES, STRIPS } from "./constants.js";
import { sourceOf } from "./format.js";

/** @param {Span} a @param {Span} b */
export const touches = (a, b) => a.to >= b.from && a.from <= b.to;

/** How much of an interval lies in a span. @param {Span} interval @param {Span} span */
export function shareOf(interval, span) {
  const inside = Math.min(interval.to, span.to) - Math.max(interval.from, span.from);
  return inside < 0 ? 0 : interval.to > interval.from ? inside / (interval.to - interval.from) : 1;
}

/** In columns from the left. @param {Window} window @param {number} time */
export const position = ({ from, to, columns }, time) => (columns * (time - from)) / (to - from);

/** @param {Window} window @param {number} shift @returns {Window} */
export const shifted = ({ from, to, columns }, shift) => ({
  from: from - shift,
  to: to - shift,
  columns,
});

/** Of a call's mean length: n is from 2^(n-1) ns up to 2^n. @param {Interval} interval */
export function octaveOf({ amount, count }) {
  const mean = Math.floor(amount / Math.max(count, 1));
  return mean > 0 ? Math.floor(Math.log2(mean + 0.5)) + 1 : 0;
}

/** Adds what each column gets of an amount in a nanosecond. @param {Window} window @param {Float32Array} columns @param {Span} span @param {number} amount */
export function spread(window, columns, span, amount) {
  const right = Math.min(position(window, span.to), window.columns);
  const rate = amount / (span.to - span.from);
  for (let left = Math.max(position(window, span.from), 0); left < right;) {
    const column = Math.floor(left);
    const next = Math.min(column + 1, right);
    columns[column] += rate * (next - left);
    left = next;
  }
}

/** @param {number} count @param {Window} window */
export const emptyColumns = (count, window) =>
  Array.from({ length: count }, () => new Float32Array(window.columns));

/** The columns of each key from `first` on. @param {Interval[]} intervals @param {Window} window @param {number} keys */
export function columnsOf(intervals, window, keys, first = 0) {
  const columns = emptyColumns(keys, window);
  for (const interval of intervals)
    if (touches(interval, window) && columns[interval.key - first])
      spread(window, columns[interval.key - first], interval, interval.amount);
  return columns;
}

/** A host's mean of each gauge. NaN is unknown. @param {Intervals} intervals @param {number} host @param {Window} window */
export function loadOf(intervals, host, window) {
  const sums = columnsOf(intervals("load", host), window, 2 * C.GAUGE_FACTORS.length);
  return C.GAUGE_FACTORS.map((factor, gauge) => {
    const known = sums[C.GAUGE_FACTORS.length + (gauge < STRIPS.length ? gauge : C.GAUGE_CPU)];
    return sums[gauge].map((sum, i) => (known[i] > 0.01 ? ((1e9 / factor) * sum) / known[i] : NaN));
  });
}

/**
 * Passes on amounts that add up to the time that a task was in each site, or in -1, and state.
 * @param {Metadata} metadata @param {Intervals} intervals @param {number} task @param {Span} span
 * @param {(site: number, state: number, span: Span, amount: number) => void} add
 */
export function eachState(metadata, intervals, task, span, add) {
  const { from_ns: from, to_ns: to, outside } = metadata.tasks[task];
  const stateOf = (/** @type {number} */ site) => metadata.sites[site]?.state ?? outside;
  add(-1, outside, { from, to }, to - from);
  for (const interval of intervals("calls", task)) {
    if (interval.kind === C.INTERVAL_GROUPED || !touches(interval, span)) continue;
    const { site, parent } = metadata.call_paths[interval.key];
    add(site, stateOf(site), interval, interval.amount);
    add(parent, stateOf(parent), interval, -interval.amount);
  }
  for (const losses of [intervals("delays", task), intervals("wait_states", task)]) {
    for (const interval of losses) {
      if (!touches(interval, span)) continue;
      const site = Math.floor(interval.key / C.STATES.length) - 1;
      add(site, interval.key % C.STATES.length, interval, interval.amount);
      add(site, stateOf(site), interval, -interval.amount);
    }
  }
}

/** A task's share of each column, by state. @param {Metadata} metadata @param {Intervals} intervals @param {number} task @param {Window} window @param {boolean[]} isHidden for each site */
export function statesOf(metadata, intervals, task, window, isHidden = []) {
  const layers = emptyColumns(STATES.length, window);
  eachState(metadata, intervals, task, window, (site, state, interval, amount) => {
    if (!isHidden[site]) spread(window, layers[state], interval, amount);
  });
  return layers;
}

/** For each site, whether it matches. @param {Metadata} metadata @param {string} text */
export function matchingSites(metadata, text) {
  const wanted = text.trim().toLowerCase();
  return metadata.sites.map(
    (site) =>
      wanted !== "" &&
      [site.name, sourceOf(site)].some((name) => name.toLowerCase().includes(wanted)),
  );
}
