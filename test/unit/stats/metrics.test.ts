import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Paired } from "../../../src/core/analysis";
import { OrdinalMetrics } from "../../../src/core/estimates";
import * as schemas from "../../../src/core/metrics";
import { computeExpectedGrade, computeOrdinalMetrics, roundGrade } from "../../../src/engine/stats/agreement";
import { applyPlattScaling, computeCalibration, fitPlattScaling } from "../../../src/engine/stats/calibration";
import { groupByCutPoints, groupByValue } from "../../../src/engine/stats/grouping";
import { computePaired, computeRanking, estimateAucIntervalWidth } from "../../../src/engine/stats/intervals";
import { compareMultilabelAuc, computeMultilabelMetrics } from "../../../src/engine/stats/multilabel";
import {
  applyThreshold,
  compareDecisions,
  computeOperatingPoint,
  selectThreshold,
} from "../../../src/engine/stats/operating-point";
import { computePairedDifference } from "../../../src/engine/stats/paired-difference";
import { computeLevels } from "../../../src/engine/stats/ranking";
import { computeBinaryRiskCoverage, computeRiskCoverage } from "../../../src/engine/stats/risk-coverage";
import { binarizeSample } from "../../../src/engine/stats/sample";
import { analyzeSubgroups } from "../../../src/engine/stats/subgroups";
import { createRandom } from "./fixtures";
import { buildSample, simulateMetrics, toFloats } from "./metric-fixtures";

const score = fc.option(
  fc.nat(4).map((votes) => votes / 4),
  { freq: 10 },
);
const row = fc.record({ label: fc.nat(1), patient: fc.option(fc.nat(12), { freq: 2 }), scoreA: score, scoreB: score });
/** In half of the studies arm B is accurate, so that significant differences are frequent. */
const study = fc.tuple(fc.array(row, { maxLength: 50, size: "max" }), fc.boolean()).map(([rows, isAccurate]) => ({
  sample: buildSample(
    rows.map(({ label }) => label),
    rows.map(({ patient }) => patient),
  ),
  scoresA: toFloats(rows.map(({ scoreA }) => scoreA)),
  scoresB: toFloats(rows.map(({ scoreB, label }) => (isAccurate && scoreB ? label : scoreB))),
}));
const checkStudies = (predicate, numRuns = 100) => fc.assert(fc.property(study, predicate), { seed: 1, numRuns });
const rankScores = (sample, scores) => [computeLevels(scores, sample.labels, 1)];
const createFindings = ({ labels }) => [
  { name: "first", labels },
  { name: "second", labels: labels.map((label, index) => (index % 3 ? label : -1)) },
];

describe("paired differences", () => {
  test.each([
    [
      "AUC",
      ({ sample, scoresA, scoresB }) => computePaired(sample, rankScores(sample, scoresA), rankScores(sample, scoresB)),
    ],
    [
      "mean AUC",
      ({ sample, scoresA, scoresB }) =>
        compareMultilabelAuc(sample, createFindings(sample), [scoresA, scoresA], [scoresB, scoresB]),
    ],
    [
      "accuracy",
      ({ sample, scoresA, scoresB }) =>
        compareDecisions(sample, applyThreshold(scoresA, 0.5), applyThreshold(scoresB, 0.5)).accuracy,
    ],
  ])("p < 0.05 exactly when the interval for %s excludes 0", (_, compare) => {
    const outcomes = new Set();
    checkStudies((data) => {
      const paired = compare(data);
      if (!paired?.interval) return;
      const [low, high] = paired.interval;
      expect(low).toBeLessThanOrEqual(paired.difference);
      expect(high).toBeGreaterThanOrEqual(paired.difference);
      expect(paired.p < 0.05).toBe(low > 0 || high < 0);
      outcomes.add(paired.p < 0.05);
    }, 300);
    expect(outcomes.size).toBe(2);
  });

  test("a perfect score differs from a constant one, though the difference has no estimable variance", () => {
    const labels = Array.from({ length: 40 }, (_, index) => index % 2);
    const sample = buildSample(labels);
    const perfect = rankScores(sample, toFloats(labels));
    expect(computePaired(sample, rankScores(sample, new Float64Array(40)), perfect).p).toBeLessThan(0.001);
    const identical = computePaired(sample, perfect, perfect);
    expect(identical.p).toBe(1);
    expect(identical.interval[1]).toBeGreaterThan(0.1);
  });

  test("McNemar's test is unchanged by copies of each patient's case", () => {
    const compareCopies = (copyCount) => {
      const patients = Array.from({ length: 20 * copyCount }, (_, index) => index % 20);
      const arm = toFloats(patients.map((patient) => Number(patient > 0)));
      const reference = toFloats(patients.map((patient) => Number(patient === 0 || patient > 8)));
      return computePairedDifference(
        buildSample(
          patients.map(() => 0),
          patients,
        ),
        arm,
        reference,
      );
    };
    expect(compareCopies(7).p).toBeCloseTo(compareCopies(1).p, 8);
    expect(compareCopies(7).interval[0]).toBeCloseTo(compareCopies(1).interval[0], 8);
  });
});

