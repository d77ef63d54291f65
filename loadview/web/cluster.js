// The map at the cursor: its hosts' and links' load, the tasks' states and the messages in flight.

/** @import {Intervals, Window} from "./types.js" */
/** @import {View} from "./view.js" */
import { C, STATES } from "./constants.js";
import {
  beginDrawing,
  byId,
  canvasById,
  colour,
  fillOfState,
  fillRound,
  hatch,
  write,
} from "./dom.js";
import { duration, instant, percent } from "./format.js";
import { loadOf, shifted, statesOf } from "./measure.js";
import {
  drawCableLoad,
  drawFlight,
  drawLinkLoad,
  findFlights,
  knowsJobTraffic,
} from "./traffic.js";

/**
 * `recent` is the while over which load is averaged.
 * @typedef {{pen: CanvasRenderingContext2D, view: View, intervals: Intervals, recent: Window,
 *   scale: number, hasText: boolean}} Frame
 */

const LEAST_SCALE_FOR_TEXT = 0.55;

/** The findings at a time, each with the links that fit its evidence. @param {View} view @param {number} time */
const findingsAt = (view, time) =>
  view.run.metadata.findings
    .map((finding, i) => ({ ...finding, links: view.run.facts.suspects[i].links }))
    .filter(({ from_ns: from, to_ns: to }) => view.shows("findings") && from <= time && time <= to);

/** @param {Frame} frame @param {number[]} tasks @param {number} x @param {number} y the centre */
function drawTasks({ pen, view, intervals }, tasks, x, y) {
  const { at, from, to } = view.shown;
  const now = {
    from: Math.max(at - (to - from) / 1000, 0),
    to: Math.max(at, (to - from) / 1000),
    columns: 1,
  };
  const pitch = Math.min(44 / tasks.length, 12);
  fillRound(pen, [x - 24, y - 7, 48, 14], 7, colour("paper"));
  tasks.forEach((task, i) => {
    const own = shifted(now, view.run.shiftOf(task));
    const shares = statesOf(view.run.metadata, intervals, task, own).map(([share]) => share);
    const name =
      shares[STATES.indexOf("taken")] > 0.25
        ? "taken"
        : STATES[shares.indexOf(Math.max(...shares))];
    const width = pitch > 6 ? pitch - 2 : pitch;
    if (Math.max(...shares) > 0.05)
      fillRound(
        pen,
        [x + (i - tasks.length / 2) * pitch + (pitch - width) / 2, y - 4.5, width, 9],
        pitch > 6 ? 5 : 0,
        fillOfState(name === "waiting" ? "memory" : name),
      );
  });
}

/** @param {Frame} frame @param {number} node @param {number | undefined} host @param {number[]} tasks */
function drawNode(frame, node, host, tasks) {
  const { pen, view, intervals, recent, scale, hasText } = frame;
  const { box } = view.run.map.nodes[node];
  const { id, kind } = view.run.metadata.topology.nodes[node];
  const [x, y, width, height] = box;
  const shift = host === undefined ? 0 : view.run.shiftOfHost(host);
  const load =
    host === undefined ? NaN : loadOf(intervals, host, shifted(recent, shift))[C.GAUGE_CPU][0];
  const isRed =
    host !== undefined &&
    findingsAt(view, view.shown.at - shift).some(({ hosts }) => hosts?.includes(host));
  const isDevice = kind === "switch" || kind === "router";
  fillRound(pen, box, 6, colour(isRed ? "taken" : isDevice ? "switch" : "well"));
  if (!isRed && load > 0) {
    pen.globalAlpha = Math.min(load, 1);
    fillRound(pen, box, 6, colour("computing"));
    pen.globalAlpha = 1;
  } else if (host !== undefined && Number.isNaN(load)) {
    hatch(pen, [x + 2, y + height - 22, width - 4, 20]);
  }
  if (tasks.length && scale >= 0.3) drawTasks(frame, tasks, x + width / 2, y + 48);
  if (!hasText) return;
  const style = {
    align: /** @type {const} */ ("center"),
    width: width - 6,
    ink: isDevice ? colour("paper") : isRed || load > 0.6 ? "#fff" : colour("ink"),
  };
  write(pen, id, x + width / 2, kind === "host" ? y + 14 : y + height / 2, {
    ...style,
    size: 13,
    bold: true,
  });
  if (kind === "host")
    write(pen, host === undefined ? "unused" : percent(load), x + width / 2, y + 31, style);
}

/** Where several links fit a finding alike, each is dashed. @param {Frame} frame */
function drawMap(frame) {
  const { pen, view } = frame;
  const { metadata, map, selection } = view.run;
  const findings = findingsAt(view, view.shown.at);
  const isBlamed = (/** @type {number} */ index) => findings.some(({ link }) => link === index);
  const linked = map.nodes.filter((place) => place.uplink >= 0);
  pen.lineWidth = 2;
  for (const { wire, uplink } of [...linked, ...map.cables]) {
    const isSuspect = findings.some(({ links }) =>
      links.includes(metadata.topology.links[uplink].id),
    );
    pen.strokeStyle = colour(isSuspect || isBlamed(uplink) ? "taken" : "wire");
    pen.setLineDash(isSuspect && !isBlamed(uplink) ? [4, 3] : []);
    pen.stroke(new Path2D(`M${wire.join("L")}`));
  }
  for (const cable of map.cables) drawCableLoad(frame, cable);
  const flights = findFlights(frame);
  if (view.shows("messages")) for (const flight of flights) drawFlight(frame, flight);
  const hostOf = new Map(metadata.hosts.map(({ node }, host) => [node, host]));
  /** @type {number[][]} */
  const tasksOf = map.nodes.map(() => []);
  for (const task of selection.tasks)
    tasksOf[metadata.hosts[metadata.tasks[task].host].node].push(task);
  map.nodes.forEach((_, node) => drawNode(frame, node, hostOf.get(node), tasksOf[node]));
  const crossed = new Set(flights.flatMap(({ places }) => places));
  const knowsJob = knowsJobTraffic(frame);
  for (const place of linked)
    drawLinkLoad(frame, place, {
      knowsJob,
      isCrossed: crossed.has(place),
      isBlamed: isBlamed(place.uplink),
    });
}

/** @param {View} view */
export function showCluster(view) {
  const canvas = canvasById("cluster");
  view.watch(["run", "at", "window", "size", "hidden", "theme", "detail"], () => {
    const { metadata, map, whole } = view.run;
    const { at, from, to } = view.shown;
    const length = (to - from) / 50;
    const start = Math.max(at - length, whole.from);
    byId("instant").textContent =
      `The cluster at ${instant(at, (to - from) / 300, metadata.wall_ns)}`;
    byId("recent").textContent =
      `Load is the mean over ${duration(length)}. A dot on a link is a message sent in that time, or still on its way.` +
      (metadata.knows_foreign ? "" : " Others' traffic is unknown.");
    const scale = Math.min(canvas.clientWidth / map.width, 320 / map.height, 1.25);
    canvas.style.height = `${Math.ceil(map.height * scale)}px`;
    const pen = beginDrawing(canvas);
    pen.translate((canvas.clientWidth - map.width * scale) / 2, 0);
    pen.scale(scale, scale);
    drawMap({
      pen,
      view,
      scale,
      hasText: scale >= LEAST_SCALE_FOR_TEXT,
      intervals: view.run.intervalsFor(view.shown),
      recent: { from: start, to: start + length, columns: 1 },
    });
  });
}
