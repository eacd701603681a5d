import fc from "fast-check";
import { expect, test } from "vitest";
import { Analysis } from "../../../src/core/analysis";
import { analyzeClassification } from "../../../src/engine/stats/analyze";
import { scoreCase } from "../../../src/engine/stats/cases";
import { drawReadSubsets, fitPowerLaw } from "../../../src/engine/stats/scaling";
import { createArm, getStage, createResults, createRun, simulate, createTask } from "./fixtures";

const analyzeResults = (results, changes = {}) => analyzeClassification(createRun(results, changes), results);
const repeat = (count, row) => Array.from({ length: count }, () => row);
const getWidth = ([low, high]) => high - low;

test("failed and unreadable reads are counted, and their cases are not scored", () => {
  const results = createResults([
    [1, [1, 1, 0, -1, -1]],
    [1, [0, 0, 0, 0, 1]],
    [0, [0, 0, 0, 0, 0]],
    [0, [1, 1, 1, 0, 0]],
    ...repeat(6, [1, [-2, -2, -2, -2, -2]]),
  ]);
  expect(analyzeResults(results, { cases: 12 }).arms[0]).toMatchObject({
    cases: 12,
    scored: 4,
    auc: 0.75,
    reads: { valid: 18, invalid: 2, failed: 30, pending: 10 },
    sensitivity: { count: 1, total: 2 },
    overDiagnosis: { count: 1, total: 2 },
    accuracy: { value: 0.5 },
    normalScore: 0.3,
    soft: null,
  });
});

test("a model that is always right has an AUC of 1 when class 0 is the disease", () => {
  const results = createResults([
    [0, [0, 0]],
    [0, [0, 0]],
    [1, [1, 1]],
  ]);
  const [arm] = analyzeResults(results, { task: createTask(["malignant", "benign"], 0) }).arms;
  expect(arm).toMatchObject({
    auc: 1,
    ap: 1,
    sensitivity: { count: 2, total: 2 },
    specificity: { count: 1, total: 1 },
  });
});

test("a score at the threshold is called diseased", () => {
  const results = createResults([
    [1, [1, 0]],
    [0, [1, 0]],
  ]);
  expect(analyzeResults(results).arms[0]).toMatchObject({ sensitivity: { value: 1 }, specificity: { value: 0 } });
  expect(analyzeResults(results, { threshold: 0.6 }).arms[0].sensitivity.value).toBe(0);
});

test("one class leaves AUC, AP and comparisons undefined", () => {
  const { arms, comparisons } = analyzeResults(createResults(repeat(3, [1, [1], [0]])));
  expect(arms[0]).toMatchObject({ scored: 3, auc: null, aucInterval: null, ap: null, specificity: null });
  expect(comparisons[0]).toMatchObject({ cases: 3, difference: null, p: null });
});

test("perfect and constant scores get intervals that narrow with the number of cases", () => {
  const analyzeStudy = (each) =>
    analyzeResults(createResults([...repeat(each, [1, [1], [1], [1]]), ...repeat(each, [0, [0], [1], [0]])]));
  const [few, many] = [analyzeStudy(3), analyzeStudy(300)];
  expect(few.arms.map(({ auc }) => auc)).toEqual([1, 0.5, 1]);
  expect(few.arms[0].aucInterval).toEqual([expect.closeTo(0.5, 1), 1]);
  expect(many.arms[0].aucInterval[0]).toBeGreaterThan(0.99);
  expect(getWidth(few.arms[1].aucInterval)).toBeGreaterThan(0.6);
  expect(few.comparisons[0]).toMatchObject({ difference: -0.5, p: expect.closeTo(0.165, 3) });
  expect(few.comparisons[1]).toMatchObject({ difference: 0, p: 1 });
  expect(getWidth(few.comparisons[1].interval)).toBeGreaterThan(0.5);
});

