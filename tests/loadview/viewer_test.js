// Drives the viewer in Chromium, and its main path in Firefox. pmon, loadview, make_run and
// stuck_pvm must be on the PATH. This file has the basics, and viewer/ the other subjects.

import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import {
  LABELS_WIDTH,
  MS,
  assertNear,
  bigRun,
  command,
  pageOf,
  reduced,
  scratch,
  scripted,
  served,
  small,
  smallRun,
  viewerTest,
  withHash,
} from "./viewer/harness.js";
import "./viewer/figures.js";
import "./viewer/navigation.js";
import "./viewer/unknowns.js";
import "./viewer/firefox.js";
import "./viewer/following.js";

const NAME = "</script><b>";
const odd = async () => pageOf(await scripted("odd.run", "2", "2", NAME, "6", "crash")());
const shifted = async () => pageOf(await smallRun(), "--shift", "n1=100ms,n2=100ms");

viewerTest(
  "the viewer plays, pauses, steps and scrubs, with the map in step",
  withHash(small, "at=0"),
  async (viewer, page) => {
    assert.equal((await viewer.pixels("taken", "cluster")).length, 0);
    await page.click("#forward");
    await page.keyboard.press(".");
    await page.keyboard.press(".");
    await page.click("#back");
    assert.equal((await viewer.shown()).at, 8 * MS);
    await page.selectOption("#speed", "40");
    await page.click("#play");
    await page.waitForFunction(() => document.getElementById("time").textContent !== "8 ms");
    await page.keyboard.press("Space");
    await viewer.has("#play", "Play");
    const { at } = await viewer.shown();
    await viewer.settle();
    assert.ok(at > 8 * MS && (await viewer.shown()).at === at);
    await page.locator("#scrub").fill("500");
    await viewer.has("#instant", "200 ms");
    await viewer.has(".finding.now", "backup");
    assert.ok((await viewer.pixels("taken", "cluster")).length > 500);
    const { y } = await page.locator("#axis").boundingBox();
    await viewer.drag([await viewer.xOf(200 * MS), y + 8], [await viewer.xOf(350 * MS), y + 8]);
    assertNear((await viewer.shown()).at, 350 * MS, MS);
    assertNear((await page.locator("#cursor").boundingBox()).x, await viewer.xOf(350 * MS), 3);
    assert.equal(await page.locator(".finding.now").count(), 0);
  },
);

viewerTest(
  "it zooms and pans by wheel, drag and keys, with its panels locked together",
  small,
  async (viewer, page) => {
    const x = await viewer.xOf(100 * MS);
    await page.mouse.move(x, 400);
    await page.mouse.wheel(0, -600);
    await viewer.has("#statistics h2", "These 100 ms");
    assertNear((await viewer.shown()).from, 75 * MS, MS);
    await page.getByLabel("Show findings").click();
    const startOf = async (colour) =>
      (await viewer.pixels(colour)).reduce(
        (least, pixel) => (pixel.x > LABELS_WIDTH + 16 ? Math.min(least, pixel.x) : least),
        Infinity,
      );
    assertNear(await startOf("off-cpu"), await viewer.xOf(101 * MS), 2); // the task's first stall
    assertNear(await startOf("others"), await viewer.xOf(100 * MS), 2); // its host's strip

    await viewer.drag([await viewer.xOf(150 * MS), 400], [await viewer.xOf(100 * MS), 400]);
    assertNear((await viewer.shown()).from, 125 * MS, MS);
    await page.mouse.wheel(200, 0);
    await page.waitForFunction(() => parseInt(location.hash.split("=")[1]) > 140e6);
    for (const [key, more, lengthMs] of [
      ["d", 1, 100],
      ["ArrowLeft", -1, 100],
      ["s", -1, 150],
      ["+", 1, 100],
    ]) {
      await page.locator("#scrub").fill("500");
      await page.locator("#scrub").blur();
      const { from } = await viewer.shown();
      await page.keyboard.press(key);
      const now = await viewer.shown();
      assert.equal(Math.sign(now.from - from), more, key);
      assertNear(now.length, lengthMs * MS, 10);
    }
    await page.keyboard.press("0");
    assert.equal((await viewer.shown()).length, 400 * MS);
  },
);