test("any study gives finite results that satisfy their schemas", () => {
  checkStudies(({ sample, scoresA, scoresB }) => {
    const decisions = applyThreshold(scoresA, 0.5);
    const findings = createFindings(sample);
    const grouping = groupByValue(
      "column",
      Array.from(scoresB, (value) => String(value > 0.5)),
    );
    const results = [
      [schemas.OperatingPoint, computeOperatingPoint(sample, decisions)],
      [schemas.DecisionComparison, compareDecisions(sample, decisions, applyThreshold(scoresB, 0.5))],
      [OrdinalMetrics, computeOrdinalMetrics(sample, scoresA)],
      [schemas.MultilabelMetrics, computeMultilabelMetrics(sample, findings, [scoresA, scoresB])],
      [Paired, compareMultilabelAuc(sample, findings, [scoresA, scoresA], [scoresA, scoresB])],
      [schemas.SubgroupAnalysis, analyzeSubgroups(sample, [{ target: 1, scores: scoresA }], grouping)],
      [schemas.CalibrationMetrics.nullable(), computeCalibration(sample, scoresA)],
      [schemas.PlattScaling.nullable(), fitPlattScaling(sample, scoresB)],
      [schemas.RiskCoverage, computeBinaryRiskCoverage(sample, scoresA, 0.5)],
    ];
    for (const [schema, result] of results) expect(schema.parse(result)).toEqual(result);
  });
});

describe("thresholds", () => {
  test("a selected threshold meets its target, and no other that does is more sensitive", () => {
    checkStudies(({ sample, scoresB }) => {
      const selection = selectThreshold(sample, scoresB, { specificity: 0.75 });
      if (!selection) return;
      const evaluate = (threshold) => computeOperatingPoint(sample, applyThreshold(scoresB, threshold));
      const selected = evaluate(selection.threshold);
      expect(selected.specificity.value).toBeGreaterThanOrEqual(0.75);
      for (const { sensitivity, specificity } of [0, 0.25, 0.5, 0.75, 1].map(evaluate))
        if (specificity.value >= 0.75) expect(sensitivity.value).toBeLessThanOrEqual(selected.sensitivity.value);
    });
  });

  test("a target that only a constant prediction meets is flagged", () => {
    const sample = buildSample([0, 1, 0, 1]);
    const scores = toFloats([1, 1, 0, 0]);
    expect(selectThreshold(sample, scores, { specificity: 0.9 })).toEqual({ threshold: 1.000001, isDegenerate: true });
    expect(selectThreshold(sample, scores, { sensitivity: 0.9 })).toEqual({ threshold: 0, isDegenerate: true });
    expect(selectThreshold(buildSample([1, 1, 1, 1]), scores, "youden")).toBeNull();
  });
});

describe("grades", () => {
  test("the expected grade is the mean vote, and a half rounds up", () => {
    expect(computeExpectedGrade([0.25, 0, 0.25, 0.5])).toBe(2);
    expect(computeExpectedGrade(null)).toBeNaN();
    expect(roundGrade(1.4999999999999998, 5)).toBe(2);
  });

  test("several grades can be positive", () => {
    expect([...binarizeSample(buildSample([0, 1, 2, 4], [], 5), [2, 3, 4]).labels]).toEqual([0, 0, 1, 1]);
  });
});

