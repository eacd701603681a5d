import jStat from "jstat";
import { expect, test } from "vitest";
import { computePaired, computeRanking, computeRate } from "../../../src/engine/stats/intervals";
import { computeLevels } from "../../../src/engine/stats/ranking";
import { createSample } from "../../../src/engine/stats/sample";
import { createRandom } from "../../unit/stats/fixtures";

const TRIALS = 1000;

/** Two correlated arms with binormal scores. Cases of one patient share most of their noise. */
function simulateStudy({ normal }, { patients, each = 1, every = 2, shifts, steps = 0, mixed = false }) {
  const cases = [];
  const scores = shifts.map(() => new Float64Array(patients * each));
  for (let patient = 0; patient < patients; patient++) {
    const common = normal();
    const armEffects = [normal(), normal()];
    for (let k = 0; k < each; k++) {
      const label = Number((patient + (mixed ? k : 0)) % every === 0);
      shifts.forEach((shift, arm) => {
        const score = shift * label + Math.sqrt(0.5) * common + 0.5 * armEffects[arm] + 0.5 * normal();
        scores[arm][cases.length] = steps ? Math.round(steps * jStat.normal.cdf(score, 0.6, 1)) : score;
      });
      cases.push({ label, patient: `p${patient}` });
    }
  }
  const sample = createSample(cases, 2);
  const [a, b] = scores.map((column) => [computeLevels(column, sample.labels, 1)]);
  const detections = scores[0].map((score, i) => (cases[i].label ? Number(score > steps / 2) : NaN));
  return {
    ...computeRanking(sample, a, cases.length),
    paired: computePaired(sample, a, b),
    rate: computeRate(sample, detections),
  };
}

test.each([
  { name: "40 cases", patients: 40, shifts: [1.2, 0.8] },
  { name: "12 cases", patients: 12, shifts: [1, 1], ceiling: 1 },
  { name: "200 cases at chance", patients: 200, shifts: [0, 0] },
  { name: "200 cases with 5 possible scores", patients: 200, shifts: [1.2, 1.6], steps: 4 },
  { name: "40 cases at an AUC of 0.97", patients: 40, shifts: [2.7, 2], ceiling: 0.99 },
  { name: "40 cases at an AUC of 0.03", patients: 40, shifts: [-2.7, -2], ceiling: 0.99 },
  { name: "a disease in 15 of 150 cases", patients: 150, every: 10, shifts: [1.5, 1] },
  { name: "40 patients with 5 cases each", patients: 40, each: 5, shifts: [1.2, 0.8] },
  { name: "12 patients with 20 cases each", patients: 12, each: 20, shifts: [1, 1] },
  { name: "30 patients with cases of both classes", patients: 30, each: 3, mixed: true, shifts: [1.2, 0.8] },
])("intervals cover about 95% with $name", { timeout: 60_000 }, (design) => {
  const random = createRandom(11);
  const truth = simulateStudy(random, { ...design, patients: 100_000, each: 1 });
  const covered = { auc: 0, ap: 0, difference: 0, sensitivity: 0 };
  const countCovered = ([low, high], value) => Number(low <= value && value <= high);
  let rejected = 0;
  for (let trial = 0; trial < TRIALS; trial++) {
    const { aucInterval, apInterval, paired, rate } = simulateStudy(random, design);
    covered.auc += countCovered(aucInterval, truth.auc);
    covered.ap += countCovered(apInterval, truth.ap);
    covered.difference += countCovered(paired.interval, truth.paired.difference);
    covered.sensitivity += countCovered(rate.interval, truth.rate.value);
    rejected += Number(paired.p !== null && paired.p < 0.05);
  }
  for (const [name, count] of Object.entries(covered)) {
    expect(count / TRIALS, name).toBeGreaterThan(name === "sensitivity" ? 0.9 : 0.92);
  }
  // With few cases or an extreme AUC the intervals err on the wide side.
  expect(covered.auc / TRIALS).toBeLessThan(design.ceiling ?? 0.97);
  if (design.shifts[0] === design.shifts[1]) expect(rejected / TRIALS).toBeLessThan(0.07);
});
