// The page's figures, arrows and map agree with the run.

import assert from "node:assert/strict";
import { join } from "node:path";
import {
  MS,
  bigRun,
  command,
  pageOf,
  reduced,
  served,
  small,
  smallRun,
  source,
  viewerTest,
  withHash,
} from "./harness.js";
import { WORKERS, farm, imported, message } from "./paje.js";

const seed = Number(process.env.VIEWER_SEED ?? 1);

/** The whole run, and then windows of every size. */
function* windowsOf(wall, count) {
  let state = seed;
  const random = () => (state = (state * 48271 + 11) % 2147483647) / 2147483647;
  yield [0, wall];
  for (let i = 0; i < count; i++) {
    const length = Math.ceil(wall * 10 ** (-3 * random()));
    const from = Math.floor((wall - length) * random());
    yield [from, from + length];
  }
}

const tallies = new Map();

/** By the names that the page gives them. */
async function tallyOf(run, [from, to]) {
  const words = ["tally", run, "--json", "--from", `${from / 1e9}`, "--to", `${to / 1e9}`];
  if (!tallies.has(String(words))) tallies.set(String(words), await command("pmon", ...words));
  const { tasks, calls } = JSON.parse(tallies.get(String(words)));
  const sum = (of) => tasks.reduce((total, task) => total + of(task), 0);
  const ns = (...keys) => sum((task) => keys.reduce((total, key) => total + 1e9 * task[key], 0));
  return {
    messages: sum(({ sent }) => sent.messages),
    bytes: sum(({ sent }) => sent.bytes),
    "ns busy": ns("busy_s"),
    "ns asleep": ns("sleep_s"),
    "ns sending": ns("send_s", "pack_s"),
    "ns waiting": ns("receive_s"),
    "ns collective": ns("collective_s"),
    "ns files": ns("file_s"),
    "ns start-up and other calls": ns("manage_s"),
    "ns no detail": ns("unrecorded_s"),
    ...Object.fromEntries(
      calls.flatMap(({ name, count, exclusive_s: own }) => [
        [`calls ${name}`, count],
        [`ns ${name}`, 1e9 * own],
      ]),
    ),
  };
}

/** Each has its name, and its range as its tooltip gives it. */
async function figuresOf(page) {
  const titles = await page.$$eval("#statistics .figure", (figures) =>
    figures.map((each) => [each.title, each.closest("tr")?.cells[0].textContent].join(" ").trim()),
  );
  return titles.map((title) => {
    const [, low, high = low, name] = /^([\d,]+)(?: to ([\d,]+))? (.*)$/.exec(title);
    const number = (text) => Number(text.replaceAll(",", ""));
    return { name: name === "message" ? "messages" : name, low: number(low), high: number(high) };
  });
}

/** Returns how many figures had a range. */
export async function compareWithTally(viewer, run, count) {
  let ranges = 0;
  for (const window of windowsOf((await viewer.shown()).to, count)) {
    const [expected] = await Promise.all([tallyOf(run, window), viewer.open(`span=${window}`)]);
    const figures = await figuresOf(viewer.page);
    for (const { name, low, high } of figures) {
      const truth = expected[name] ?? 0;
      const rounding = name.startsWith("ns") ? 100 : 0;
      assert.ok(
        low - rounding <= truth && truth <= high + rounding,
        `${run}, ${window}, ${name}: tally has ${truth}, and the page ${low} to ${high}`,
      );
      ranges += Number(low < high);
    }
    const calls = Object.keys(expected).filter(
      (name) => name.startsWith("calls") && expected[name],
    );
    assert.ok(
      figures.filter(({ name }) => name.startsWith("calls")).length >= Math.min(calls.length, 12),
    );
  }
  return ranges;
}

for (const fixture of ["v1/master1.run", "v3/node.run"]) {
  const run = join(source, "tests/fixtures", fixture);
  viewerTest(
    `a whole file's sums are tally's: ${fixture}`,
    () => pageOf(run),
    async (viewer) => assert.equal(await compareWithTally(viewer, run, 4), 0),
  );
}

viewerTest("a served run's sums are tally's", served, async (viewer) =>
  assert.equal(await compareWithTally(viewer, await bigRun(), 3), 0),
);

