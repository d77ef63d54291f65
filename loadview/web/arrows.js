// Messages on the timeline. Where they are many, they are bundled, and a note says so.

/** @import {Frame} from "./rows.js" */
import { colour } from "./dom.js";
import { clamp, count as counted, percent } from "./format.js";
import { position, shareOf, shifted, touches } from "./measure.js";

/** @typedef {{ends: number[], count: number, sender: number, task: number, time: number}} Arrow */

const MOST_ARROWS = 300;
const LEAST_STRETCH = 18;
const MOST_IN_STRETCH = 6;
/** An arrow to a row that is off screen ends so far past the edge. */
const OVERHANG = 12;

/** @param {Frame} frame @param {number} task @param {number} time */
function yOf({ layout, intervals }, task, time) {
  const rows = layout.rowsOf.get(task) ?? [];
  const cpu =
    rows.length > 1
      ? intervals("cpus", task).findLast((interval) => interval.from <= time)?.key
      : null;
  const row = rows.find((each) => each.cpu === cpu) ?? rows[0];
  return row ? row.top + layout.rowHeight / 2 - 2 : NaN;
}

/** Joins those between the same two rows that end in the same stretch. The first stands for all, since at
 * their mean time there may have been no message. @param {Arrow[]} arrows @param {number} stretch in pixels @param {number} columns */
function bundle(arrows, stretch, columns) {
  /** @type {Map<string, Arrow>} */
  const bundles = new Map();
  for (const arrow of arrows) {
    const [, fromY, toX, toY] = arrow.ends;
    const key = `${Math.floor(clamp(toX, 0, columns - 1) / stretch)} ${fromY} ${toY}`;
    const sum = bundles.get(key);
    if (sum) sum.count += arrow.count;
    else bundles.set(key, arrow);
  }
  return [...bundles.values()];
}

/** Those that a task on screen sent or received. @param {Frame} frame */
function listArrows(frame) {
  const { window, view, top, bottom } = frame;
  const onScreen = new Set(frame.tasks);
  const arrows = /** @type {Arrow[]} */ ([]);
  let hasInner = false;
  for (const task of view.tasks) {
    const own = shifted(window, view.run.shiftOf(task));
    for (const interval of view.run.messagesTo(window, task)) {
      const { key: sender, from, to, amount, count } = interval;
      if (!touches(interval, own) || !(onScreen.has(task) || onScreen.has(sender))) continue;
      // A group is drawn amid its part of the window, and counts by that share.
      const isGroup = count > 1;
      const middle = isGroup
        ? (Math.max(from, own.from) + Math.min(to, own.to)) / 2
        : (from + to) / 2;
      const [sent, received] = [middle - amount / count / 2, middle + amount / count / 2];
      const messages = isGroup ? Math.max(count * shareOf(interval, own), 1) : 1;
      const heights = [yOf(frame, sender, sent), yOf(frame, task, received)];
      const [fromY, toY] = heights.map((y) => clamp(y, top - OVERHANG, bottom + OVERHANG));
      const ends = [
        position(window, sent + view.run.shiftOf(sender)),
        fromY,
        position(own, received),
        toY,
      ];
      hasInner ||= heights[0] === heights[1];
      if (Math.abs(fromY - toY) > 0) arrows.push({ ends, count: messages, sender, task, time: to });
    }
  }
  return { arrows, hasInner };
}

/** Whether those from one task to another would smear anywhere. @param {Arrow[]} arrows */
function areCrowded(arrows) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  return arrows.some(({ ends: [, , toX], sender, task }) => {
    const key = `${Math.floor(toX / LEAST_STRETCH)} ${sender} ${task}`;
    const count = (counts.get(key) ?? 0) + 1;
    counts.set(key, count);
    return count > MOST_IN_STRETCH;
  });
}

/** @param {Arrow[]} arrows */
const messagesIn = (arrows) => arrows.reduce((sum, { count }) => sum + count, 0);

/** The arrows to draw, and in words how they differ from the messages. @param {Frame} frame */
export function findArrows(frame) {
  const { columns } = frame.window;
  const listed = listArrows(frame);
  let { arrows } = listed;
  const all = messagesIn(arrows);
  // Groups of several sizes would lie on top of each other.
  if (all > arrows.length || areCrowded(arrows)) arrows = bundle(arrows, LEAST_STRETCH, columns);
  for (
    let stretch = LEAST_STRETCH;
    arrows.length > MOST_ARROWS && stretch < 2 * columns;
    stretch *= 2
  )
    arrows = bundle(arrows, stretch, columns);
  // An even sample favours no sender and no direction.
  const stride = Math.ceil(arrows.length / MOST_ARROWS);
  arrows = arrows.filter((_, i) => i % stride === 0);
  const drawn = messagesIn(arrows);
  const notes = [
    drawn > arrows.length &&
      `${counted(arrows.length)} arrows stand for ${counted(drawn)} messages.`,
    drawn < all && `The other ${percent(1 - drawn / all)} are left out.`,
    listed.hasInner && "Messages within a row are not drawn.",
    frame.view.tasks.length < frame.view.run.taskCount &&
      "Messages of tasks with no row are not drawn.",
  ];
  return { arrows, note: notes.filter(Boolean).join(" ") };
}

/** @param {CanvasRenderingContext2D} pen @param {Arrow} arrow @param {boolean} isLit */
export function drawArrow(pen, { ends: [fromX, fromY, toX, toY], count }, isLit) {
  const width = (isLit ? 2 : 0.8) + Math.min(Math.log10(count) / 4, 1);
  const head = 4 + 2 * width;
  const length = Math.max(Math.hypot(toX - fromX, toY - fromY), head);
  pen.save();
  pen.translate(toX, toY);
  pen.rotate(Math.atan2(toY - fromY, toX - fromX));
  pen.globalAlpha = isLit ? 1 : 0.55;
  pen.fillStyle = colour(isLit ? "highlight" : "ink");
  pen.fillRect(-length, -width / 2, length - head, width);
  pen.fill(new Path2D(`M0 0L${-head} ${head / 2.4}V${-head / 2.4}Z`));
  pen.restore();
}

/** From a point to the nearest of the arrow. @param {Arrow} arrow @param {number} x @param {number} y */
export function distanceTo({ ends: [fromX, fromY, toX, toY] }, x, y) {
  const [runX, runY] = [toX - fromX, toY - fromY];
  const along = Math.min(
    Math.max(((x - fromX) * runX + (y - fromY) * runY) / (runX ** 2 + runY ** 2), 0),
    1,
  );
  return Math.hypot(fromX + along * runX - x, fromY + along * runY - y);
}
