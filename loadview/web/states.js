// One row of the timeline: its states, its nested regions, and what is lit up in it.

/** @import {Interval, Window} from "./types.js" */
/** @import {Frame, Row} from "./rows.js" */
import { C, STATES, UNKNOWN } from "./constants.js";
import { colour, hatching, stack, write } from "./dom.js";
import {
  columnsOf,
  emptyColumns,
  octaveOf,
  position,
  shifted,
  spread,
  statesOf,
  touches,
} from "./measure.js";
import { LANE_HEIGHT } from "./rows.js";

const PATH_GAP = 4;

/** Without the findings, a wait that they caused is like any other. @type {Record<string, string>} */
const UNBLAMED = { taken: "off-cpu", "held-up": "waiting" };

/** The last layer is the critical path. @param {Frame} frame @param {Row} row */
function mixOf({ view, window, intervals, isHidden }, row) {
  const sums = emptyColumns(STATES.length + 1, window);
  for (const task of row.tasks) {
    const own = shifted(window, view.run.shiftOf(task));
    const layers = [
      ...statesOf(view.run.metadata, intervals, task, own, isHidden),
      ...columnsOf(intervals("path", task), own, 1),
    ];
    const [there] = row.cpu === null ? [] : columnsOf(intervals("cpus", task), own, 1, row.cpu);
    layers.forEach((layer, state) =>
      layer.forEach((share, i) => (sums[state][i] += Math.max(share, 0) * (there?.[i] ?? 1))),
    );
  }
  for (let i = 0; i < window.columns; i++) {
    let whole = 0;
    for (let state = 0; state < STATES.length; state++) whole += sums[state][i];
    whole = Math.max(whole, row.cpu === null ? row.tasks.length : 1);
    for (let state = 0; state < STATES.length; state++) sums[state][i] /= whole;
  }
  return sums;
}

/** Where a call or region goes. @param {Frame} frame @param {Row} row @param {Window} window @param {Interval} interval */
export function boxOf({ view, layout }, row, window, interval) {
  const { call_paths, sites } = view.run.metadata;
  const { site, depth } = call_paths[interval.key];
  const left = Math.max(position(window, interval.from), -2);
  const width = Math.min(position(window, interval.to), window.columns + 2) - left;
  return sites[site].state === C.STATE_COMPUTING && depth < row.lanes
    ? [left, row.top - (row.lanes - depth) * LANE_HEIGHT, width, LANE_HEIGHT - 1]
    : [left, row.top, width, layout.rowHeight - PATH_GAP];
}

/** @param {Frame} frame @param {Interval} interval @param {Window} window */
function isLit({ view, isLit: litSites }, interval, window) {
  const { octave, span } = view.shown;
  const site = view.run.metadata.call_paths[interval.key].site;
  return (
    interval.kind !== C.INTERVAL_BINNED &&
    (litSites[site] || (octave === octaveOf(interval) && touches(interval, span ?? window)))
  );
}

/** @param {CanvasRenderingContext2D} pen @param {Frame} frame @param {Row} row @param {number} task */
function drawCalls(pen, frame, row, task) {
  const { metadata } = frame.view.run;
  const window = shifted(frame.window, frame.view.run.shiftOf(task));
  const small = emptyColumns(row.lanes, window);
  /** @type {[number[], number][]} */
  const lit = [];
  /** @type {[number[], string, boolean][]} */
  const names = [];
  for (const interval of frame.intervals("calls", task)) {
    if (!touches(interval, window)) continue;
    const callPath = metadata.call_paths[interval.key];
    const { name, state } = metadata.sites[callPath.site];
    if (frame.isHidden[callPath.site] || !frame.view.shows(STATES[state])) continue;
    const box = boxOf(frame, row, window, interval);
    const [x, y, width, height] = box;
    const shines = isLit(frame, interval, window);
    if (shines)
      lit.push([
        box,
        interval.kind === C.INTERVAL_GROUPED
          ? 0.35 + (0.65 * interval.amount) / (interval.to - interval.from + 1)
          : 1,
      ]);
    if (y < row.top && interval.kind === C.INTERVAL_EXACT && width >= 3) {
      pen.fillStyle = colour("region");
      pen.fillRect(x, y, width - 1, height);
    } else if (y < row.top && interval.kind !== C.INTERVAL_GROUPED) {
      spread(window, small[callPath.depth], interval, interval.amount);
    }
    if (
      interval.kind === C.INTERVAL_EXACT &&
      width > 40 &&
      row.tasks.length === 1 &&
      (state !== C.STATE_COMPUTING || y < row.top)
    )
      names.push([box, name, shines || (STATES[state] === "sending" && !frame.isDimmed)]);
  }
  small.forEach((shares, lane) =>
    stack(
      pen,
      [0, row.top - (row.lanes - lane) * LANE_HEIGHT, LANE_HEIGHT - 1],
      [[shares, colour("region")]],
    ),
  );
  pen.fillStyle = colour("highlight");
  for (const [[x, y, width, height], opacity] of lit) {
    pen.globalAlpha = Math.min(opacity, 1);
    pen.fillRect(x, y, Math.max(width, 1.5), height);
  }
  pen.globalAlpha = 1;
  for (const [[x, y, width, height], name, isDark] of names)
    write(pen, name, x + width / 2, y + height / 2 + 0.5, {
      size: 10,
      align: "center",
      width: width - 8,
      ink: colour(isDark ? "paper" : "ink"),
    });
}

/** Its marks, and a cross if it died. @param {CanvasRenderingContext2D} pen @param {Frame} frame @param {Row} row @param {number} task */
function drawSigns(pen, { view, window, intervals, layout }, row, task) {
  const own = shifted(window, view.run.shiftOf(task));
  pen.fillStyle = colour("ink");
  for (const mark of intervals("marks", task))
    if (touches(mark, own))
      pen.fill(new Path2D(`M${position(own, mark.to) - 3.5} ${row.top}h7l-3.5 7Z`));
  const end = view.run.metadata.tasks[task].to_ns;
  if (!view.run.metadata.tasks[task].ended)
    write(
      pen,
      "×",
      Math.min(position(own, end) + 7, end <= own.to ? own.columns - 6 : Infinity),
      row.top + layout.rowHeight / 2 - 2,
      { size: 18, bold: true, align: "center", ink: colour("taken") },
    );
}

/** @param {CanvasRenderingContext2D} pen @param {Frame} frame @param {Row} row */
export function drawRow(pen, frame, row) {
  const { view, layout, isDimmed } = frame;
  const layers = mixOf(frame, row);
  /** @param {string} name @param {string} plain */
  const fillOf = (name, plain) =>
    !view.shows(name)
      ? "transparent"
      : view.shown.highlighted.includes(name)
        ? colour("highlight")
        : name === STATES[UNKNOWN]
          ? hatching()
          : colour(plain) + (isDimmed ? "48" : "");
  const height = layout.rowHeight - PATH_GAP;
  stack(
    pen,
    [0, row.top, height],
    STATES.map((name, state) => {
      const shown = view.shows("findings") ? name : (UNBLAMED[name] ?? name);
      return [layers[state], fillOf(shown, shown)];
    }),
  );
  stack(pen, [0, row.top + height + 1, 2], [[layers[STATES.length], fillOf("path", "ink")]]);
  for (const task of row.cpu === null ? row.tasks : []) {
    drawCalls(pen, frame, row, task);
    drawSigns(pen, frame, row, task);
  }
}
