import { readFileSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import { summarizeReads } from "../../../src/core/summary";
import { checkTask } from "../../../src/engine/prompts/library";
import { createFixture } from "../../support/fixture";
import { createPng } from "../../support/workspace";

/** The number that `createPng` was given. */
const readNumber = async ({ image }) => (await sharp(Buffer.from(image, "base64")).raw().toBuffer())[0];

async function createStudyFixture(script, header, getRow) {
  const fixture = await createFixture(script);
  const { workspace, engine, run } = fixture;
  const rows = [`image,${header}`];
  for (let index = 0; index < 10; index++) {
    workspace.write(`${index}.png`, await createPng(index));
    rows.push(`${index}.png,${getRow(index)}`);
  }
  workspace.write("t.csv", rows.join("\n"));
  const runTask = async (task) => {
    const [study] = await engine.loadStudies(
      workspace.write("s.study.yaml", `data: { table: t.csv }\ntask: ${task}\nsamples: 2`),
    );
    return engine.openResults((await run(study)).plan.run);
  };
  const exportRows = async (results) => {
    await results.export(workspace.path("report"));
    return readFileSync(workspace.path("report/cases.jsonl"), "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line));
  };
  return { ...fixture, runTask, exportRows };
}

/** Finds edema in odd images, inverts cardiomegaly (images from 5), and gives no verdict on fractures. */
async function reportFindings(request) {
  if (request.kind === "describe") return `Image ${await readNumber(request)}, read ${request.seed}.`;
  const number = Number(/Image (\d+)/.exec(request.prompt)[1]);
  if (request.prompt.includes("(fracture)")) return "Perhaps.";
  return `\\boxed{${Number(request.prompt.includes("1 (edema)") ? number % 2 === 1 : request.prompt.includes("(cardiomegaly)") && number < 5)}}`;
}

const FINDINGS =
  "No Finding,Enlarged Cardiomediastinum,Cardiomegaly,Lung Opacity,Lung Lesion,Edema,Consolidation,Pneumonia,Atelectasis,Pneumothorax,Pleural Effusion,Pleural Other,Fracture,Support Devices";
const createFindingsFixture = () =>
  createStudyFixture(
    reportFindings,
    FINDINGS,
    (index) => `,,${Number(index >= 5)},,,${index === 0 ? -1 : index % 2},,${index % 2},,,,,${index % 2},`,
  );

test("14 findings make as many image calls as one, and each is scored on its own known labels", async () => {
  const { runTask, server, exportRows } = await createFindingsFixture();
  const results = await runTask("chexpert");
  expect(server.requests.some(({ prompt }) => prompt.includes("0 (some finding) or 1 (no finding)"))).toBe(true);
  expect(server.take()).toMatchObject({ describe: 20, verdict: 14 * 20 });
  const [arm] = results.analyze().arms;
  const getFinding = (name) => arm.classes.find((finding) => finding.name === name);
  expect(getFinding("edema")).toMatchObject({ auc: 1, scored: 9 });
  expect(getFinding("cardiomegaly")).toMatchObject({ auc: 0, scored: 10 });
  expect(getFinding("fracture")).toMatchObject({ auc: null, scored: 0 });
  expect(arm.auc).toBeCloseTo((1 + 0 + 0.5) / 3, 12);
  expect((await exportRows(results))[0]).toMatchObject({
    label_edema: null,
    share_edema: 0,
    share_cardiomegaly: 1,
    share_fracture: null,
    valid_fracture: 0,
  });
  expect(results.listRows()[1]).toMatchObject({ scores: ["cardiomegaly, edema"], errors: [1] });

  await runTask("pneumonia");
  expect(server.take()).toMatchObject({ describe: 0, verdict: 20 });
});

test("one image's summary has a count for each finding", async () => {
  const { diagnose } = await createFindingsFixture();
  const { plan, arms } = await diagnose({ image: "3.png", task: "chexpert", samples: 2 });
  const { counts, verdict } = summarizeReads(plan.study.task, arms[0]);
  expect(verdict).toBe("cardiomegaly, edema");
  expect(counts).toEqual([0, 0, 2, 0, 0, 2, 0, 0, 0, 0, 0, 0, 0, 0]);
});

test("grades are scored by their expected value, with kappa, the error and the AUC at the cut", async () => {
  // The two reads of a case give its grade and, unless that is the highest, the next.
  const replyWithGrade = async (request) =>
    request.kind === "describe"
      ? `Grade ${Math.min(4, ((await readNumber(request)) % 5) + (request.seed % 2))}.`
      : `\\boxed{${/Grade (\d)/.exec(request.prompt)[1]}}`;
  const { runTask, exportRows } = await createStudyFixture(replyWithGrade, "grade", (index) => index % 5);
  const results = await runTask("retinopathy-grade");
  const [arm] = results.analyze().arms;
  expect(arm).toMatchObject({ auc: 1, meanAbsoluteError: 0.8 });
  // sklearn.metrics.cohen_kappa_score([0, 1, 2, 3, 4] * 2, [1, 2, 3, 4, 4] * 2, weights="quadratic")
  expect(arm.kappa).toBeCloseTo(0.8, 12);
  expect((await exportRows(results)).slice(0, 5).map(({ score }) => score)).toEqual([0.5, 1.5, 2.5, 3.5, 4]);
  expect(results.formatText()).toMatch(/Quadratic weighted kappa/);
});

test.each([
  ["kind: ordinal\npositive: b", { positive: null, positives: [1, 2] }],
  ["kind: ordinal", { positives: [1, 2] }],
  ["positive: [c, a]", { positive: null, positives: [0, 2] }],
  ["positive: [B]", { positive: 1 }],
])("a task with %j has the disease %j", (yaml, expected) => {
  expect(checkTask("t", `image: x\nclasses: [a, b, c]\n${yaml}`).value).toMatchObject(expected);
});

test.each([
  ["kind: multilabel\npositive: a", /Remove positive/],
  ["kind: ordinal\npositive: a", /first grade/],
  ["kind: ordinal\npositive: [b, c]", /from the cut to the highest/],
  ["positive: [b, e]", /Name the class/],
])("a task with %j is refused", (yaml, message) => {
  expect(checkTask("t", `image: x\nclasses: [a, b, c, d]\n${yaml}`).problems[0].message).toMatch(message);
});
