// What a run does not tell is shown as unknown; and the rows of its worker threads.

import assert from "node:assert/strict";
import { join } from "node:path";
import { MS, command, pageOf, scratch, shared, smallRun, source, viewerTest } from "./harness.js";
import { imported, message, state } from "./paje.js";

const tasks = [
  ["<b>coupler</b>", "n1"],
  ["ocean model", "n2"],
];
const bare = imported("bare", tasks, [...message(1, 2, 0, 1), ...message(9, 10, 1, 0)]);

viewerTest(
  "an import has its names, and no facts that it lacks",
  async () => `${await pageOf(await bare())}#at=5e9`,
  async (viewer, page) => {
    await viewer.has(
      "#statistics",
      "Sent: 2 messages of unknown size.Of the tasks' time: 100% no detail.",
    );
    assert.doesNotMatch(await page.innerText("body"), /Strips reach|Calls by duration|ranks/);
    assert.doesNotMatch(await page.innerText("body > header"), /healthy|Nothing held/i);
    assert.doesNotMatch(await page.innerText("aside"), /computing|\b0 B|healthy/i);
    assert.equal((await viewer.pixels("computing")).length, 0);
    const map = await viewer.texts("cluster");
    assert.deepEqual(
      map.filter((text) => text !== "unknown"),
      ["not mapped", "n1", "n2"],
    );
    const [top, bottom] = [await viewer.yOf("<b>coupler</b>"), await viewer.yOf("ocean model")];
    await page.mouse.click(900, bottom);
    await viewer.has("#details", "State unknownTaskocean model on n2");
    assert.ok(top < bottom);
    await viewer.open("pick=1,2000000000,-2");
    await viewer.has(
      "#details",
      /From<b>coupler<\/b> on n1.*Tagunknown.*BytesunknownWaited forunknown/,
    );
  },
);

const loadOnly = shared(async () => {
  const [trace, run] = [join(scratch, "load-only.paje"), join(scratch, "load-only.run")];
  await command("pmon", "export", await smallRun(), "-o", trace);
  await command("pmon", "import", trace, "-o", run);
  return run;
});

viewerTest(
  "a host with no record of its processes does not give its CPU to others",
  async () => `${await pageOf(await loadOnly())}#pick=0,${112 * MS},-1`,
  async (viewer) => {
    await viewer.has("#details", /Host CPU\d+%Memory/);
    await viewer.has("#scales", "CPU: in beige where its users are unknown.");
    assert.ok((await viewer.pixels("cpu")).length > 1000);
    assert.ok((await viewer.pixels("others")).length < 100);
  },
);

const gapped = imported(
  "gapped",
  tasks,
  [
    ...message(0.1, 0.2, 0, 1, 4096),
    ...[0, 1].flatMap((task) => [
      ...state(1, 2, task, "(counts only)"),
      ...state(2.5, 3, task, "solve"),
    ]),
  ],
  async () => ["--topology", join(await smallRun(), "topology.json")],
);

viewerTest(
  "a stretch without detail is hatched, and its links are unknown",
  async () => `${await pageOf(await gapped())}#at=${700 * MS}`,
  async (viewer, page) => {
    const quietLinks = async () =>
      (await viewer.texts("cluster")).filter((text) => /idle|none seen/.test(text)).length;
    assert.equal(await quietLinks(), 2);
    assert.equal((await viewer.pixels("other")).length, 0);
    await page.mouse.click(650, await viewer.yOf("ocean model"));
    await viewer.has("#details", /A stretch without detail.*only counted/);
    assert.equal(await quietLinks(), 0);
    await viewer.open("span=0,2000000000");
    await viewer.has("#statistics", "50% busy, 50% no detail");
  },
);

viewerTest(
  "calls that were only counted have no place, and no path leads through them",
  () => pageOf(join(source, "tests/fixtures/v1/summary.run")),
  async (viewer, page) => {
    await page.fill("#search", "MPI_Sendrecv");
    await viewer.has("#found", "none with a time of its own");
    await page.fill("#search", "MPI_Scan");
    await viewer.has("#found", "none found");
    const inked = (await viewer.pixels("ink")).length;
    await page.getByLabel("Show critical path").dispatchEvent("click");
    assert.ok(inked - (await viewer.pixels("ink")).length < 50);
  },
);

viewerTest(
  "worker threads have rows",
  () => pageOf(join(source, "tests/fixtures/v3/node.run")),
  async (viewer, page) => {
    const workers = async () => (await viewer.texts()).filter((text) => text.startsWith("thread "));
    assert.deepEqual(await workers(), []);
    await page.selectOption("#rows", "thread");
    const [worker] = await workers();
    await page.mouse.click(550, await viewer.yOf(worker));
    await viewer.has("#details", new RegExp(`Worker ${worker}Of.*Time\\w`));
  },
);
