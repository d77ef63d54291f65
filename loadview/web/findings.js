// The diagnosis. A click on a finding goes to where it happened.

/** @import {Timeline} from "./timeline.js" */
import { byId, make } from "./dom.js";
import { duration, opening } from "./format.js";

/** @param {Timeline} timeline */
export function showFindings(timeline) {
  const { view } = timeline;
  const { findings, summary, problems, remarks } = view.run.metadata;
  for (const finding of findings) {
    const { from_ns: from, to_ns: to } = finding;
    const go = () => {
      view.goTo({ from, to }, finding.peaks[0]);
      timeline.reveal(finding.hosts?.[0] ?? finding.host);
    };
    const card = make(
      "button",
      { className: "finding", onclick: go },
      make("strong", {}, `${opening(finding.culprit)} cost the job ${duration(finding.lost_ns)}`),
      make(
        "span",
        {},
        [finding.evidence, finding.waiters, finding.range].filter(Boolean).join(" "),
      ),
      make("span", { className: "quiet" }, `Try: ${finding.advice}`),
    );
    byId("findings").append(card);
    view.watch(["at"], () =>
      card.classList.toggle("now", !finding.own && from <= view.shown.at && view.shown.at <= to),
    );
  }
  byId("findings").append(
    ...[...summary, ...problems, ...remarks].map((note) => make("p", { className: "quiet" }, note)),
  );
}
