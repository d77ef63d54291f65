// Sums and a histogram for the selected span, or else for the window.

/** @import {Span} from "./types.js" */
/** @import {View} from "./view.js" */
import { MEANINGS, STATES, UNKNOWN } from "./constants.js";
import { byId, make } from "./dom.js";
import { bytes, count, duration, percent } from "./format.js";
import { Estimate, Tally } from "./tally.js";

const MOST_NAMES = 12;
const CALM_MS = 120;

/** Sums go by the kind of call, so these hold more than their colour does. @type {Record<string, string>} */
const SUMS = { computing: "busy", other: "start-up and other calls" };

/** With its range where that shows, and all its digits as a tooltip. @param {Estimate} estimate @param {(value: number) => string} format @param {string} unit */
function figure(estimate, format, unit) {
  const { value, low, high } = estimate.atMost(new Estimate(Infinity));
  const [least, most] = [low, high].map((bound) => format(Math.round(bound)));
  const digits = [...new Set([low, high].map(count))].join(" to ");
  return make(
    "span",
    { className: "figure", title: `${digits} ${unit}` },
    format(Math.round(value)),
    ...(least === most ? [] : [make("small", {}, ` (${least} to ${most})`)]),
  );
}

/** @param {Tally} tally */
const lacksCounted = (tally) => tally.omitsCounted && tally.states[UNKNOWN].high > 0;

/** @param {View} view @param {Tally} tally */
function messages({ run: { knows } }, tally) {
  if (!knows.messages) return make("p", {}, "Messages are unknown.");
  const size = knows.sizes ? figure(tally.bytes, bytes, "bytes") : "unknown size";
  const noun = tally.messages.high === 1 ? "message" : "messages";
  const lead = lacksCounted(tally) ? "Sent, where there is detail: " : "Sent: ";
  return make(
    "p",
    {},
    lead,
    figure(tally.messages, count, noun),
    ` ${noun} of `,
    size,
    tally.messages.high > 1 && knows.sizes ? " in all." : ".",
  );
}

/** @param {Tally} tally */
function mix({ states, time: whole }) {
  const parts = states.flatMap((time, state) => {
    const meaning = SUMS[STATES[state]] ?? MEANINGS[STATES[state]];
    return time.high >= whole / 200 ? [{ time, meaning, name: STATES[state] }] : [];
  });
  if (!whole) return [make("p", {}, "No task was running.")];
  const shares = parts.flatMap(({ time, meaning }, i) => [
    i ? ", " : "Of the tasks' time: ",
    figure(time, (ns) => percent(ns / whole), `ns ${meaning}`),
    ` ${meaning}`,
  ]);
  const bars = parts.map(({ time, meaning, name }) =>
    make("span", {
      title: meaning,
      style: `width: ${(100 * time.value) / whole}%; background: var(--${name})`,
    }),
  );
  return [make("p", {}, ...shares, "."), make("div", { className: "mix" }, ...bars)];
}

/** @param {number} octave */
const edgeOf = (octave) => duration(octave ? 2 ** (octave - 1) : 0);

/** @param {View} view @param {number[]} counts by octave */
function histogram(view, counts) {
  const first = counts.findIndex(Boolean);
  const shown = counts.slice(first, counts.findLastIndex(Boolean) + 1);
  if (first < 0) return [];
  const bars = shown.map((value, i) => {
    const octave = first + i;
    const label = `${count(value)} from ${edgeOf(octave)} to ${edgeOf(octave + 1)}`;
    const height = value ? `max(${(100 * value) / Math.max(...shown)}%, 2px)` : 0;
    return make(
      "button",
      {
        title: label,
        ariaLabel: label,
        disabled: !value,
        ariaPressed: String(view.shown.octave === octave),
        onclick: () => view.set({ octave: view.shown.octave === octave ? null : octave }),
      },
      make("span", { style: `height: ${height}` }),
    );
  });
  return [
    make(
      "p",
      { className: "quiet", style: "margin-top: 8px" },
      "Calls by duration. Pick a bar to light them up.",
    ),
    make("div", { className: "bars" }, ...bars),
    make(
      "div",
      { className: "ends quiet" },
      make("span", {}, edgeOf(first)),
      make("span", {}, edgeOf(first + shown.length)),
    ),
  ];
}

/** @param {View} view @param {Tally} tally */
function table(view, { names, time: whole }) {
  const ranked = [...names]
    .filter(([, sums]) => sums.count.high)
    .sort(([, a], [, b]) => b.own.value - a.own.value);
  const rows = ranked.slice(0, MOST_NAMES).map(([name, sums]) => {
    const button = make(
      "button",
      {
        title: "Highlight",
        ariaPressed: String(view.shown.highlighted.includes(`=${name}`)),
        onclick: () => view.toggle("highlighted", `=${name}`),
      },
      name,
    );
    const cells = [
      button,
      figure(sums.count, count, "calls"),
      figure(sums.own, duration, "ns"),
      percent(Math.max(sums.own.value, 0) / (whole || NaN)),
    ];
    return make("tr", {}, ...cells.map((cell) => make("td", {}, cell)));
  });
  const titles = ["call or region", "count", "own time", "share"].map((title) =>
    make("th", {}, title),
  );
  return rows.length ? [make("table", {}, make("tr", {}, ...titles), ...rows)] : [];
}

/** @param {View} view @param {Span} span @param {boolean} isSelected */
function heading(view, { from, to }, isSelected) {
  const { tasks, run } = view;
  const clear = { onclick: () => view.jump({ span: null }), ariaLabel: "Clear the selection" };
  return make(
    "h2",
    {},
    ...(isSelected ? [make("button", clear, "×")] : []),
    `${isSelected ? "The selected" : "These"} ${duration(to - from)}`,
    tasks.length < run.taskCount ? `, of ${tasks.length} of the ${run.facts.noun}s` : "",
  );
}

/** @param {View} view */
export function showStatistics(view) {
  const panel = byId("statistics");
  /** @type {{span: Span, isSelected: boolean, tally: Tally} | null} */
  let known = null;
  let [timer, isNewlySelected] = [0, false];
  const draw = () => {
    if (!known) return;
    const { span, isSelected, tally } = known;
    const caveat = "What was only counted has no time, so it is only in the whole run's sums.";
    panel.replaceChildren(
      heading(view, span, isSelected),
      messages(view, tally),
      ...mix(tally),
      ...(lacksCounted(tally) ? [make("p", { className: "quiet" }, caveat)] : []),
      ...table(view, tally),
      ...histogram(view, tally.octaves),
    );
  };
  const update = async () => {
    const mine = timer;
    const { run, tasks, shown } = view;
    const span = shown.span ?? { from: shown.from, to: shown.to };
    const intervals = await run.summary(span, tasks);
    if (mine !== timer) return;
    known = {
      span,
      isSelected: Boolean(shown.span),
      tally: new Tally(run, intervals, tasks, span),
    };
    draw();
    panel.ariaBusy = "false";
    if (isNewlySelected) panel.scrollIntoView({ block: "nearest" });
    isNewlySelected = false;
  };
  const schedule = () => {
    clearTimeout(timer);
    panel.ariaBusy = "true";
    timer = setTimeout(update, CALM_MS);
  };
  view.watch(["span"], () => (isNewlySelected = view.shown.span !== null));
  view.watch(["run", "server", "chosen", "span"], schedule);
  view.watch(["window"], () => view.shown.span || schedule());
  view.watch(["octave", "highlighted"], draw);
}
