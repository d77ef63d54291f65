// All that is known of the state or message that was clicked.

/** @import {About, Piece, Pieces, Site, Span} from "./types.js" */
/** @import {Pick, View} from "./view.js" */
import { byId, make } from "./dom.js";
import { bitRate, bytes, count, duration, instant, percent, sourceOf } from "./format.js";
import { loadOf, shareOf } from "./measure.js";
import { EXACT, MIX } from "./run.js";
import { LANE_OF_ARROWS, LANE_OF_STATES } from "./view.js";

/** @typedef {[string, string | false | null | undefined][]} Facts those with no text are left out */

const CONTEXT_LINES = 4;
const METER_HARDWARE = 1;

/** The message that ended nearest to the time, or the innermost call around it. @param {About} about @param {Pieces} pieces @param {Pick} pick */
export function pickedPiece(about, pieces, { task, time, lane }) {
  /** @type {Piece | null} */
  let best = null;
  const distance = (/** @type {Piece} */ piece) =>
    lane === LANE_OF_ARROWS ? Math.abs(piece.to - time) : piece.to - piece.from;
  for (const piece of pieces(lane === LANE_OF_ARROWS ? "flights" : "calls", task)) {
    const nest = about.nests[piece.key];
    const fits =
      lane === LANE_OF_ARROWS ||
      (piece.form !== MIX &&
        piece.from <= time &&
        time <= piece.to &&
        (lane === LANE_OF_STATES || (nest.depth === lane && about.sites[nest.site].state === 0)));
    if (fits && (!best || distance(piece) < distance(best))) best = piece;
  }
  return best;
}

/** @param {About} about @param {number} task */
const nameOf = (about, task) => `task ${task} on ${about.hosts[about.tasks[task].host].id}`;

/** @param {View} view @param {Pieces} pieces @param {number} task @param {Span} span @returns {Facts} */
function surroundings({ run }, pieces, task, { from, to }) {
  const { host } = run.about.tasks[task];
  const [cpu, memory, paging, network, job] = loadOf(pieces, host, {
    from,
    to: Math.max(to, from + 1),
    columns: 1,
  }).map(([value]) => value);
  return [
    ["Began", instant(from, Math.max((to - from) / 100, 1), run.about.wall_ns)],
    [
      "Host CPU",
      Number.isNaN(cpu) ? "unknown" : `${percent(cpu)}, of which the job ${percent(job)}`,
    ],
    ["Memory", bytes(memory)],
    ["Paging", Number.isNaN(paging) ? "unknown" : `${count(paging)} faults a second`],
    ["Network", bitRate(network)],
  ];
}

/** @param {Piece} piece @returns {Facts} */
const amounts = (piece) => [
  [
    "Duration",
    piece.count > 1
      ? `${count(piece.count)} × ${duration(piece.amount / piece.count)}`
      : duration(piece.amount),
  ],
  ["Bytes", piece.bytes > 0 && `${count(piece.bytes)}${piece.count > 1 ? " in all" : ""}`],
];

/** @param {View} view @param {Site} site */
function listing(view, site) {
  const lines = view.run.sources.get(site.file ?? "")?.split("\n") ?? [];
  const first = Math.max(site.line - CONTEXT_LINES, 1);
  const shown = lines.slice(first - 1, site.line + CONTEXT_LINES);
  return shown.length
    ? make(
        "pre",
        {},
        ...shown.map((text, i) =>
          make(
            "span",
            { className: first + i === site.line ? "here" : "" },
            `${String(first + i).padStart(4)}  ${text}`,
          ),
        ),
      )
    : "";
}

/** What samples and counters say of a span, and its hottest line. @param {About} about @param {Pieces} pieces @param {number} task @param {Span} span */
function inside(about, pieces, task, span) {
  /** @param {"samples" | "meter"} track */
  const sums = (track) => {
    /** @type {Map<number, number>} */
    const byKey = new Map();
    for (const piece of pieces(track, task)) {
      const amount = piece.amount * shareOf(piece, span);
      if (amount > 0) byKey.set(piece.key, (byKey.get(piece.key) ?? 0) + amount);
    }
    return byKey;
  };
  const lines = [...sums("samples")].sort(([, a], [, b]) => b - a);
  const whole = lines.reduce((sum, [, time]) => sum + time, 0);
  const meter = sums("meter");
  const [first, second, third] = [0, 1, 2].map((key) => meter.get(key) ?? 0);
  /** @type {Facts} */
  const facts = [
    [
      "Hot lines",
      lines
        .slice(0, 3)
        .map(
          ([site, time]) =>
            `${sourceOf(about.sites[site]) || about.sites[site].name} ${percent(time / whole)}`,
        )
        .join(", "),
    ],
    [
      "Counters",
      meter.size > 0 &&
        (about.tasks[task].meter === METER_HARDWARE
          ? `${count(second)} instructions in ${count(first)} cycles, ${count(third)} cache misses`
          : `${duration(first)} on a CPU, ${count(second)} minor and ${count(third)} major faults`),
    ],
  ];
  return { facts, hottest: about.sites[lines[0]?.[0]] };
}

