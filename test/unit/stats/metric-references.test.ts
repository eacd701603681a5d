import { expect, test } from "vitest";
import { adjustHolm } from "../../../src/core/holm";
import { computeOrdinalMetrics, estimateKappa } from "../../../src/engine/stats/agreement";
import { computeCalibration, fitPlattScaling } from "../../../src/engine/stats/calibration";
import { groupByValue } from "../../../src/engine/stats/grouping";
import { computeMultilabelMetrics } from "../../../src/engine/stats/multilabel";
import {
  applyThreshold,
  compareDecisions,
  computeOperatingPoint,
  selectThreshold,
} from "../../../src/engine/stats/operating-point";
import { computeBinaryRiskCoverage } from "../../../src/engine/stats/risk-coverage";
import { sum } from "../../../src/engine/stats/sample";
import { analyzeSubgroups } from "../../../src/engine/stats/subgroups";
import { buildSample, toFloats } from "./metric-fixtures";
import references from "./metric-references.json";

const { inputs } = references;
const closeTo = (expected) => (Array.isArray(expected) ? expected.map(closeTo) : expect.closeTo(expected, 9));
const divideByTen = (values) => toFloats(values.map((value) => value / 10));
const computeVariance = ({ influence }) => sum([...influence].map((term) => term ** 2));

const sample = buildSample(inputs.labels);
const scores = divideByTen(inputs.votes);
const decisions = applyThreshold(scores, 0.5);

test("ordinal metrics equal scikit-learn's, and kappa's variance equals statsmodels'", () => {
  const { kappa, kappaVariance, meanAbsoluteError, confusion } = references.ordinal;
  const expectedGrades = divideByTen(inputs.tenths);
  expect(computeOrdinalMetrics(buildSample(inputs.grades, [], 5), expectedGrades)).toMatchObject({
    kappa: { value: closeTo(kappa) },
    meanAbsoluteError: { value: closeTo(meanAbsoluteError) },
    confusion,
  });
  const estimate = estimateKappa(toFloats(inputs.grades), expectedGrades.map(Math.round), 5, "quadratic");
  expect(computeVariance(estimate)).toBeCloseTo(kappaVariance, 12);
});

test("multilabel metrics equal scikit-learn's on the known labels", () => {
  const { findings } = references;
  const metrics = computeMultilabelMetrics(
    sample,
    findings.map(({ labels }) => ({ name: "finding", labels: Int32Array.from(labels) })),
    findings.map(({ votes }) => divideByTen(votes)),
  );
  expect(metrics.findings).toMatchObject(findings.map(({ auc, ap }) => ({ auc: closeTo(auc), ap: closeTo(ap) })));
  expect(metrics.mean.auc).toBeCloseTo(sum(findings.map(({ auc }) => auc)) / findings.length, 9);
  expect(metrics.mean.ap).toBeCloseTo(sum(findings.map(({ ap }) => ap)) / findings.length, 9);
});

test.each([
  ["youden", "youden"],
  ["specificity90", { specificity: 0.9 }],
  ["sensitivity90", { sensitivity: 0.9 }],
])("the %s threshold is the one on scikit-learn's ROC curve", (name, rule) => {
  expect(selectThreshold(sample, scores, rule)).toEqual({
    threshold: references.thresholds[name],
    isDegenerate: false,
  });
});

test("the operating point equals scikit-learn's", () => {
  const { confusion, ppvInterval, ...expected } = references.operatingPoint;
  const metrics = computeOperatingPoint(sample, decisions);
  for (const [name, value] of Object.entries(expected)) expect(metrics[name].value, name).toBeCloseTo(value, 9);
  expect(metrics.ppv.interval).toEqual(closeTo(ppvInterval));
  expect(metrics.confusion).toEqual(confusion);
});

test("Cohen's kappa, McNemar's test and Tango's interval equal the references", () => {
  const { kappa, kappaVariance, p, interval } = references.comparison;
  const otherDecisions = applyThreshold(divideByTen(inputs.otherVotes), 0.5);
  expect(compareDecisions(sample, decisions, otherDecisions)).toMatchObject({
    kappa: { value: closeTo(kappa) },
    accuracy: { p: closeTo(p), interval: closeTo(interval) },
  });
  expect(computeVariance(estimateKappa(decisions, otherDecisions, 2, "unweighted"))).toBeCloseTo(kappaVariance, 12);
});

test("the test across independent subgroups equals statsmodels' test of homogeneity", () => {
  const { aucs, chiSquare, p } = references.subgroups;
  const analysis = analyzeSubgroups(sample, [{ target: 1, scores }], groupByValue("site", inputs.groups.map(String)));
  expect(analysis.groups.map(({ auc }) => auc)).toEqual(closeTo(aucs));
  expect(analysis.test).toEqual({ chiSquare: closeTo(chiSquare), degreesOfFreedom: 2, p: closeTo(p) });
});

test("calibration equals scikit-learn's, and Platt scaling equals statsmodels' GLM", () => {
  const { brier, expectedCalibrationError, platt } = references.calibration;
  expect(computeCalibration(sample, scores)).toMatchObject({
    brier: { value: closeTo(brier) },
    expectedCalibrationError: closeTo(expectedCalibrationError),
  });
  expect(fitPlattScaling(sample, scores)).toEqual({ intercept: closeTo(platt[0]), slope: closeTo(platt[1]) });
});

test("each point of the risk-coverage curve is scikit-learn's zero-one loss", () => {
  expect(computeBinaryRiskCoverage(sample, scores, 0.5).points).toEqual(closeTo(references.riskCoverage));
});

test("Holm's adjustment equals statsmodels', and ignores nulls", () => {
  expect(adjustHolm([null, ...references.holm.raw])).toEqual([null, ...closeTo(references.holm.adjusted)]);
});
