import { UserError } from "../../core/errors";
import { Evaluator } from "./evaluator";
import { computeDifference, createSubsample } from "./metrics";
import { createRandom, orderStratified, splitByPatient } from "./sampling";
import { PromptSearch } from "./search";
import type { OptimizeOptions, OptimizeProgress, OptimizeResult } from "./types";

/** The fewest cases of the selection set and of the confirmation set. */
const MIN_CASE_COUNT = 10;
/** The share of the budget that two prompts on the confirmation cases may take, and two on the selection cases. */
const CONFIRMATION_SHARE = 0.4;
const SELECTION_SHARE = 0.3;

/** Splits the cases by patient. Each half is cut to the prefix on which its share of the budget evaluates two prompts. */
function planCases<Outcome>(options: OptimizeOptions<Outcome>, evaluator: Evaluator<Outcome>, random: () => number) {
  const { cases, budget, metric } = options;
  const halves = splitByPatient(cases, random);

  const planHalf = (half: number[], share: number) => {
    const order = orderStratified(cases, half, random);
    const minCount =
      1 + order.findIndex((_, rank) => rank + 1 >= MIN_CASE_COUNT && metric.isDefined(order.slice(0, rank + 1)));
    if (minCount === 0) {
      throw new UserError(
        "badData",
        `The ${cases.length} tuning cases are too few: each half, split by patient, needs at least ${MIN_CASE_COUNT} cases, and for an AUC 5 of each class.`,
        "Add cases to the tuning split.",
      );
    }
    let totalCost = 0;
    const costs = order.map((index) => (totalCost += evaluator.estimateCaseCost(index, 2)));
    const caseIndices = order.filter((_, rank) => costs[rank]! / share <= budget);
    return { caseIndices, cost: costs[caseIndices.length - 1]!, minBudget: Math.ceil(costs[minCount - 1]! / share) };
  };

  const selection = planHalf(halves.selection, SELECTION_SHARE);
  const confirmation = planHalf(halves.confirmation, CONFIRMATION_SHARE);
  const minBudget = Math.max(selection.minBudget, confirmation.minBudget);
  if (!Number.isInteger(budget) || budget < minBudget) {
    const message = `Invalid budget: expected an integer of at least ${minBudget} calls for these cases, got ${budget}.`;
    throw new UserError("badOption", message, "Raise the budget, or lower the number of reads.");
  }
  return { selection, confirmation };
}

/**
 * Searches for a better prompt on half of the tuning cases, then compares the best candidate with the original, once,
 * on the other half. The sequence of callback calls depends only on the options and the callbacks' results, so a run
 * that `signal` aborted (it rejects with the signal's reason) continues when it is repeated over a call store.
 */
export async function optimizePrompt<Outcome>(options: OptimizeOptions<Outcome>): Promise<OptimizeResult> {
  const { prompt, cases, metric, budget, onProgress, seed = 0 } = options;
  const random = createRandom(seed);
  const evaluator = new Evaluator(options);
  const { selection, confirmation } = planCases(options, evaluator, random);

  let phase: OptimizeProgress["phase"] = "search";
  const getState = () => ({
    calls: evaluator.callCount,
    candidates: search.candidates.map((candidate) => ({ ...candidate })),
    bestIndex: search.bestIndex,
  });
  const reportProgress = () => onProgress?.({ phase, ...getState() });
  const callLimit = budget - confirmation.cost;
  const search: PromptSearch<Outcome> = new PromptSearch(
    options,
    evaluator,
    selection.caseIndices,
    callLimit,
    random,
    reportProgress,
  );
  const stopReason = await search.runSearch();

  phase = "confirmation";
  reportProgress();
  const bestPrompt = search.candidates[search.bestIndex]!.prompt;
  const rows = await evaluator.evaluatePrompts([...new Set([prompt, bestPrompt])], confirmation.caseIndices);
  const before = metric.estimate(rows[0]!, confirmation.caseIndices);
  const after = metric.estimate(rows.at(-1)!, confirmation.caseIndices);
  let interval: OptimizeResult["interval"] = null;
  if (bestPrompt !== prompt) {
    const difference = computeDifference(createSubsample(cases, confirmation.caseIndices), before, after);
    const halfWidth = Number.isFinite(difference.standardError)
      ? difference.getCriticalValue() * difference.standardError
      : Infinity;
    interval = [Math.max(-1, difference.value - halfWidth), Math.min(1, difference.value + halfWidth)];
  }
  const isImproved = interval !== null && interval[0] > 0;
  return {
    ...getState(),
    prompt: isImproved ? bestPrompt : prompt,
    isImproved,
    before: before.value,
    after: after.value,
    interval,
    selectionCases: selection.caseIndices,
    confirmationCases: confirmation.caseIndices,
    stopReason,
  };
}

/** The conclusion of an optimization, in two or three sentences. `metricName` is, for example, "AUC". */
export function describeOptimization(result: OptimizeResult, metricName: string): string {
  const { before, after, interval, isImproved, confirmationCases, candidates } = result;
  const cases = `On ${confirmationCases.length} tuning cases that chose nothing`;
  if (!interval) {
    const reason =
      result.stopReason === "noErrors" ? "it made no error" : `none of ${candidates.length - 1} candidates beat it`;
    return `The prompt is kept: ${reason}. ${cases}, its ${metricName} is ${before.toFixed(3)}.`;
  }
  return (
    `${isImproved ? "The new prompt is better." : "No gain was confirmed, so the prompt is kept."} ${cases}, ` +
    `${metricName} is ${before.toFixed(3)} for the original and ${after.toFixed(3)} for the best candidate ` +
    `(95% interval of the gain: ${interval[0].toFixed(3)} to ${interval[1].toFixed(3)}).`
  );
}