viewerTest("a reduced file's ranges hold tally's sums", reduced, async (viewer) => {
  assert.ok((await compareWithTally(viewer, await bigRun(), 3)) > 0);
  await viewer.open("window=3900000000,5000000000");
  await viewer.has("#statistics", /Sent: 2,\d{3} \([\d,]+ to [\d,]+\) messages/);
});

viewerTest(
  "bundles keep both directions, and rows off screen their arrows",
  async () => pageOf(await farm()),
  async (viewer) => {
    await viewer.has(
      "#bundling",
      new RegExp(`^\\d+ arrows stand for ${(20 * WORKERS).toLocaleString("en")} messages.$`),
    );
    const countWays = async () => {
      const { arrows } = await viewer.drawing();
      return [1, -1].map((way) => arrows.filter(({ angle }) => way * angle > 0).length);
    };
    const [down, up] = await countWays();
    assert.ok(down > 50 && up > 50);
    await viewer.open("window=0,999900000");
    assert.deepEqual(await countWays(), [WORKERS, WORKERS]);
    assert.equal(await viewer.page.textContent("#bundling"), "");
    await viewer.open("rows=host");
    await viewer.has("#bundling", "Messages within a row are not drawn");
  },
);

const burst = imported(
  "burst",
  [
    ["a", "n1"],
    ["b", "n2"],
  ],
  [
    ...Array.from({ length: 40 }, (_, i) => message(1 + i / 1000, 1.0005 + i / 1000, 0, 1)).flat(),
    ...message(99, 100, 1, 0),
  ],
);

viewerTest(
  "a few arrows that would smear are bundled too",
  async () => pageOf(await burst()),
  async (viewer) => viewer.has("#bundling", "2 arrows stand for 41 messages."),
);

viewerTest(
  "a server gives the arrows that leave the screen",
  withHash(served, "window=20000000000,20020000000"),
  async (viewer, page) => {
    await page.waitForSelector("#stage[aria-busy=false]");
    const { height } = await page.locator("#timeline").boundingBox();
    const { arrows } = await viewer.drawing();
    assert.equal(arrows.filter(({ y }) => y > height).length, 1);
    assert.equal(await page.textContent("#bundling"), "");
  },
);

viewerTest(
  "no link of the map is called quiet while a dot is on it",
  small,
  async (viewer, page) => {
    await viewer.has("#recent", "A dot on a link is a message");
    const seen = new Set();
    for (const at of [4.25, 4.55, 5.25, 5.55].map((ms) => ms * MS)) {
      await viewer.open(`window=0,${40 * MS}&at=${at}&hide=messages`);
      const without = (await viewer.pixels("sending", "cluster")).length;
      await page.getByLabel("Show messages").dispatchEvent("click");
      const hasDot = (await viewer.pixels("sending", "cluster")).length > without;
      const isQuiet = (await viewer.texts("cluster")).some((text) => /idle|none seen/.test(text));
      assert.ok(!hasDot || !isQuiet, `at ${at} ns`);
      seen.add(hasDot);
    }
    assert.equal(seen.size, 2);
  },
);

viewerTest(
  "the map moves with a shift",
  async () => `${await pageOf(await smallRun(), "--shift", "n2=100ms")}#at=${150 * MS}`,
  async (viewer) => {
    assert.equal((await viewer.pixels("taken", "cluster")).length, 0);
    assert.ok(!(await viewer.texts("cluster")).includes("55%"));
    await viewer.open(`at=${350 * MS}`);
    assert.ok((await viewer.pixels("taken", "cluster")).length > 500);
    assert.ok((await viewer.texts("cluster")).includes("55%"));
  },
);

viewerTest(
  "so does the traffic on shifted hosts' links",
  async () => pageOf(await smallRun(), "--shift", "n1=20ms,n2=20ms"),
  async (viewer) => {
    const isBusyAt = async (ms) => {
      await viewer.open(`window=0,${40 * MS}&at=${ms * MS}`);
      return (await viewer.texts("cluster")).some((text) => text.includes("bit/s"));
    };
    assert.deepEqual([await isBusyAt(4.55), await isBusyAt(24.55)], [false, true]);
  },
);
