import fc from "fast-check";
import { expect, test } from "vitest";
import { createAucMetric, MEAN_METRIC } from "../../../src/engine/optimize/metrics";
import { describeOptimization, optimizePrompt } from "../../../src/engine/optimize/optimize";
import { createUniform } from "../../bench/optimize/task";

const cases = Array.from({ length: 160 }, (_, index) => ({ label: index % 2, patient: `patient${index >> 1}` }));

/** A prompt that contains "good" separates the classes. `calls` logs each model call. */
function createOptions(overrides = {}) {
  const calls = [];
  const scoreCase = (prompt, index) => {
    calls.push({ key: `${prompt}/${index}`, caseIndex: index });
    return createUniform(prompt, index)() + (prompt.includes("good") ? 0.6 * cases[index].label : 0);
  };
  return {
    prompt: "initial",
    cases,
    metric: createAucMetric(cases, 1),
    budget: 700,
    estimateCost: () => 1,
    validate: (prompt) => (prompt.includes("invalid") ? "It names the disease." : null),
    evaluate: async (prompts, indices) => prompts.map((prompt) => indices.map((index) => scoreCase(prompt, index))),
    propose: async ({ seed, errors }) => {
      calls.push({ key: `propose/${seed}`, errors });
      return { prompt: `${["good", "invalid", "other"][seed % 3]} ${seed}` };
    },
    calls,
    ...overrides,
  };
}

test("a better prompt is found, and its gain is measured on cases that the search never used", async () => {
  const progress = [];
  const options = createOptions({ onProgress: (state) => progress.push(state) });
  const result = await optimizePrompt(options);
  expect(result.prompt).toContain("good");
  expect(result.interval[0]).toBeGreaterThan(0);
  expect(describeOptimization(result, "AUC")).toMatch(/^The new prompt is better\. On 80 tuning cases/);

  const searchCalls = options.calls.slice(0, progress.at(-1).calls);
  const usedCases = searchCalls
    .flatMap((call) => call.errors ?? [call])
    .map(({ caseIndex }) => cases[caseIndex].patient);
  expect(result.confirmationCases.filter((index) => usedCases.includes(cases[index].patient))).toEqual([]);
  const [outcomes] = await options.evaluate([result.prompt], result.confirmationCases);
  expect(result.after).toBe(options.metric.estimate(outcomes, result.confirmationCases).value);
  expect(progress[0].bestIndex).toBe(0);
  expect(progress.findLast(({ phase }) => phase === "search").bestIndex).toBe(result.bestIndex);
});

test("every proposal is listed, and an invalid one is never evaluated", async () => {
  const options = createOptions();
  const { candidates } = await optimizePrompt(options);
  expect(candidates).toHaveLength(1 + options.calls.filter(({ errors }) => errors).length);
  expect(candidates).toContainEqual(expect.objectContaining({ status: "invalid", error: "It names the disease." }));
  expect(candidates.filter(({ status }) => status === "best" || status === "racing")).toHaveLength(1);
  expect(options.calls.filter(({ key }) => key.startsWith("invalid"))).toEqual([]);
});

test("the calls never exceed the budget, with a shared upstream stage charged once for each case", async () => {
  const property = fc.asyncProperty(fc.integer({ min: 340, max: 1500 }), fc.nat(), async (budget, seed) => {
    const options = createOptions({ budget, seed, estimateCost: (_, isFirst) => (isFirst ? 7 : 3) });
    const result = await optimizePrompt(options);
    const evaluations = options.calls.filter(({ errors }) => !errors);
    const upstreamCount = 4 * new Set(evaluations.map(({ caseIndex }) => caseIndex)).size;
    expect(result.calls).toBe(options.calls.length + 2 * evaluations.length + upstreamCount);
    expect(result.calls).toBeLessThanOrEqual(budget);
  });
  await fc.assert(property, { seed: 1, numRuns: 20 });
});

test("an aborted run makes a prefix of the calls of a complete run, and a repeated run has the same result", async () => {
  const complete = createOptions();
  const expected = await optimizePrompt(complete);
  const controller = new AbortController();
  const aborted = createOptions({
    signal: controller.signal,
    onProgress: ({ calls }) => calls > 150 && controller.abort(),
  });
  await expect(optimizePrompt(aborted)).rejects.toThrow("aborted");
  expect(aborted.calls.length).toBeLessThan(complete.calls.length);
  expect(aborted.calls).toEqual(complete.calls.slice(0, aborted.calls.length));
  expect(await optimizePrompt(createOptions())).toEqual(expected);
});

test("a winner whose gain is not confirmed leaves the prompt unchanged", async () => {
  const result = await optimizePrompt(createOptions({ propose: async ({ seed }) => ({ prompt: `other ${seed}` }) }));
  expect(result.bestIndex).toBeGreaterThan(0);
  expect(result).toMatchObject({ isImproved: false, prompt: "initial" });
  expect(describeOptimization(result, "AUC")).toMatch(/^No gain was confirmed, so the prompt is kept/);
});

test.each([
  ["duplicate", { prompt: "initial" }],
  ["invalid", { prompt: "reply", error: "No block." }],
])("20 consecutive %s proposals end the search", async (status, proposal) => {
  const result = await optimizePrompt(createOptions({ propose: async () => proposal }));
  expect(result).toMatchObject({ stopReason: "noUsableProposals", interval: null, after: result.before });
  expect(result.candidates.slice(1).map((candidate) => candidate.status)).toEqual(Array(20).fill(status));
  expect(describeOptimization(result, "AUC")).toContain("none of 20 candidates");
});

test("a prompt with no errors is kept, and one with only errors is improved", async () => {
  const evaluate = async (prompts, indices) =>
    prompts.map((prompt) => indices.map(() => Number(prompt.includes("good"))));
  const perfect = await optimizePrompt(createOptions({ prompt: "good", metric: MEAN_METRIC, evaluate }));
  expect(perfect).toMatchObject({ stopReason: "noErrors", isImproved: false, before: 1 });
  const failing = await optimizePrompt(createOptions({ metric: MEAN_METRIC, evaluate }));
  expect(failing).toMatchObject({ isImproved: true, before: 0, after: 1 });
});

test.each([
  [{ budget: 30 }, "at least 67 calls"],
  [{ budget: NaN }, "got NaN"],
  [{ cases: cases.slice(0, 12) }, "12 tuning cases are too few"],
  [{ metric: createAucMetric(cases, 2) }, "5 of each class"],
])("invalid options %# are rejected before any call", async (overrides, message) => {
  const options = createOptions(overrides);
  await expect(optimizePrompt(options)).rejects.toThrow(message);
  expect(options.calls).toEqual([]);
});
