// The run's data: what the page holds, and with a server the detail of what is on screen.

/** @import {Data, Found, PackedSlice, Interval, Intervals, Slice, Span} from "./types.js" */
import { C, UNKNOWN } from "./constants.js";
import { ask, listOf } from "./server.js";

/** @param {number[]} numbers field by field @returns {Interval[]} */
function unpackIntervals(numbers) {
  const count = numbers.length / C.INTERVAL_COLUMNS;
  let last = 0;
  return Array.from({ length: count }, (_, i) => {
    const field = (/** @type {number} */ index) => numbers[index * count + i];
    const from = last + field(0);
    last = from + field(1);
    return {
      from,
      to: last,
      amount: field(1) + field(2),
      key: field(3),
      count: field(4),
      bytes: field(5),
      lost: field(6),
      peer: field(7),
      tag: field(8),
      kind: field(9),
    };
  });
}

/** @param {PackedSlice} packed @returns {Slice} */
function unpack(packed) {
  const tracks = new Map(
    Object.entries(packed.tracks).map(([name, numbers]) => [name, unpackIntervals(numbers)]),
  );
  packed.tracks = {};
  return { from: packed.from_ns, to: packed.to_ns, bin: packed.bin_ns, tracks };
}

/** @param {Slice} slice @returns {Intervals} */
const readerOf = (slice) => (track, owner) => slice.tracks.get(`${track} ${owner}`) ?? [];

/** Workers follow the tasks, as in the index. @param {Data} data @param {Intervals} intervals */
function complete({ metadata: { tasks, workers, sites, call_paths: paths }, facts }, intervals) {
  for (const site of sites)
    if ([C.PAUSED_GAP_NAME, C.COUNTED_GAP_NAME].includes(site.name)) site.state = UNKNOWN;
  const hasOwnNames =
    facts.imported && new Set(tasks.map(({ name }) => name)).size === tasks.length;
  tasks.forEach((task, index) => {
    const hasStates =
      !facts.imported ||
      intervals("calls", index).some(({ key }) => sites[paths[key].site].state !== UNKNOWN);
    task.label = hasOwnNames && task.name ? task.name : `${facts.noun} ${index}`;
    task.leader = index;
    task.workers = [];
    task.outside = hasStates ? C.STATE_COMPUTING : UNKNOWN;
  });
  for (const { task, thread } of workers) {
    tasks[task].workers.push(tasks.length);
    tasks.push({ ...tasks[task], thread, label: `thread ${thread}`, workers: [], depth: 0 });
  }
}

/** Another tool's trace has zeros for what it does not tell. @param {Data} data @param {Intervals} intervals */
function findKnown({ metadata, facts, selection }, intervals) {
  /** @param {"sends" | "messages"} track @param {(interval: Interval) => boolean} isTelling */
  const tells = (track, isTelling) =>
    !facts.untraced &&
    (!facts.imported || selection.tasks.some((task) => intervals(track, task).some(isTelling)));
  return {
    states: selection.tasks.some((task) => metadata.tasks[task].outside !== UNKNOWN),
    messages: tells("sends", () => true),
    sizes: tells("sends", ({ key, amount }) => key === C.SENT_BYTES && amount > 0),
    load: metadata.hosts.some((_, host) => intervals("load", host).length > 0),
    tags: tells("messages", ({ tag }) => tag > 0),
  };
}

/** One edition of it. Each snapshot of a running job is another. */
export class Run {
  /** @type {{slice: Slice, tasks: Set<number>} | null} */
  #detail = null;

  /** @param {Data} data @param {number} edition the server's, or 0 in a file @param {boolean} isLive */
  constructor(data, edition, isLive) {
    this.metadata = data.metadata;
    this.facts = data.facts;
    this.map = data.map;
    this.sources = new Map(Object.entries(data.sources));
    this.selection = data.selection;
    this.edition = edition;
    this.isServed = edition > 0;
    this.isLive = isLive;
    this.whole = unpack(data.slice);
    this.wholeIntervals = readerOf(this.whole);
    this.taskCount = data.metadata.tasks.length;
    complete(data, this.wholeIntervals);
    this.knows = findKnown(data, this.wholeIntervals);
  }