test("copies of a patient's image narrow no interval", () => {
  const once = simulate(40, [0.5, 1], 4);
  const copies = once.flatMap((result, i) => repeat(5, { ...result, patient: `p${i}` }));
  const [plain, clustered] = [
    analyzeResults(once),
    analyzeResults(copies.map((result, index) => ({ ...result, index }))),
  ];
  expect([plain.patients, clustered.patients]).toEqual([null, 40]);
  const expectClose = (interval) => interval.map((end) => expect.closeTo(end, 9));
  expect(clustered.arms[0].aucInterval).toEqual(expectClose(plain.arms[0].aucInterval));
  // The clustered test uses Student's t, where DeLong's is normal.
  expect(getWidth(clustered.comparisons[0].interval)).toBeGreaterThan(getWidth(plain.comparisons[0].interval));
  expect(getWidth(clustered.arms[0].sensitivity.interval)).toBeGreaterThan(
    getWidth(plain.arms[0].sensitivity.interval),
  );
});

test("arms are compared on the cases that both scored", () => {
  const results = createResults([
    [1, [1], [1]],
    [1, [0], [-1]],
    [0, [0], [1]],
    [0, [0], [0]],
  ]);
  const { arms, comparisons } = analyzeResults(results);
  expect(arms[0].auc).toBe(0.75);
  expect(comparisons).toMatchObject([{ a: 0, b: 1, cases: 3, aucA: 1, aucB: 0.75, difference: -0.25 }]);
});

test("with three classes, ties share the credit and the disease keeps its own sensitivity", () => {
  const results = createResults([
    [0, [0, 0]],
    [1, [1, 2]],
    [2, [2, 2]],
    [2, [0, 0]],
  ]);
  const [arm] = analyzeResults(results, { task: createTask(["a", "b", "c", "absent"], 2) }).arms;
  expect(arm.perClass.map(({ auc }) => auc)).toEqual([5 / 6, 1, 0.625, null]);
  expect(arm.auc).toBeCloseTo((5 / 6 + 1 + 0.625) / 3, 12);
  expect(arm).toMatchObject({ accuracy: { count: 2.5 }, sensitivity: { count: 1 }, overDiagnosis: { count: 1 } });
});

test("curves hold the operating points, bins and counts", () => {
  const { curves } = analyzeResults(
    createResults([
      [1, [1, 1]],
      [1, [1, 0]],
      [0, [0, 1]],
      [0, [0, 0]],
    ]),
  ).arms[0];
  expect(curves).toEqual({
    roc: [
      [0, 0],
      [0, 0.5],
      [0.5, 1],
      [1, 1],
    ],
    precisionRecall: [
      [0.5, 1],
      [1, 2 / 3],
      [1, 0.5],
    ],
    prevalence: 0.5,
    calibration: [
      { score: 0, observed: 0, cases: 1 },
      { score: 0.5, observed: 0.5, cases: 2 },
      { score: 1, observed: 1, cases: 1 },
    ],
    histogram: [
      [1, 1, 0],
      [0, 1, 1],
    ],
  });
});

test("with a verifier, the scaling curves end at the table's values and the curves stay small", () => {
  const results = simulate(1000, [0.6], 16);
  results.forEach(
    ({ arms: [arm] }, i) => (arm.weights = arm.votes.map((_, read) => Math.abs(Math.sin(i * 16 + read)))),
  );
  const [{ auc, soft, scaling, curves }] = analyzeResults(results).arms;
  expect(scaling.counted.points.map(([size]) => size)).toEqual([1, 2, 3, 4, 6, 8, 12, 16]);
  expect([scaling.counted.points.at(-1)[1], scaling.soft.points.at(-1)[1]]).toEqual([auc, soft.auc]);
  expect(scaling.softReads).toBeLessThan(16);
  expect(curves.roc.length).toBeLessThan(205);
});

test("one soft read can rank as well as all counted ones", () => {
  const results = createResults([...repeat(20, [1, [1, 1, 1, 1]]), ...repeat(20, [0, [0, 0, 0, 0]])]);
  for (const { label, arms } of results) arms[0].soft.fill(label ? [0.4, 0.6] : [0.6, 0.4]);
  expect(analyzeResults(results).arms[0].scaling.softReads).toBe(1);
});

