// All that is known of the state or message that was clicked.

/** @import {Metadata, Interval, Intervals, Site, Span} from "./types.js" */
/** @import {Pick, View} from "./view.js" */
import { C, MEANINGS, STATES, UNKNOWN } from "./constants.js";
import { byId, make } from "./dom.js";
import { bitRate, bytes, count, duration, instant, percent, sourceOf } from "./format.js";
import { loadOf, shareOf, statesOf } from "./measure.js";
import { LANE_OF_ARROWS, LANE_OF_STATES } from "./view.js";

/** @typedef {[string, string | false | null | undefined][]} Facts those with no text are left out */

/** The message that ended nearest to the time, or the innermost call around it. @param {Metadata} metadata @param {Intervals} intervals @param {Pick} pick */
export function pickedInterval(metadata, intervals, { task, time, lane, call }) {
  /** @type {Interval | null} */
  let best = null;
  const distance = (/** @type {Interval} */ interval) =>
    lane === LANE_OF_ARROWS || call ? Math.abs(interval.to - time) : interval.to - interval.from;
  for (const interval of intervals(lane === LANE_OF_ARROWS ? "messages" : "calls", task)) {
    const callPath = metadata.call_paths[interval.key];
    const fits =
      lane === LANE_OF_ARROWS ||
      (interval.kind !== C.INTERVAL_BINNED &&
        interval.from <= time &&
        time <= interval.to &&
        (!call || metadata.sites[callPath.site].name === call) &&
        (lane === LANE_OF_STATES ||
          (callPath.depth === lane && metadata.sites[callPath.site].state === C.STATE_COMPUTING)));
    if (fits && (!best || distance(interval) < distance(best))) best = interval;
  }
  return best;
}

/** The pick that leads to this call, whatever else lies at its time. @param {Metadata} metadata @param {number} task @param {{key: number, to: number}} interval @returns {Pick} */
export function pickOf({ call_paths, sites }, task, { key, to }) {
  const { site, depth } = call_paths[key];
  const { name, state } = sites[site];
  return { task, time: to, lane: state === C.STATE_COMPUTING ? depth : LANE_OF_STATES, call: name };
}

/** @param {Metadata} metadata @param {number} task */
const nameOf = (metadata, task) =>
  `${metadata.tasks[task].label} on ${metadata.hosts[metadata.tasks[task].host].id}`;

/** @param {View} view @param {Intervals} intervals @param {number} task @param {Span} span @returns {Facts} */
function surroundings({ run }, intervals, task, { from, to }) {
  const { host } = run.metadata.tasks[task];
  const load = loadOf(intervals, host, { from, to: Math.max(to, from + 1), columns: 1 }).map(
    ([value]) => value,
  );
  const [cpu, paging] = [load[C.GAUGE_CPU], load[C.GAUGE_PAGING]];
  // The host's time is counted in ticks, so over one call it can be less than the job's. To cap
  // each sample in the index would instead turn that noise into others' load.
  const job = Math.min(load[C.GAUGE_JOB_CPU], cpu);
  const whose = run.metadata.hosts[host].knows_processes
    ? `, of which the job ${percent(job)}`
    : "";
  return [
    ["Began", instant(from, Math.max((to - from) / 100, 1), run.metadata.wall_ns)],
    ["Host CPU", Number.isNaN(cpu) ? "unknown" : percent(cpu) + whose],
    ["Memory", bytes(load[C.GAUGE_MEMORY])],
    ["Paging", Number.isNaN(paging) ? "unknown" : `${count(paging)} faults a second`],
    ["Network", bitRate(load[C.GAUGE_NETWORK])],
  ];
}

/** @param {Interval} interval @returns {Facts} */
const amounts = (interval) => [
  [
    "Duration",
    interval.count > 1
      ? `${count(interval.count)} × ${duration(interval.amount / interval.count)}`
      : duration(interval.amount),
  ],
  ["Bytes", interval.bytes > 0 && `${count(interval.bytes)}${interval.count > 1 ? " in all" : ""}`],
];

