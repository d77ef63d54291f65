// One browser and one folder of runs for all the viewer's tests.

import assert from "node:assert/strict";
import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, test } from "node:test";
import { fileURLToPath } from "node:url";
import { promisify } from "node:util";
import { chromium } from "playwright-core";

export const MS = 1e6;
export const LABELS_WIDTH = 150;
export const source = fileURLToPath(new URL("../../..", import.meta.url));
export const scratch = mkdtempSync(join(tmpdir(), "pmon-viewer-"));

export const command = async (program, ...words) =>
  (await promisify(execFile)(program, words, { cwd: scratch, maxBuffer: Infinity })).stdout;

export const pathOf = async (program) =>
  (await command("sh", "-c", `command -v ${program}`)).trim();

export const assertNear = (value, expected, tolerance) =>
  assert.ok(Math.abs(value - expected) <= tolerance, `${value} is not near ${expected}`);

const cleanups = [];
after(async () => {
  for (const cleanup of cleanups.reverse()) await cleanup();
  rmSync(scratch, { recursive: true, maxRetries: 5 });
});

/** A function that does its work only when it is first called. */
export function shared(make) {
  let made;
  return () => (made ??= make());
}

async function newTab(browser) {
  const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
  page.setDefaultTimeout(30000);
  await page.addInitScript(recordDrawings);
  return page;
}

/** A new tab takes longer than most tests, so those that take turns share one. */
export function sharedBrowser(launch) {
  const browser = shared(async () => {
    const launched = await launch();
    cleanups.push(() => launched.close());
    return launched;
  });
  const ownTab = async () => newTab(await browser());
  return { ownTab, sharedTab: shared(ownTab) };
}

const inChromium = sharedBrowser(async () =>
  chromium.launch({
    executablePath: process.env.CHROMIUM ?? (await pathOf("chromium")),
    args: ["--disable-background-networking"],
  }),
);

export async function pageOf(run, ...options) {
  const path = join(mkdtempSync(join(scratch, "page-")), "run.html");
  await command("loadview", run, "-o", path, ...options);
  return `file://${path}`;
}

export async function serve(run) {
  const server = spawn("loadview", [run, "--serve"], {
    cwd: scratch,
    stdio: ["ignore", "pipe", "ignore"],
  });
  cleanups.push(() => server.kill());
  return { server, url: String((await once(server.stdout, "data"))[0]).trim() };
}

export function scripted(name, ...words) {
  return shared(async () => {
    await command("make_run", name, ...words);
    return name;
  });
}

export const smallRun = scripted("small.run", "2", "2", "-", "30");
export const bigRun = scripted("big.run", "24", "6", "-", "3000");
export const small = shared(async () => pageOf(await smallRun()));
export const reduced = shared(async () => pageOf(await bigRun(), "--max-size", "400K"));
export const served = shared(async () => (await serve(await bigRun())).url);

export const withHash = (address, hash) => async () => `${await address()}#${hash}`;

/** Runs in the page, since a canvas does not remember what it drew. */
function recordDrawings() {
  const pens = CanvasRenderingContext2D.prototype;
  const notes = {
    fillText: (pen, text, x, y) =>
      pen.canvas.drawing.texts.push({ text, y: pen.getTransform().transformPoint({ x, y }).y }),
    rotate: (pen, angle) => pen.canvas.drawing.arrows.push({ angle, y: pen.getTransform().f }),
  };
  for (const [name, note] of Object.entries(notes)) {
    const draw = pens[name];
    pens[name] = function (...values) {
      note(this, ...values);
      draw.apply(this, values);
    };
  }
  const { getContext } = HTMLCanvasElement.prototype;
  HTMLCanvasElement.prototype.getContext = function (kind) {
    this.drawing = { texts: [], arrows: [] };
    return getContext.call(this, kind);
  };
}

export class Viewer {
  constructor(page) {
    this.page = page;
  }

