// The key to the timeline. A name highlights what it stands for, and its box hides that.

/** @import {Timeline} from "./timeline.js" */
import { C, MEANINGS } from "./constants.js";
import { byId, make } from "./dom.js";
import { bitRate, bytes, count } from "./format.js";

/** Its name in an address, its meaning, its colour, and whether it can be highlighted. @typedef {[string, string, string, boolean]} Key */

/** @type {Key[]} */
const KEYS = [
  ...Object.entries(MEANINGS).map(
    ([name, meaning]) => /** @type {Key} */ ([name, meaning, name, true]),
  ),
  ["messages", "messages", "quiet", true],
  ["path", "critical path", "ink", true],
  ["regions", "regions", "region", false],
  ["findings", "findings", "taken", false],
  ["load", "host load", "job", true],
];

/** @param {Timeline} timeline */
export function showLegend(timeline) {
  const { view } = timeline;
  const hiddenCalls = view.shown.hidden.filter((name) => name.startsWith("="));
  const keys = [
    ...KEYS,
    ...[...new Set(hiddenCalls)].map(
      (name) => /** @type {Key} */ ([name, name.slice(1), "other", true]),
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
  view.watch(["run"], () => {
    const { scales } = timeline;
    const { hosts } = view.run.metadata;
    const split = hosts.filter((host) => host.knows_processes).length;
    const users = [
      ...(split ? ["the job's in blue, others' in grey"] : []),
      ...(split < hosts.length ? ["in beige where its users are unknown"] : []),
    ];
    byId("scales").textContent = !view.run.knows.load
      ? "The hosts' load is unknown."
      : `CPU: ${users.join("; ")}. Strips reach 100%, ${bytes(scales[C.GAUGE_MEMORY])}, ${count(scales[C.GAUGE_PAGING])} faults/s and ${bitRate(scales[C.GAUGE_NETWORK])}.`;
  });
}
