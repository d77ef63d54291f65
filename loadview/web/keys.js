// The keys. index.html lists them for the user.

/** @import {Timeline} from "./timeline.js" */
/** @import {Player} from "./player.js" */
import { C } from "./constants.js";
import { pickedInterval, pickOf } from "./details.js";
import { byId } from "./dom.js";
import { clamp } from "./format.js";
import { LANE_OF_STATES } from "./view.js";

/** The task that the keys act on. @param {Timeline} timeline */
function currentTask({ view, layout, tasksOnScreen }) {
  const { marked, pick } = view.shown;
  return (
    [pick?.task ?? -1, ...marked, ...tasksOnScreen, ...view.tasks].find((task) =>
      layout.rowsOf.has(task),
    ) ?? 0
  );
}

/** @param {Timeline} timeline @param {number} direction */
function changeRow(timeline, direction) {
  const { view, layout } = timeline;
  const tasks = [...new Set(layout.bands.flatMap(({ rows }) => rows.map((row) => row.tasks[0])))];
  const hasRow = view.shown.pick || view.shown.marked.length;
  const next = tasks.indexOf(currentTask(timeline)) + (hasRow ? direction : 0);
  const task = tasks[clamp(next, 0, tasks.length - 1)];
  if (view.shown.pick) inspect(timeline, task);
  timeline.mark([task]);
}

/** @param {Timeline} timeline @param {number} task */
function inspect({ view }, task) {
  const time = view.shown.at - view.run.shiftOf(task);
  view.set({ marked: [task], pick: { task, time, lane: LANE_OF_STATES, call: null } });
}

/** To the call that begins next after the cursor, or last before it. @param {Timeline} timeline @param {number} direction */
function stepToCall(timeline, direction) {
  const { view } = timeline;
  const { run, shown } = view;
  const task = currentTask(timeline);
  const ahead = (/** @type {{from: number}} */ { from }) =>
    direction * (from + run.shiftOf(task) - shown.at);
  const [call] = run
    .intervalsFor(shown)("calls", task)
    .filter((interval) => interval.kind !== C.INTERVAL_BINNED && ahead(interval) > 0)
    .sort((a, b) => ahead(a) - ahead(b) || a.to - b.to);
  if (!call) return;
  const at = call.from + run.shiftOf(task);
  const pan = at < shown.from || at > shown.to ? at - (shown.from + shown.to) / 2 : 0;
  const pick = pickOf(run.metadata, task, call);
  view.set({ from: shown.from + pan, to: shown.to + pan, at, pick, marked: [task] });
}

/** Until it is set too, the other end is the window's. @param {Timeline} timeline @param {"from" | "to"} end */
function selectAtCursor({ view }, end) {
  const { span, from, to, at } = view.shown;
  const choices = [span, { from, to }].map((old) => old && { ...old, [end]: at });
  view.set({ span: choices.find((each) => each && each.from < each.to) ?? null });
}

/** @param {Timeline} timeline */
function zoomToSelection({ view }) {
  const { run, shown } = view;
  const { pick, span } = shown;
  const picked = pick && pickedInterval(run.metadata, run.intervalsFor(shown), pick);
  const shift = pick ? run.shiftOf(pick.task) : 0;
  const target = span ?? (picked && { from: picked.from + shift, to: picked.to + shift });
  if (target) view.goTo(target);
}

/** Whether the element that has the focus needs the key itself. @param {Element} target @param {string} key */
const isTaken = (target, key) =>
  target.matches("[type=search], select") ||
  ([" ", "enter"].includes(key) && target.matches("button:focus-visible, [type=checkbox]")) ||
  (key.startsWith("arrow") && target.id === "scrub") ||
  (key !== "?" && document.querySelector(":popover-open"));

/** @param {Timeline} timeline @param {Player} player */
export function followKeys(timeline, player) {
  const { view, scroller } = timeline;
  const unselected = { span: null, pick: null, octave: null, highlighted: [], marked: [] };
  /** @type {[string[], () => void][]} */
  const actions = [
    [["w", "+", "="], () => view.zoom(2 / 3, view.shown.at)],
    [["s", "-"], () => view.zoom(3 / 2, view.shown.at)],
    [["a", "arrowleft"], () => view.pan(-0.1)],
    [["d", "arrowright"], () => view.pan(0.1)],
    [["arrowup"], () => changeRow(timeline, -1)],
    [["arrowdown"], () => changeRow(timeline, 1)],
    [["pageup"], () => scroller.scrollBy(0, -0.9 * scroller.clientHeight)],
    [["pagedown"], () => scroller.scrollBy(0, 0.9 * scroller.clientHeight)],
    [["enter"], () => inspect(timeline, currentTask(timeline))],
    [["n"], () => stepToCall(timeline, 1)],
    [["p"], () => stepToCall(timeline, -1)],
    [["i"], () => selectAtCursor(timeline, "from")],
    [["o"], () => selectAtCursor(timeline, "to")],
    [["0"], () => byId("whole").click()],
    [["f"], () => zoomToSelection(timeline)],
    [[" "], () => player.toggle()],
    [[","], () => player.step(-1)],
    [["."], () => player.step(1)],
    [["/"], () => byId("search").focus()],
    [["?"], () => byId("keys").togglePopover()],
    [["escape"], () => view.set(unselected)],
  ];
  addEventListener("keydown", (event) => {
    const key = event.key.toLowerCase();
    const target = /** @type {HTMLElement} */ (event.target);
    const action = actions.find(([keys]) => keys.includes(key))?.[1];
    if (key === "escape" && target.matches("[type=search], select")) {
      event.preventDefault(); // or a search box would lose its text
      target.blur();
    } else if (
      action &&
      !isTaken(target, key) &&
      !(event.ctrlKey || event.metaKey || event.altKey)
    ) {
      event.preventDefault();
      action();
    }
  });
}
