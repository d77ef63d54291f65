// The mouse.

/** @import {Timeline} from "./timeline.js" */
import { byId } from "./dom.js";
import { clamp } from "./format.js";

const LEAST_DRAG = 4;
const WHEEL_PIXELS = [1, 20, 400]; // by the event's unit

/**
 * `begin` returns what to do at each move. A press that hardly moves is a click.
 * @param {HTMLElement} target
 * @param {(start: PointerEvent) => (now: PointerEvent) => void} begin
 * @param {(event: PointerEvent) => void} click
 */
export function onDrag(target, begin, click) {
  target.addEventListener("pointerdown", (start) => {
    if (start.button !== 0) return;
    const move = begin(start);
    let hasMoved = false;
    target.setPointerCapture(start.pointerId);
    target.onpointermove = (now) => {
      hasMoved ||= Math.hypot(now.x - start.x, now.y - start.y) >= LEAST_DRAG;
      if (hasMoved) move(now);
    };
    target.onpointerup = target.onpointercancel = (end) => {
      target.onpointermove = target.onpointerup = target.onpointercancel = null;
      if (!hasMoved && end.type === "pointerup") click(end);
    };
  });
}

/** @param {Timeline} timeline @param {PointerEvent} start @returns {(now: PointerEvent) => void} */
function selecting(timeline, start) {
  const { from, to } = timeline.window;
  const timeOf = (/** @type {PointerEvent} */ event) =>
    Math.round(clamp(timeline.timeAt(event.offsetX), from, to));
  const first = timeOf(start);
  return (now) => {
    const last = timeOf(now);
    timeline.view.set({
      span: first === last ? null : { from: Math.min(first, last), to: Math.max(first, last) },
    });
  };
}

/** @param {Timeline} timeline @param {PointerEvent} start @returns {(now: PointerEvent) => void} */
function panning(timeline, start) {
  const { from, to, columns } = timeline.window;
  const { scrollTop } = timeline.scroller;
  return (now) => {
    const shift = ((start.x - now.x) * (to - from)) / columns;
    timeline.view.set({ from: from + shift, to: to + shift });
    timeline.scroller.scrollTop = scrollTop + start.y - now.y;
  };
}

/** @param {Timeline} timeline */
export function followMouse(timeline) {
  const { view, canvas } = timeline;
  const scrub = (/** @type {PointerEvent} */ event) =>
    view.set({ at: timeline.timeAt(event.offsetX) });
  onDrag(byId("axis"), (start) => (start.shiftKey ? selecting(timeline, start) : scrub), scrub);
  onDrag(
    canvas,
    (start) => (start.shiftKey ? selecting : panning)(timeline, start),
    (event) => {
      view.set({ pick: timeline.pickAt(event.offsetX, event.offsetY), marked: [] });
      if (event.offsetX >= timeline.left) scrub(event);
    },
  );
  byId("stage").addEventListener(
    "wheel",
    (event) => {
      if (event.offsetX < timeline.left || event.target === timeline.scroller) return;
      event.preventDefault();
      const [across, down] = [event.deltaX, event.deltaY].map(
        (delta) => delta * WHEEL_PIXELS[event.deltaMode],
      );
      if (event.shiftKey || Math.abs(across) > Math.abs(down))
        view.pan((across || down) / timeline.window.columns);
      else view.zoom(2 ** (down / 300), timeline.timeAt(event.offsetX));
    },
    { passive: false },
  );
}
