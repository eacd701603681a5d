import { spawnSync } from "node:child_process";
import {
  appendFileSync,
  existsSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  utimesSync,
} from "node:fs";
import { hostname } from "node:os";
import path from "node:path";
import { expect, test } from "vitest";
import { clearStore } from "../../../src/engine/store/forget";
import { Notes } from "../../../src/engine/store/notes";
import { createFormat } from "../../../src/engine/store/run-format";
import { findRun, StoredRun } from "../../../src/engine/store/runs";
import { addQuestions, chainFixture, replyToAnyPrompt } from "../../support/medcot";
import { createTinyConfig } from "../../support/specialist";
import { spawnCli, createPng } from "../../support/workspace";
import { createRun } from "../../unit/stats/fixtures";

/** Every name and byte in the store. */
function readStoreContents(workspace) {
  const root = workspace.path(".second-read");
  return readdirSync(root, { recursive: true })
    .map(
      (name) =>
        `${name}\n${statSync(path.join(root, name)).isFile() ? readFileSync(path.join(root, name), "latin1") : ""}`,
    )
    .join("\n");
}

test("forgetting an image leaves no trace of it in any run, view or note, and keeps all else", async () => {
  const { cli, workspace, study, diagnose, ask, engine, server } = await chainFixture(replyToAnyPrompt);
  await workspace.addCases(4);
  const image = "data/pneumonia/patient-smith.png";
  workspace.write(image, await createPng(777));
  const { plan, results } = await study("samples: 2");
  const {
    id,
    imageHashes: [imageHash],
  } = results.find((result) => result.id.includes("smith"));
  const [own] = await plan.run.readCase(results.findIndex((result) => result.id === id)).then(({ arms }) => arms);
  const notes = new Notes(engine.store, plan.run.record.subject);
  notes.add({ kind: "pin", caseId: id, pinned: true });
  notes.add({ kind: "pin", caseId: results[0].id, pinned: true });
  notes.add({ kind: "mark", version: "v", seed: 0, caseId: id, picture: imageHash, read: 0, mark: "invented" });
  const cropped = await diagnose({ image, view: { size: 64 } });
  const asked = await ask({ path: workspace.path(image), question: "Is Mr Smith well?" });
  const log = readdirSync(plan.run.directory).find((name) => name.startsWith("cases."));
  appendFileSync(
    plan.run.getFile(log.replace("cases.", "cases.cut")),
    JSON.stringify(results.find((each) => each.id === id)).slice(0, -40),
  );
  const hashes = [imageHash, cropped.results[0].imageHashes[0]].map((hash) => hash.slice(0, 32));
  const traces = [
    "smith",
    "Smith",
    "invented",
    ...hashes,
    own[0].steps[0].text,
    cropped.arms[0][0].description,
    asked.chains[0].initial,
  ];
  for (const trace of traces) expect(readStoreContents(workspace)).toContain(trace);

  for (const directory of ["runs", "questions", "sources"]) workspace.write(`.second-read/${directory}/.DS_Store`, "");
  const refused = await cli("forget", image);
  expect([refused.status, refused.stderr]).toEqual([1, expect.stringMatching(/Nothing was removed.*2 runs.*--yes/)]);
  expect((await cli("forget", image, "--yes", "--json")).json()).toEqual({
    pictures: 2,
    runs: 2,
    studies: 1,
    specialists: [],
  });
  for (const trace of traces) expect(readStoreContents(workspace)).not.toContain(trace);
  expect((await cli("forget", image)).stdout).toMatch(/holds nothing/);
  expect(new Notes(engine.store, plan.run.record.subject).list("pin")).toHaveLength(1);
  expect((await cli("report", "--json")).json().arms[0]).toMatchObject({ cases: 5, scored: 4 });
  server.take();
  expect((await study("samples: 2")).results).toEqual(results);
  expect(server.take()).toMatchObject({ describe: 2, verdict: 2 });
});

test.each([
  ["deleted", (workspace) => (rmSync(workspace.path("x.png")), "x.png")],
  ["moved", (workspace) => (renameSync(workspace.path("x.png"), workspace.path("y.png")), "y.png")],
])("an image that has been %s can be forgotten", async (_, change) => {
  const { cli, workspace, diagnose } = await chainFixture(replyToAnyPrompt);
  const { results } = await diagnose({ view: { size: 64 } });
  await cli("forget", change(workspace), "--yes");
  expect(readStoreContents(workspace)).not.toMatch(
    new RegExp(`x\\.png|Finding|${results[0].imageHashes[0].slice(0, 32)}`),
  );
});