test("subsets hold distinct reads, and a power law is recovered", () => {
  for (const ofSize of drawReadSubsets(7, 40, 3)) {
    expect(new Set(ofSize.flat()).size).toBe(7);
    for (const reads of ofSize) expect(new Set(reads).size).toBe(ofSize[0].length);
  }
  const points = [1, 2, 4, 16].map((size) => [size, 1 - 0.45 * size ** -0.3]);
  expect(fitPowerLaw(points)).toEqual({ scale: expect.closeTo(0.45, 12), exponent: expect.closeTo(0.3, 12) });
  expect(fitPowerLaw(points.slice(2))).toBeNull();
});

test("Figure 3 takes the arms that differ in one thing", () => {
  const arms = [
    createArm("dictated", 1, [getStage("describe", "describe.dictated"), getStage("diagnose")]),
    createArm("plain", 1),
    createArm("small", 1, [getStage("describe"), getStage("diagnose", "diagnose", "small:1b")]),
    { ...createArm("blank", 1), blank: true },
  ];
  expect(analyzeClassification(createRun([], { arms }), [])).toMatchObject({
    describePrompts: [
      [
        { arm: 1, value: "describe" },
        { arm: 0, value: "describe.dictated" },
      ],
    ],
    diagnoseModels: [
      [
        { arm: 1, value: "vision:4b" },
        { arm: 2, value: "small:1b" },
      ],
    ],
  });
});

test("any results, in any order, give one valid analysis whose intervals hold their estimates and have width", () => {
  const generateVotes = (samples, classes) =>
    fc.array(fc.integer({ min: -2, max: classes - 1 }), { minLength: samples, maxLength: samples });
  const study = fc.integer({ min: 2, max: 3 }).chain((classes) => {
    const row = fc.tuple(fc.option(fc.nat(classes - 1)), generateVotes(3, classes), generateVotes(1, classes));
    return fc.tuple(
      fc.constant(classes),
      fc.array(row, { minLength: 1, maxLength: 14 }),
      fc.integer({ min: 1, max: 14 }),
    );
  });
  fc.assert(
    fc.property(study, ([classes, rows, patients]) => {
      const results = createResults(rows).map((result, i) => ({ ...result, patient: `p${i % patients}` }));
      const run = createRun(results, { task: createTask(["a", "b", "c"].slice(0, classes), 1) });
      const analysis = analyzeClassification(run, results);
      expect(Analysis.parse(analysis)).toEqual(analyzeClassification(run, results.toReversed()));
      const rankings = analysis.arms.flatMap((arm) => [arm, arm.single, ...arm.perClass]);
      const rates = analysis.arms.flatMap((arm) => [arm.sensitivity, arm.specificity, arm.accuracy]);
      const estimates = [
        ...rankings.flatMap((each) => [
          [each.auc, each.aucInterval],
          [each.ap, each.apInterval],
        ]),
        ...rates.map((rate) => [rate?.value, rate?.interval]),
        ...analysis.comparisons.map(({ difference, interval }) => [difference, interval]),
      ];
      for (const [value, interval] of estimates.filter(([, interval]) => interval)) {
        expect(value).toBeGreaterThanOrEqual(interval[0]);
        expect(value).toBeLessThanOrEqual(interval[1]);
        expect(getWidth(interval)).toBeGreaterThan(0.05);
      }
    }),
    { seed: 3, numRuns: 500 },
  );
});

test("case rows give each arm's score and error, and their disagreement", () => {
  const results = createResults([
    [0, [1, 1, 1, 0], [0, 0, 0, 0]],
    [null, [1, 1, 1, 1], [-1, -1, -1, -1]],
  ]);
  expect(results.map((result) => scoreCase(createRun(results).task, result))).toEqual([
    { index: 0, id: "case-0.png", target: 0, scores: [0.75, 0], errors: [0.75, 0], disagreement: 0.75 },
    { index: 1, id: "case-1.png", target: null, scores: [1, null], errors: [null, null], disagreement: null },
  ]);
});
