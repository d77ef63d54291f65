// All tasks' states over the whole run, with the window marked.

/** @import {Timeline} from "./timeline.js" */
/** @import {View} from "./view.js" */
import { STATES } from "./constants.js";
import { beginDrawing, canvasById, colour, fillOfState, stack, write } from "./dom.js";
import { clamp } from "./format.js";
import { onDrag } from "./gestures.js";
import { eachState, emptyColumns, position, shifted, spread } from "./measure.js";

/** @param {View} view @param {import("./types.js").Window} window */
function mixOfAll({ run, tasks }, window) {
  const layers = emptyColumns(STATES.length, window);
  for (const task of tasks) {
    const own = shifted(window, run.shiftOf(task));
    eachState(run.metadata, run.wholeIntervals, task, own, (_, state, interval, amount) =>
      spread(own, layers[state], interval, amount / tasks.length),
    );
  }
  return layers;
}

/** It has the axis's columns, so the two agree when the whole run is shown. @param {Timeline} timeline */
export function showOverview(timeline) {
  const { view } = timeline;
  const canvas = canvasById("overview");
  const whole = () => ({ ...view.run.whole, columns: timeline.window.columns });
  /** @type {Float32Array[]} */
  let layers = [];
  view.watch(["run", "chosen"], () => (layers = []));
  view.watch(["run", "chosen", "window", "size", "theme"], () => {
    const window = whole();
    const height = canvas.clientHeight;
    if (layers[0]?.length !== window.columns) layers = mixOfAll(view, window);
    const pen = beginDrawing(canvas);
    pen.translate(timeline.left, 0);
    write(pen, "whole run", -8, height / 2, { align: "right", ink: colour("quiet") });
    stack(
      pen,
      [0, 2, height - 4],
      STATES.map((name, state) => [layers[state], fillOfState(name)]),
    );
    const [left, right] = [position(window, view.shown.from), position(window, view.shown.to)];
    pen.fillStyle = `${colour("paper")}b0`;
    pen.fillRect(0, 0, left, height);
    pen.fillRect(right, 0, window.columns, height);
    pen.strokeStyle = colour("ink");
    pen.lineWidth = 2;
    pen.strokeRect(left + 1, 1, Math.max(right - left - 2, 1), height - 2);
  });

  const timeOf = (/** @type {PointerEvent} */ event) => {
    const { from, to, columns } = whole();
    return from + (clamp(event.offsetX - timeline.left, 0, columns) * (to - from)) / columns;
  };
  const jump = (/** @type {PointerEvent} */ event) => {
    const half = (view.shown.to - view.shown.from) / 2;
    view.jump({ from: timeOf(event) - half, to: timeOf(event) + half, at: timeOf(event) });
  };
  // A drag moves the window that it begins in, and otherwise marks out a new one.
  onDrag(
    canvas,
    (start) => {
      const { from, to } = view.shown;
      const first = timeOf(start);
      const isInside =
        first >= from && first <= to && to - from < view.run.whole.to - view.run.whole.from;
      return (now) => {
        const last = timeOf(now);
        view.set(
          isInside
            ? { from: from + last - first, to: to + last - first }
            : { from: Math.min(first, last), to: Math.max(first, last) },
        );
      };
    },
    jump,
  );
}