test("a specialist goes with any image that it has learnt from, and stays if it was only asked about it", async () => {
  const { cli, workspace, questions, engine } = await chainFixture();
  await addQuestions(workspace, 8);
  const train = JSON.stringify({ ...(await createTinyConfig(workspace.path("weights"))), epochs: 1 });
  const { plan, results } = await questions(`arms: { a: { train: ${train} } }`);
  expect((await cli("forget", "scans/3.png", "--yes", "--json")).json()).toMatchObject({ studies: 1, specialists: [] });
  expect(readStoreContents(workspace)).not.toMatch(
    new RegExp(`3\\.png|${results.find(({ details }) => details.image === "scans/3.png").imageHashes[0].slice(0, 32)}`),
  );
  expect((await cli("forget", "scans/0.png", "--yes", "--json")).json().specialists).toEqual(["q.a"]);
  expect(existsSync(engine.specialists.getDirectory(plan.arms[0].specialist.id))).toBe(false);
  expect(engine.specialists.listNamed()).toEqual([]);
});

test.skipIf(process.platform === "win32")("a Slurm job that lists the image goes with it", async () => {
  const { workspace } = await chainFixture(replyToAnyPrompt, {
    files: { "s.study.yaml": "data: { folder: data }\ntask: pneumonia" },
  });
  await workspace.addCases(2);
  await spawnCli(workspace.root, ["study", "s.study.yaml", "--slurm", "--print-script"]);
  expect(readStoreContents(workspace)).toContain("1.png");
  expect((await spawnCli(workspace.root, ["forget", "data/pneumonia/1.png", "--yes"])).stdout).toContain("1 Slurm job");
  expect(readStoreContents(workspace)).not.toContain("1.png");
});

test("a skipped image is forgotten by name, in runs and in Slurm jobs, and is still counted", async () => {
  const { cli, workspace, study, engine } = await chainFixture(replyToAnyPrompt);
  await workspace.addCases(2);
  workspace.write("data/unsure/John Smith (1).png", await createPng(7));
  workspace.write("data/unsure/jones.png", await createPng(8));
  const { plan } = await study("samples: 1");
  if (process.platform !== "win32")
    await spawnCli(workspace.root, ["study", "s.study.yaml", "--slurm", "--print-script"]);
  expect((await cli("forget", "data/unsure/John Smith (1).png", "--yes", "--json")).json().studies).toBe(1);
  expect(readStoreContents(workspace)).not.toContain("Smith");
  expect(plan.run.listSkipped().map(({ where }) => where)).toEqual(["a forgotten image", "unsure/jones.png"]);
  expect(findRun(engine.store, plan.run.record.id).record).toEqual({
    ...plan.run.record,
    skipped: { "a forgotten image": 1, [plan.study.skipped[1].reason]: 1 },
  });
  expect(plan.run.listResults()).toHaveLength(2);
});

test.each([
  { where: "q.json record 3 (smith)", reason: "several images have this name" },
  { where: "labels.csv line 4", reason: 'image not found: "scans/SMITH.png"' },
  { where: "labels.csv line 5 (2, but there is smith.png)", reason: "image not found" },
  { where: "scans/smith.png (unsure)", reason: "unknown label" },
  { where: "copy.png", reason: "has the pixels of scans/smith.png" },
])("a deleted image that only %j names is forgotten", async (entry) => {
  const { engine, workspace } = await chainFixture(replyToAnyPrompt);
  const skipped = [entry];
  const run = new StoredRun(engine.store, createFormat(createRun([], { skipped: { [entry.reason]: 1 } })));
  run.start(skipped);
  await run.track(async () => ({ status: "failed", error: new Error("No rationale for scans/smith.png.") }));
  (await engine.findTraces(workspace.path("scans/other.png"))).remove();
  expect(run.listSkipped()).toEqual(skipped);
  (await engine.findTraces(workspace.path("scans/smith.png"))).remove();
  expect(readStoreContents(workspace)).not.toMatch(/smith/i);
});

