// The timeline: each host's rows with its load beneath them, and the messages between them.

/** @import {Window} from "./types.js" */
/** @import {Band, Frame} from "./rows.js" */
/** @import {Pick, View} from "./view.js" */
import { distanceTo, drawArrow, findArrows } from "./arrows.js";
import { C, STRIPS } from "./constants.js";
import { pickedInterval } from "./details.js";
import { beginDrawing, byId, canvasById, colour, hatch, stack, write } from "./dom.js";
import { roundUp } from "./format.js";
import { loadOf, matchingSites, position, shifted } from "./measure.js";
import { LANE_HEIGHT, layOut, widthOfLabels } from "./rows.js";
import { boxOf, drawRow } from "./states.js";
import { LANE_OF_ARROWS, LANE_OF_STATES } from "./view.js";

/** The same for all hosts and windows. @param {View} view */
function scalesOf({ run }) {
  const most = STRIPS.map((strip) => strip.leastScale);
  run.metadata.hosts.forEach((_, host) => {
    const load = loadOf(run.wholeIntervals, host, { ...run.whole, columns: 512 });
    for (let strip = 1; strip < most.length; strip++)
      most[strip] = load[strip].reduce((a, b) => (b > a ? b : a), most[strip]);
  });
  const memoryBytes = run.metadata.hosts.reduce((a, host) => Math.max(a, host.memory_bytes), 0);
  return most.map((value, strip) =>
    strip === C.GAUGE_MEMORY ? memoryBytes || 2 ** Math.ceil(Math.log2(value)) : roundUp(value),
  );
}

export class Timeline {
  canvas = canvasById("timeline");
  scroller = byId("scroller");
  /** @type {import("./arrows.js").Arrow[]} */
  #arrows = [];
  /** @type {number[]} */
  tasksOnScreen = [];

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    this.scales = scalesOf(view);
    this.left = widthOfLabels(view);
    this.layout = layOut(view, this.scroller.clientHeight);
    new ResizeObserver(() => view.touch("size")).observe(this.scroller);
    this.scroller.addEventListener("scroll", () => {
      if (Math.abs(this.scroller.scrollTop - view.shown.scroll) >= 1)
        view.set({ scroll: Math.round(this.scroller.scrollTop) });
    });
    view.watch(["run"], () => {
      this.scales = scalesOf(view);
      this.left = widthOfLabels(view);
    });
    const reshapers = ["run", "size", "rows", "order", "chosen", "hidden"];
    view.watch(reshapers, () => this.#layOut());
    view.watch(
      [
        ...reshapers,
        "window",
        "scroll",
        "marked",
        "highlighted",
        "octave",
        "span",
        "search",
        "pick",
        "theme",
        "detail",
      ],
      () => this.#draw(),
    );
  }