/** @param {View} view @param {Site} site */
function listing(view, site) {
  const lines = view.run.sources.get(site.file ?? "")?.split("\n") ?? [];
  const first = Math.max(site.line - C.CONTEXT_LINES, 1);
  const shown = lines.slice(first - 1, site.line + C.CONTEXT_LINES);
  if (!shown.length) return [];
  const rows = shown.map((text, i) =>
    make(
      "span",
      { className: first + i === site.line ? "here" : "" },
      `${String(first + i).padStart(4)}  ${text}`,
    ),
  );
  const scope = `This page holds only the ${C.CONTEXT_LINES} lines of source on each side of each call.`;
  return [make("pre", {}, ...rows), make("p", { className: "quiet" }, scope)];
}

/** What samples and counters say of a span, and its hottest line. @param {Metadata} metadata @param {Intervals} intervals @param {number} task @param {Span} span */
function inside(metadata, intervals, task, span) {
  /** @param {"samples" | "meter"} track */
  const sums = (track) => {
    /** @type {Map<number, number>} */
    const byKey = new Map();
    for (const interval of intervals(track, task)) {
      const amount = interval.amount * shareOf(interval, span);
      if (amount > 0) byKey.set(interval.key, (byKey.get(interval.key) ?? 0) + amount);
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
            `${sourceOf(metadata.sites[site]) || metadata.sites[site].name} ${percent(time / whole)}`,
        )
        .join(", "),
    ],
    [
      "Counters",
      meter.size > 0 &&
        (metadata.tasks[task].meter === C.METER_HARDWARE
          ? `${count(second)} instructions in ${count(first)} cycles, ${count(third)} cache misses`
          : `${duration(first)} on a CPU, ${count(second)} minor and ${count(third)} major faults`),
    ],
  ];
  return { facts, hottest: metadata.sites[lines[0]?.[0]] };
}

/** The stretch between two calls. @param {Metadata} metadata @param {Intervals} intervals @param {Pick} pick */
function gapAround(metadata, intervals, { task, time }) {
  const gap = { from: metadata.tasks[task].from_ns, to: metadata.tasks[task].to_ns, next: -1 };
  for (const { from, to, key } of intervals("calls", task)) {
    if (to <= time) gap.from = Math.max(gap.from, to);
    if (from >= time && from < gap.to)
      Object.assign(gap, { to: from, next: metadata.call_paths[key].site });
  }
  return gap;
}

/** @typedef {{title: string, facts: Facts, site?: Site}} Description */

/** A worker has only totals, between two readings. @param {View} view @param {Intervals} intervals @param {Pick} pick @returns {Description} */
function describeWorker(view, intervals, { task, time }) {
  const { metadata } = view.run;
  const reading = intervals("cpus", task).find(({ from, to }) => from <= time && time < to);
  const span = reading ?? { from: time, to: time + 1 };
  const shares = statesOf(metadata, intervals, task, { ...span, columns: 1 }).flatMap(
    ([share], state) =>
      share >= 0.005
        ? [
            `${STATES[state] === "waiting" ? "spinning" : MEANINGS[STATES[state]]} ${percent(share)}`,
          ]
        : [],
  );
  return {
    title: `Worker ${metadata.tasks[task].label}`,
    facts: [
      ["Of", nameOf(metadata, metadata.tasks[task].leader)],
      ["Reading", reading && `${duration(span.to - span.from)}, ending on CPU ${reading.key}`],
      ["Time", shares.join(", ")],
      ...surroundings(view, intervals, task, span),
    ],
  };
}

/** @param {Facts} who @returns {Description} */
const describeStateless = (who) => ({
  title: "State unknown",
  facts: [...who, ["Detail", "the trace has no states for it"]],
});

