import { readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { selectExamples } from "../../../src/engine/run/examples";
import { isComplete } from "../../../src/engine/store/runs";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";
import { listSentImages } from "../../support/volumes";
import { createPng } from "../../support/workspace";

const DESCRIBE =
  "Frontal: {{media url=images.frontal}} Lateral: {{media url=images.lateral}} Indication: {{indication}}";
const TWO_VIEWS =
  "data: { table: t.csv, imageColumns: { frontal: pa, lateral: side }, fields: { indication: Reason } }\ntask: pneumonia\nsamples: 1\n";

/** Twelve patients with two views each. The first four are for training, the next four for validation. */
async function createTableFixture(files = {}) {
  const fixture = await createFixture(replyByParity, { files });
  const { workspace, engine, run } = fixture;
  const rows = ["pa,side,label,Reason,Name,split,patient"];
  for (let index = 0; index < 12; index++) {
    workspace.write(`${index}f.png`, await createPng(index));
    workspace.write(`${index}l.png`, await createPng(100 + index));
    rows.push(
      `${index}f.png,${index}l.png,${index % 2 ? "pneumonia" : "normal"},cough ${index},secret,${["train", "val", "test"][index >> 2]},p${index}`,
    );
  }
  workspace.write("t.csv", rows.join("\n"));
  const load = async (yaml, options?) => (await engine.loadStudies(workspace.write("s.study.yaml", yaml), options))[0];
  return { ...fixture, load, runFile: async (yaml, options?) => run(await load(yaml, options)) };
}

test("a case's views are sent in order with the named field, and other columns reach only the export", async () => {
  const { runFile, server, engine, workspace } = await createTableFixture({ "prompts/describe.prompt": DESCRIBE });
  const { plan } = await runFile(TWO_VIEWS);
  const request = server.requests.find(({ prompt }) => prompt.includes("cough 3"));
  expect(request.prompt).toMatch(/^Frontal: \[img[^\]]*\] Lateral: \[img[^\]]*\] Indication: cough 3$/);
  expect(new Set(listSentImages(request)).size).toBe(2);
  expect(server.requests.some(({ prompt }) => prompt.includes("secret"))).toBe(false);
  await (await engine.openResults(plan.run)).export(workspace.path("report"));
  const [row] = readFileSync(workspace.path("report/cases.jsonl"), "utf8").split("\n");
  expect(JSON.parse(row)).toMatchObject({ Name: "secret", indication: "cough 0", table_split: "train" });
});

test("the default prompts get every view, and a field that no prompt shows is warned of", async () => {
  const { runFile, server } = await createTableFixture();
  const { plan } = await runFile(TWO_VIEWS);
  expect(listSentImages(server.requests[0])).toHaveLength(2);
  expect(plan.warnings).toEqual([expect.stringContaining('No prompt shows the field "indication"')]);
});

test("a missing view fails its case by name, and the rest run", async () => {
  const { runFile, workspace } = await createTableFixture();
  workspace.write("t.csv", readFileSync(workspace.path("t.csv"), "utf8").replace("3l.png", "gone.png"));
  const { results } = await runFile(TWO_VIEWS);
  expect(results.flatMap(({ error }) => error ?? [])).toEqual([expect.stringContaining("gone.png")]);
  expect(results.filter(isComplete)).toHaveLength(11);
});

test("a prompt that names an image which no case has is refused before any call", async () => {
  const { runFile, server } = await createTableFixture({
    "prompts/describe.prompt": "{{media url=images.frontl}}Describe.",
  });
  await expect(runFile(TWO_VIEWS)).rejects.toMatchObject({ remedy: 'Did you mean "frontal"?' });
  expect(server.requests).toEqual([]);
});

test("forgetting one view removes the calls of its case, and of no other", async () => {
  const { runFile, engine, server } = await createTableFixture();
  await runFile(TWO_VIEWS);
  server.take();
  (await engine.findTraces("3l.png")).remove();
  await runFile(TWO_VIEWS);
  expect(server.take().describe).toBe(1);
});

