// Keeps up with the server: with a running job's snapshots, and with whether it still answers.

/** @import {News} from "./types.js" */
/** @import {View} from "./view.js" */
import { byId, inputById, warn } from "./dom.js";
import { opening } from "./format.js";
import { Run } from "./run.js";
import { ask } from "./server.js";

const ASK_MS = 1000;

const rest = () => new Promise((done) => setTimeout(done, ASK_MS));

/** @param {number} edition the one on show @param {boolean} follows @returns {Promise<News | null>} */
const hearNews = (edition, follows) => ask("news", { edition, ...(follows && { follows: 1 }) });

/** @param {News} news */
const troubleIn = ({ trouble }) => trouble && opening(trouble);

/** @param {News} news */
async function fetchRun({ edition, live }) {
  const data = edition > 0 && (await ask("data", { edition }));
  return data ? Run.open(data, edition, live) : null;
}

/** Waits for a job that is still starting. */
export async function firstRun() {
  for (; ; await rest()) {
    const news = await hearNews(0, true);
    const run = news && (await fetchRun(news));
    if (run) return run;
    if (!news) continue;
    byId("verdict").textContent = news.live
      ? "Waiting for the job's first events…"
      : "The job has ended, and there is nothing to show";
    byId("duration").textContent = troubleIn(news);
  }
}

/** @param {View} view */
export async function followJob(view) {
  const follows = inputById("follow");
  let mayLoseWindow = false;
  follows.onchange = () => {
    mayLoseWindow = follows.checked;
    warn("window", null);
  };
  /** @param {Run} run */
  const show = (run) => {
    if (!mayLoseWindow && view.wouldLoseWindow(run)) {
      follows.checked = false;
      warn("window", "Following is paused, since the job no longer keeps this stretch (--last).");
      return;
    }
    mayLoseWindow = false;
    for (const question of ["slice", "longest"]) warn(question, null);
    view.adopt(run);
  };
  for (let wasAnswered = true; ; await rest()) {
    const news = await hearNews(view.run.edition, follows.checked && !document.hidden);
    if (news) warn("job", troubleIn(news));
    if (news && !wasAnswered) view.touch("server");
    wasAnswered = news !== null;
    const run =
      news && news.edition !== view.run.edition && follows.checked && (await fetchRun(news));
    if (run && follows.checked) show(run);
    const isStill = view.run.isLive && !view.run.facts.running;
    warn(
      "tasks",
      isStill && "No task of the job is running. It is between steps, or has ended, or was killed.",
    );
    byId("following").hidden =
      !view.run.isLive || (news?.edition === view.run.edition && !news.live);
  }
}
