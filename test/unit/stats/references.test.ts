import fc from "fast-check";
import { expect, test } from "vitest";
import { analyzeClassification } from "../../../src/engine/stats/analyze";
import { computePaired } from "../../../src/engine/stats/intervals";
import { estimateAp, estimateAuc, computeLevels } from "../../../src/engine/stats/ranking";
import { computeSpread, createSample } from "../../../src/engine/stats/sample";
import asah from "./asah.json";
import { createResults, createRun, createTask } from "./fixtures";
import scikit from "./scikit-learn.json";

const parseDigits = (text) => [...text].map(Number);
const sum = (values) => values.reduce((total, value) => total + value, 0);

test.each(scikit.sets)("AUC and AP agree with scikit-learn: $name", (set) => {
  const votes = set.votes.split(" ").map(parseDigits);
  const results = createResults(parseDigits(set.labels).map((label, i) => [label, votes[i]]));
  const [arm] = analyzeClassification(
    createRun(results, set.classes > 2 ? { task: createTask(["a", "b", "c"], null) } : {}),
    results,
  ).arms;
  expect(arm.auc).toBeCloseTo(set.auc, 12);
  expect(arm.ap).toBeCloseTo(set.ap, 12);
  expect(arm.single.auc).toBeCloseTo(set.singleAuc, 12);
  expect(arm.single.ap).toBeCloseTo(set.singleAp, 12);
  expect(arm.scaling.counted.points[0][1]).toBeCloseTo(set.singleAuc, 12);
});

// The variances and p-values are those in pROC's own tests (test-var.R and test-roc.test.R); AUC and AP are scikit-learn's.
const patients = createSample(
  asah.poor.map((label) => ({ label, patient: null })),
  2,
);
const computeMarkerLevels = (name) => computeLevels(Float64Array.from(asah[name]), patients.labels, 1);

test.each([
  ["wfns", 0.8236788617886179, 0.6803366371169433, 0.00146991470882363],
  ["s100b", 0.7313685636856369, 0.6856209231721957, 0.00266868245717244],
  ["ndka", 0.6119579945799458, 0.48624872262242125, 0.0031908105493913],
])("DeLong's variance agrees with pROC for %s", (name, auc, ap, variance) => {
  const { value, influence } = estimateAuc(computeMarkerLevels(name));
  expect(value).toBeCloseTo(auc, 12);
  expect(estimateAp(computeMarkerLevels(name)).value).toBeCloseTo(ap, 12);
  expect(computeSpread(patients, influence).error ** 2).toBeCloseTo(variance, 12);
});

test.each([
  ["wfns", "s100b", 0.0271757822291882],
  ["wfns", "ndka", 0.00514557970691098],
  ["ndka", "s100b", 0.164295175223054],
])("DeLong's test agrees with pROC for %s against %s", (a, b, p) => {
  expect(computePaired(patients, [computeMarkerLevels(a)], [computeMarkerLevels(b)]).p).toBeCloseTo(p, 12);
});

const rows = fc.array(fc.record({ label: fc.nat(1), score: fc.nat(5), patient: fc.nat(7).map(String) }), {
  minLength: 12,
  maxLength: 40,
});
const rank = (cases) =>
  computeLevels(
    Float64Array.from(cases, ({ score }) => score),
    createSample(cases, 2).labels,
    1,
  );
const listPatients = (cases) => [...new Set(cases.map(({ patient }) => patient))];

test("the clustered variance is Obuchowski's, written out pair by pair", () => {
  fc.assert(
    fc.property(rows, (cases) => {
      const [well, ill] = [0, 1].map((c) => cases.filter(({ label }) => label === c));
      const [all, withIll, withWell] = [cases, ill, well].map((group) => listPatients(group).length);
      fc.pre(withIll > 1 && withWell > 1);
      const compareScores = (x, y) => (Math.sign(x.score - y.score) + 1) / 2;
      const auc = sum(ill.flatMap((x) => well.map((y) => compareScores(x, y)))) / (ill.length * well.length);
      const computeExcess = (group, placement) =>
        listPatients(cases).map((id) =>
          sum(group.filter(({ patient }) => patient === id).map((x) => placement(x) - auc)),
        );
      const v10 = computeExcess(ill, (x) => sum(well.map((y) => compareScores(x, y))) / well.length);
      const v01 = computeExcess(well, (y) => sum(ill.map((x) => compareScores(x, y))) / ill.length);
      const computeCovariance = (xs, ys, units) => (units / (units - 1)) * sum(xs.map((x, i) => x * ys[i]));
      const variance =
        computeCovariance(v10, v10, withIll) / ill.length ** 2 +
        computeCovariance(v01, v01, withWell) / well.length ** 2 +
        (2 * computeCovariance(v10, v01, all)) / (ill.length * well.length);
      const { value, influence } = estimateAuc(rank(cases));
      expect(value).toBeCloseTo(auc, 12);
      expect(computeSpread(createSample(cases, 2), influence).error ** 2 || 0).toBeCloseTo(Math.max(0, variance), 12);
    }),
    { seed: 1 },
  );
});

test("a case's influence on AP is the derivative of AP by its weight", () => {
  fc.assert(
    fc.property(rows, (cases) => {
      const estimate = estimateAp(rank(cases));
      fc.pre(estimate !== null);
      const computeWeightedAp = (first) => {
        const weighted = cases.map((each, i) => ({ ...each, weight: i === 0 ? first : 1 }));
        const ill = weighted.filter(({ label }) => label === 1);
        const sumWeightsAbove = (group, least) =>
          sum(group.filter(({ score }) => score >= least).map(({ weight }) => weight));
        return (
          sum(ill.map((x) => (x.weight * sumWeightsAbove(ill, x.score)) / sumWeightsAbove(weighted, x.score))) /
          sumWeightsAbove(ill, 0)
        );
      };
      expect(estimate.value).toBeCloseTo(computeWeightedAp(1), 12);
      expect(estimate.influence[0]).toBeCloseTo((computeWeightedAp(1 + 1e-5) - computeWeightedAp(1 - 1e-5)) / 2e-5, 7);
    }),
    { seed: 2 },
  );
});