const ONE_VIEW = "data: { table: t.csv, imageColumn: pa }\ntask: pneumonia\nsamples: 1\n";
const OFFICIAL_SPLIT = "split: { column: Split, tuning: val, heldOut: test, examples: train }\n";
const FEW_SHOT = "arms: { few: { examples: { perClass: 1 } } }";

test("a split follows its column, and a tuning case of a held-out patient is left out", async () => {
  const { load, workspace } = await createTableFixture();
  workspace.write("t.csv", readFileSync(workspace.path("t.csv"), "utf8").replace("p4", "p8"));
  const listIds = ({ cases }) => cases.map(({ id }) => id);
  const tuning = await load(ONE_VIEW + OFFICIAL_SPLIT);
  expect(listIds(tuning)).toEqual(["5f.png", "6f.png", "7f.png"]);
  expect(tuning.skipped).toEqual([{ where: "4f.png", reason: "shares a patient or pixels with a held-out case" }]);
  expect(listIds(await load(ONE_VIEW + OFFICIAL_SPLIT, { heldOut: true }))).toEqual([
    "8f.png",
    "9f.png",
    "10f.png",
    "11f.png",
  ]);
  await expect(load(ONE_VIEW + OFFICIAL_SPLIT.replace("val,", "dev,"))).rejects.toThrow(/No case has "dev"/);
});

test("examples come first, are the same for every case and for both parts, and are from the examples' part", async () => {
  const { runFile, server } = await createTableFixture();
  const tuning = await runFile(ONE_VIEW + OFFICIAL_SPLIT + FEW_SHOT);
  const heldOut = await runFile(ONE_VIEW + OFFICIAL_SPLIT + FEW_SHOT, { heldOut: true });
  expect(heldOut.plan.arms[0].version).toBe(tuning.plan.arms[0].version);
  expect(tuning.plan.study.examples.flat().map(({ metadata }) => metadata.split)).toEqual(Array(4).fill("train"));
  const requests = server.requests.filter(({ kind }) => kind === "describe");
  expect(new Set(requests.map(({ body }) => JSON.stringify(body.messages.slice(0, 4)))).size).toBe(1);
  expect(requests[0].prompt).toMatch(/labelled: normal\.\nNoted\.\n.*labelled: pneumonia\.\nNoted\.\nDescribe/);
});

test.each([0, 1, 2, 3])("with seed %i, no example is held out or of the case's own patient", async (seed) => {
  const { load, engine } = await createTableFixture();
  const yaml = `${ONE_VIEW}seed: ${seed}\nsplit: { heldOut: 0.5 }\narms: { few: { examples: { perClass: 2 } } }`;
  const { study, arms } = await engine.planStudy(await load(yaml));
  const tuningIds = study.cases.map(({ id }) => id);
  for (const item of study.cases) {
    const examples = selectExamples(arms[0], item);
    expect(examples.map(({ target }) => target)).toEqual([0, 1, 0, 1]);
    expect(examples.filter(({ id, groupId }) => groupId === item.groupId || !tuningIds.includes(id))).toEqual([]);
  }
});

test("forgetting an example removes the calls that showed it", async () => {
  const { runFile, engine, workspace } = await createTableFixture();
  const { plan } = await runFile(ONE_VIEW + OFFICIAL_SPLIT + FEW_SHOT);
  const readCalls = () =>
    readdirSync(workspace.path(".second-read"), { recursive: true })
      .filter((file) => /calls\./.test(file))
      .map((file) => readFileSync(workspace.path(".second-read", file), "utf8").trim())
      .join("");
  expect(readCalls()).toContain("Finding");
  (await engine.findTraces(plan.study.examples[0][0].id)).remove();
  expect(readCalls()).toBe("");
  expect(engine.findRun(plan.run.record.id).listResults()).toEqual([]);
});
