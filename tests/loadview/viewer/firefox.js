// The main path in Debian's Firefox, which Playwright drives by WebDriver BiDi. From 1.56 on,
// Playwright needs a command that Firefox ESR 140 lacks.

import assert from "node:assert/strict";
import { readFileSync, writeFileSync } from "node:fs";
import playwright from "playwright-core";
import { MS, pageOf, pathOf, served, sharedBrowser, smallRun, viewerTest } from "./harness.js";

const inFirefox = sharedBrowser(async () =>
  playwright._bidiFirefox.launch({
    channel: "moz-firefox",
    executablePath: process.env.FIREFOX ?? (await pathOf("firefox-esr")),
    // Firefox then looks up no name, so its own services reach nothing.
    firefoxUserPrefs: { "network.dns.disabled": true },
  }),
);

/** ESR 140 holds Playwright's own scripts to the page's policy. The served page keeps it whole. */
async function pageThatAllowsEval() {
  const url = new URL(await pageOf(await smallRun()));
  writeFileSync(url, readFileSync(url, "utf8").replace("script-src ", "$&'unsafe-eval' "));
  return url.href;
}

viewerTest(
  "Firefox opens a file, zooms, inspects, sums and goes back",
  pageThatAllowsEval,
  async (viewer, page) => {
    await viewer.has("#verdict", "backup");
    assert.ok((await viewer.pixels("taken")).length > 1000);
    await page.click(".finding");
    assert.ok((await viewer.shown()).length < 400 * MS);
    await page.mouse.click(await viewer.xOf(112 * MS), await viewer.yOf("task 0"));
    await viewer.has("#details", /pvm_recv.*solver.c:10/);
    await page.keyboard.press("i");
    await viewer.has("#statistics h2", "The selected");
    await page.click("#whole");
    await page.evaluate(() => history.back());
    await page.waitForFunction(() => !location.hash.includes("window=0,"));
    assert.ok((await viewer.shown()).length < 400 * MS);
  },
  inFirefox,
);

viewerTest(
  "Firefox searches a served run",
  served,
  async (viewer, page) => {
    await page.fill("#search", "pvm_recv");
    await page.keyboard.press("Enter");
    await viewer.has("#found", "1 of 72,000");
    await viewer.has("#details", /pvm_recv.*Tag7/);
  },
  inFirefox,
);
