// Where hosts and tasks go in the timeline.

/** @import {Intervals, Window} from "./types.js" */
/** @import {View} from "./view.js" */
import { STRIPS } from "./constants.js";
import { clamp } from "./format.js";

/**
 * @typedef {{name: string, tasks: number[], cpu: number | null, lanes: number, top: number}} Row
 *   Its states begin at `top`, under a lane for each depth of its regions.
 * @typedef {{host: number, rows: Row[], top: number, stripsTop: number, bottom: number}} Band
 * @typedef {{bands: Band[], height: number, rowHeight: number, strips: number[], rowsOf: Map<number, Row[]>}} Layout
 */

/**
 * One drawing of the timeline. `tasks` are those on screen, from `top` to `bottom` of the layout;
 * `isHidden` and `isLit` are for each site.
 * @typedef {{view: View, layout: Layout, window: Window, intervals: Intervals, tasks: number[],
 *   top: number, bottom: number, isHidden: boolean[], isLit: boolean[], isDimmed: boolean}} Frame
 */

export const LANE_HEIGHT = 15;
const MOST_LANES = 6;
const BAND_GAP = 10;

/** Another tool's tasks may have long names. @param {View} view */
export function widthOfLabels({ run: { metadata, selection } }) {
  const letters = selection.tasks.reduce(
    (most, task) => Math.max(most, metadata.tasks[task].label.length),
    0,
  );
  return clamp(90 + 6 * letters, 150, 300);
}

/** @param {View} view @param {number} task @returns {number[]} */
function keysOf({ run, shown }, task) {
  if (shown.rows !== "cpu")
    return [{ thread: task, task: run.metadata.tasks[task].pid }[shown.rows] ?? 0];
  const cpus = new Set(run.wholeIntervals("cpus", task).map((interval) => interval.key));
  return cpus.size ? [...cpus] : [-1];
}

/** @param {View} view @param {number[]} tasks of one host @returns {Row[]} */
function rowsOfHost(view, tasks) {
  const kind = view.shown.rows;
  const { metadata, facts } = view.run;
  const hasWorkers = kind === "thread" || kind === "cpu";
  /** @type {Map<number, number[]>} */
  const members = new Map();
  for (const task of tasks.flatMap((each) => [
    each,
    ...(hasWorkers ? metadata.tasks[each].workers : []),
  ]))
    for (const key of keysOf(view, task)) members.set(key, [...(members.get(key) ?? []), task]);
  const entries = [...members].sort(([a], [b]) => (kind === "cpu" ? a - b : 0));
  return entries.map(([key, own]) => {
    const hasLanes =
      own.length === 1 && (kind === "task" || kind === "thread") && view.shows("regions");
    const plain =
      own.length === 1
        ? metadata.tasks[own[0]].label
        : kind === "host"
          ? `${own.length} ${facts.noun}s`
          : `${metadata.tasks[own[0]].label} +${own.length - 1}`;
    return {
      name: kind !== "cpu" ? plain : key < 0 ? "any CPU" : `CPU ${key}`,
      tasks: own,
      cpu: kind === "cpu" && key >= 0 ? key : null,
      lanes: hasLanes ? Math.min(metadata.tasks[own[0]].depth, MOST_LANES) : 0,
      top: 0,
    };
  });
}

/** @param {View} view @param {number} room the height on screen @returns {Layout} */
export function layOut(view, room) {
  const { metadata, taskCount } = view.run;
  /** @type {Map<number, number[]>} */
  const tasksOf = new Map(view.tasks.map((task) => [metadata.tasks[task].host, []]));
  for (const task of view.tasks) tasksOf.get(metadata.tasks[task].host)?.push(task);
  if (view.tasks.length === taskCount)
    metadata.hosts.forEach((_, host) => tasksOf.set(host, tasksOf.get(host) ?? []));
  const bands = [...tasksOf].map(([host, tasks]) => ({
    host,
    rows: rowsOfHost(view, tasks),
    top: 0,
    stripsTop: 0,
    bottom: 0,
  }));

  const rows = bands.flatMap((band) => band.rows);
  const lanes = rows.reduce((sum, row) => sum + row.lanes * LANE_HEIGHT, 0);
  const natural = rows.length * 20 + bands.length * (view.shows("load") ? 56 : 0);
  const scale = Math.min(
    Math.max((room - lanes - (bands.length + 1) * BAND_GAP) / natural, 1),
    2.2,
  );
  const rowHeight = Math.floor(20 * scale);
  const strips = view.shows("load") ? STRIPS.map((_, i) => Math.floor((i ? 12 : 20) * scale)) : [];
  /** @type {Map<number, Row[]>} */
  const rowsOf = new Map();
  let y = BAND_GAP / 2;
  for (const band of bands) {
    band.top = y;
    for (const row of band.rows) {
      row.top = y + row.lanes * LANE_HEIGHT;
      y = row.top + rowHeight;
      for (const task of row.tasks) rowsOf.set(task, [...(rowsOf.get(task) ?? []), row]);
    }
    band.stripsTop = y;
    band.bottom = strips.reduce((sum, height) => sum + height, y);
    y = band.bottom + BAND_GAP;
  }
  return { bands, height: y, rowHeight, strips, rowsOf };
}