/** @param {View} view @param {Intervals} intervals @param {Pick} pick @returns {Description} */
function describeOutsideCalls(view, intervals, pick) {
  const { metadata } = view.run;
  const gap = gapAround(metadata, intervals, pick);
  /** @type {Facts} */
  const who = [["Task", nameOf(metadata, pick.task)]];
  if (pick.time < gap.from || pick.time > gap.to) return { title: "Not running", facts: who };
  if (metadata.tasks[pick.task].leader !== pick.task) return describeWorker(view, intervals, pick);
  if (metadata.tasks[pick.task].outside === UNKNOWN) return describeStateless(who);

  const lost = intervals("delays", pick.task).reduce(
    (sum, delay) => sum + delay.amount * shareOf(delay, gap),
    0,
  );
  const site = metadata.sites[gap.next];
  const { facts, hottest } = inside(metadata, intervals, pick.task, gap);
  return {
    title: site ? `Computing, before ${site.name}` : "Computing",
    site: hottest ?? site,
    facts: [
      ...who,
      ["Duration", duration(gap.to - gap.from)],
      ["Off the CPU", lost > 0 && duration(lost)],
      ...facts,
      ...surroundings(view, intervals, pick.task, gap),
    ],
  };
}

/** @type {Record<string, string>} */
const GAP_MEANINGS = {
  [C.COUNTED_GAP_NAME]: "calls and messages were only counted; the whole run's sums have them",
  [C.PAUSED_GAP_NAME]: "recording was paused, so what happened is unknown",
};

/** @param {View} view @param {Intervals} intervals @param {Pick} pick @returns {Description} */
function describe(view, intervals, pick) {
  const { metadata, knows } = view.run;
  const interval = pickedInterval(metadata, intervals, pick);
  const who = nameOf(metadata, pick.task);
  if (!interval) return describeOutsideCalls(view, intervals, pick);
  const tag = knows.tags && interval.tag >= 0 ? String(interval.tag) : "unknown";
  const isExact = interval.kind === C.INTERVAL_EXACT;
  /** @type {Facts} */
  const rest = [
    ...surroundings(view, intervals, pick.task, interval),
    [
      "Detail",
      !isExact && (view.run.isServed ? "merged; zoom in for each" : "merged in this file"),
    ],
  ];
  if (pick.lane === LANE_OF_ARROWS) {
    const call = pickedInterval(metadata, intervals, {
      task: interval.key,
      time: interval.from,
      lane: LANE_OF_STATES,
      call: null,
    });
    return {
      title: isExact ? "Message" : "Messages",
      site: call && isExact ? metadata.sites[metadata.call_paths[call.key].site] : undefined,
      facts: [
        ["From", nameOf(metadata, interval.key)],
        ["To", who],
        ["Tag", isExact && tag],
        ...amounts(interval),
        ["Bytes", !knows.sizes && "unknown"],
        [
          "Waited for",
          metadata.tasks[pick.task].outside === UNKNOWN ? "unknown" : duration(interval.lost),
        ],
        ...rest,
      ],
    };
  }
  const site = metadata.sites[metadata.call_paths[interval.key].site];
  if (metadata.tasks[pick.task].outside === UNKNOWN) return describeStateless([["Task", who]]);
  if (site.state === UNKNOWN)
    return {
      title: "A stretch without detail",
      facts: [
        ["Task", who],
        ["Why", GAP_MEANINGS[site.name]],
        ["Duration", duration(interval.amount)],
        ...rest,
      ],
    };
  const hasPeer = isExact && interval.peer in metadata.tasks;
  return {
    title: site.name,
    site,
    facts: [
      ["Task", who],
      ["Peer", hasPeer && nameOf(metadata, interval.peer)],
      ["Tag", hasPeer && tag],
      ...amounts(interval),
      ["Off the CPU", interval.lost > 0 && duration(interval.lost)],
      ...inside(metadata, intervals, pick.task, interval).facts,
      ...rest,
    ],
  };
}

/** @param {View} view */
export function showDetails(view) {
  const panel = byId("details");
  view.watch(["run", "pick", "detail"], () => {
    const { pick } = view.shown;
    panel.hidden = !pick;
    if (!pick) return;
    const time = pick.time + view.run.shiftOf(pick.task);
    const { title, facts, site } = describe(
      view,
      view.run.intervalsFor({ from: time, to: time }),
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
      ...(site ? listing(view, site) : []),
    );
  });
  view.watch(["pick"], () => panel.hidden || panel.scrollIntoView({ block: "nearest" }));
}
