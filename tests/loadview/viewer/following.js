// Following real jobs while they run.

import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync, mkdirSync, readFileSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { compareWithTally } from "./figures.js";
import { MS, command, liveTest, pathOf, scratch, serve } from "./harness.js";

/** The process and all that descend from it. */
async function familyOf(pid) {
  const children = await command("pgrep", "-P", pid).catch(() => "");
  return [pid, ...(await Promise.all(children.split("\n").filter(Boolean).map(familyOf))).flat()];
}

function kill(pid) {
  try {
    process.kill(Number(pid), "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

/** Two tasks play a scene of stuck_job.c once they are told to go. Under PVM they wait without spinning. */
const job =
  (name, scene, ...options) =>
  async () => {
    const cwd = join(scratch, name);
    const run = join(cwd, "job.run");
    const place = { cwd, env: { ...process.env, PVM_TMP: cwd, PVM_ALLOW_ROOT: "1" } };
    const script = [
      "sh",
      "-c",
      'read -r _ && exec "$@"',
      "-",
      await pathOf("stuck_pvm"),
      scene,
      "2",
    ];
    mkdirSync(cwd);
    writeFileSync(join(cwd, "hosts"), `localhost ep=${dirname(await pathOf("pvmgs"))}\n`);
    const daemon = spawn("pvmd", ["-nlocalhost", "hosts"], {
      ...place,
      stdio: ["pipe", "pipe", "ignore"],
    });
    await once(daemon.stdout, "data");
    const launcher = spawn("pmon", ["run", "-o", run, ...options, "--", ...script], {
      ...place,
      stdio: ["pipe", "ignore", "ignore"],
    });
    while (!existsSync(join(run, "manifest.json"))) await sleep(20);
    return {
      run,
      ...(await serve(run)),
      go: () => launcher.stdin.end("\n"),
      stop: () => writeFileSync(join(cwd, "stop"), ""),
      end: async () => {
        const alive = [launcher, daemon].filter(
          (each) => (each.exitCode ?? each.signalCode) === null,
        );
        (await Promise.all(alive.map(({ pid }) => familyOf(pid)))).flat().forEach(kill);
      },
    };
  };

async function nextSnapshot(page) {
  const old = await page.textContent("#duration");
  await page.waitForFunction(
    (text) => document.getElementById("duration").textContent !== text,
    old,
  );
}

liveTest(
  "a deadlock is named while it lasts, and a killed job no longer runs",
  job("stuck", "ring"),
  async (viewer, page, { go, end }) => {
    await viewer.has("#verdict", "Waiting for the job");
    await viewer.has("#duration", "can be seen yet");
    go();
    await viewer.has("#verdict", "Deadlock: tasks 0 and 1 wait for each other");
    await viewer.has(".finding", /Task 0 on .* has waited .* in pvm_recv at stuck_job.c/);
    assert.doesNotMatch(await page.innerText("aside"), /own messages/);
    assert.equal(await page.textContent("#warnings"), "");
    assert.ok(!(await viewer.texts()).includes("×"));
    await end();
    await viewer.has("#warnings", "No task of the job is running");
    await viewer.has("#findings", "'pmon gather' completes");
    assert.doesNotMatch(await page.innerText("body"), /still running|has run for/);
    assert.ok((await viewer.texts()).includes("×"));
  },
);

liveTest(
  "following outlasts a dropped network, and its last sums are tally's",
  job("steady", "steady"),
  async (viewer, page, { run, server, go, stop }) => {
    go();
    await viewer.has("#duration", "has run for");
    await page.context().setOffline(true);
    await viewer.has("#warnings", "loadview does not answer");
    await command("pmon", "watch", run, "--counts");
    await page.context().setOffline(false);
    await page.waitForSelector("#warnings p", { state: "detached" });
    await viewer.has("#statistics tr", "pvm_recv");
    await viewer.has("#findings", "only counted");
    stop();
    await page.waitForSelector("#following", { state: "hidden" });
    await viewer.has("#duration", "took");
    assert.equal(await compareWithTally(viewer, run, 4), 0);
    await viewer.open(`span=1,${Number.MAX_SAFE_INTEGER}`);
    await viewer.has("#statistics", "Sent, where there is detail:");
    server.kill();
    await viewer.has("#warnings", "loadview does not answer");
  },
);

liveTest(
  "a snapshot that stalled does not put off the next",
  job("stalled", "steady"),
  async (viewer, page, { server, go }) => {
    go();
    await viewer.has("#duration", "has run for");
    const children = `/proc/${server.pid}/task/${server.pid}/children`;
    while (!readFileSync(children, "utf8")) await sleep(1);
    server.kill("SIGSTOP");
    await sleep(9000); // four times this is past the page's timeout
    server.kill("SIGCONT");
    await nextSnapshot(page);
    await nextSnapshot(page);
  },
);

liveTest(
  "snapshots arrive in place, and a window keeps its events under --last",
  job("last", "steady", "--last", "4s"),
  async (viewer, page, { go, url }) => {
    go();
    await page.waitForSelector("#statistics h2");
    const rowsAt = async () => (await page.locator("#timeline").boundingBox()).y;
    const top = await rowsAt();
    await page.selectOption("#speed", "40");
    await page.click("#play");
    await page.click("#search");
    await page.keyboard.type("pvm_");
    await nextSnapshot(page);
    await page.keyboard.type("send");
    assert.equal(await page.inputValue("#search"), "pvm_send");
    assert.equal(await page.textContent("#play"), "Pause");
    assert.equal(await rowsAt(), top);

    const { to, query } = await viewer.shown();
    const start = 0.75 * to; // at a snapshot's very end, calls are still open
    await viewer.open(`window=${start},${start + 10 * MS}&origin=${query.get("origin")}`);
    const onJobsClock = async () => {
      const shown = await viewer.shown();
      return shown.from + Number(shown.query.get("origin"));
    };
    const [from, sums] = [await onJobsClock(), await page.innerText("#statistics table")];
    await viewer.has("#warnings", "Following is paused");
    assert.equal(await onJobsClock(), from);
    await viewer.open(`${(await viewer.shown()).query}&chosen=0-1`);
    assert.equal(await page.innerText("#statistics table"), sums);
    const paused = new URL((await page.waitForRequest(/news/)).url()).searchParams.get("edition");
    const statusOf = async (edition) =>
      (await fetch(`${url}slice?edition=${edition}&from_ns=0&to_ns=9&columns=1`)).status;
    assert.deepEqual([await statusOf(paused), await statusOf(999)], [200, 410]);
    await page.check("#follow");
    await page.waitForSelector("#warnings p", { state: "detached" });
  },
);