viewerTest(
  "the overview and a finding lead to their places",
  withHash(small, "window=0,40000000"),
  async (viewer, page) => {
    const { y } = await page.locator("#overview").boundingBox();
    const [x, end] = [await viewer.xOf(0), await viewer.xOf(40 * MS)];
    const width = end - x;
    await page.mouse.click(x + width * 0.75, y + 20);
    assertNear((await viewer.shown()).from, 280 * MS, MS);
    await viewer.drag([x + width * 0.1, y + 20], [x + width * 0.3, y + 20]);
    assertNear((await viewer.shown()).length, 80 * MS, MS);
    await page.click(".finding");
    const { from, to, at } = await viewer.shown();
    assert.ok(
      from > 50 * MS &&
        from < 101 * MS &&
        to > 298 * MS &&
        to < 350 * MS &&
        at > 101 * MS &&
        at < 298 * MS,
    );
  },
);

const undercounted = scripted("ticks.run", "2", "2", "-", "30", "ticks");

viewerTest(
  "the job's share of a host's CPUs is never more than the host's",
  async () => `${await pageOf(await undercounted())}#pick=0,${112 * MS},-1`,
  (viewer) => viewer.has("#details", "Host CPU10%, of which the job 10%"),
);

viewerTest(
  "a click on a state, a region or an arrow gives its facts and source",
  withHash(small, "window=100000000,120000000"),
  async (viewer, page) => {
    const { y } = (await viewer.pixels("held-up"))[0];
    await page.mouse.click(await viewer.xOf(112 * MS), y + 3);
    for (const fact of [
      "pvm_recv",
      "task 0 on n1",
      "task 1 on n2",
      "Tag7",
      "Bytes512",
      "13.9 ms",
      "Host CPU25%",
      "solver.c:10, in solve",
    ])
      await viewer.has("#details", fact);
    await viewer.has("#details .here", "pvm_recv(left, EDGE);");
    await page.mouse.click(await viewer.xOf(102 * MS), y - 8);
    await viewer.has("#details h2", "relax");
    await page.keyboard.press("f");
    assertNear((await viewer.shown()).length, 3.75 * MS, 10);

    await page.goto(`${page.url().split("#")[0]}#window=100000000,120000000`);
    const below = (await viewer.pixels("taken")).find(
      (pixel) => pixel.x > 500 && pixel.x < 600 && pixel.y > y + 150,
    );
    // Task 0 sends at 104 ms, and the arrow slants down to task 1 at 118.2 ms.
    for (
      let at = y + 40;
      at < below.y && !(await page.locator("#details h2", { hasText: "Message" }).isVisible());
      at += 6
    ) {
      await page.mouse.click(await viewer.xOf(111 * MS), at);
      await viewer.settle();
    }
    for (const fact of ["Fromtask 0 on n1", "Totask 1 on n2", "Bytes256", "14.2 ms", "solver.c:9"])
      await viewer.has("#details", fact);
    await page.keyboard.press("Escape");
    await page.locator("#details").waitFor({ state: "hidden" });
  },
);

viewerTest(
  "search counts, lights up and opens its matches",
  withHash(small, "at=0"),
  async (viewer, page) => {
    await page.keyboard.press("/");
    await page.keyboard.type("BARRIER");
    await viewer.has("#found", "60 found");
    assert.ok((await viewer.pixels("highlight")).length > 1000);
    await page.keyboard.press("Enter");
    await viewer.has("#details h2", "pvm_barrier");
    for (const [text, answer] of [
      ["solver.c:9", "60 found"],
      ["n2", "on n2"],
      ["nothing", "none found"],
    ]) {
      await page.fill("#search", text);
      await viewer.has("#found", answer);
    }
  },
);

viewerTest("the legend hides and highlights", small, async (viewer, page) => {
  const { length } = await viewer.pixels("held-up");
  assert.ok(length > 1000);
  await viewer.has("#scales", "Strips reach 100%, 954 MiB");
  await page.getByRole("button", { name: "held up by it" }).click();
  assert.equal((await viewer.pixels("highlight")).length, length);
  assert.equal((await viewer.pixels("computing")).length, 0);
  await page.getByRole("button", { name: "held up by it" }).click();
  await page.getByLabel("Show held up by it").click();
  assert.equal((await viewer.pixels("held-up")).length, 0);
  await page.getByLabel("Show host load").click();
  assert.equal((await viewer.pixels("job")).length, 0);
});

viewerTest("with the findings hidden, nothing is red", small, async (viewer, page) => {
  await page.getByLabel("Show findings").click();
  assert.equal((await viewer.pixels("taken")).length, 0);
  assert.equal((await viewer.pixels("held-up")).length, 0);
});

viewerTest("a shifted host takes its load with it", shifted, async (viewer) => {
  const start = await viewer.xOf(99 * MS);
  const load = await viewer.pixels("job");
  assert.ok(load.length > 1000 && load.every(({ x }) => x >= start));
});

