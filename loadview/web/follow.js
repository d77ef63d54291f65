// Keeps up with a job that is still running: the page loads anew for each of its snapshots.

import { byId, inputById } from "./dom.js";

/** @import {View} from "./view.js" */

const ASK_MS = 1000;
const CALM_MS = 3000;

/** A window at the run's end stays there. @param {View} view */
export function followJob(view) {
  const { run } = view;
  const kept = sessionStorage.getItem("window");
  sessionStorage.removeItem("window");
  if (kept) view.set({ from: run.whole.to - Number(kept), to: run.whole.to, at: run.whole.to });
  if (!run.edition) return;
  const follows = inputById("follow");
  byId("following").hidden = false;
  let touched = -CALM_MS;
  for (const type of ["pointerdown", "wheel", "keydown"])
    addEventListener(type, () => (touched = performance.now()), { capture: true, passive: true });
  const ask = async () => {
    if (!follows.checked || document.hidden || performance.now() - touched < CALM_MS) return;
    const newest = await fetch("edition").then((response) => response.json());
    if (newest === run.edition) return;
    const { from, to } = view.shown;
    if (to === run.whole.to)
      sessionStorage.setItem("window", String(from === run.whole.from ? 1e18 : to - from));
    view.save();
    location.reload();
  };
  const repeat = () =>
    ask().then(
      () => setTimeout(repeat, ASK_MS),
      () => (byId("following").hidden = true),
    );
  setTimeout(repeat, ASK_MS);
}