  #layOut() {
    const room = this.scroller.clientHeight;
    this.layout = layOut(this.view, room);
    byId("filler").style.height = `${Math.max(this.layout.height - room, 0)}px`;
  }

  /** @returns {Window} */
  get window() {
    const { from, to } = this.view.shown;
    return { from, to, columns: Math.max(this.canvas.clientWidth - this.left - 4, 1) };
  }

  /** @param {number} x from the left of the canvas */
  timeAt(x) {
    const { from, to, columns } = this.window;
    return from + ((x - this.left) * (to - from)) / columns;
  }

  /** Marks these tasks' rows, and scrolls to the first of them or else to the host. @param {number[]} marked */
  mark(marked, host = -1) {
    const { view } = this;
    const isLeftOut = marked.length > 0 && !marked.some((task) => this.layout.rowsOf.has(task));
    view.set({ marked, ...(isLeftOut && { chosen: "" }) });
    if (isLeftOut) this.#layOut();
    const band = this.layout.bands.find((each) => each.host === host);
    const [row] = marked.flatMap((task) => this.layout.rowsOf.get(task) ?? []);
    const [top, bottom] = row
      ? [row.top - row.lanes * LANE_HEIGHT, row.top + this.layout.rowHeight]
      : [band?.top ?? NaN, band?.bottom ?? NaN];
    const { scrollTop, clientHeight } = this.scroller;
    if (top < scrollTop || bottom > scrollTop + clientHeight)
      view.set({
        scroll: Math.max(Math.round(top - Math.max(clientHeight - (bottom - top), 0) / 2), 0),
      });
  }

  /** @param {number} x @param {number} y on the canvas @returns {Pick | null} */
  pickAt(x, y) {
    y += this.scroller.scrollTop;
    const distances = this.#arrows.map((arrow) => distanceTo(arrow, x - this.left, y));
    const nearest = Math.min(...distances);
    const { rowHeight, bands } = this.layout;
    const row = bands
      .flatMap((band) => band.rows)
      .find((each) => y >= each.top - each.lanes * LANE_HEIGHT && y < each.top + rowHeight);
    if (nearest <= (row ? 1.5 : 5)) {
      const { task, time } = this.#arrows[distances.indexOf(nearest)];
      return { task, time, lane: LANE_OF_ARROWS, call: null };
    }
    if (!row || x < this.left) return null;
    const time = this.timeAt(x);
    const intervals = this.view.run.intervalsFor(this.window);
    const task =
      row.tasks.find((each) =>
        intervals("cpus", each).some(
          (on) => on.key === row.cpu && on.from <= time && time <= on.to,
        ),
      ) ?? row.tasks[0];
    const lane = y < row.top ? row.lanes - Math.ceil((row.top - y) / LANE_HEIGHT) : LANE_OF_STATES;
    return { task, time: Math.round(time - this.view.run.shiftOf(task)), lane, call: null };
  }

  /** @param {CanvasRenderingContext2D} pen @param {Frame} frame @param {Band} band */
  #drawStrips(pen, { intervals, window, layout, isDimmed }, band) {
    const load = loadOf(
      intervals,
      band.host,
      shifted(window, this.view.run.shiftOfHost(band.host)),
    );
    const [cpu, job, taken] = [load[C.GAUGE_CPU], load[C.GAUGE_JOB_CPU], load[C.GAUGE_CULPRIT_CPU]];
    let y = band.stripsTop;
    pen.globalAlpha = isDimmed && !this.view.shown.highlighted.includes("load") ? 0.4 : 1;
    layout.strips.forEach((pitch, strip) => {
      const height = pitch - 2;
      pen.fillStyle = colour("well");
      pen.fillRect(0, y, window.columns, height);
      for (let first = 0, end = 0; first < window.columns; first = ++end) {
        while (end < window.columns && Number.isNaN(load[strip][end])) end++;
        if (end > first) hatch(pen, [first, y, end - first, height]);
      }
      stack(
        pen,
        [0, y, height],
        strip || !this.view.run.metadata.hosts[band.host].knows_processes
          ? [
              [
                load[strip].map((value) => value / this.scales[strip]),
                colour(STRIPS[strip].name.toLowerCase()),
              ],
            ]
          : [
              [job, colour("job")],
              [taken, colour(this.view.shows("findings") ? "taken" : "others")],
              [cpu.map((all, i) => all - job[i] - taken[i]), colour("others")],
            ],
      );
      y += pitch;
    });
    pen.globalAlpha = 1;
  }

  /** @param {CanvasRenderingContext2D} pen @param {Band} band @param {import("./rows.js").Row[]} rows */
  #nameBand(pen, band, rows) {
    const { metadata } = this.view.run;
    const isBlamed =
      this.view.shows("findings") &&
      metadata.findings.some((finding) => finding.hosts?.includes(band.host));
    pen.fillStyle = colour("rule");
    pen.fillRect(-this.left, band.top - 5, this.canvas.clientWidth, 1);
    const y = Math.max(band.top, Math.min(this.scroller.scrollTop, band.bottom - 18)) + 8;
    const { rowHeight } = this.layout;
    for (const row of rows) {
      const isMarked = row.tasks.some((task) => this.view.shown.marked.includes(task));
      const middle = row.top + rowHeight / 2 - 2;
      write(pen, row.name, -8, middle, {
        align: "right",
        width: this.left - (Math.abs(middle - y) < 14 ? 86 : 12),
        bold: isMarked,
        ink: colour(isMarked ? "highlight" : "ink"),
      });
      if (isMarked) pen.fillRect(-5, row.top, 3, rowHeight - 4);
    }
    write(pen, metadata.hosts[band.host].id, -this.left, y, {
      size: 13,
      bold: true,
      width: 80,
      ink: colour(isBlamed ? "taken" : "ink"),
    });
    this.layout.strips.reduce((top, pitch, strip) => {
      write(pen, STRIPS[strip].name, -8, top + pitch / 2 - 1, {
        size: 9.5,
        align: "right",
        ink: colour("quiet"),
      });
      return top + pitch;
    }, band.stripsTop);
  }

  /** @param {CanvasRenderingContext2D} pen @param {Frame} frame */
  #drawOutlines(pen, frame) {
    const { view, window, layout, intervals } = frame;
    pen.lineWidth = 1.5;
    pen.strokeStyle = colour("taken");
    for (const { host, from_ns: from, to_ns: to } of view.shows("findings")
      ? view.run.metadata.findings.flatMap((finding) =>
          (finding.hosts ?? []).map((each) => ({ ...finding, host: each })),
        )
      : []) {
      const band = layout.bands.find((each) => each.host === host);
      const own = shifted(window, view.run.shiftOfHost(host));
      const [left, right] = [
        Math.max(position(own, from), -5),
        Math.min(position(own, to), window.columns + 5),
      ];
      if (band && left <= right)
        pen.strokeRect(left - 1, band.top - 2, right - left + 2, band.bottom - band.top + 2);
    }
    const { pick } = view.shown;
    const interval =
      pick && pick.lane !== LANE_OF_ARROWS && pickedInterval(view.run.metadata, intervals, pick);
    const row = pick && layout.rowsOf.get(pick.task)?.[0];
    if (!interval || !row || row.cpu !== null) return;
    const [x, y, width, height] = boxOf(
      frame,
      row,
      shifted(window, view.run.shiftOf(pick.task)),
      interval,
    );
    pen.lineWidth = 2;
    pen.strokeStyle = colour("highlight");
    if (width >= 0) pen.strokeRect(x, y, Math.max(width, 1), height);
  }

  /** @returns {Frame} */
  #frame() {
    const { view, layout, window, scroller } = this;
    const { hidden, highlighted, octave, search } = view.shown;
    const found = matchingSites(view.run.metadata, search);
    const { sites } = view.run.metadata;
    return {
      view,
      layout,
      window,
      intervals: view.run.intervalsFor(window),
      tasks: this.tasksOnScreen,
      top: scroller.scrollTop,
      bottom: scroller.scrollTop + scroller.clientHeight,
      isHidden: sites.map((site) => hidden.includes(`=${site.name}`)),
      isLit: sites.map((site, i) => found[i] || highlighted.includes(`=${site.name}`)),
      isDimmed: highlighted.length > 0 || octave !== null || found.includes(true),
    };
  }

  #draw() {
    const { view, layout, scroller } = this;
    if (Math.abs(scroller.scrollTop - view.shown.scroll) >= 1)
      scroller.scrollTop = view.shown.scroll;
    const [top, bottom] = [scroller.scrollTop, scroller.scrollTop + scroller.clientHeight];
    const bands = layout.bands.filter((band) => band.bottom + 5 >= top && band.top - 5 <= bottom);
    const rowsOf = (/** @type {Band} */ band) =>
      band.rows.filter(
        (row) => row.top + layout.rowHeight >= top && row.top - row.lanes * LANE_HEIGHT <= bottom,
      );
    this.tasksOnScreen = [...new Set(bands.flatMap(rowsOf).flatMap((row) => row.tasks))];
    const frame = this.#frame();
    const pen = beginDrawing(this.canvas);
    pen.translate(this.left, -Math.round(top));
    for (const band of bands) this.#nameBand(pen, band, rowsOf(band));
    pen.beginPath();
    pen.rect(0, 0, frame.window.columns, layout.height);
    pen.clip();
    for (const band of bands) {
      for (const row of rowsOf(band)) drawRow(pen, frame, row);
      this.#drawStrips(pen, frame, band);
    }
    const { pick, highlighted } = view.shown;
    const { arrows, note } = view.shows("messages") ? findArrows(frame) : { arrows: [], note: "" };
    this.#arrows = arrows;
    byId("bundling").textContent = byId("bundling").title = note;
    for (const arrow of this.#arrows)
      drawArrow(
        pen,
        arrow,
        highlighted.includes("messages") ||
          (pick?.lane === LANE_OF_ARROWS && pick.task === arrow.task && pick.time === arrow.time),
      );
    this.#drawOutlines(pen, frame);
  }
}
