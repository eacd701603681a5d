import { readFileSync } from "node:fs";
import path from "node:path";
import { parse } from "csv-parse/sync";
import { h } from "preact";
import { render } from "preact-render-to-string";
import sharp from "sharp";
import { expect, test } from "vitest";
import { exportRun } from "../../../src/engine/report/export";
import { formatTextReport } from "../../../src/engine/report/text";
import { analyzeQuestions } from "../../../src/engine/stats/questions";
import { FigureList } from "../../../src/figures/Figure";
import { present } from "../../../src/figures/presentation";
import { TrainingPlot } from "../../../src/figures/questions/TrainingPlot";
import { createArm, createReadFixture, createResult, createRun, toCaseResult } from "../datasets/questions/fixtures";
import { createDirectoryWith } from "../datasets/support";

const ODD = "=<script>a|b_c & 5%\u001b[2J";
const ARMS = [
  createArm(ODD, "initial", { fusion: "gate" }),
  createArm("gate", "follow-up", { fusion: "gate" }),
  createArm("initial", "initial", { experts: 2 }),
  createArm("full", "follow-up", { experts: 2 }),
  createArm("more", "follow-up", { experts: 3 }),
  createArm("k 1", "follow-up", { experts: 2, topK: 1, textModel: "google/flan-t5-small" }),
];
const RESULTS = [0, 1, 2, 3, 4].map((index) =>
  createResult(index, "yes", [], {
    ...{ organ: index % 2 ? ODD : "Head", closed: index < 4, seen: index === 0 },
    arms: ARMS.map((_, arm) => [
      createReadFixture(index < arm ? "yes" : "no", { experts: arm === 3 ? [0.25, 0.75] : null }),
    ]),
  }),
);
const epoch = { epoch: 1, loss: 1, validationLoss: 0.9, validationAccuracy: 0.6, seconds: 1 };
const CURVE = { step: 5, steps: 10, losses: [[5, 1]], epochs: [epoch], best: 1, device: "cpu" };

function createExportInput(run, results, trainings = []) {
  const createReads = ({ votes, experts }) =>
    votes.map((vote, index) => ({
      index,
      status: typeof vote === "string" ? "done" : "failed",
      vote: typeof vote === "string" ? vote : null,
      steps: [
        { stage: "initial", text: ODD },
        { stage: "final", text: "yes", experts: experts?.[index] },
      ],
      note: "No /home/ann/a.png",
    }));
  return {
    run,
    results: results.map(toCaseResult),
    trainings,
    analysis: { kind: "question", ...analyzeQuestions(run, results) },
    async *readCases() {
      for (const result of results.map(toCaseResult)) yield { result, arms: result.arms.map(createReads) };
    },
    skipped: [],
    marks: [],
    pinned: [],
    history: {
      versionsTried: 1,
      armVersions: [],
      otherVersionCount: 0,
      heldOutScorings: 0,
      earlierLooks: [],
      singleCaseCount: 0,
    },
  };
}

test("an export holds every figure that the arms allow, and its texts are inert", async () => {
  const directory = createDirectoryWith();
  const files = await exportRun(
    createExportInput(createRun(ARMS, 5), RESULTS, [{ specialist: ARMS[3].specialist, curve: CURVE, finished: true }]),
    directory,
  );
  const readText = (name) => readFileSync(path.join(directory, name), "utf8");
  const plots = files.filter((file) => file.endsWith(".svg"));
  expect(plots.map((file) => path.basename(file, ".svg")).join(" ")).toBe(
    "accuracy-by-arm figure-7 top-k figure-6-accuracy figure-6-experts training-1 flow",
  );
  for (const file of plots) expect((await sharp(file).metadata()).format).toBe("svg");
  expect(readText("report.html")).not.toMatch(/<script|NaN|undefined/);
  expect(readText("report.html")).toContain("epoch 1 was kept");
  expect(readText("report.html")).toContain("also occur in training: 1 of 5");
  expect(readText("tables.tex")).toContain(String.raw`=\textless{}script\textgreater{}a\textbar{}b\_c \& 5\%`);
  expect(readText("tables.md")).toMatch(
    /\| full \| on \| top 2 of 2 experts \| 75.0 \(30.1–95.4\) \| 3\/4 \| 0.0 \| 100.0 \| 4 of 4 scored/,
  );
  const rows = parse(readText("chains.csv"), { columns: true, bom: true });
  expect(rows).toHaveLength(30);
  expect(rows[3]).toMatchObject({
    arm: "full",
    right: "true",
    rationale: `'${ODD.replace("\x1b", "\uFFFD")}`,
    experts: "0.25; 0.75",
    note: "No a.png",
  });
});

test("an export names its data in each file, says why it is incomplete, and keeps the user's questions.csv", async () => {
  const failedRead = createReadFixture(null, { status: "failed" });
  const results = [
    createResult(0, "yes", [], { arms: [[createReadFixture("yes"), failedRead]], error: "The server answered 500." }),
  ];
  const createInput = () => createExportInput(createRun([{ ...ARMS[1], samples: 2 }], 1), results);
  const directory = createDirectoryWith({ "questions.csv": "image,question,answer\n" });
  const readText = (name) => readFileSync(path.join(directory, name), "utf8");
  await expect(exportRun(createInput(), directory)).rejects.toThrow(/could overwrite questions\.csv/);
  expect(readText("questions.csv")).toBe("image,question,answer\n");

  await exportRun(createInput(), directory, { force: true });
  expect(readText("report.html")).toMatch(/incomplete: 1 read failed.*The server answered 500/);
  expect(readText("tables.md")).toContain("| gate | 1 of 2 |");
  for (const name of ["report.html", "tables.tex", "accuracy-by-arm.svg"])
    expect(readText(name)).toMatch(/Split: test\. View: default\.[^]*Valid votes per scored question: 1 of 2/);
  expect(parse(readText("questions.csv"), { columns: true, bom: true })).toMatchObject([{ split: "test" }]);
  expect(readText("skipped.csv")).toBe("\uFEFFwhere,reason,study,data,split,view\n");
});

test("the terminal's report obeys no control character, and says where the baselines come from", () => {
  const run = createRun(ARMS, 6, { trainingQuestions: 0, title: ODD });
  const report = formatTextReport(run, { kind: "question", ...analyzeQuestions(run, RESULTS) }, "");
  expect(report).not.toContain("\u001b");
  expect(report).toMatch(/about\sthe\sother\simages[^]*4 of 4\+ scored[^]*5 of 6 scored/);
});

test.each([0, 1, 5])("the panel can draw a study after %i results", (count) => {
  const analysis = analyzeQuestions(createRun(ARMS, 5), RESULTS.slice(0, count));
  const { notes, getFigures } = present({ kind: "question", ...analysis });
  const html = notes.join(" ") + render(h(FigureList, { figures: getFigures() }));
  expect(html).toContain(`${Math.min(count, 4)} of ${Math.min(count, 4)}`);
  expect(html).not.toMatch(/NaN|Infinity|undefined/);
});

test("a training can be drawn before its first step, and after its loss has diverged", () => {
  for (const losses of [
    [],
    [
      [1, NaN],
      [2, Infinity],
    ],
  ]) {
    const svg = render(h(TrainingPlot, { curve: { ...CURVE, step: 0, losses, epochs: [], best: null } }));
    expect(svg).toContain("No epoch is kept yet");
    expect(svg).not.toMatch(/NaN|Infinity/);
  }
});
