// Opens the run, and joins the panels to one view of it.

import { offerChoice } from "./choice.js";
import { showCluster } from "./cluster.js";
import { showDetails } from "./details.js";
import { byId } from "./dom.js";
import { showFindings } from "./findings.js";
import { firstRun, followJob } from "./follow.js";
import { duration } from "./format.js";
import { followMouse } from "./gestures.js";
import { followKeys } from "./keys.js";
import { showLegend } from "./legend.js";
import { showOverview } from "./overview.js";
import { Player } from "./player.js";
import { showRuler } from "./ruler.js";
import { Run } from "./run.js";
import { offerSearch } from "./search.js";
import { showStatistics } from "./statistics.js";
import { Timeline } from "./timeline.js";
import { View } from "./view.js";

/** @param {View} view */
function showHeading(view) {
  document.body.className = view.isFollowed ? "followed" : "";
  view.watch(["run"], () => {
    const { metadata, whole, isServed } = view.run;
    document.title = `${metadata.name} – LoadView`;
    byId("verdict").textContent = byId("verdict").title = metadata.verdict;
    byId("duration").textContent = byId("duration").title = metadata.duration;
    if (whole.bin > 0 && !isServed)
      byId("status").textContent =
        `This file is reduced: calls and messages shorter than ${duration(whole.bin)} are merged. “loadview RUN --serve” has them all.`;
  });
}

/** @param {View} view */
function offerTools(view) {
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (view.shown.theme ? view.shown.theme === "dark" : prefersDark.matches);
  prefersDark.onchange = () => view.touch("theme");
  view.watch(
    ["theme"],
    () => (document.documentElement.dataset.theme = isDark() ? "dark" : "light"),
  );
  byId("theme").onclick = () => view.set({ theme: isDark() ? "light" : "dark" });
  byId("whole").onclick = () => view.jump({ from: view.run.whole.from, to: view.run.whole.to });
  const link = byId("link");
  link.onclick = async () => {
    view.save();
    link.textContent = await navigator.clipboard.writeText(location.href).then(
      () => "Copied",
      () => "It is in the address bar",
    );
    setTimeout(() => (link.textContent = "Copy link"), 2000);
  };
}

/** One request at a time, and always one more after the last change. @param {Timeline} timeline */
function fetchDetail(timeline) {
  const { view } = timeline;
  let [isBusy, isStale] = [false, false];
  const refine = async () => {
    isStale = view.run.hasMore;
    if (isBusy) return;
    isBusy = true;
    byId("stage").ariaBusy = "true";
    while (isStale) {
      isStale = false;
      await view.run.refine(timeline.window, timeline.tasksOnScreen);
      view.touch("detail");
    }
    isBusy = false;
    byId("stage").ariaBusy = "false";
  };
  view.watch(
    ["run", "server", "window", "size", "rows", "order", "chosen", "scroll", "hidden"],
    refine,
  );
}

async function start() {
  const data = byId("data").textContent?.trim();
  byId("data").remove();
  const run = await (data ? Run.open(data) : firstRun());
  const view = new View(run);
  showHeading(view);
  offerTools(view);
  offerChoice(view);
  const timeline = new Timeline(view);
  showRuler(timeline);
  showOverview(timeline);
  showCluster(view);
  showLegend(timeline);
  showFindings(timeline);
  showDetails(view);
  showStatistics(view);
  offerSearch(timeline);
  followMouse(timeline);
  followKeys(timeline, new Player(view));
  const blamed = run.metadata.findings.find(({ host }) => host >= 0);
  if (!location.hash && blamed) timeline.mark([], blamed.host);
  if (!run.isServed) return;
  fetchDetail(timeline);
  followJob(view);
}

start().catch(
  (error) => (byId("verdict").textContent = `This page cannot be opened: ${error.message}`),
);
