// What is shown of the run. The page's address holds it, and the browser's history its steps.

/** @import {Span} from "./types.js" */
/** @import {Run} from "./run.js" */
import { addressOf, onClock, readAddress } from "./address.js";
import { chosenTasks } from "./choice.js";
import { C } from "./constants.js";
import { clamp } from "./format.js";

/**
 * @typedef {{task: number, time: number, lane: number, call: string | null}} Pick
 *   `lane` is one of regions, or a LANE_OF_ constant. With `call`, it is one of that name that ends at `time`.
 * @typedef {Span & {at: number, span: Span | null, rows: string, order: string, chosen: string,
 *   marked: number[], scroll: number, hidden: string[], highlighted: string[], octave: number | null,
 *   search: string, pick: Pick | null, theme: string}} Shown
 */
export const LANE_OF_STATES = -1;
export const LANE_OF_ARROWS = -2;

/** Back undoes a change of one of these. */
const STEPS = ["window", "span", "pick", "rows", "order", "chosen"];
/** Changes that follow each other so closely are one gesture, and one step. */
const GESTURE_MS = 600;
/** Browsers limit how often the address may change. */
const SAVE_MS = 200;
/** Each snapshot aligns the hosts' clocks anew, which may move an event by so much. */
const CLOCK_JITTER_NS = 1e7;

/** "window" stands for its two ends. @param {Shown} old @param {Shown} now */
const differences = (old, now) =>
  /** @type {(keyof Shown)[]} */ (Object.keys(now))
    .filter((key) => JSON.stringify(old[key]) !== JSON.stringify(now[key]))
    .map((key) => (key === "from" || key === "to" ? "window" : key));

/** The window stays within the run, and the cursor within the window. @param {Run} run @param {Shown} shown @returns {Shown} */
function within({ whole, metadata }, shown) {
  const length = clamp(Math.round(shown.to - shown.from), C.LEAST_WINDOW_NS, whole.to - whole.from);
  const from = clamp(Math.round(shown.from), whole.from, whole.to - length);
  return {
    ...shown,
    from,
    to: from + length,
    at: clamp(Math.round(shown.at), from, from + length),
    pick: shown.pick && metadata.tasks[shown.pick.task] ? shown.pick : null,
  };
}

/** Each task's first event, by a name that outlasts the snapshot. @param {Run} run */
const startsOf = ({ metadata: { tasks, hosts } }) =>
  new Map(tasks.map(({ host, thread, from_ns: from }) => [`${hosts[host].id} ${thread}`, from]));

export class View {
  /** @type {((changed: Set<string>) => void)[]} */
  #watchers = [];
  /** @type {Set<string>} */
  #changed = new Set();
  /** @type {number[] | null} */
  #tasks = null;
  #saving = 0;
  #steppedAt = -Infinity;

  /** @param {Run} run */
  constructor(run) {
    this.run = run;
    /** Its layout then keeps still, whatever the snapshots bring. */
    this.isFollowed = run.isLive;
    this.shown = within(run, readAddress(run));
    this.touch("run", "window", ...Object.keys(this.shown));
    addEventListener("popstate", () => {
      this.#steppedAt = -Infinity;
      this.#show(within(this.run, readAddress(this.run)));
    });
    addEventListener("resize", () => this.touch("size"));
  }

  /** Those that have rows, in their order. */
  get tasks() {
    return (this.#tasks ??= chosenTasks(this.run, this.shown.chosen, this.shown.order));
  }

  /** Calls `draw` at the next frame after any of these has changed. @param {string[]} keys @param {() => void} draw */
  watch(keys, draw) {
    this.#watchers.push((changed) => keys.some((key) => changed.has(key)) && draw());
  }

  /** @param {string[]} keys */
  touch(...keys) {
    if (keys.length && !this.#changed.size) requestAnimationFrame(() => this.#tell());
    for (const key of keys) this.#changed.add(key);
  }

  /** Waits until the watchers know of every change so far. */
  async drawn() {
    if (this.#changed.size) await new Promise((done) => requestAnimationFrame(done));
  }

  #tell() {
    const changed = this.#changed;
    this.#changed = new Set();
    for (const watcher of this.#watchers) watcher(changed);
  }

  /** @param {Shown} shown */
  #show(shown) {
    const keys = differences(this.shown, shown);
    if (keys.includes("chosen") || keys.includes("order")) this.#tasks = null;
    this.shown = shown;
    this.touch(...keys);
    this.#saving ||= setTimeout(() => this.save(), SAVE_MS);
  }

  /** @param {Partial<Shown>} changes */
  set(changes) {
    const shown = within(this.run, { ...this.shown, ...changes });
    if (differences(this.shown, shown).some((key) => STEPS.includes(key))) {
      if (performance.now() - this.#steppedAt > GESTURE_MS) {
        this.save();
        history.pushState(null, "", addressOf(this.run, shown));
      }
      this.#steppedAt = performance.now();
    }
    this.#show(shown);
  }

  /** A step of its own, however soon it follows another. @param {Partial<Shown>} changes */
  jump(changes) {
    this.#steppedAt = -Infinity;
    this.set(changes);
    this.#steppedAt = -Infinity;
  }

  /** Whether a newer snapshot has dropped events that the window stands on. @param {Run} run */
  wouldLoseWindow(run) {
    const { from, to } = this.shown;
    const shift = run.facts.origin_ns - this.run.facts.origin_ns;
    const startsNow = startsOf(run);
    return (
      to < this.run.whole.to &&
      [...startsOf(this.run)].some(
        ([task, start]) =>
          start < to &&
          (startsNow.get(task) ?? 0) + shift > Math.max(from, start + CLOCK_JITTER_NS),
      )
    );
  }

  /** Shows the same events in a newer snapshot. What is at the run's end stays there. @param {Run} run */
  adopt(run) {
    const [old, { from, to, at }] = [this.run, this.shown];
    const shown = onClock(this.shown, old.facts.origin_ns - run.facts.origin_ns);
    if (to === old.whole.to) {
      shown.from = from === old.whole.from ? run.whole.from : run.whole.to - (to - from);
      shown.to = run.whole.to;
      shown.at = at === to ? shown.to : shown.at;
    }
    this.run = run;
    this.shown = within(run, shown);
    this.#tasks = null;
    this.touch("run");
    this.save();
  }

  /** @param {number} factor @param {number} centre the time that stays in place */
  zoom(factor, centre) {
    const { from, to } = this.shown;
    factor = Math.max(factor, C.LEAST_WINDOW_NS / (to - from));
    this.set({ from: centre - (centre - from) * factor, to: centre + (to - centre) * factor });
  }

  /** @param {number} share of the window */
  pan(share) {
    const { from, to } = this.shown;
    this.set({ from: from + (to - from) * share, to: to + (to - from) * share });
  }

  /** @param {Span} span @param {number} at */
  goTo({ from, to }, at = (from + to) / 2) {
    const margin = Math.max((to - from) / 8, C.LEAST_WINDOW_NS);
    this.jump({ from: Math.max(from - margin, 0), to: to + margin, at });
  }

  /** @param {"hidden" | "highlighted"} list @param {string} name a state, a part, or "=" and a call */
  toggle(list, name) {
    const names = this.shown[list];
    this.set({
      [list]: names.includes(name) ? names.filter((other) => other !== name) : [...names, name],
    });
  }

  /** @param {string} name */
  shows(name) {
    return !this.shown.hidden.includes(name);
  }

  /** Writes it all into the address. */
  save() {
    clearTimeout(this.#saving);
    this.#saving = 0;
    history.replaceState(null, "", addressOf(this.run, this.shown));
  }
}