  async settle() {
    await this.page.evaluate(
      () => new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done))),
    );
  }

  /** The view, as the link gives it. */
  async shown() {
    await this.page.locator("#link").dispatchEvent("click");
    const query = new URLSearchParams(await this.page.evaluate(() => location.hash.slice(1)));
    const [from, to] = query.get("window").split(",").map(Number);
    return { from, to, length: to - from, at: Number(query.get("at")), query };
  }

  async xOf(time) {
    const { from, length } = await this.shown();
    const box = await this.page.locator("#timeline").boundingBox();
    return box.x + LABELS_WIDTH + ((box.width - LABELS_WIDTH - 4) * (time - from)) / length;
  }

  /** The page's coordinates of each pixel that has one of the style sheet's colours. */
  async pixels(name, id = "timeline") {
    await this.settle();
    return this.page
      .evaluate(
        ([variable, canvasId]) => {
          const canvas = document.getElementById(canvasId);
          const wanted = parseInt(
            getComputedStyle(canvas).getPropertyValue(`--${variable}`).trim().slice(1),
            16,
          );
          const copy = new OffscreenCanvas(canvas.width, canvas.height).getContext("2d");
          copy.drawImage(canvas, 0, 0);
          const { data, width } = copy.getImageData(0, 0, canvas.width, canvas.height);
          const { x, y } = canvas.getBoundingClientRect();
          const found = [];
          for (let i = 0; i < data.length; i += 4)
            if (
              data[i + 3] === 255 &&
              ((data[i] << 16) | (data[i + 1] << 8) | data[i + 2]) === wanted
            )
              found.push(
                (Math.round(y) + Math.floor(i / 4 / width)) * 1e4 +
                  Math.round(x + ((i / 4) % width)),
              );
          return JSON.stringify(found.map(Math.round));
        },
        [name, id],
      )
      .then((text) =>
        JSON.parse(text).map((both) => ({ x: both % 1e4, y: Math.floor(both / 1e4) })),
      );
  }

  async drag([fromX, fromY], [toX, toY]) {
    await this.page.mouse.move(fromX, fromY);
    await this.page.mouse.down();
    await this.page.mouse.move(toX, toY, { steps: 3 });
    await this.page.mouse.up();
    await this.settle();
  }

  /** Shows another view of the same run. */
  async open(hash) {
    await this.page.evaluate((next) => (location.hash = next), hash);
    await this.settle();
    await this.page.waitForSelector("#statistics[aria-busy=false]");
  }

  /** What a canvas last drew: its texts with their heights, and its arrows' heads and angles. */
  async drawing(id = "timeline") {
    await this.settle();
    return this.page.evaluate((canvasId) => document.getElementById(canvasId).drawing, id);
  }

  async texts(id) {
    return (await this.drawing(id)).texts.map(({ text }) => text);
  }

  /** The page's height of the row with this name. */
  async yOf(name) {
    const { y } = (await this.drawing()).texts.find(({ text }) => text === name);
    return y + (await this.page.locator("#timeline").boundingBox()).y;
  }

  async has(selector, text) {
    await this.page.locator(selector, { hasText: text }).first().waitFor();
  }
}

/** Fails if the page throws, or asks for anything but its own address. */
async function visit(page, url, body) {
  const complaints = [];
  const isOwn = (address) => [url.split("#")[0], "data:"].some((own) => address.startsWith(own));
  const listeners = Object.entries({
    pageerror: (error) => complaints.push(error.stack),
    request: (request) => isOwn(request.url()) || complaints.push(request.url()),
    console: (message) => {
      if (message.type() === "error" && !message.text().startsWith("Failed to load resource"))
        complaints.push(message.text());
    },
  });
  for (const [event, listener] of listeners) page.on(event, listener);
  try {
    await page.goto(url);
    await body(new Viewer(page), page);
  } finally {
    for (const [event, listener] of listeners) page.off(event, listener);
    await page.goto("about:blank");
    assert.deepEqual(complaints, []);
  }
}

export function viewerTest(name, address, body, browser = inChromium) {
  test(name, async () =>
    visit(await browser.sharedTab(), await address(), async (viewer, page) => {
      await page.waitForSelector("#statistics h2");
      await body(viewer, page);
    }),
  );
}

/**
 * A test of a running job mostly waits, so it goes on beside the others. `start` gives the job's
 * `url`, and a function to `end` it.
 */
export function liveTest(name, start, body) {
  const run = async () => {
    const job = await start();
    cleanups.push(job.end);
    await visit(await inChromium.ownTab(), job.url, (viewer, page) => body(viewer, page, job));
    await job.end();
  };
  const outcome = run();
  outcome.catch(() => {});
  test(name, () => outcome);
}
