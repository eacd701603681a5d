import fc from "fast-check";
import { expect, test } from "vitest";
import { QuestionAnalysis } from "../../../src/core/question-analysis";
import { findDesigns } from "../../../src/engine/stats/designs";
import { computeOverlap } from "../../../src/engine/stats/overlap";
import { analyzeQuestions } from "../../../src/engine/stats/questions";
import { createArm, createReadFixture, createResult, createRun } from "../datasets/questions/fixtures";
import references from "./questions.json";

const expectClose = (values, digits = 9) => values.map((value) => expect.closeTo(value, digits));
const analyzeClassification = (results, cases = results.length, arms = results[0].arms.length) =>
  analyzeQuestions(
    createRun(
      ["a", "b"].slice(0, arms).map((name) => createArm(name)),
      cases,
    ),
    results,
  );

test.each(references.overlap)("BLEU and ROUGE match sacrebleu and rouge-score, %#", ({ pairs, bleu, rouge }) => {
  const split = pairs
    .map((pair) => pair.split("|"))
    .map(([answer, ...answers]) => ({ answer: answer || null, answers }));
  expect(computeOverlap(split)).toEqual({ scored: pairs.length, bleu: expectClose(bleu), rouge: expectClose(rouge) });
});

test("the interval matches statsmodels' cluster-robust error", () => {
  const { images, accuracy, interval } = references.clustered;
  const results = images
    .split(" ")
    .flatMap((hits, image) => [...hits].map((hit) => createResult(0, "1", [hit], { image: `${image}` })));
  expect(analyzeClassification(results).arms[0]).toMatchObject({
    accuracy: expect.closeTo(accuracy, 9),
    accuracyInterval: expectClose(interval, 6),
  });
});

test("closed, open and overall tallies keep their counts", () => {
  const open = { closed: false, guesses: { majority: "lung", questionOnly: "liver" } };
  const results = [
    createResult(0, "Yes", ["yes"], { seen: true }),
    createResult(1, "no", ["no"], { seen: true, image: "image-0" }),
    createResult(2, "no", [null]),
    createResult(3, "Lung", ["lung"], open),
    createResult(4, "left lung", ["lung"], open),
    createResult(5, "yes", ["failed"]),
    createResult(6, "yes", [], { arms: [[createReadFixture("yes"), createReadFixture("pending")]] }),
  ];
  const analysis = analyzeClassification(results, 9);
  expect(QuestionAnalysis.parse(JSON.parse(JSON.stringify(analysis)))).toEqual(analysis);
  expect(analysis).toMatchObject({ awaited: 2, images: { seen: 1, total: 6 }, questions: { seen: 2, total: 7 } });
  expect(analysis.arms[0]).toMatchObject({
    ...{ cases: 9, scored: 5, accuracy: 2 / 3 },
    closed: { right: 2, scored: 3, cases: 5, majority: 2 / 3, questionOnly: 1 / 3 },
    open: { right: 1, scored: 2, cases: 2, majority: 1 / 2, questionOnly: 0 },
    overall: { right: 3, scored: 5, accuracy: 3 / 5 },
    overlap: { scored: 2, rouge: expectClose([5 / 6, 0, 5 / 6]) },
    againstQuestionOnly: { cases: 3, difference: 1 / 3 },
    reads: { valid: 5, unreadable: 1, failed: 1, pending: 3 },
  });
});

test("a difference uses the questions that both arms scored, and copies of a question add no evidence", () => {
  const pairs = [
    ...Array(8).fill(["no", "yes"]),
    ...Array(10).fill(["yes", "yes"]),
    ["yes", "no"],
    ["no", "no"],
    ["failed", "yes"],
  ];
  const results = pairs.map((answers, index) => createResult(index, "yes", answers));
  const gap = analyzeClassification(results).arms[1].againstFirst;
  expect(gap).toMatchObject({ cases: 20, difference: expect.closeTo(0.35, 9), p: expect.closeTo(0.0390625, 9) });
  const copied = analyzeClassification(results.flatMap((result) => Array(10).fill(result))).arms[1].againstFirst;
  expect(copied).toMatchObject({ cases: 200, p: expect.closeTo(gap.p, 8), interval: expectClose(gap.interval, 1) });
});

test("any results give ordered intervals, also when the arms always or never agree", () => {
  const answer = fc.constantFrom("yes", "no", null, "failed");
  const property = fc.property(fc.array(fc.tuple(fc.nat(4), answer, answer)), (rows) => {
    const results = rows.map(([image, ...answers], index) =>
      createResult(index, "yes", answers, { image: `${image}` }),
    );
    const {
      againstFirst: gap,
      accuracy,
      accuracyInterval,
    } = QuestionAnalysis.parse(analyzeClassification(results, rows.length, 2)).arms[1];
    for (const [value, [low, high]] of [
      gap && [gap.difference, gap.interval],
      accuracyInterval && [accuracy, accuracyInterval],
    ].filter(Boolean))
      expect(low <= value && value <= high && high - low > 0.01).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 300 });
});

test("organs get their accuracy and mean expert weights, and judgements are counted", () => {
  const createOrganResult = (organ, ...reads) => createResult(0, "yes", [], { organ, arms: [reads] });
  const { organs, arms } = analyzeClassification([
    createOrganResult(
      "Head",
      createReadFixture("yes", { experts: [1, 0], effective: true }),
      createReadFixture("yes", { experts: [0, 1], effective: false }),
    ),
    createOrganResult("Head", createReadFixture("no", { experts: [1, 0], effective: true })),
    createOrganResult(null, createReadFixture("yes")),
  ]);
  expect(organs).toEqual(["Head", "All others"]);
  expect(arms[0]).toMatchObject({
    judged: 3,
    effective: 2,
    organs: [
      { accuracy: 0.5, experts: [0.75, 0.25], weighed: 2 },
      { accuracy: 1, experts: null },
    ],
  });
});

test("the paper's comparisons come only from arms that differ in nothing else", () => {
  const arms = [
    createArm("alone"),
    createArm("1", "follow-up", { experts: 1, topK: 1 }),
    createArm("2", "follow-up", { experts: 10 }),
    createArm("3", "follow-up", {}),
    createArm("4", "initial", {}),
    createArm("5", "follow-up", { fusion: "gate" }),
    createArm("6", "follow-up", { topK: 3 }),
    createArm("7", "initial", { fusion: "gate", epochs: 3 }),
  ];
  const toPoints = (...pairs) => pairs.map(([x, arm]) => ({ x, arm }));
  expect(findDesigns(arms)).toEqual({
    ablation: [],
    expertCounts: [{ label: "Follow-up rationale", points: toPoints([1, 1], [6, 3], [10, 2]) }],
    gates: [{ label: "Follow-up rationale, plain gate", arm: 5 }],
    topK: [{ label: "Follow-up rationale", points: toPoints([2, 3], [3, 6]) }],
  });
  expect(findDesigns([...arms, createArm("8", "initial", { fusion: "gate" })]).ablation.map(({ arm }) => arm)).toEqual([
    8, 5, 4, 3,
  ]);
});
