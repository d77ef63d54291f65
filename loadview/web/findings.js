// The diagnosis. A click on a finding goes to its time and its tasks.

/** @import {Finding, Hang} from "./types.js" */
/** @import {Timeline} from "./timeline.js" */
import { byId, make } from "./dom.js";
import { duration, opening } from "./format.js";

/** @param {Timeline} timeline @param {Hang} hang */
function cardOfHang(timeline, { evidence, details, tasks }) {
  const { view } = timeline;
  const go = () => {
    view.jump({ from: view.run.whole.from, to: view.run.whole.to, at: view.run.whole.to });
    timeline.mark(tasks);
  };
  return make(
    "button",
    { className: "finding now", onclick: go },
    make("strong", {}, evidence),
    ...details.map((line) => make("span", {}, `${opening(line)}.`)),
  );
}

/** @param {Timeline} timeline @param {Finding} finding @param {number[]} tasks */
function cardOfFinding(timeline, finding, tasks) {
  const { view } = timeline;
  const go = () => {
    const span = view.run.spanOf(finding);
    const peak = finding.peaks?.length ? finding.peaks[0] + span.from - finding.from_ns : undefined;
    view.goTo(finding.own ? view.run.whole : span, peak);
    timeline.mark(tasks, finding.hosts?.[0] ?? finding.host);
  };
  return make(
    "button",
    { className: "finding", onclick: go },
    make("strong", {}, `${opening(finding.culprit)} cost the job ${duration(finding.lost_ns)}`),
    make("span", {}, [finding.evidence, finding.waiters, finding.range].filter(Boolean).join(" ")),
    make("span", { className: "quiet" }, `Try: ${finding.advice}`),
  );
}

/** @param {Timeline} timeline */
export function showFindings(timeline) {
  const { view } = timeline;
  /** @type {HTMLElement[]} */
  let cards = [];
  view.watch(["run"], () => {
    const { metadata, facts, knows } = view.run;
    const { findings, summary, problems, remarks } = metadata;
    cards = findings.map((each, i) => cardOfFinding(timeline, each, facts.suspects[i].tasks));
    // The summary divides the time among states.
    const notes = [...(knows.states ? summary : []), ...problems, ...remarks];
    byId("findings").replaceChildren(
      ...facts.hangs.map((hang) => cardOfHang(timeline, hang)),
      ...cards,
      ...notes.map((note) => make("p", { className: "quiet" }, note)),
    );
  });
  view.watch(["run", "at"], () =>
    view.run.metadata.findings.forEach((finding, i) => {
      const { from, to } = view.run.spanOf(finding);
      cards[i].classList.toggle(
        "now",
        !finding.own && from <= view.shown.at && view.shown.at <= to,
      );
    }),
  );
}
