// Drives the viewer in Chromium. pmon, loadview and make_run must be on the PATH.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after, before, test } from "node:test";
import { chromium } from "playwright-core";

const MS = 1e6;
const LABELS_WIDTH = 150;
const NAME = "</script><b>";
const scratch = mkdtempSync(join(tmpdir(), "pmon-viewer-"));
const command = (...words) =>
  execFileSync(words[0], words.slice(1), { cwd: scratch, stdio: "pipe" });
let browser;

before(async () => {
  command("make_run", "small.run", "2", "2", "-", "30");
  command("make_run", "odd.run", "2", "2", NAME, "6", "crash");
  command("make_run", "big.run", "24", "6", "-", "3000");
  for (const run of ["small", "odd"]) command("loadview", `${run}.run`, "-o", `${run}.html`);
  command("loadview", "small.run", "-o", "shifted.html", "--shift", "n1=100ms,n2=100ms");
  command("loadview", "big.run", "-o", "big.html", "--max-size", "400K");
  browser = await chromium.launch({
    executablePath:
      process.env.CHROMIUM ?? String(command("sh", "-c", "command -v chromium")).trim(),
    args: ["--disable-background-networking"],
  });
});

after(async () => {
  await browser?.close();
  rmSync(scratch, { recursive: true });
});

class Viewer {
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

  async has(selector, text) {
    await this.page.locator(selector, { hasText: text }).first().waitFor();
  }
}

function viewerTest(name, address, body) {
  test(name, async (context) => {
    const page = await browser.newPage({ viewport: { width: 1400, height: 800 } });
    context.after(() => page.close());
    const complaints = [];
    page.setDefaultTimeout(15000);
    page.on("pageerror", (error) => complaints.push(error.stack));
    page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
    const url =
      typeof address === "string" ? `file://${scratch}/${address}` : await address(context);
    page.on(
      "request",
      (request) =>
        request.url().startsWith(url.split("#")[0]) ||
        request.url().startsWith("data:") ||
        complaints.push(request.url()),
    );
    await page.goto(url);
    await page.waitForSelector("#statistics h2");
    await body(new Viewer(page), page);
    assert.deepEqual(complaints, []);
  });
}

const assertNear = (value, expected, tolerance) =>
  assert.ok(Math.abs(value - expected) <= tolerance, `${value} is not near ${expected}`);