viewerTest(
  "a span has statistics, and a bar of its histogram lights up its calls",
  small,
  async (viewer, page) => {
    await page.keyboard.down("Shift");
    await viewer.drag([await viewer.xOf(100.5 * MS), 400], [await viewer.xOf(200.5 * MS), 400]);
    await page.keyboard.up("Shift");
    await viewer.has("#statistics h2", "The selected");
    await viewer.has("#statistics", "10 messages");
    await viewer.has("#statistics tr", /pvm_send102 ms/);
    await page.getByRole("button", { name: "from 131 µs to 262 µs" }).click();
    const lit = await viewer.pixels("highlight");
    const [left, right] = [await viewer.xOf(100 * MS), await viewer.xOf(201 * MS)];
    assert.ok(lit.length > 50 && lit.every(({ x }) => x >= left && x <= right));
  },
);

viewerTest("a link restores the view, in light or dark", small, async (viewer, page) => {
  const paper = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await paper(), "rgb(255, 255, 255)");
  await page.click("#theme");
  await page.keyboard.press("w");
  await page.getByLabel("Show sending").click();
  await page.selectOption("#rows", "cpu");
  await page.mouse.click(600, (await viewer.pixels("computing"))[0].y + 4);
  await page.fill("#search", "recv");
  const picture = async () => {
    await viewer.settle();
    return page.evaluate(
      () =>
        document.getElementById("timeline").toDataURL() +
        document.getElementById("details").textContent,
    );
  };
  const [{ query }, earlier] = [await viewer.shown(), await picture()];
  await page.reload();
  await page.waitForSelector("#statistics h2");
  assert.equal(String((await viewer.shown()).query), String(query));
  assert.ok((await picture()) === earlier);
  assert.equal(await paper(), "rgb(20, 25, 32)");
});

viewerTest(
  "a damaged link opens all the same",
  withHash(small, "window=9,x&at=-5&pick=99,0,0&rows=1&span=2,1&scroll=1e99"),
  async (viewer) => {
    assert.equal((await viewer.shown()).length, 400 * MS);
  },
);

viewerTest("names are only text, and a crash is told", odd, async (viewer, page) => {
  await page.fill("#search", NAME);
  await page.keyboard.press("Enter");
  for (const place of ["#verdict", ".finding", "#statistics td", "#details h2", "#details pre"])
    await viewer.has(place, NAME);
  await viewer.has("#findings", "did not finish");
  assert.equal(await page.locator("b").count(), 0);
});

viewerTest("a reduced file says so, and keeps its counts", reduced, async (viewer, page) => {
  const words = `loadview ${await bigRun()} -o told.html --max-size 400K 2>&1`;
  const [limit] = /shorter than \S+ \w+/.exec(await command("sh", "-c", words));
  await viewer.has("#status", `This file is reduced: calls and messages ${limit} are merged`);
  await viewer.has("#statistics", "72,000 messages");
  assert.ok(Number((await viewer.shown()).query.get("scroll")) > 500); // to the busy host
  await page.fill("#search", "n1");
  await page.keyboard.press("Enter");
  await viewer.settle();
  assert.equal((await viewer.shown()).query.get("scroll"), null);
});

async function instrumented() {
  writeFileSync(
    join(scratch, "hot.c"),
    "volatile long sum;\nint main(void) {\n  for (long i = 0; i < 200000000; i++)\n    sum += i;\n}\n",
  );
  await command("pmon", "instrument", "--loops", "cc", "-O1", "hot.c", "-o", "hot");
  await command("pmon", "run", "-o", "hot.run", "--sample", "--counters", "--", "./hot");
  return pageOf("hot.run");
}

viewerTest(
  "a click on a real program's loop shows its source, hot lines and counters",
  instrumented,
  async (viewer, page) => {
    await page.mouse.click(600, (await viewer.pixels("region")).at(-1).y - 3);
    await viewer.has("#details h2", "loop at hot.c:3");
    await viewer.has("#details .here", "for (long i = 0;");
    await viewer.has("#details", /Hot lineshot.c:[34].*Counters/);
  },
);

viewerTest(
  "a server gives every call of a big run",
  withHash(served, "window=20000000000,20020000000"),
  async (viewer, page) => {
    await page.waitForSelector("#stage[aria-busy=false]");
    await viewer.has("#statistics", "24 messages");
    await page.mouse.click(await viewer.xOf(20012 * MS), (await viewer.pixels("held-up"))[0].y + 3);
    for (const fact of ["pvm_recv", "Tag7", "task 23 on n6"]) await viewer.has("#details", fact);
    assert.equal(await page.textContent("#status"), "");
  },
);
