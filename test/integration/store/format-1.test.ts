import { execFileSync } from "node:child_process";
import { existsSync, readFileSync, statSync, watch } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { openEngine } from "../../support/fixture";
import { createFormat1Fixture, FORMAT_1_DIRECTORY, RUN_IDS, SPECIALIST_ID } from "../../support/format-1";
import { callRecords, listFilesBelow } from "../../support/proof";

/** Omits what cannot be equal to the old output. */
function omitIncomparable(_key, value) {
  // A top-level arm now has these rates as numbers, with their intervals beside them.
  if (value?.set && value.sensitivity) {
    const { sensitivity, specificity } = value;
    const intervals = { sensitivityInterval: sensitivity.interval, specificityInterval: specificity.interval };
    return { ...value, sensitivity: sensitivity.value, specificity: specificity.value, ...intervals };
  }
  // The history also counts the store's other study on these cases, which the old output's workspace lacked.
  if (value?.heldOutScorings !== undefined && !value.comparisons) return undefined;
  // That release used other tests for paired differences. The statistics tests check the present ones.
  if (value?.difference === undefined) return value;
  const { interval, p, ...rest } = value;
  return rest;
}

/** What the release that wrote the store printed with `--json`. */
const readOldOutput = (name) =>
  JSON.parse(readFileSync(path.join(import.meta.dirname, "format-1-output", `${name}.json`), "utf8"), omitIncomparable);

/** Every run's votes, texts and annotations. */
async function readRuns(engine, ids = engine.listRuns().map(({ record }) => record.id)) {
  const runs = {};
  for (const id of ids) {
    const results = await engine.openResults(id);
    const cases = [];
    for await (const reads of results.run.readCases()) cases.push(reads);
    runs[id] = { cases, annotations: results.getAnnotations() };
  }
  return runs;
}

test.each(["questions", "methods"])("the report of the %s study has its release's figures", async (name) => {
  const { cli, workspace } = await createFormat1Fixture();
  const report = await cli("report", RUN_IDS[name], "--json", "--out", "report");
  expect(report.json()).toMatchObject(readOldOutput(name));
  const readExport = (file) => readFileSync(workspace.path("report", file), "utf8");
  if (name === "methods") expect(readExport("reads.csv")).toMatch(/Finding \d+\./);
  else {
    expect(readExport("chains.csv")).toMatch(/First thought \d+\./);
    expect(readExport("training-1.svg")).toContain("<svg");
  }
});

test("a run of one question opens with its texts, and asking again makes no call", async () => {
  const { cli, engine, server } = await createFormat1Fixture();
  const { run, ...expected } = readOldOutput("ask");
  const { arms } = await engine.findRun(run).readCase();
  expect(arms[0].map(({ vote }) => vote)).toEqual(["no", "yes"]);
  for (const [index, { initial, rationale, caption, reply }] of expected.reads.entries())
    expect(arms[0][index].steps.map(({ text }) => text)).toEqual(
      expect.arrayContaining([initial, rationale, caption, reply]),
    );
  expect((await cli("ask", "x.png", "Is there a mass?", "--samples", "2", "--json")).json()).toMatchObject(expected);
  expect(server.requests).toEqual([]);
});

test("its studies run again with no call and no training", async () => {
  const { runFile, engine, server } = await createFormat1Fixture();
  const checkpoint = path.join(engine.specialists.getDirectory(SPECIALIST_ID), "checkpoint.safetensors");
  const { mtimeMs } = statSync(checkpoint);
  for (const [name, file] of Object.entries({ questions: "q.study.yaml", methods: "m.study.yaml" })) {
    const { status, results, progress } = await runFile(file);
    expect(status).toBe("completed");
    expect(progress.calls).toBe(0);
    expect(results.map(({ arms }) => arms)).toEqual(
      engine
        .findRun(RUN_IDS[name])
        .listResults()
        .map(({ arms }) => arms),
    );
  }
  expect(server.requests).toEqual([]);
  expect(engine.specialists.listAll().map(({ id }) => id)).toEqual([SPECIALIST_ID]);
  expect(statSync(checkpoint).mtimeMs).toBe(mtimeMs);
});

test("a specialist that is trained anew has the recorded id, and its answers the recorded keys", async () => {
  const { runFile, engine } = await createFormat1Fixture({ hasStore: false });
  const { plan } = await runFile("q.study.yaml");
  expect(plan.arms[1].specialist.id).toBe(SPECIALIST_ID);
  const listKeys = (directory) =>
    callRecords(directory)
      .flatMap(({ experts, key }) => (experts ? key : []))
      .sort();
  expect(listKeys(engine.store.root)).not.toEqual([]);
  expect(listKeys(engine.store.root)).toEqual(listKeys(FORMAT_1_DIRECTORY));
});

test.skipIf(process.platform === "win32")("it opens read-only, and no file changes", async () => {
  const { engine, workspace } = await createFormat1Fixture();
  const readFiles = () => listFilesBelow(engine.store.root).map((file) => [file, readFileSync(file, "latin1")]);
  const expected = readFiles();
  execFileSync("chmod", ["-R", "a-w", engine.store.root]);
  onTestFinished(() => void execFileSync("chmod", ["-R", "u+w", workspace.root]));
  const runs = Object.values(await readRuns(engine));
  expect(runs.map(({ cases }) => cases.length).sort()).toEqual([1, 1, 2, 2, 2]);
  await (await engine.openResults(RUN_IDS.questions)).export(workspace.path("report"));
  expect(readFiles()).toEqual(expected);
});

test.each([1, 2, 3])(
  "it opens whole after SIGKILL at change %i of the first command that writes",
  async (eventCount) => {
    const { engine, spawnCli, workspace, settings, runFile } = await createFormat1Fixture();
    const expected = await readRuns(engine);
    const running = spawnCli("study", "m.study.yaml", "--samples", "3");
    let seenCount = 0;
    const killAtEvent = () => ++seenCount === eventCount && running.child.kill("SIGKILL");
    const watchers = [engine.store.root, engine.store.getPath("runs")].map((directory) =>
      watch(directory, killAtEvent),
    );
    await running;
    for (const watcher of watchers) watcher.close();
    expect(running.child.signalCode).toBe("SIGKILL");
    expect(await readRuns(openEngine(workspace.root, settings), Object.keys(expected))).toEqual(expected);
    expect(await runFile("m.study.yaml")).toMatchObject({ status: "completed", progress: { calls: 0 } });
  },
);

test("forget removes an image from its runs, and the specialist that was trained on it", async () => {
  const { engine, workspace, settings } = await createFormat1Fixture();
  const [{ id, imageHashes }] = engine.findRun(RUN_IDS.methods).listResults();
  for (const file of [`data/${id}`, "scans/3.png", "scans/0.png", "x.png"]) (await engine.findTraces(file)).remove();
  const reopened = openEngine(workspace.root, settings);
  expect(reopened.findRun(RUN_IDS.methods).listResults()).toHaveLength(1);
  expect(reopened.findRun(RUN_IDS.ask)).toBeUndefined();
  expect(existsSync(engine.specialists.getDirectory(SPECIALIST_ID))).toBe(false);
  const contents = listFilesBelow(engine.store.root)
    .map((file) => file + readFileSync(file, "latin1"))
    .join();
  for (const trace of [imageHashes[0].slice(0, 32), "scans/3.png", "1852200256"]) expect(contents).not.toContain(trace);
});
