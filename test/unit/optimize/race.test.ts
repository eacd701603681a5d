import fc from "fast-check";
import { expect, test } from "vitest";
import { createAucMetric, MEAN_METRIC } from "../../../src/engine/optimize/metrics";
import { raceArms } from "../../../src/engine/optimize/race";
import { createRandom, orderStratified, splitByPatient } from "../../../src/engine/optimize/sampling";

const cases = Array.from({ length: 300 }, (_, index) => ({ label: index % 2, patient: null }));

function createOptions(accuracies) {
  const random = createRandom(3);
  const table = accuracies.map((accuracy) => cases.map(() => Number(random() < accuracy)));
  const pairs = [];
  const evaluate = async (arms, indices) => {
    pairs.push(...arms.flatMap((arm) => indices.map((index) => `${arm} ${index}`)));
    return arms.map((arm) => indices.map((index) => table[arm][index]));
  };
  return { armCount: accuracies.length, cases, metric: MEAN_METRIC, evaluate, pairs };
}

test("a poor arm is dropped early with its cases so far, and no pair is evaluated twice", async () => {
  const options = createOptions([0.2, 0.7, 0.8]);
  const progress = [];
  const result = await raceArms({ ...options, onProgress: (state) => progress.push(state) });
  expect(result).toMatchObject({ leaderIndex: 2, isComplete: true, evaluationCount: options.pairs.length });
  expect(result.arms[0]).toMatchObject({ caseCount: 40, dropped: { round: 1 } });
  expect(new Set(options.pairs).size).toBe(options.pairs.length);
  expect(progress[0].arms[2].caseCount).toBe(40);
  expect(result.arms[2].caseCount).toBeGreaterThan(40);
});

test("the first of identical arms leads", async () => {
  expect((await raceArms(createOptions([1, 1]))).leaderIndex).toBe(0);
});

test("a difference within one patient drops no arm", async () => {
  const sharedCases = cases.map(({ label }) => ({ label, patient: "a" }));
  const result = await raceArms({ ...createOptions([0.2, 0.9]), cases: sharedCases });
  expect(result.evaluationCount).toBe(600);
});

test("canEvaluate ends the race, and a signal aborts it", async () => {
  const result = await raceArms({ ...createOptions([0.5, 0.5]), canEvaluate: () => false });
  expect(result).toMatchObject({ leaderIndex: null, isComplete: false, evaluationCount: 0 });
  await expect(raceArms({ ...createOptions([0.5]), signal: AbortSignal.abort() })).rejects.toThrow("aborted");
});

test("an empty race and outcomes of the wrong shape are errors", async () => {
  await expect(raceArms(createOptions([]))).rejects.toThrow("at least one arm");
  await expect(raceArms({ ...createOptions([1]), evaluate: async () => [[1]] })).rejects.toThrow("of length 40");
});

test("an arm gains no AUC by leaving cases without a score", () => {
  const indices = [...cases.keys()];
  const metric = createAucMetric(cases, 1);
  const scores = indices.map((index) => (index < 30 ? index % 2 : null));
  expect(metric.estimate(scores, indices).value).toBeCloseTo(0.595);
  expect(metric.isDefined(indices.slice(0, 9))).toBe(false);
});

const arbitraryCases = fc.array(fc.record({ label: fc.nat(1), patient: fc.option(fc.constantFrom(..."abcdefgh")) }), {
  size: "medium",
});

test("every prefix of a stratified order has the labels in proportion", () => {
  const property = fc.property(arbitraryCases, fc.integer(), (items, seed) => {
    const order = orderStratified(items, [...items.keys()], createRandom(seed));
    expect(order.toSorted((a, b) => a - b)).toEqual([...items.keys()]);
    const prevalence = items.filter(({ label }) => label === 1).length / items.length;
    let positiveCount = 0;
    order.forEach((index, rank) => {
      positiveCount += items[index].label;
      expect(Math.abs(positiveCount - prevalence * (rank + 1))).toBeLessThanOrEqual(1);
    });
  });
  fc.assert(property, { seed: 1, numRuns: 50 });
});

test("the halves partition the cases and share no patient", () => {
  const property = fc.property(arbitraryCases, fc.integer(), (items, seed) => {
    const { selection, confirmation } = splitByPatient(items, createRandom(seed));
    expect([...selection, ...confirmation].sort((a, b) => a - b)).toEqual([...items.keys()]);
    const patients = new Set(selection.map((index) => items[index].patient ?? index));
    expect(confirmation.filter((index) => patients.has(items[index].patient ?? index))).toEqual([]);
  });
  fc.assert(property, { seed: 1 });
});
