import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { applyEdits } from "../../../src/engine/files/text";
import { createFixture } from "../../support/fixture";
import { createDiagnosePrompt, createReaderScript, GOOD_RULE } from "../../support/scripted-reader";

const SWEEP_LINE = "  wording: { diagnose: [ poor, good, vague ] }\n";

async function createSweepFixture(caseCount, extraLines = "") {
  const files = {
    "prompts/poor.prompt": createDiagnosePrompt(),
    "prompts/good.prompt": createDiagnosePrompt(GOOD_RULE),
    "prompts/vague.prompt": createDiagnosePrompt("Think."),
    "s.study.yaml": `data: { folder: data }\ntask: pneumonia\nsamples: 1\nview: { size: 32 }\n${extraLines}arms:\n${SWEEP_LINE}`,
  };
  const fixture = await createFixture(createReaderScript(), { files });
  await fixture.workspace.addCases(caseCount);
  return fixture;
}

test("a race shows its dropped arms as dropped, and is complete without their other cases", async () => {
  const { cli, server, workspace } = await createSweepFixture(70);
  const raced = await cli("study", "s.study.yaml", "--race", "--json", "--out", "report");
  expect(raced.status, raced.stderr).toBe(0);
  const [poor, good] = raced.json().arms;
  expect(poor).toMatchObject({ name: "wording (poor)", cases: 40, scored: 40, reads: { pending: 0 } });
  expect(poor.dropped).toMatchObject({ cases: 40, leader: "wording (good)" });
  expect(poor.dropped.deficit).toBeCloseTo(1 - poor.auc);
  expect(good).toMatchObject({ cases: 70, scored: 70, auc: 1 });
  expect(good.dropped).toBeUndefined();
  expect(server.take()).toMatchObject({ describe: 70, verdict: 70 + 2 * 40 });
  const report = readFileSync(workspace.path("report/report.html"), "utf8");
  expect(report).toContain("was dropped after 40 cases");
  expect(report).not.toContain("incomplete");

  const repeated = await cli("study", "s.study.yaml", "--race");
  expect(repeated.status).toBe(0);
  expect(repeated.stdout).toMatch(/wording \(vague\) \[dropped\].*40 of 40 scored/);
  expect(server.take()).toMatchObject({ describe: 0, verdict: 0 });

  const full = await cli("study", "s.study.yaml", "--json");
  expect(full.json().arms.map(({ scored }) => scored)).toEqual([70, 70, 70]);
  expect(server.take()).toMatchObject({ describe: 0, verdict: 2 * 30 });
});

test("a stopped race continues, and repeats no finished read", async () => {
  const { engine, run, server } = await createSweepFixture(60);
  const [study] = await engine.loadStudies("s.study.yaml", { race: true });
  const controller = new AbortController();
  const stopped = await run(study, {
    signal: controller.signal,
    onProgress: ({ reads }) => reads > 60 && controller.abort(),
  });
  expect(stopped.status).toBe("cancelled");
  server.take();
  const { status, progress, plan } = await run(study);
  expect(status).toBe("completed");
  expect(progress).toMatchObject({ reads: 60 + 2 * 40, totalReads: 60 + 2 * 40, cases: 60 });
  expect(server.take().verdict).toBeLessThan(80);
  expect(plan.run.listDroppedArms().map((dropped) => dropped?.cases)).toEqual([40, undefined, 40]);
});

test("a race refuses the held-out part, shards, one arm and too few cases, before any call", async () => {
  const { engine, run, server } = await createSweepFixture(12, "split: { heldOut: 0.5 }\n");
  const [heldOut] = await engine.loadStudies("s.study.yaml", { race: true, heldOut: true });
  await expect(run(heldOut)).rejects.toThrow("never uses the held-out part");
  const [study] = await engine.loadStudies("s.study.yaml", { race: true });
  await expect(run(study, { shard: { index: 1, count: 2 } })).rejects.toThrow("cannot be cut into shards");
  await expect(run({ ...study, arms: { only: {} } })).rejects.toThrow("at least two arms");
  expect((await run(study)).error.message).toContain("too few for a race");
  expect(server.requests).toEqual([]);
});

test("restoring an arm of a sweep keeps the sweep's line", async () => {
  const { engine, run, workspace } = await createSweepFixture(4);
  const { plan } = await run((await engine.loadStudies("s.study.yaml"))[0]);
  const results = await engine.openResults(plan.run);
  expect(results.listRestoreEdits(1)).toEqual([]);

  const studyFile = workspace.path("s.study.yaml");
  workspace.write("s.study.yaml", `model: vision:2b\n${readFileSync(studyFile, "utf8")}`);
  applyEdits(results.listRestoreEdits(1));
  expect(readFileSync(studyFile, "utf8")).toContain(SWEEP_LINE);
  const [{ arms }] = await engine.loadStudies("s.study.yaml");
  expect(arms["wording (good) restored"]).toEqual({ diagnose: "good", model: "vision:1b" });
});
