// The traffic on the map: messages on their way, and each link's load.

/** @import {Frame} from "./cluster.js" */
/** @import {Cable, Place, Spot} from "./types.js" */
import { C, UNKNOWN } from "./constants.js";
import { colour, fillRound, hatch, write } from "./dom.js";
import { bitRate, percent } from "./format.js";
import { columnsOf, shifted, statesOf } from "./measure.js";

/** `places` are those whose uplinks it crosses. @typedef {{places: Place[], spot: Spot}} Flight */

const MOST_IN_FLIGHT = 60;

/** @param {Spot} a @param {Spot} b @param {number} share @returns {Spot} */
const spotBetween = (a, b, share) => [a[0] + (b[0] - a[0]) * share, a[1] + (b[1] - a[1]) * share];

/** The way from one node to another; in a fabric only its ends, as the page has no routes. @param {Place[]} places @param {number} from @param {number} to */
function routeBetween(places, from, to) {
  /** @param {number} node @returns {Place[]} */
  const upFrom = (node) =>
    places[node].uplink < 0 ? [] : [places[node], ...upFrom(places[node].parent)];
  const [above, below] = [upFrom(from), upFrom(to)];
  const up = above.filter((place) => !below.includes(place));
  const down = below.filter((place) => !above.includes(place)).reverse();
  return {
    places: [...up, ...down],
    legs: [...up.map(({ wire }) => wire.toReversed()), ...down.map(({ wire }) => wire)].flatMap(
      ([a, b, c]) => [
        [a, b],
        [b, c],
      ],
    ),
  };
}

/** A dot lasts as long as its message counts in the links' load, or is known to be on its way. @param {Frame} frame @returns {Flight[]} */
export function findFlights({ view, intervals, recent }) {
  const { metadata, map, selection } = view.run;
  const nodeOf = (/** @type {number} */ task) => metadata.hosts[metadata.tasks[task].host].node;
  const stride = Math.ceil(selection.tasks.length / (4 * MOST_IN_FLIGHT));
  /** @param {number} task */
  const flightsTo = (task) =>
    intervals("messages", task).flatMap(({ from, key, count, lost, amount }) => {
      const age = view.shown.at - from - view.run.shiftOf(key);
      const wasAwaited = count === 1 && lost >= amount / 2;
      const length = Math.max(wasAwaited ? amount : 0, recent.to - recent.from);
      if (age < 0 || age >= length) return [];
      const { places, legs } = routeBetween(map.nodes, nodeOf(key), nodeOf(task));
      if (!legs.length) return [];
      const progress = (legs.length * age) / length;
      const [a, b] = legs[Math.floor(progress)];
      return [{ places, spot: spotBetween(a, b, progress % 1) }];
    });
  return selection.tasks
    .filter((_, i) => i % stride === 0)
    .flatMap((task) =>
      flightsTo(task).slice(0, Math.ceil(MOST_IN_FLIGHT / selection.tasks.length)),
    );
}

/** @param {Frame} frame @param {Flight} flight */
export function drawFlight({ pen, scale }, { spot: [x, y] }) {
  const radius = Math.max(3.5, 2 / scale);
  fillRound(pen, [x - radius, y - radius, 2 * radius, 2 * radius], radius, colour("sending"));
}

/** A message shows only if both of its ends were recorded, and its size. @param {Frame} frame */
export function knowsJobTraffic({ view: { run }, intervals, recent }) {
  /** @param {number} task */
  const isInGap = (task) =>
    statesOf(run.metadata, intervals, task, shifted(recent, run.shiftOf(task)))[UNKNOWN][0] > 0.01;
  return run.knows.sizes && !run.selection.tasks.some(isInGap);
}

/** @param {number} rate @param {number | null} capacity */
const wordsForRate = (rate, capacity) =>
  capacity && rate >= capacity / 100 ? percent(Math.min(rate / capacity, 1)) : bitRate(rate);

/** @param {Frame} frame @param {number} link */
const ratesOn = ({ view, intervals, recent }, link) =>
  columnsOf(
    intervals("traffic", link),
    shifted(recent, view.run.selection.link_shifts[link] ?? 0),
    C.TRAFFIC_SOURCES,
  ).map(([rate]) => 1e9 * rate);

/** It fills from its lower end with the job's traffic. @param {Frame} frame @param {Cable} cable */
export function drawCableLoad(frame, { uplink, wire: [start, bend, end] }) {
  const capacity = frame.view.run.metadata.topology.links[uplink].capacity_bps;
  if (!capacity) return;
  const share = Math.min(ratesOn(frame, uplink)[C.TRAFFIC_JOB] / capacity, 1);
  Object.assign(frame.pen, { strokeStyle: colour("sending"), lineWidth: 5 }).setLineDash([]);
  const full = spotBetween(end, bend[1] === end[1] ? start : bend, share);
  frame.pen.stroke(new Path2D(`M${end.join()}L${full.join()}`));
}

/** @param {Frame} frame @param {Place} place @param {{knowsJob: boolean, isCrossed: boolean, isBlamed: boolean}} about */
export function drawLinkLoad(frame, place, { knowsJob, isCrossed, isBlamed }) {
  const { pen, view, hasText } = frame;
  const { topology, knows_foreign: knowsOthers } = view.run.metadata;
  const { uplink, parent, folded, box, wire } = place;
  const [, bend, end] = wire;
  const rates = ratesOn(frame, uplink);
  const sum = rates[C.TRAFFIC_JOB] + rates[C.TRAFFIC_FOREIGN];
  const capacity = topology.links[uplink].capacity_bps;
  const isMapped = Boolean(capacity) || topology.nodes[parent].kind !== "unresolved";
  const middle = (bend[1] + end[1]) / 2;
  const [x, y, width, height] = folded
    ? [box[0] + 8, box[1] + box[3] - 5, box[2] - 16, 3]
    : [end[0] - 22, middle + 4, 44, 5];
  if (!folded && hasText) {
    const quiet = !knowsJob || !isMapped ? "unknown" : knowsOthers ? "idle" : "none seen";
    const busy = `${knowsJob ? "" : "≥ "}${isBlamed ? bitRate(sum) : wordsForRate(sum, capacity)}`;
    fillRound(pen, [x - 4, middle - 11, width + 8, 22], 3, colour("paper"));
    write(pen, sum >= 1 ? busy : isCrossed ? "in use" : quiet, end[0], middle - 3, {
      size: 9.5,
      align: "center",
      ink: colour("quiet"),
    });
  }
  if (!capacity) return;
  const job = Math.min((width * rates[C.TRAFFIC_JOB]) / capacity, width);
  const others = Math.min((width * rates[C.TRAFFIC_FOREIGN]) / capacity, width - job);
  if (knowsJob) fillRound(pen, [x, y, width, height], 0, colour("waiting"));
  else hatch(pen, [x, y, width, height]);
  fillRound(pen, [x, y, job, height], 0, colour("sending"));
  fillRound(pen, [x + job, y, others, height], 0, colour(isBlamed ? "taken" : "switch"));
}
