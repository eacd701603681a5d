import { chmodSync, cpSync, readFileSync, renameSync, rmSync, writeFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { computeHistory, describeHistory } from "../../../src/engine/results/history";
import { listVersions } from "../../../src/engine/results/versions";
import { createFixture, finishRun, openEngine } from "../../support/fixture";
import { listFilesBelow } from "../../support/proof";
import { createWorkspace } from "../../support/workspace";

const SPLIT = "samples: 1\nsplit: { heldOut: 0.5 }\n";

async function createLedgerFixture() {
  const created = await createFixture();
  await created.workspace.addCases(8);
  const readHistory = async (yaml, options) =>
    computeHistory(created.engine.store, (await created.study(yaml, options)).plan.run.record);
  const editPrompt = (text) => created.workspace.write("prompts/diagnose.prompt", `${text} {{description}} \\boxed{}`);
  return { ...created, readHistory, editPrompt };
}

test("a run of the whole set is a look at every case that is later held out", async () => {
  const { readHistory } = await createLedgerFixture();
  await readHistory("samples: 1");
  expect((await readHistory(SPLIT)).heldOutScorings).toBe(1);
  expect(describeHistory(await readHistory(SPLIT, { heldOut: true }))).toContain(
    "scored 2 times. That includes 1 run of the whole set, in which the results of 4 held-out cases were seen before.",
  );
});

test("another seed for the split, and a held-out image that is diagnosed alone, are counted", async () => {
  const { study, diagnose, readHistory } = await createLedgerFixture();
  const seen = (await study(SPLIT)).results.map(({ id }) => id);
  const reseeded = "samples: 1\nsplit: { heldOut: 0.5, seed: 1 }";
  const { results } = await study(reseeded, { heldOut: true });
  await diagnose({ image: `data/${results[0].id}`, samples: 1, view: { size: 64 } });
  const caseCount = results.filter(({ id }) => seen.includes(id)).length;
  expect(await readHistory(reseeded)).toMatchObject({
    earlierLooks: [{ split: "tuning", lookCount: 1, caseCount }],
    singleCaseCount: 1,
  });
});

test("the count rises only with a new result: not after chmod, a rename or a copy", async () => {
  const { readHistory, editPrompt, workspace, settings } = await createLedgerFixture();
  await readHistory(SPLIT, { heldOut: true });
  editPrompt("Second.");
  const expected = await readHistory(SPLIT, { heldOut: true });
  expect(expected).toMatchObject({ heldOutScorings: 2, versionsTried: 2 });
  chmodSync(workspace.path("data/normal/0.png"), 0o600);
  expect(await readHistory(SPLIT, { heldOut: true })).toEqual(expected);

  const copy = createWorkspace();
  cpSync(workspace.root, copy.root, { recursive: true });
  renameSync(copy.path("data"), copy.path("renamed"));
  const engine = openEngine(copy.root, settings);
  onTestFinished(copy.remove);
  const file = copy.write("other.study.yaml", `data: { folder: renamed }\ntask: pneumonia\n${SPLIT}`);
  for (const heldOut of [false, true]) {
    const plan = await engine.planStudy((await engine.loadStudies(file, { heldOut }))[0]);
    await finishRun(engine, plan);
    expect(computeHistory(engine.store, plan.run.record)).toEqual(expected);
  }
  expect((await readHistory(`${SPLIT}seed: 1`, { heldOut: true })).heldOutScorings).toBe(3);
});

test("versions are counted and named for each arm", async () => {
  const { study, editPrompt, engine, readHistory } = await createLedgerFixture();
  const createYaml = (name) => `${SPLIT}arms: { ${name}: {}, direct: { method: zero-shot } }`;
  for (const text of ["First.", "Second.", "Third."]) {
    editPrompt(text);
    await study(createYaml("ours"));
  }
  const versions = await listVersions(engine.store, (await study(createYaml("ours"))).plan.run.record);
  expect(versions.map(({ name, change }) => `${name}: ${change}`).sort()).toEqual([
    "direct v1: ",
    "ours v1: ",
    "ours v2: diagnose.prompt edited",
    "ours v3: diagnose.prompt edited",
  ]);
  expect(describeHistory(await readHistory(createYaml("renamed")))).toBe(
    'Prompt versions tried: 3 of "renamed" and 1 of "direct". The held-out part was scored 0 times.',
  );
});

test("runs from before 0.3.0 count, and a split that has changed since is announced once", async () => {
  const { study, engine, workspace, editPrompt } = await createLedgerFixture();
  const { plan } = await study("samples: 1\nsplit: { heldOut: 0.5, seed: 1 }", { heldOut: true });
  for (const file of listFilesBelow(plan.run.directory)) {
    const text = readFileSync(file, "utf8");
    if (file.includes("held-out.")) rmSync(file);
    else writeFileSync(file, text.replace(/,"pixelHash":"\w+"|"patientSources": \{[^}]*\},/g, ""));
  }
  const upgraded = openEngine(workspace.root, engine.settings);
  editPrompt("Second.");
  const file = workspace.write("s.study.yaml", `data: { folder: data }\ntask: pneumonia\n${SPLIT}`);
  const makePlan = async () => upgraded.planStudy((await upgraded.loadStudies(file, { heldOut: true }))[0]);
  const first = await makePlan();
  expect(first.warnings).toEqual([expect.stringMatching(/the split has changed/)]);
  await finishRun(upgraded, first);
  expect(computeHistory(upgraded.store, first.run.record).heldOutScorings).toBe(2);
  expect((await makePlan()).warnings).toEqual([]);
});
