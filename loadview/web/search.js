// Finds calls, regions and source lines by name, the longest first; and hosts and tasks.

/** @import {Call, Found} from "./types.js" */
/** @import {Run} from "./run.js" */
/** @import {Timeline} from "./timeline.js" */
import { C } from "./constants.js";
import { pickOf } from "./details.js";
import { byId, inputById } from "./dom.js";
import { clamp, count } from "./format.js";
import { matchingSites } from "./measure.js";

const FIRST_CALLS = 100;
const TYPING_MS = 150;

/** The host and the tasks that the text names. @param {Run} run @param {string} text */
function placeNamed({ metadata, selection }, text) {
  const wanted = text.trim().toLowerCase();
  const tasks = selection.tasks.filter((task) =>
    [metadata.tasks[task].label.toLowerCase(), `task ${task}`].includes(wanted),
  );
  const ids = metadata.hosts.map(({ id }) => id.toLowerCase());
  const host =
    metadata.tasks[tasks[0]]?.host ??
    (ids.includes(wanted)
      ? ids.indexOf(wanted)
      : ids.findIndex((id) => wanted && id.includes(wanted)));
  return { host, tasks };
}

/** One match may stand for several calls. @param {Call[]} calls @param {number} rank from 0 */
function matchAt(calls, rank) {
  let first = 0;
  for (const call of calls) {
    if (rank < first + call.count) return { call, first, end: first + call.count };
    first += call.count;
  }
  return null;
}

/** With half its length on each side. @param {Timeline} timeline @param {Call} call */
function frame(timeline, call) {
  const { view } = timeline;
  const middle = (call.from + call.to) / 2 + view.run.shiftOf(call.task);
  const reach = Math.max(call.to - call.from, C.LEAST_WINDOW_NS);
  const pick = pickOf(view.run.metadata, call.task, call);
  view.jump({ from: middle - reach, to: middle + reach, at: middle, pick });
  timeline.mark([call.task]);
}

class Search {
  /** @type {{most: number, found: Promise<Found>} | null} */
  #asked = null;
  /** The ranks of the calls on show. @type {{first: number, end: number} | null} */
  #current = null;

  /** @param {Timeline} timeline */
  constructor(timeline) {
    this.timeline = timeline;
    this.view = timeline.view;
  }

  /** The next step begins with the longest again. */
  restart() {
    this.#current = null;
  }

  forget() {
    this.#asked = null;
  }

  /** Gives null if the question has changed meanwhile. @param {number} rank the last that is needed */
  async #find(rank) {
    const { run, shown, tasks } = this.view;
    if (!this.#asked || this.#asked.most <= rank) {
      const most = clamp(2 * rank, FIRST_CALLS, C.LONGEST_MOST_CALLS);
      const sites = matchingSites(run.metadata, shown.search).flatMap((is, site) =>
        is ? [site] : [],
      );
      this.#asked = { most, found: run.longest(sites, tasks, most) };
    }
    const asked = this.#asked;
    const found = await asked.found;
    return asked === this.#asked ? found : null;
  }

  async tell() {
    const found = await this.#find(0);
    if (!found || this.#current) return;
    const { run, shown, tasks } = this.view;
    const { host } = placeNamed(run, shown.search);
    const isKnown = matchingSites(run.metadata, shown.search).some(Boolean);
    const isCounted = isKnown && tasks.some((task) => run.wholeIntervals("totals", task).length);
    const none = isCounted ? "none with a time of its own" : "none found";
    const otherwise = host >= 0 ? `on ${run.metadata.hosts[host].id}` : none;
    byId("found").textContent =
      shown.search && (found.count ? `${count(found.count)} found` : otherwise);
  }

  /** @param {boolean} isBack */
  async step(isBack) {
    const { first, end } = this.#current ?? { first: 0, end: 0 };
    const rank = isBack ? Math.max(first - 1, 0) : end;
    const found = await this.#find(rank);
    if (!found) return;
    const match = matchAt(found.calls, rank) ?? matchAt(found.calls, 0);
    if (!match) {
      const { host, tasks } = placeNamed(this.view.run, this.view.shown.search);
      this.timeline.mark(tasks, host);
      return;
    }
    this.#current = match;
    const ranks = `${count(match.first + 1)}${match.call.count > 1 ? `–${count(match.end)}` : ""}`;
    byId("found").textContent = `${ranks} of ${count(found.count)}, longest first`;
    frame(this.timeline, match.call);
  }
}

/** @param {Timeline} timeline */
export function offerSearch(timeline) {
  const { view } = timeline;
  const input = inputById("search");
  const search = new Search(timeline);
  let [timer, steps] = [0, Promise.resolve()];
  input.oninput = () => view.set({ search: input.value });
  view.watch(["search", "chosen"], () => search.restart());
  view.watch(["run", "server", "search", "chosen"], () => {
    if (input.value !== view.shown.search) input.value = view.shown.search;
    search.forget();
    clearTimeout(timer);
    timer = setTimeout(() => search.tell(), TYPING_MS);
  });
  addEventListener("popstate", () => {
    search.restart();
    view.drawn().then(() => search.tell());
  });
  input.onkeydown = ({ key, shiftKey }) => {
    if (key === "Enter") steps = steps.then(() => view.drawn()).then(() => search.step(shiftKey));
  };
}
