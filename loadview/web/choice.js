// Which tasks have rows, and in what order.

/** @import {Run} from "./run.js" */
/** @import {View} from "./view.js" */
import { C, MEANINGS } from "./constants.js";
import { inputById, make } from "./dom.js";
import { eachState, shareOf, shifted } from "./measure.js";

/** @param {Run} run @param {string} item a number, a range, or the name of a host or a task; a star ends a prefix */
function tasksNamed({ metadata, selection }, item) {
  const range = /^(\d+)(?:-(\d+))?$/.exec(item);
  const fits = (/** @type {string} */ name) =>
    item.endsWith("*")
      ? name.toLowerCase().startsWith(item.slice(0, -1))
      : name.toLowerCase() === item;
  return selection.tasks.filter((task) =>
    range
      ? task >= Number(range[1]) && task <= Number(range[2] ?? range[1])
      : fits(metadata.tasks[task].name) || fits(metadata.hosts[metadata.tasks[task].host].id),
  );
}

/** @param {Run} run @param {string} text */
const tasksListed = (run, text) => [
  ...new Set(text.split(",").flatMap((item) => tasksNamed(run, item.trim().toLowerCase()))),
];

/** Over the whole run, so that rows keep their places as one zooms. @param {Run} run @param {number} task @param {number} wanted a state */
function timeIn(run, task, wanted) {
  const whole = shifted({ ...run.whole, columns: 1 }, run.shiftOf(task));
  let sum = 0;
  eachState(run.metadata, run.wholeIntervals, task, whole, (_, state, interval, amount) => {
    if (state === wanted) sum += amount * shareOf(interval, whole);
  });
  return sum;
}

/** A text that names none chooses all. @param {Run} run @param {string} text @param {string} order a state, or "" */
export function chosenTasks(run, text, order) {
  const listed = tasksListed(run, text);
  const tasks = listed.length ? listed : run.selection.tasks;
  if (!order) return tasks;
  const times = new Map(tasks.map((task) => [task, timeIn(run, task, C.STATES.indexOf(order))]));
  return tasks.toSorted((a, b) => (times.get(b) ?? 0) - (times.get(a) ?? 0));
}

/** @param {View} view */
export function offerChoice(view) {
  const [rows, order, chosen] = ["rows", "order", "chosen"].map(inputById);
  order.append(
    ...C.STATES.map((value) => make("option", { value }, `Most time: ${MEANINGS[value]}`)),
  );
  rows.onchange = () => view.jump({ rows: rows.value });
  order.onchange = () => view.jump({ order: order.value, scroll: 0 });
  chosen.oninput = () => view.set({ chosen: chosen.value, scroll: 0 });
  view.watch(["run", "rows", "order", "chosen"], () => {
    const { shown, run } = view;
    [rows.value, order.value] = [shown.rows, shown.order];
    if (chosen.value !== shown.chosen) chosen.value = shown.chosen;
    chosen.ariaInvalid = String(shown.chosen !== "" && !tasksListed(run, shown.chosen).length);
  });
}
