// Play, pause, step and scrub.

/** @import {View} from "./view.js" */
import { byId, inputById } from "./dom.js";
import { instant } from "./format.js";

const STEPS = 100;

export class Player {
  #frame = 0;

  /** @param {View} view */
  constructor(view) {
    this.view = view;
    const scrub = inputById("scrub");
    byId("play").onclick = () => this.toggle();
    byId("back").onclick = () => this.step(-1);
    byId("forward").onclick = () => this.step(1);
    scrub.oninput = () =>
      view.set({ at: view.shown.from + (this.#length * scrub.valueAsNumber) / Number(scrub.max) });
    view.watch(["run", "at", "window"], () => {
      scrub.valueAsNumber = (Number(scrub.max) * (view.shown.at - view.shown.from)) / this.#length;
      byId("time").textContent = instant(
        view.shown.at,
        this.#length / 300,
        view.run.metadata.wall_ns,
      );
    });
  }

  get #length() {
    return this.view.shown.to - this.view.shown.from;
  }

  #pause() {
    cancelAnimationFrame(this.#frame);
    this.#frame = 0;
    byId("play").textContent = "Play";
  }

  /** @param {number} direction */
  step(direction) {
    this.#pause();
    this.view.set({ at: this.view.shown.at + (direction * this.#length) / STEPS });
  }

  toggle() {
    const { view } = this;
    if (this.#frame) {
      this.#pause();
      return;
    }
    if (view.shown.at >= view.shown.to) view.set({ at: view.shown.from });
    byId("play").textContent = "Pause";
    let before = performance.now();
    let remainder = 0; // the cursor moves by whole nanoseconds
    const advance = (/** @type {number} */ now) => {
      remainder +=
        (this.#length * Math.max(now - before, 0)) / 1000 / Number(inputById("speed").value);
      view.set({ at: view.shown.at + Math.floor(remainder) });
      remainder %= 1;
      before = now;
      if (view.shown.at < view.shown.to) this.#frame = requestAnimationFrame(advance);
      else this.#pause();
    };
    this.#frame = requestAnimationFrame(advance);
  }
}