test.each(["present", "moved", "deleted"])("a directory that is %s stands for all of its images", async (state) => {
  const { engine, workspace, study, diagnose } = await chainFixture(replyToAnyPrompt);
  await workspace.addCases(2);
  workspace.write("data/normal-smith/skipped.png", await createPng(5));
  workspace.write("data/normal/smith/a.png", await createPng(6));
  workspace.write("data/normal/smith/visit/b.png", await createPng(7));
  workspace.write("data/normal/smithson.png", await createPng(8));
  const { plan, results } = await study("samples: 1");
  await diagnose({ image: "data/normal/smith/a.png", samples: 1, view: { size: 64 } });
  // A training image has a cached picture and no case record.
  const trainingImage = workspace.write("data/normal/smith/c.png", await createPng(9));
  const cached = await engine.images.get({ image: { kind: "file", path: trainingImage } }, {});
  const hashes = [
    cached.hashes[0],
    ...results.filter(({ id }) => id.includes("smith/")).map(({ imageHashes }) => imageHashes[0]),
  ];

  let directory = workspace.path("data/normal/smith");
  if (state === "moved") renameSync(directory, (directory = workspace.path("moved")));
  if (state === "deleted") rmSync(directory, { recursive: true });
  (await engine.findTraces(directory)).remove();
  expect(readStoreContents(workspace)).not.toMatch(
    new RegExp(["normal/smith/", ...hashes.map((hash) => hash.slice(0, 32))].join("|")),
  );
  const remaining = findRun(engine.store, plan.run.record.id).listResults();
  expect(remaining.map(({ id }) => id)).toEqual(["normal/0.png", "normal/smithson.png", "pneumonia/1.png"]);

  expect(readStoreContents(workspace)).toContain("normal-smith");
  rmSync(workspace.path("data/normal-smith"), { recursive: true });
  (await engine.findTraces(workspace.path("data/normal-smith"))).remove();
  expect(readStoreContents(workspace)).not.toContain("normal-smith");
});

test("forget and clear remove nothing while another process has a run in progress", async () => {
  const { cli, spawnCli, diagnose } = await chainFixture(replyToAnyPrompt);
  const { plan } = await diagnose({ samples: 1 });
  await plan.run.track(async () => {
    for (const { stderr } of await Promise.all([spawnCli("forget", "x.png", "--yes"), spawnCli("clear", "--yes")]))
      expect(stderr).toContain(`Nothing was removed: process ${process.pid}`);
    return { status: "completed" };
  });
  expect((await cli("forget", "x.png", "--yes", "--json")).json().runs).toBe(1);
});

test("the lease of a killed process blocks nothing", async () => {
  const { engine } = await chainFixture(replyToAnyPrompt);
  const { pid } = spawnSync(process.execPath, ["--version"]);
  engine.store.write(engine.store.getPath("active", "local.json"), JSON.stringify({ host: hostname(), pid }));
  const remoteLease = engine.store.getPath("active", "remote.json");
  engine.store.write(remoteLease, JSON.stringify({ host: "another-node", pid }));
  expect(() => clearStore(engine.store)).toThrow(/on another-node is running/);
  utimesSync(remoteLease, 0, 0);
  clearStore(engine.store);
  expect(existsSync(engine.store.root)).toBe(false);
});

test("clear removes the store, only when told to, and nothing else", async () => {
  const { cli, workspace, diagnose } = await chainFixture(replyToAnyPrompt, {
    files: { "prompts/mine.prompt": "Mine." },
  });
  await diagnose();
  expect([(await cli("clear")).status, existsSync(workspace.path(".second-read"))]).toEqual([1, true]);
  expect((await cli("clear", "--yes")).status).toBe(0);
  expect(readdirSync(workspace.root).sort()).toEqual(["prompts", "x.png"]);
  expect((await diagnose()).progress.calls).toBe(8);
});

test("a held-out image that was never run is forgotten too", async () => {
  const { workspace, study, engine } = await chainFixture(replyToAnyPrompt);
  await workspace.addCases(4);
  const { plan, results } = await study("samples: 1\nsplit: {}");
  const id = ["normal/0.png", "normal/2.png"].find((name) => results.every((result) => result.id !== name));
  const [{ pixelHash }] = await engine.identities.identify([{ kind: "file", path: workspace.path("data", id) }]);
  expect(plan.study.heldOut.map((keys) => keys.pixelHash)).toContain(pixelHash);
  (await engine.findTraces(workspace.path("data", id))).remove();
  expect(readStoreContents(workspace)).not.toContain(pixelHash);
  expect(readStoreContents(workspace)).toContain(results[0].pixelHash);
});