viewerTest(
  "the viewer plays, pauses, steps and scrubs, with the map in step",
  "small.html#at=0",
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
  "small.html",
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
    assertNear(await startOf("cpu"), await viewer.xOf(100 * MS), 2); // its host's strip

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
  "small.html#window=0,40000000",
  async (viewer, page) => {
    const { x, y, width } = await page.locator("#overview").boundingBox();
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

viewerTest(
  "a click on a state, a region or an arrow gives its facts and source",
  "small.html#window=100000000,120000000",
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
  "search counts, lights up and steps through its matches",
  "small.html#at=0",
  async (viewer, page) => {
    await page.keyboard.press("/");
    await page.keyboard.type("BARRIER");
    await viewer.has("#found", "60 found");
    assert.ok((await viewer.pixels("highlight")).length > 1000);
    await page.keyboard.press("Enter");
    await viewer.has("#details h2", "pvm_barrier");
    const { at } = await viewer.shown();
    for (let i = 0; i < 2; i++) await page.keyboard.press("Enter");
    assertNear((await viewer.shown()).at - at, 10 * MS, 2 * MS);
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

viewerTest("the legend hides and highlights", "small.html", async (viewer, page) => {
  const { length } = await viewer.pixels("held-up");
  assert.ok(length > 1000);
  await page.getByRole("button", { name: "held up by it" }).click();
  assert.equal((await viewer.pixels("highlight")).length, length);
  assert.equal((await viewer.pixels("computing")).length, 0);
  await page.getByRole("button", { name: "held up by it" }).click();
  await page.getByLabel("Show held up by it").click();
  assert.equal((await viewer.pixels("held-up")).length, 0);
  await page.getByLabel("Show host load").click();
  assert.equal((await viewer.pixels("job")).length, 0);
});

viewerTest("with the findings hidden, nothing is red", "small.html", async (viewer, page) => {
  await page.getByLabel("Show findings").click();
  assert.equal((await viewer.pixels("taken")).length, 0);
  assert.equal((await viewer.pixels("held-up")).length, 0);
});

viewerTest("a shifted host takes its load with it", "shifted.html", async (viewer) => {
  const start = await viewer.xOf(99 * MS);
  const load = await viewer.pixels("job");
  assert.ok(load.length > 1000 && load.every(({ x }) => x >= start));
});

viewerTest(
  "a span has statistics, and a bar of its histogram lights up its calls",
  "small.html",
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

viewerTest("a link restores the view, in light or dark", "small.html", async (viewer, page) => {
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
  "small.html#window=9,x&at=-5&pick=99,0,0&rows=1&span=2,1&scroll=1e99",
  async (viewer) => {
    assert.equal((await viewer.shown()).length, 400 * MS);
  },
);

viewerTest("names are only text, and a crash is told", "odd.html", async (viewer, page) => {
  await page.fill("#search", NAME);
  await page.keyboard.press("Enter");
  for (const place of ["#verdict", ".finding", "#statistics td", "#details h2", "#details pre"])
    await viewer.has(place, NAME);
  await viewer.has("#findings", "did not finish");
  assert.equal(await page.locator("b").count(), 0);
});

viewerTest("a reduced file says so, and keeps its counts", "big.html", async (viewer, page) => {
  await viewer.has("#status", "This file is reduced");
  await viewer.has("#statistics", "72,000 messages");
  assert.ok(Number((await viewer.shown()).query.get("scroll")) > 500); // to the busy host
  await page.fill("#search", "n1");
  await page.keyboard.press("Enter");
  await viewer.settle();
  assert.equal((await viewer.shown()).query.get("scroll"), null);
});

function instrumented() {
  writeFileSync(
    join(scratch, "hot.c"),
    "volatile long sum;\nint main(void) {\n  for (long i = 0; i < 200000000; i++)\n    sum += i;\n}\n",
  );
  command("pmon", "instrument", "--loops", "cc", "-O1", "hot.c", "-o", "hot");
  command("pmon", "run", "-o", "hot.run", "--sample", "--counters", "--", "./hot");
  command("loadview", "hot.run", "-o", "hot.html");
  return `file://${scratch}/hot.html`;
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

async function serve(context) {
  const server = spawn("loadview", ["big.run", "--serve"], {
    cwd: scratch,
    stdio: ["ignore", "pipe", "ignore"],
  });
  context.after(() => server.kill());
  const [line] = await once(server.stdout, "data");
  return `${String(line).trim()}#window=20000000000,20020000000`;
}

viewerTest("a server gives every call of a big run", serve, async (viewer, page) => {
  await page.waitForSelector("#stage[aria-busy=false]");
  await viewer.has("#statistics", "24 messages");
  await page.mouse.click(await viewer.xOf(20012 * MS), (await viewer.pixels("held-up"))[0].y + 3);
  for (const fact of ["pvm_recv", "Tag7", "task 23 on n6"]) await viewer.has("#details", fact);
  assert.equal(await page.textContent("#status"), "");
});

async function serveRunningJob(context) {
  writeFileSync(
    join(scratch, "slow.c"),
    '#include <unistd.h>\nvoid step(void) { usleep(20000); }\nint main(void) { while (access("stop", F_OK)) step(); }\n',
  );
  command("pmon", "instrument", "cc", "slow.c", "-o", "slow");
  spawn("pmon", ["run", "-o", "slow.run", "--", "./slow"], { cwd: scratch, stdio: "ignore" });
  context.after(() => writeFileSync(join(scratch, "stop"), ""));
  command("sh", "-c", "until pmon watch slow.run --once | grep -q computing; do sleep 0.1; done");
  const server = spawn("loadview", ["slow.run", "--serve"], {
    cwd: scratch,
    stdio: ["ignore", "pipe", "ignore"],
  });
  context.after(() => server.kill());
  return String((await once(server.stdout, "data"))[0]).trim();
}

viewerTest("the page follows a running job to its end", serveRunningJob, async (viewer, page) => {
  await page.waitForSelector("#following");
  const first = await viewer.shown();
  await page.waitForEvent("load");
  await page.waitForSelector("#following");
  const later = await viewer.shown();
  assert.ok(later.from === first.from && later.to > first.to);
  writeFileSync(join(scratch, "stop"), "");
  await page.waitForSelector("#duration:text-matches('on 1 task[.]')");
  assert.ok(await page.isHidden("#following"));
});
