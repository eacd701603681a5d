import { createAucMetric, MEAN_METRIC } from "../../../src/engine/optimize/metrics";
import { optimizePrompt } from "../../../src/engine/optimize/optimize";
import { createUniform } from "./task";

/** The share of runs that claim a gain where all prompts are equally good. A patient's two cases have one outcome. */
export async function simulateFalseGainRate(metricName: "auc" | "accuracy", firstSeed, runCount) {
  const cases = Array.from({ length: 120 }, (_, index) => ({ label: (index >> 1) % 2, patient: `p${index >> 1}` }));
  let gainCount = 0;
  for (let seed = firstSeed; seed < firstSeed + runCount; seed++) {
    const drawOutcome = (prompt, index) => {
      const uniform = createUniform(seed, prompt, cases[index].patient)();
      return metricName === "auc" ? uniform + 0.25 * cases[index].label : Number(uniform < 0.7);
    };
    const { isImproved } = await optimizePrompt({
      prompt: "initial",
      cases,
      metric: metricName === "auc" ? createAucMetric(cases, 1) : MEAN_METRIC,
      budget: 400,
      seed,
      estimateCost: () => 1,
      validate: () => null,
      evaluate: async (prompts, indices) => prompts.map((prompt) => indices.map((i) => drawOutcome(prompt, i))),
      propose: async (request) => ({ prompt: `candidate ${request.seed}` }),
    });
    if (isImproved) gainCount++;
  }
  return gainCount / runCount;
}
