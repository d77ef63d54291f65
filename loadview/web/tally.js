// The sums of a stretch, by the rules of `pmon tally --from --to` in analysis/tally/.

/** @import {Interval, Intervals, Span} from "./types.js" */
/** @import {Run} from "./run.js" */
import { C, STATES, UNKNOWN } from "./constants.js";
import { octaveOf, shareOf, shifted, touches } from "./measure.js";

const ASLEEP = STATES.indexOf("asleep");

/** The truth is from `low` to `high`. They differ only where an edge cuts something merged. */
export class Estimate {
  constructor(value = 0, low = value, high = value) {
    this.value = value;
    this.low = low;
    this.high = high;
  }

  /** @param {Estimate} other */
  add({ value, low, high }) {
    this.value += value;
    this.low += low;
    this.high += high;
  }

  /** @param {Estimate} other */
  subtract({ value, low, high }) {
    this.add(new Estimate(-value, -high, -low));
  }

  /** @param {Estimate} most */
  atMost({ value, low, high }) {
    const least = (/** @type {number} */ a, /** @type {number} */ b) => Math.max(Math.min(a, b), 0);
    return new Estimate(least(this.value, value), least(this.low, low), least(this.high, high));
  }
}

/** What touches the span counts whole, and a merged group by its share. @param {Interval} interval @param {Span} span @param {number} amount */
function countIn(interval, span, amount) {
  const isSure =
    interval.kind === C.INTERVAL_EXACT || (interval.from >= span.from && interval.to <= span.to);
  return isSure ? new Estimate(amount) : new Estimate(amount * shareOf(interval, span), 0, amount);
}

/** A bin's time may lie anywhere in it, and overlaps itself only in a recursion. @param {Interval} interval @param {Span} span @param {boolean} mayOverlap */
function timeIn(interval, span, mayOverlap = false) {
  const { amount, from, to, kind } = interval;
  const share = shareOf(interval, span);
  if (kind === C.INTERVAL_EXACT || share === 1) return new Estimate(amount * share);
  const [inside, outside] = mayOverlap
    ? [Infinity, Infinity]
    : [(to - from) * share, (to - from) * (1 - share)];
  return new Estimate(amount * share, Math.max(amount - outside, 0), Math.min(amount, inside));
}

/** @typedef {{own: Estimate, count: Estimate}} CallSums */

export class Tally {
  /** The tasks' time in all, and by the state of their calls. Computing is tally's "busy". */
  time = 0;
  states = STATES.map(() => new Estimate());
  messages = new Estimate();
  bytes = new Estimate();
  /** @type {Map<string, CallSums>} */
  names = new Map();
  /** @type {number[]} */
  octaves = new Array(64).fill(0);
  /** Whether it leaves out calls that were counted, but have no time of their own. */
  omitsCounted = false;

  /** @param {Run} run @param {Intervals} intervals @param {number[]} tasks @param {Span} span */
  constructor(run, intervals, tasks, span) {
    this.run = run;
    this.intervals = intervals;
    for (const task of tasks)
      this.#addTask(task, shifted({ ...span, columns: 1 }, run.shiftOf(task)));
  }

  /** @param {string} name */
  #sumsOf(name) {
    const sums = this.names.get(name) ?? { own: new Estimate(), count: new Estimate() };
    this.names.set(name, sums);
    return sums;
  }

  /** @param {import("./types.js").Track} track @param {number} task @param {Span} span */
  #touching(track, task, span) {
    return this.intervals(track, task).filter((interval) => touches(interval, span));
  }

  /** @param {number} task @param {Span} span @param {Estimate[]} states */
  #addCalls(task, span, states) {
    const { call_paths, sites, tasks } = this.run.metadata;
    for (const interval of this.#touching("calls", task, span)) {
      const { site, parent, recursive } = call_paths[interval.key];
      const [inner, outer] = [sites[site], sites[parent]];
      const sums = this.#sumsOf(inner.name);
      if (interval.kind !== C.INTERVAL_BINNED) {
        const calls = countIn(interval, span, interval.count);
        sums.count.add(calls);
        if (inner.state !== UNKNOWN) this.octaves[octaveOf(interval)] += calls.value;
      }
      if (interval.kind === C.INTERVAL_GROUPED) continue;
      const time = timeIn(interval, span, recursive);
      const around = outer?.state ?? tasks[task].outside;
      sums.own.add(time);
      if (outer) this.#sumsOf(outer.name).own.subtract(time);
      if (inner.state === around) continue;
      states[inner.state].add(time);
      states[around].subtract(time);
    }
    for (const interval of this.#touching("untimed", task, span))
      this.#sumsOf(sites[interval.key].name).count.add(countIn(interval, span, interval.count));
  }

  /** Between the calls that were counted, the task computed. @param {Interval[]} totals @param {Estimate[]} states @param {boolean} isListed */
  #addCounted(totals, states, isListed) {
    const [busy, gap] = [states[C.STATE_COMPUTING], this.#sumsOf(C.COUNTED_GAP_NAME).own];
    let unnamed = 0;
    for (const { key, count, bytes, amount } of totals) {
      const site = this.run.metadata.sites[key - 1];
      if (!site) {
        unnamed = amount;
        states[UNKNOWN].subtract(new Estimate(amount).atMost(states[UNKNOWN]));
        busy.add(new Estimate(amount));
        this.messages.add(new Estimate(isListed ? count : 0));
        this.bytes.add(new Estimate(isListed ? bytes : 0));
        continue;
      }
      const moved = new Estimate(amount).atMost(busy);
      const named = Math.min(moved.value, unnamed);
      this.#sumsOf(site.name).count.add(new Estimate(count));
      this.#sumsOf(site.name).own.add(new Estimate(amount));
      busy.subtract(moved);
      states[site.state].add(moved);
      gap.subtract(new Estimate(named));
      unnamed -= named;
    }
  }

  /** @param {number} task @param {Span} span */
  #addTask(task, span) {
    const { metadata, facts } = this.run;
    const { from_ns: from, to_ns: to, outside } = metadata.tasks[task];
    const life = Math.max(Math.min(to, span.to) - Math.max(from, span.from), 0);
    const states = STATES.map((_, state) => new Estimate(state === outside ? life : 0));
    // A serial step among parallel ones has its calls counted, but not its time.
    const isListed = task < facts.listed_tasks;
    this.#addCalls(task, span, states);
    const totals = this.intervals("totals", task);
    if (span.from <= 0 && span.to >= metadata.wall_ns) this.#addCounted(totals, states, isListed);
    else this.omitsCounted ||= totals.length > 0;
    if (!isListed) return;
    const sleep = new Estimate();
    for (const interval of this.#touching("sleep", task, span)) sleep.add(timeIn(interval, span));
    states[ASLEEP] = sleep.atMost(states[C.STATE_COMPUTING]);
    states[C.STATE_COMPUTING].subtract(states[ASLEEP]);
    states.forEach((time, state) => this.states[state].add(time.atMost(new Estimate(life))));
    this.time += life;
    for (const sent of this.#touching("sends", task, span))
      (sent.key === C.SENT_BYTES ? this.bytes : this.messages).add(
        countIn(sent, span, sent.amount),
      );
  }
}
