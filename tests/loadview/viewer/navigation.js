// Finding one's way: Back, search, the side panel, rows and keys.

import assert from "node:assert/strict";
import {
  MS,
  assertNear,
  bigRun,
  command,
  pageOf,
  reduced,
  served,
  shared,
  small,
  viewerTest,
  withHash,
} from "./harness.js";
import { SLOWEST, farm } from "./paje.js";

const farmPage = shared(async () => pageOf(await farm()));
const rowsOf = async (viewer) => (await viewer.texts()).filter((text) => text.startsWith("rank-"));

viewerTest("Back returns to the view before", small, async (viewer, page) => {
  const windows = [(await viewer.shown()).query.get("window")];
  for (const act of [() => page.click(".finding"), () => page.keyboard.press("w")]) {
    await act();
    windows.push((await viewer.shown()).query.get("window"));
  }
  assert.equal(new Set(windows).size, 3);
  for (const expected of [windows[1], windows[0]]) {
    await page.goBack();
    assert.equal((await viewer.shown()).query.get("window"), expected);
  }
  await page.goForward();
  assert.equal((await viewer.shown()).query.get("window"), windows[1]);
});

const longestReceive = shared(async () => {
  const { calls } = JSON.parse(await command("pmon", "tally", await bigRun(), "--json"));
  return 1e9 * calls.find(({ name }) => name === "pvm_recv").max_s;
});

viewerTest(
  "search frames a served run's real calls, the longest first",
  served,
  async (viewer, page) => {
    await page.fill("#search", "pvm_recv");
    let before = await longestReceive();
    for (const rank of [1, 2, 3]) {
      await page.keyboard.press("Enter");
      await viewer.has("#found", `${rank} of 72,000`);
      await page.waitForSelector("#stage[aria-busy=false]");
      await viewer.has("#details", /pvm_recv.*Peer.*Tag7/);
      const { length } = await viewer.shown();
      assert.ok(rank > 1 ? length / 2 <= before : Math.abs(length / 2 - before) < 1);
      before = length / 2;
    }
    await page.keyboard.press("Shift+Enter");
    await viewer.has("#found", "2 of 72,000");
    await page.goBack();
    await viewer.has("#found", "72,000 found");
    await page.fill("#search", "pvm_send"); // far shorter than what the page holds singly
    await page.keyboard.press("Enter");
    await viewer.has("#details", /pvm_send.*Peer.*Duration200 µs/);
  },
);

viewerTest("search in a reduced file opens what was asked for", reduced, async (viewer, page) => {
  await page.fill("#search", "pvm_barrier");
  for (let first = 1, press = 0; press < 5; press++) {
    await page.keyboard.press("Enter");
    await viewer.has("#found", new RegExp(`^${first.toLocaleString("en")}[– ].*of 72,000`));
    await viewer.has("#details", /^×pvm_barrier.*merged in this file/);
    first = 1 + Number(/([\d,]+) of/.exec(await page.textContent("#found"))[1].replace(",", ""));
  }
});

viewerTest(
  "a selection leaves the side panel where it is as one zooms",
  withHash(small, `span=${100 * MS},${200 * MS}`),
  async (viewer, page) => {
    const aside = page.locator("aside");
    assert.ok((await aside.evaluate((panel) => panel.scrollTop)) > 0);
    await aside.evaluate((panel) => panel.scrollTo(0, 0));
    await page.keyboard.press("w");
    await viewer.settle();
    await page.waitForSelector("#statistics[aria-busy=false]");
    assert.equal(await aside.evaluate((panel) => panel.scrollTop), 0);
    await page.getByLabel("Clear the selection").click();
    await viewer.has("#statistics h2", "These");
  },
);

viewerTest(
  "uneven work leads to its task, and rows are sorted and chosen",
  farmPage,
  async (viewer, page) => {
    assert.ok(!(await rowsOf(viewer)).includes(`rank-${SLOWEST}`));
    await page.locator(".finding", { hasText: "Uneven work" }).click();
    assert.ok((await rowsOf(viewer)).includes(`rank-${SLOWEST}`));
    assert.equal((await viewer.shown()).query.get("marked"), String(SLOWEST));
    await page.selectOption("#order", "computing");
    assert.equal((await rowsOf(viewer))[0], `rank-${SLOWEST}`);
    await page.selectOption("#order", "");
    await page.fill("#chosen", "7,2-3,rank-11");
    assert.deepEqual(await rowsOf(viewer), ["rank-7", "rank-2", "rank-3", "rank-11"]);
    await viewer.has("#statistics", /4 of the \w+Sent: 40 messages/);
    await page.fill("#chosen", "nobody");
    await page.waitForSelector("#chosen[aria-invalid=true]");
  },
);

viewerTest(
  "keys select a stretch, inspect a call and open the help",
  withHash(small, `window=${100 * MS},${120 * MS}&at=${112 * MS}`),
  async (viewer, page) => {
    const press = async (...keys) => {
      for (const key of keys) await page.keyboard.press(key);
    };
    await press("Enter");
    await viewer.has("#details", /^×pvm_recvTasktask 0/);
    await press("ArrowDown");
    await viewer.has("#details", /^×relaxTasktask 1/);
    await press("i", "n");
    await viewer.has("#details", /^×pvm_sendTasktask 1/);
    await press("o");
    await viewer.has("#statistics h2", "The selected 6 ms");
    await press("?");
    await page.waitForSelector("#keys");
    await press("?");
    await page.waitForSelector("#keys", { state: "hidden" });
  },
);

viewerTest("the overview lines up with the axis", small, async (viewer) => {
  const edgesOf = async (id) => {
    const xs = (await viewer.pixels("held-up", id)).map(({ x }) => x);
    return [Math.min(...xs), Math.max(...xs)];
  };
  const [above, below] = [await edgesOf("overview"), await edgesOf("timeline")];
  for (const edge of [0, 1]) assertNear(above[edge], below[edge], 1);
});
