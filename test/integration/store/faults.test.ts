import { execFileSync, spawn, spawnSync } from "node:child_process";
import { copyFileSync, mkdirSync, readFileSync, renameSync, statSync, symlinkSync, truncateSync } from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { setTimeout as sleep } from "node:timers/promises";
import sharp from "sharp";
import { expect, onTestFinished, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { Notes } from "../../../src/engine/store/notes";
import { createFixture } from "../../support/fixture";
import { callRecords, createRecoveryFixture, listFilesBelow, readUndatedReport } from "../../support/proof";
import { replyByParity } from "../../support/scripted";

const SMALL = { cases: 8, samples: 3 };
const CALLS = 2 * SMALL.cases * SMALL.samples;
const onWindows = process.platform === "win32";

const listLogs = (root, name) => listFilesBelow(root).filter((file) => path.basename(file).startsWith(`${name}.`));
const cut = (file, bytes) => truncateSync(file, statSync(file).size - bytes);

test("a disk that fills again and again stops the study with the reason, and costs no stored call", async ({
  skip,
}) => {
  const { spawnCli, engine, server, expectWhole } = await createRecoveryFixture(replyByParity, SMALL);
  const { root } = engine.store;
  mkdirSync(root);
  if (spawnSync("mount", ["-t", "tmpfs", "-o", "size=4k", "tmpfs", root]).status !== 0)
    skip("This user cannot mount a small disk.");
  onTestFinished(() => void execFileSync("umount", [root]));
  const resize = (size) => execFileSync("mount", ["-o", `remount,size=${size}k`, root]);
  // Each file takes a page, so the disk fills at the store's mark, the run's record, the images and then the calls.
  // The number of files before the first call depends on the store's random salt.
  for (let size = 4; callRecords(root).length === 0; size += Math.min(size, 20)) {
    resize(size);
    const { status, stderr } = await spawnCli("study", "s.study.yaml");
    expect([status, stderr]).toEqual([1, expect.stringMatching(/Cannot write to the store: ENOSPC.*Free some disk/)]);
  }
  const kept = callRecords(root).length;
  resize(4096);
  server.take();
  await expectWhole();
  expect([server.requests.length, callRecords(root).length]).toEqual([CALLS - kept, CALLS]);
}, 180_000);

test.skipIf(onWindows)("a picture that a quota cut short is neither kept nor sent", async () => {
  const { cli, workspace, server } = await createFixture();
  copyFileSync(getAssetPath("media/sample-chest.png"), workspace.path("x.png"));
  const args = ["diagnose", "x.png", "--samples", "1"];
  const command = [
    process.execPath,
    getAssetPath("dist/cli.js"),
    ...args,
    "--host",
    server.url,
    "--model",
    "vision:1b",
  ];
  const limited = spawn("sh", ["-c", 'ulimit -f 32; exec "$@"', "sh", ...command], { cwd: workspace.root });
  expect(await text(limited.stderr)).toMatch(/Cannot write to the store: EFBIG/);
  expect((await cli(...args)).status).toBe(0);
  expect(await sharp(Buffer.from(server.requests[0].image, "base64")).raw().toBuffer()).toHaveLength(512 * 512 * 3);
});

test("a run whose timings cannot be saved still ends well", async () => {
  const { diagnose } = await createFixture(replyByParity, { files: { ".second-read/pace.json/taken": "" } });
  expect((await diagnose({ samples: 1 })).arms[0][0].status).toBe("done");
});

test.skipIf(onWindows)("a link in a store that came with a repository is not written through", async () => {
  const { diagnose, workspace, engine } = await createFixture(replyByParity, { files: { "thesis.txt": "mine" } });
  engine.store.open();
  symlinkSync(workspace.path("thesis.txt"), engine.store.getPath("pace.json"));
  await diagnose({ samples: 1 });
  expect(readFileSync(workspace.path("thesis.txt"), "utf8")).toBe("mine");
});

test("a cut in the last line of the cases costs no call, and one in that case's calls as well costs one", async () => {
  const { engine, server, expectWhole } = await createRecoveryFixture(replyByParity, SMALL);
  const { store } = engine;
  await expectWhole();
  // The first cut takes only the line's end.
  for (const [bytes, calls] of [
    [1, 0],
    [40, 0],
    [40, 1],
  ]) {
    const log = listLogs(store.root, "cases").sort().at(-1);
    const { imageHashes } = JSON.parse(readFileSync(log, "utf8").trimEnd().split("\n").at(-1));
    cut(log, bytes);
    if (calls) cut(listLogs(store.getImageDirectory(imageHashes[0]), "calls")[0], bytes);
    server.take();
    await expectWhole();
    expect(server.requests).toHaveLength(calls);
  }
}, 180_000);

test("a cut in the last note costs that note alone", async () => {
  const { store } = (await createFixture()).engine;
  const pin = (caseId) => new Notes(store, "subject").add({ kind: "pin", caseId, pinned: true });
  ["a", "b"].forEach(pin);
  const [log] = listLogs(store.root, "subject");
  cut(log, 5);
  // The process that wrote it has ended.
  renameSync(log, store.getPath("notes", "subject.ended.jsonl"));
  pin("c");
  const pins = new Notes(store, "subject").list("pin");
  expect(pins.map(({ caseId }) => caseId).sort()).toEqual(["a", "c"]);
});

test("three processes that run one study at once each give the undisturbed report", async () => {
  const asked = new Set();
  let open;
  const together = new Promise((resolve) => (open = resolve));
  let gated = false;
  const script = async (request) => {
    // With one request in flight each, three that wait are of three processes.
    if (gated && asked.add(request).size >= 3) open();
    if (gated) await together.then(() => sleep(asked.size % 5));
    return replyByParity(request);
  };
  const { spawnCli, workspace, server, expectWhole } = await createRecoveryFixture(script, SMALL);
  gated = true;
  const directories = ["a", "b", "c"];
  await Promise.all(directories.map((out) => spawnCli("study", "s.study.yaml", "--parallel", "1", "--out", out)));
  for (const out of directories)
    expect(readUndatedReport(workspace.path(out))).toEqual(readUndatedReport(workspace.path("whole")));
  server.take();
  await expectWhole();
  expect(server.requests).toEqual([]);
}, 180_000);
