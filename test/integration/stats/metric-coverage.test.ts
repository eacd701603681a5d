import { expect, test } from "vitest";
import { computeOrdinalMetrics } from "../../../src/engine/stats/agreement";
import { computeCalibration } from "../../../src/engine/stats/calibration";
import { groupByValue } from "../../../src/engine/stats/grouping";
import { compareMultilabelAuc, computeMultilabelMetrics, UNKNOWN_LABEL } from "../../../src/engine/stats/multilabel";
import { applyThreshold, compareDecisions, computeOperatingPoint } from "../../../src/engine/stats/operating-point";
import { analyzeSubgroups } from "../../../src/engine/stats/subgroups";
import { createRandom } from "../../unit/stats/fixtures";
import { buildSample, toFloats } from "../../unit/stats/metric-fixtures";

const TRIAL_COUNT = 1000;
const POPULATION_PATIENT_COUNT = 25_000;
const PATIENT_COUNT = 120;

/** Each patient has 1 to 4 cases. `drawNoise` returns standard normal values with a correlation of 0.6 within a patient. */
function createCohort({ normal, drawUniform }, patientCount) {
  const patients = Array.from({ length: patientCount }, (_, patient) =>
    Array(1 + Math.floor(4 * drawUniform())).fill(patient),
  ).flat();
  const drawNoise = () => {
    const effects = Array.from({ length: patientCount }, normal);
    return patients.map((patient) => Math.sqrt(0.6) * effects[patient] + Math.sqrt(0.4) * normal());
  };
  const commonNoise = drawNoise();
  const drawScores = (labels, shift) =>
    toFloats(
      drawNoise().map(
        (noise, index) => 1 / (1 + Math.exp(-shift * (labels[index] - 0.5) - 0.7 * (noise + commonNoise[index]))),
      ),
    );
  return { patients, drawNoise, drawScores };
}

const toEstimate = ({ difference, interval }) => ({ value: difference, interval });

function simulateBinary({ patients, drawNoise, drawScores }) {
  const labels = drawNoise().map((noise) => Number(noise > 0.3));
  const sample = buildSample(labels, patients);
  const scores = drawScores(labels, 1.6);
  const decisions = applyThreshold(scores, 0.5);
  const { sensitivity, specificity, ppv, npv, f1 } = computeOperatingPoint(sample, decisions);
  const comparison = compareDecisions(sample, decisions, applyThreshold(drawScores(labels, 1.2), 0.5));
  return {
    sensitivity,
    specificity,
    ppv,
    npv,
    f1,
    brier: computeCalibration(sample, scores).brier,
    kappa: comparison.kappa,
    accuracyDifference: toEstimate(comparison.accuracy),
    sensitivityDifference: toEstimate(comparison.sensitivity),
  };
}

function simulateOrdinal({ patients, drawNoise }) {
  const grades = drawNoise().map((noise) => [0, 0.5, 1, 1.5].filter((cut) => noise > cut).length);
  const expectedGrades = toFloats(drawNoise().map((noise, index) => 0.4 + 0.7 * grades[index] + 0.8 * noise));
  const { kappa, meanAbsoluteError } = computeOrdinalMetrics(buildSample(grades, patients, 5), expectedGrades);
  return { quadraticKappa: kappa, meanAbsoluteError };
}

function simulateMultilabel({ patients, drawNoise, drawScores }, { drawUniform }) {
  const severity = drawNoise();
  const findings = [0, 0.6, 1.2].map((cut) => ({
    name: "finding",
    labels: Int32Array.from(drawNoise(), (noise, index) =>
      drawUniform() < 0.15 ? UNKNOWN_LABEL : Number(0.7 * (noise + severity[index]) > cut),
    ),
  }));
  const sample = buildSample(
    patients.map(() => 0),
    patients,
    1,
  );
  const [scoresA, scoresB] = [1.4, 1].map((shift) => findings.map(({ labels }) => drawScores(labels, shift)));
  const { mean } = computeMultilabelMetrics(sample, findings, scoresA);
  return {
    meanAuc: { value: mean.auc, interval: mean.aucInterval },
    meanAp: { value: mean.ap, interval: mean.apInterval },
    meanAucDifference: toEstimate(compareMultilabelAuc(sample, findings, scoresA, scoresB)),
  };
}

test.each([
  ["binary", simulateBinary],
  ["ordinal", simulateOrdinal],
  ["multilabel", simulateMultilabel],
])("%s intervals cover 93 to 97 percent with repeated patients", { timeout: 120_000 }, (_, simulate) => {
  const random = createRandom(1);
  const population = simulate(createCohort(random, POPULATION_PATIENT_COUNT), random);
  const trials = Array.from({ length: TRIAL_COUNT }, () => simulate(createCohort(random, PATIENT_COUNT), random));
  for (const [name, { value }] of Object.entries(population)) {
    const coveredCount = trials
      .map((trial) => trial[name].interval)
      .filter(([low, high]) => low <= value && value <= high).length;
    expect.soft(coveredCount / TRIAL_COUNT, name).toBeGreaterThanOrEqual(0.93);
    // The intervals that agree with McNemar's exact test are conservative.
    const maxCoverage = /^(accuracy|sensitivity)Difference$/.test(name) ? 0.99 : 0.97;
    expect.soft(coveredCount / TRIAL_COUNT, name).toBeLessThanOrEqual(maxCoverage);
  }
});

test(
  "the subgroup test rejects 3 to 7% of true null hypotheses when patients span groups",
  { timeout: 120_000 },
  () => {
    const random = createRandom(1);
    let rejectedCount = 0;
    for (let trial = 0; trial < TRIAL_COUNT; trial++) {
      const { patients, drawNoise, drawScores } = createCohort(random, PATIENT_COUNT);
      const labels = drawNoise().map((noise) => Number(noise > 0.3));
      const grouping = groupByValue(
        "view",
        patients.map((_, index) => String(index % 3)),
      );
      const analysis = analyzeSubgroups(
        buildSample(labels, patients),
        [{ target: 1, scores: drawScores(labels, 1.2) }],
        grouping,
      );
      rejectedCount += Number(analysis.test.p < 0.05);
    }
    expect(rejectedCount / TRIAL_COUNT).toBeGreaterThanOrEqual(0.03);
    expect(rejectedCount / TRIAL_COUNT).toBeLessThanOrEqual(0.07);
  },
);