/** The stretch between two calls. @param {About} about @param {Pieces} pieces @param {Pick} pick */
function gapAround(about, pieces, { task, time }) {
  const gap = { from: about.tasks[task].from_ns, to: about.tasks[task].to_ns, next: -1 };
  for (const { from, to, key } of pieces("calls", task)) {
    if (to <= time) gap.from = Math.max(gap.from, to);
    if (from >= time && from < gap.to)
      Object.assign(gap, { to: from, next: about.nests[key].site });
  }
  return gap;
}

/** @param {View} view @param {Pieces} pieces @param {Pick} pick @returns {{title: string, facts: Facts, site?: Site}} */
function describe(view, pieces, pick) {
  const { about } = view.run;
  const piece = pickedPiece(about, pieces, pick);
  const who = nameOf(about, pick.task);
  if (!piece) {
    const gap = gapAround(about, pieces, pick);
    if (pick.time < gap.from || pick.time > gap.to)
      return { title: "Not running", facts: [["Task", who]] };
    const lost = pieces("thefts", pick.task).reduce(
      (sum, theft) => sum + theft.amount * shareOf(theft, gap),
      0,
    );
    const site = about.sites[gap.next];
    const { facts, hottest } = inside(about, pieces, pick.task, gap);
    return {
      title: site ? `Computing, before ${site.name}` : "Computing",
      site: hottest ?? site,
      facts: [
        ["Task", who],
        ["Duration", duration(gap.to - gap.from)],
        ["Off the CPU", lost > 0 && duration(lost)],
        ...facts,
        ...surroundings(view, pieces, pick.task, gap),
      ],
    };
  }
  const isExact = piece.form === EXACT;
  /** @type {Facts} */
  const rest = [
    ...surroundings(view, pieces, pick.task, piece),
    [
      "Detail",
      !isExact && (view.run.isServed ? "merged; zoom in for each" : "merged in this file"),
    ],
  ];
  if (pick.lane === LANE_OF_ARROWS) {
    const call = pickedPiece(about, pieces, {
      task: piece.key,
      time: piece.from,
      lane: LANE_OF_STATES,
    });
    return {
      title: isExact ? "Message" : "Messages",
      site: call && isExact ? about.sites[about.nests[call.key].site] : undefined,
      facts: [
        ["From", nameOf(about, piece.key)],
        ["To", who],
        ["Tag", isExact && String(piece.tag)],
        ...amounts(piece),
        ["Waited for", duration(piece.lost)],
        ...rest,
      ],
    };
  }
  const site = about.sites[about.nests[piece.key].site];
  const hasPeer = isExact && piece.peer in about.tasks;
  return {
    title: site.name,
    site,
    facts: [
      ["Task", who],
      ["Peer", hasPeer && nameOf(about, piece.peer)],
      ["Tag", hasPeer && String(piece.tag)],
      ...amounts(piece),
      ["Off the CPU", piece.lost > 0 && duration(piece.lost)],
      ...inside(about, pieces, pick.task, piece).facts,
      ...rest,
    ],
  };
}

/** @param {View} view */
export function showDetails(view) {
  const panel = byId("details");
  view.watch(["pick", "detail"], () => {
    const { pick } = view.shown;
    panel.hidden = !pick;
    if (!pick) return;
    const { title, facts, site } = describe(
      view,
      view.run.piecesFor({ from: pick.time, to: pick.time }),
      pick,
    );
    facts.push([
      "Source",
      site && [sourceOf(site) || "unknown", site.function].filter(Boolean).join(", in "),
    ]);
    panel.replaceChildren(
      make(
        "h2",
        {},
        make("button", { onclick: () => view.set({ pick: null }), ariaLabel: "Close" }, "×"),
        title,
      ),
      make(
        "dl",
        {},
        ...facts.flatMap(([name, text]) =>
          text ? [make("dt", {}, name), make("dd", {}, text)] : [],
        ),
      ),
      site ? listing(view, site) : "",
    );
  });
  view.watch(["pick"], () => panel.hidden || panel.scrollIntoView({ block: "nearest" }));
}
