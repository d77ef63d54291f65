// What is shown, as the page's address holds it.

/** @import {Run} from "./run.js" */
/** @import {Shown} from "./view.js" */
import { C } from "./constants.js";

/** The same events, on a clock that reads so much more. @param {Shown} shown @param {number} shift @returns {Shown} */
export function onClock(shown, shift) {
  const { from, to, at, span, pick } = shown;
  return {
    ...shown,
    from: from + shift,
    to: to + shift,
    at: at + shift,
    span: span && { from: span.from + shift, to: span.to + shift },
    pick: pick && { ...pick, time: pick.time + shift },
  };
}

/** @param {Run} run @returns {Shown} */
export function readAddress(run) {
  const query = new URLSearchParams(location.hash.slice(1));
  /** @param {string} key @param {number} [length] */
  const numbers = (key, length) => {
    const values = (query.get(key) || "x").split(",").map(Number);
    return values.length === (length ?? values.length) && values.every(Number.isFinite)
      ? values
      : null;
  };
  const [from, to] = numbers("window", 2) ?? [run.whole.from, run.whole.to];
  const span = numbers("span", 2);
  const pick = numbers("pick", 3);
  const isFresh = !query.has("window");
  const peak = run.metadata.findings.flatMap(({ peaks }) => peaks ?? [])[0];
  const shown = {
    from,
    to,
    at: numbers("at", 1)?.[0] ?? (run.isLive ? to : (peak ?? from)),
    span: span && span[0] < span[1] ? { from: span[0], to: span[1] } : null,
    rows: C.ROW_KINDS.find((kind) => kind === query.get("rows")) ?? C.ROW_KINDS[run.selection.rows],
    order: C.STATES.find((state) => state === query.get("order")) ?? "",
    chosen: query.get("chosen") ?? "",
    marked: numbers("marked") ?? [],
    scroll: numbers("scroll", 1)?.[0] ?? 0,
    hidden: isFresh ? run.selection.hidden : query.getAll("hide"),
    highlighted: isFresh ? run.selection.highlighted : query.getAll("highlight"),
    octave: numbers("octave", 1)?.[0] ?? null,
    search: query.get("search") ?? "",
    pick: pick && { task: pick[0], time: pick[1], lane: pick[2], call: query.get("call") },
    theme: query.get("theme") ?? "",
  };
  return onClock(shown, (numbers("origin", 1)?.[0] ?? run.facts.origin_ns) - run.facts.origin_ns);
}

/** With --last each snapshot has its own time 0, so a snapshot's address says which. @param {Run} run @param {Shown} shown */
export function addressOf(run, shown) {
  const { span, pick } = shown;
  const pairs = [
    ["window", `${shown.from},${shown.to}`],
    ["origin", run.isLive ? run.facts.origin_ns : null],
    ["at", shown.at],
    ["span", span && `${span.from},${span.to}`],
    ["rows", shown.rows],
    ["order", shown.order || null],
    ["chosen", shown.chosen || null],
    ["marked", shown.marked.join() || null],
    ["scroll", shown.scroll || null],
    ...shown.hidden.map((name) => ["hide", name]),
    ...shown.highlighted.map((name) => ["highlight", name]),
    ["octave", shown.octave],
    ["search", shown.search || null],
    ["pick", pick && `${pick.task},${pick.time},${pick.lane}`],
    ["call", pick && pick.call],
    ["theme", shown.theme || null],
  ].filter(([, value]) => value !== null);
  const query = new URLSearchParams(pairs.map((pair) => pair.map(String)));
  return `#${String(query).replaceAll("%2C", ",")}`;
}