  /** @param {string} text JSON, deflated and in base 64 */
  static async open(text, edition = 0, isLive = false) {
    const packed = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
    const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("deflate"));
    return new Run(await new Response(stream).json(), edition, isLive);
  }

  /** Whether there is more to be had from a server than the page holds. */
  get hasMore() {
    return this.isServed && this.whole.bin > 0;
  }

  /** @param {number} task */
  shiftOf(task) {
    return this.selection.shifts[this.metadata.tasks[task].leader] ?? 0;
  }

  /** @param {number} host */
  shiftOfHost(host) {
    return this.selection.host_shifts[host] ?? 0;
  }

  /** On the axis, where it moves with its host. @param {import("./types.js").Finding} finding @returns {Span} */
  spanOf({ from_ns: from, to_ns: to, hosts }) {
    const shift = this.shiftOfHost(hosts?.[0] ?? -1);
    return { from: from + shift, to: to + shift };
  }

  /** @param {Span} span */
  #detailFor({ from, to }) {
    const detail = this.#detail;
    return detail && detail.slice.from <= from && to <= detail.slice.to ? detail : null;
  }

  /** The finest intervals at hand that cover a span of the axis. @param {Span} span @returns {Intervals} */
  intervalsFor(span) {
    const detail = this.#detailFor(span);
    if (!detail) return this.wholeIntervals;
    const fine = readerOf(detail.slice);
    return (track, owner) =>
      track === "load" || track === "traffic" || detail.tasks.has(this.metadata.tasks[owner].leader)
        ? fine(track, owner)
        : this.wholeIntervals(track, owner);
  }

  /** The same for messages. Of a task that is off screen, it may give only those from tasks on screen. @param {Span} span @param {number} task */
  messagesTo(span, task) {
    return readerOf(this.#detailFor(span)?.slice ?? this.whole)("messages", task);
  }

  /** @param {Span} span @param {number[]} tasks @param {Record<string, number>} more */
  async #fetchSlice({ from, to }, tasks, more) {
    const window = { from_ns: Math.floor(from), to_ns: Math.ceil(to) };
    const packed =
      this.hasMore &&
      (await ask("slice", { edition: this.edition, ...window, tasks: listOf(tasks), ...more }));
    return packed ? unpack(packed) : null;
  }

  /** With half as much again on each side, for panning. @param {import("./types.js").Window} window @param {number[]} onScreen */
  async refine({ from, to, columns }, onScreen) {
    const margin = (to - from) / 2;
    const tasks = new Set(onScreen.map((task) => this.metadata.tasks[task].leader));
    const slice = await this.#fetchSlice({ from: from - margin, to: to + margin }, [...tasks], {
      columns: Math.min(2 * columns, C.SLICE_MOST_COLUMNS),
      surroundings: 1,
    });
    if (slice) this.#detail = { slice, tasks };
  }

  /** Intervals that are fit to be summed over a span. @param {Span} span @param {number[]} tasks */
  async summary(span, tasks) {
    return readerOf((await this.#fetchSlice(span, tasks, { columns: 1, exact: 1 })) ?? this.whole);
  }

  /** At least `most` of these sites' calls, the longest first. @param {number[]} sites @param {number[]} tasks @param {number} most @returns {Promise<Found>} */
  async longest(sites, tasks, most) {
    const query = { edition: this.edition, sites: listOf(sites), tasks: listOf(tasks), most };
    const found = this.hasMore && sites.length && (await ask("longest", query));
    if (found) return found;
    const wanted = new Set(sites);
    const calls = (sites.length ? tasks : []).flatMap((task) =>
      this.wholeIntervals("calls", task)
        .filter(({ key, count }) => count && wanted.has(this.metadata.call_paths[key].site))
        .map((interval) => ({ ...interval, task })),
    );
    calls.sort((a, b) => b.amount / b.count - a.amount / a.count);
    return { count: calls.reduce((sum, { count }) => sum + count, 0), calls };
  }
}
