// From pieces to what each column of a window holds. loadview/window.c does the same for pictures.

/** @import {About, Piece, Pieces, Span, Window} from "./types.js" */
import { EXACT, GROUP } from "./run.js";

/** As numbered in analysis/atlas/atlas.h. */
export const STATES = [
  "computing",
  "off-cpu",
  "taken",
  "sending",
  "other",
  "collective",
  "held-up",
  "waiting",
];
export const GAUGES = ["cpu", "memory", "paging", "network", "job", "taken"];
const GAUGE_FACTORS = [1e9, 1, 1e6, 100, 1e9, 1e9];
export const STRIPS = 4;

/** @param {Span} a @param {Span} b */
export const touches = (a, b) => a.to >= b.from && a.from <= b.to;

/** How much of a piece lies in a span. @param {Piece} piece @param {Span} span */
export function shareOf(piece, span) {
  const inside = Math.min(piece.to, span.to) - Math.max(piece.from, span.from);
  return inside < 0 ? 0 : piece.to > piece.from ? inside / (piece.to - piece.from) : 1;
}

/** In columns from the left. @param {Window} window @param {number} time */
export const position = ({ from, to, columns }, time) => (columns * (time - from)) / (to - from);

/** @param {Window} window @param {number} shift @returns {Window} */
export const shifted = ({ from, to, columns }, shift) => ({
  from: from - shift,
  to: to - shift,
  columns,
});

/** Of a call's mean length: n is from 2^(n-1) ns up to 2^n. @param {Piece} piece */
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

/** The columns of each key from `first` on. @param {Piece[]} pieces @param {Window} window @param {number} keys */
export function columnsOf(pieces, window, keys, first = 0) {
  const columns = emptyColumns(keys, window);
  for (const piece of pieces)
    if (touches(piece, window) && columns[piece.key - first])
      spread(window, columns[piece.key - first], piece, piece.amount);
  return columns;
}

/** A host's mean of each gauge. NaN is unknown. @param {Pieces} pieces @param {number} host @param {Window} window */
export function loadOf(pieces, host, window) {
  const sums = columnsOf(pieces("load", host), window, 2 * GAUGES.length);
  return GAUGE_FACTORS.map((factor, gauge) => {
    const known = sums[GAUGES.length + (gauge < STRIPS ? gauge : 0)];
    return sums[gauge].map((sum, i) => (known[i] > 0.01 ? ((1e9 / factor) * sum) / known[i] : NaN));
  });
}

/**
 * Passes on amounts that add up to the time that a task was in each site, or in -1, and state.
 * @param {About} about @param {Pieces} pieces @param {number} task @param {Span} span
 * @param {(site: number, state: number, piece: Piece, amount: number) => void} add
 */
export function eachState(about, pieces, task, span, add) {
  const stateOf = (/** @type {number} */ site) => about.sites[site]?.state ?? 0;
  const { from_ns: from, to_ns: to } = about.tasks[task];
  add(
    -1,
    0,
    {
      from,
      to,
      amount: to - from,
      key: 0,
      count: 1,
      bytes: 0,
      lost: 0,
      peer: -1,
      tag: -1,
      form: EXACT,
    },
    to - from,
  );
  for (const piece of pieces("calls", task)) {
    if (piece.form === GROUP || !touches(piece, span)) continue;
    const { site, parent } = about.nests[piece.key];
    add(site, stateOf(site), piece, piece.amount);
    add(parent, stateOf(parent), piece, -piece.amount);
  }
  for (const losses of [pieces("thefts", task), pieces("holdups", task)]) {
    for (const piece of losses) {
      if (!touches(piece, span)) continue;
      const site = Math.floor(piece.key / STATES.length) - 1;
      add(site, piece.key % STATES.length, piece, piece.amount);
      add(site, stateOf(site), piece, -piece.amount);
    }
  }
}

/** A task's share of each column, by state. @param {About} about @param {Pieces} pieces @param {number} task @param {Window} window @param {boolean[]} isHidden for each site */
export function statesOf(about, pieces, task, window, isHidden = []) {
  const layers = emptyColumns(STATES.length, window);
  eachState(about, pieces, task, window, (site, state, piece, amount) => {
    if (!isHidden[site]) spread(window, layers[state], piece, amount);
  });
  return layers;
}
