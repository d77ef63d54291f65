// The key to the timeline. A name highlights what it stands for, and its box hides that.

/** @import {Timeline} from "./timeline.js" */
import { C } from "./constants.js";
import { byId, make } from "./dom.js";
import { bitRate, bytes, count } from "./format.js";

/** Each has its name in an address, its meaning, its colour, and whether it can be highlighted. @type {[string, string, string, boolean][]} */
const KEYS = [
  ["computing", "computing", "computing", true],
  ["taken", "CPU taken by a culprit", "taken", true],
  ["held-up", "held up by it", "held-up", true],
  ["waiting", "waiting", "waiting", true],
  ["off-cpu", "off its CPU", "off-cpu", true],
  ["sending", "sending", "sending", true],
  ["collective", "collective", "collective", true],
  ["file", "files", "file", true],
  ["starting", "start-up", "starting", true],
  ["asleep", "asleep", "asleep", true],
  ["other", "other call", "other", true],
  ["messages", "messages", "quiet", true],
  ["path", "critical path", "ink", true],
  ["regions", "regions", "region", false],
  ["findings", "findings", "taken", false],
  ["load", "host load", "job", true],
];

/** @param {Timeline} timeline */
export function showLegend({ view, scales }) {
  const hiddenCalls = view.shown.hidden.filter((name) => name.startsWith("="));
  const keys = [
    ...KEYS,
    ...[...new Set(hiddenCalls)].map(
      (name) => /** @type {(typeof KEYS)[0]} */ ([name, name.slice(1), "other", true]),
    ),
  ];
  for (const [name, meaning, swatch, canShine] of keys) {
    const box = make("input", {
      type: "checkbox",
      ariaLabel: `Show ${meaning}`,
      title: "Show or hide",
      style: `--swatch: var(--${swatch})`,
      onchange: () => view.toggle("hidden", name),
    });
    const button = make(
      "button",
      {
        title: canShine ? "Highlight" : "Show or hide",
        onclick: () => view.toggle(canShine ? "highlighted" : "hidden", name),
      },
      meaning,
    );
    byId("legend").append(make("span", {}, box, button));
    view.watch(["hidden", "highlighted"], () => {
      box.checked = view.shows(name);
      button.ariaPressed = String(view.shown.highlighted.includes(name));
    });
  }
  byId("legend").append(
    make(
      "span",
      { className: "quiet" },
      `CPU: the job's in blue, others' in grey. Strips reach 100%, ${bytes(scales[C.GAUGE_MEMORY])}, ${count(scales[C.GAUGE_PAGING])} faults/s and ${bitRate(scales[C.GAUGE_NETWORK])}.`,
    ),
  );
}
