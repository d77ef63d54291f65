// Finds calls, regions and source lines by name, and hosts and tasks.

/** @import {About, Piece} from "./types.js" */
/** @import {Timeline} from "./timeline.js" */
import { byId, inputById } from "./dom.js";
import { count, sourceOf } from "./format.js";
import { EXACT, MIX } from "./run.js";
import { LANE_OF_STATES } from "./view.js";

/** For each site, whether it matches. @param {About} about @param {string} text */
export function matchingSites(about, text) {
  const wanted = text.trim().toLowerCase();
  return about.sites.map(
    (site) =>
      wanted !== "" &&
      [site.name, sourceOf(site)].some((name) => name.toLowerCase().includes(wanted)),
  );
}

/** In order of time. @param {import("./view.js").View} view */
function matchingCalls({ run, shown }) {
  const isFound = matchingSites(run.about, shown.search);
  const calls = run.choice.tasks.flatMap((task) =>
    run
      .wholePieces("calls", task)
      .filter((piece) => piece.form !== MIX && isFound[run.about.nests[piece.key].site])
      .map((piece) => ({ task, piece })),
  );
  return calls.sort((a, b) => a.piece.from - b.piece.from);
}

/** The host and task that the text names, or -1. @param {About} about @param {string} text */
function placeNamed(about, text) {
  const wanted = text.trim().toLowerCase();
  const task = Number(/^task (\d+)$/.exec(wanted)?.[1] ?? -1);
  const ids = about.hosts.map(({ id }) => id.toLowerCase());
  const host =
    about.tasks[task]?.host ??
    (ids.includes(wanted)
      ? ids.indexOf(wanted)
      : ids.findIndex((id) => wanted && id.includes(wanted)));
  return { host, task };
}

/** @param {Timeline} timeline @param {{task: number, piece: Piece}} match */
function goTo(timeline, { task, piece }) {
  const { view } = timeline;
  const { nests, sites, tasks } = view.run.about;
  const time = Math.round((piece.from + piece.to) / 2);
  const length = Math.min(
    view.shown.to - view.shown.from,
    (piece.form === EXACT ? 40 : 2) * (piece.to - piece.from + 100),
  );
  const { site, depth } = nests[piece.key];
  view.set({
    from: time - length / 2,
    to: time + length / 2,
    at: time,
    pick: { task, time, lane: sites[site].state ? LANE_OF_STATES : depth },
  });
  timeline.reveal(tasks[task].host, task);
}

/** @param {Timeline} timeline */
export function offerSearch(timeline) {
  const { view } = timeline;
  const { about } = view.run;
  const input = inputById("search");
  let current = -1;
  input.oninput = () => {
    current = -1;
    view.set({ search: input.value });
  };
  view.watch(["search"], () => {
    const { search } = view.shown;
    const total = matchingCalls(view).reduce((sum, { piece }) => sum + piece.count, 0);
    const { host } = placeNamed(about, search);
    input.value = search;
    byId("found").textContent = !search
      ? ""
      : total
        ? `${count(total)} found`
        : host >= 0
          ? `on ${about.hosts[host].id}`
          : "none found";
  });
  input.onkeydown = (event) => {
    if (event.key === "Escape") input.blur();
    if (event.key !== "Enter") return;
    const calls = matchingCalls(view);
    if (!calls.length) {
      const { host, task } = placeNamed(about, input.value);
      timeline.reveal(host, task);
      return;
    }
    current =
      current < 0
        ? Math.max(
            calls.findIndex(({ piece }) => piece.from >= view.shown.at),
            0,
          )
        : (current + calls.length + (event.shiftKey ? -1 : 1)) % calls.length;
    goTo(timeline, calls[current]);
  };
}