describe("calibration", () => {
  test("Platt scaling of separable scores of 0 and 1 gives the smoothed targets", () => {
    const labels = [...Array(2000).fill(0), 1, 1, 1];
    const scaling = fitPlattScaling(buildSample(labels), toFloats(labels));
    const [low, high, missing] = applyPlattScaling(scaling, toFloats([0, 1, null]));
    expect(low).toBeCloseTo(1 / 2002, 9);
    expect(high).toBeCloseTo(4 / 5, 9);
    expect(missing).toBeNaN();
  });

  test("Platt scaling is invariant to the scale of the scores, and is constant for a constant score", () => {
    const { sample, arms } = simulateMetrics(100);
    const recalibrate = (scores) => [...applyPlattScaling(fitPlattScaling(sample, scores), scores)];
    const expected = recalibrate(arms[0].scores).map((value) => expect.closeTo(value, 9));
    expect(recalibrate(arms[0].scores.map((value) => 1e5 - 1000 * value))).toEqual(expected);
    expect(fitPlattScaling(sample, new Float64Array(100).fill(1)).slope).toBe(0);
  });

  test("scores that are not probabilities have no calibration metrics", () => {
    expect(computeCalibration(buildSample([0, 1]), toFloats([-2, 3]))).toBeNull();
  });

  test("tied confidences are one point of the risk-coverage curve, which has a bounded size", () => {
    expect(computeRiskCoverage(toFloats([1, 0.5, 1, 0.5]), toFloats([0, 1, 1, 1]))).toEqual({
      points: [
        [0.5, 0.5],
        [1, 0.75],
      ],
      area: 0.625,
    });
    const { points } = computeRiskCoverage(toFloats([...Array(5000).keys()]), new Float64Array(5000));
    expect(points.length).toBeLessThan(203);
    expect(points.at(-1)).toEqual([1, 0]);
  });
});

describe("subgroups", () => {
  test("a cut point belongs to the bin above it", () => {
    const { values, groupIndices } = groupByCutPoints("Age", ["39.9", "40", "065Y", " ", "NA", undefined], [40, 65]);
    expect(values).toEqual(["< 40", "40 to < 65", "≥ 65", "(missing)"]);
    expect([...groupIndices]).toEqual([0, 1, 2, 3, 3, 3]);
  });

  test("invalid cut points and cells are reported with their column", () => {
    expect(() => groupByCutPoints("Age", ["1"], [65, 40])).toThrow(/"Age".*got \[65, 40\]/);
    expect(() => groupByCutPoints("Age", ["6 months"], [40])).toThrow(/"Age".*got "6 months"/);
  });

  test("numeric values are in numeric order, and infrequent values are pooled", () => {
    expect(groupByValue("Tesla", ["10", "3", "1.5"]).values).toEqual(["1.5", "3", "10"]);
    const { values } = groupByValue("id", [...Array(100).keys(), 99].map(String));
    expect(values).toHaveLength(31);
    expect(values.slice(-2)).toEqual(["99", "(other)"]);
  });

  test("a perfect group is tested, and a group with many cases of few patients is too small", () => {
    const indices = [...Array(300).keys()];
    const groups = indices.map((index) => "abc"[Math.floor(index / 100)]);
    const sample = buildSample(
      indices.map((index) => index % 2),
      indices.map((index) => (index < 200 ? index : 200 + (index % 18))),
    );
    const scores = toFloats(indices.map((index) => (index < 100 ? index % 2 : index % 7)));
    const analysis = analyzeSubgroups(sample, [{ target: 1, scores }], groupByValue("site", groups));
    expect(analysis.groups).toMatchObject([
      { auc: 1, isTooSmall: false },
      { cases: 100, positiveCount: 50, isTooSmall: false },
      { cases: 100, patients: 18, isTooSmall: true },
    ]);
    expect(analysis.test).toMatchObject({ degreesOfFreedom: 1, p: expect.closeTo(0, 3) });
  });
});

test.each([
  [25, 25],
  [40, 360],
  [500, 500],
])(
  "the expected interval width for %i and %i patients is within 15%% of the mean width",
  (positiveCount, negativeCount) => {
    const { normal } = createRandom(5);
    const sample = buildSample([...Array(positiveCount).fill(1), ...Array(negativeCount).fill(0)]);
    const trialCount = 40;
    let meanWidth = 0;
    for (let trial = 0; trial < trialCount; trial++) {
      // A shift of 1.19 gives an AUC of 0.8.
      const scores = Float64Array.from(sample.labels, (label) => 1.19 * label + normal());
      const [low, high] = computeRanking(sample, rankScores(sample, scores), scores.length).aucInterval;
      meanWidth += (high - low) / trialCount;
    }
    expect(Math.abs(estimateAucIntervalWidth(positiveCount, negativeCount) / meanWidth - 1)).toBeLessThan(0.15);
  },
);
