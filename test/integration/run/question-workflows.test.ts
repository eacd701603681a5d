import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { quoteShellWord } from "../../../src/engine/slurm/script";
import { addQuestions, chainFixture } from "../../support/medcot";
import { getScriptedCommand } from "../../support/scripted-process";
import { createTinyConfig } from "../../support/specialist";
import { spawnCli } from "../../support/workspace";

/** 8 test questions on 4 images. */
async function createQuestionFixture() {
  const fixture = await chainFixture();
  await addQuestions(fixture.workspace, 16);
  return fixture;
}

test("shards divide the questions, and together are the whole run", async () => {
  const { questions, server } = await createQuestionFixture();
  const first = await questions("", { shard: { index: 1, count: 2 } });
  expect(first.plan.run.listResults()).toHaveLength(4);
  const second = await questions("", { shard: { index: 2, count: 2 } });
  expect(second.record.id).toBe(first.record.id);
  server.take();
  expect((await questions("")).results).toEqual(
    [...first.results, ...second.results].sort((a, b) => a.index - b.index),
  );
  expect(server.requests).toEqual([]);
});

test.skipIf(process.platform === "win32")("the tasks of a Slurm job make one report", async () => {
  const { workspace, server } = await createQuestionFixture();
  workspace.write("q.study.yaml", "data: { vqa: questions.csv }\narms: { alone: { rationale: none } }");
  const run = (...args) =>
    spawnCli(workspace.root, [...args, "--model", "vision:1b", "--json"], { OLLAMA_HOST: server.url });
  const { job, script } = (await run("study", "q.study.yaml", "--slurm", "2", "--print-script")).json();
  expect(script).toMatch(/^#SBATCH --array=1-2/m);
  const serverCommand = getScriptedCommand(0, 1, "{port}").map(quoteShellWord).join(" ");
  for (const shard of ["1/2", "2/2"])
    expect(await run("slurm-task", job, "--shard", shard, "--server-command", serverCommand)).toMatchObject({
      status: 0,
    });
  expect((await run("report", job)).json().arms).toMatchObject([{ cases: 8, scored: 8 }]);
  expect(server.requests).toEqual([]);
});

test("a split keeps each image's questions on one side, and counts the held-out scoring", async () => {
  const { questions, engine } = await createQuestionFixture();
  const tuning = await questions("split: { heldOut: 0.5 }");
  const heldOut = await questions("split: { heldOut: 0.5 }", { heldOut: true });
  const listImages = ({ results }) => results.map(({ details }) => details.image);
  expect(listImages(tuning)).toHaveLength(4);
  expect(listImages(heldOut)).toHaveLength(4);
  expect(listImages(tuning).filter((image) => listImages(heldOut).includes(image))).toEqual([]);
  expect((await engine.openResults(tuning.plan.run)).getHistory().heldOutScorings).toBe(1);
});

test("each of several sets is a run with its own results", async () => {
  const { cli, workspace } = await createQuestionFixture();
  const rows = readFileSync(workspace.path("questions.csv"), "utf8").split("\n");
  workspace.write("few.csv", rows.slice(0, 9).join("\n"));
  workspace.write(
    "q.study.yaml",
    "sets:\n  - { name: many, data: { vqa: questions.csv } }\n  - { name: few, data: { vqa: few.csv } }",
  );
  expect((await cli("study", "q.study.yaml", "--json")).json().arms).toMatchObject([
    { set: "q: many", scored: 8 },
    { set: "q: few", scored: 2 },
  ]);
});

test("an edited prompt is a new version, and is compared by accuracy", async () => {
  const { questions, engine, workspace } = await createQuestionFixture();
  await questions("arms: { ours: { rationale: none } }");
  workspace.write("prompts/medcot.final.prompt", "{{media url=image}}Answer. First thought: {{question}}");
  const results = await engine.openResults((await questions("arms: { ours: { rationale: none } }")).plan.run);
  const versions = (await results.listVersions()).sort((a, b) => a.name.localeCompare(b.name));
  expect(versions).toMatchObject([
    { name: "ours v1", value: 0.5, metric: expect.stringMatching(/accuracy/i) },
    { name: "ours v2", value: 0.5, change: "medcot.final.prompt edited" },
  ]);
  const { rows, ...comparison } = results.compareVersions(...versions);
  expect(comparison).toMatchObject({ cases: 8, difference: 0 });
  expect(rows.map(({ a, b }) => `${a.scores[0]} ${b.scores[0]}`)).toEqual(Array(8).fill("no yes"));
});

test("a pipeline's specialist stage answers as an arm's specialist does", async () => {
  const { questions, workspace } = await createQuestionFixture();
  const { textModel, imageModel } = await createTinyConfig(workspace.path("weights"));
  const train = JSON.stringify({ textModel, imageModel, epochs: 1, name: "tiny" });
  const trained = await questions(`arms: { a: { rationale: none, train: ${train} } }`);
  workspace.write(
    "prompts/pipelines/mine.pipeline.yaml",
    "stages:\n  answer: { specialist: tiny, output: prediction }",
  );
  const { results } = await questions("arms: { a: { method: mine } }");
  expect(results).toHaveLength(8);
  expect(results.map(({ arms }) => arms)).toEqual(trained.results.map(({ arms }) => arms));
});

test("a table's further column forms subgroups of the closed questions, in the JSON and in the export", async () => {
  const { cli, workspace } = await createQuestionFixture();
  // The scripted model always answers no.
  const rows = Array.from({ length: 16 }, (_, number) => [
    `scans/${number}.png,Is there a mass?,${number < 12 ? "no" : "yes"},presence`,
    `scans/${number}.png,Is it large?,${number < 4 ? "no" : "yes"},size`,
    `scans/${number}.png,Which organ is it?,lung,organ`,
  ]);
  workspace.write("t.csv", ["image,question,answer,Category", ...rows.flat()].join("\n"));
  const writeStudy = (column) =>
    workspace.write(
      "q.study.yaml",
      `data: { vqa: t.csv }\nsubgroups: [${column}]\narms: { alone: { rationale: none } }`,
    );
  const [arm] = (await cli("study", writeStudy("category"), "--json", "--out", "report")).json().arms;
  expect(arm.subgroups).toMatchObject([
    { column: "Category", value: "presence", cases: 16, accuracy: 0.75 },
    { column: "Category", value: "size", cases: 16, accuracy: 0.25 },
  ]);
  expect(arm.subgroupTests).toEqual([expect.objectContaining({ column: "Category", degreesOfFreedom: 1 })]);
  const readExport = (name) => readFileSync(workspace.path("report", name), "utf8");
  expect(readExport("tables.md")).toMatch(/Category +\| presence +\| 16 +\| 16 +\| 75\.0/);
  expect(readExport("subgroups-1.svg")).toContain("All closed questions");
  expect(JSON.parse(readExport("questions.jsonl").split("\n")[0]).Category).toBe("presence");
  expect((await cli("study", writeStudy("modality"))).stderr).toMatch(
    /"modality", which the data do not have.*"Category"/,
  );
});
