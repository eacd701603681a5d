// What the optimizer shows, in the terminal and in the study panel.

import * as z from "zod";
import type { Interval } from "./analysis";
import { ModelName } from "./files";

export const OptimizationRequest = z.object({
  /** By default, the study's only arm. */
  arm: z.string().optional(),
  /** The stage whose prompt is improved. By default, the arm's last stage with a prediction. */
  stage: z.string().optional(),
  /** The most calls to make. */
  budget: z.int().min(1),
  /** By default, the model in the proposer's prompt file, or else the stage's. */
  proposerModel: ModelName.optional(),
});
export type OptimizationRequest = z.infer<typeof OptimizationRequest>;

export interface Candidate {
  /** The whole prompt file; for an invalid candidate, possibly the proposer's reply. */
  prompt: string;
  /** The candidate that it is an edit of; null for the original, whose index is 0. */
  parentIndex: number | null;
  /**
   * `screened`: it did no better on the errors that its proposer saw. `dropped`: it lost its race.
   * `superseded`: it was the best until a later candidate won. `unfinished`: the budget ended first.
   */
  status: "invalid" | "duplicate" | "screened" | "racing" | "dropped" | "unfinished" | "best" | "superseded";
  /** Why it is invalid. */
  error: string | null;
  /** The metric in its last race, and that race's cases. Selection biases it upward. */
  value: number | null;
  caseCount: number;
}

export interface OptimizationResult {
  /** Whether `interval` lies above zero. Otherwise the original prompt is kept. */
  isImproved: boolean;
  /** The metric of the original and of the best candidate, on tuning cases that chose nothing. */
  before: number;
  after: number;
  /** The paired 95% interval of `after − before`; null where the original remained the best. */
  interval: Interval | null;
  selectionCaseCount: number;
  confirmationCaseCount: number;
  stopReason: "budget" | "noErrors" | "noUsableProposals";
  /** The conclusion, in two or three sentences. */
  summary: string;
}

/** The state of an optimization. */
export interface Optimization {
  arm: string;
  stage: string;
  /** The name of the original prompt. */
  promptName: string;
  metric: string;
  budget: number;
  /** The calls sent to a model so far. */
  calls: number;
  /** The part of the budget that is used. It counts a call whether or not the store held it. */
  charged: number;
  phase: "search" | "confirmation" | "finished";
  candidates: Candidate[];
  bestIndex: number;
  result: OptimizationResult | null;
}

const STATUS_DESCRIPTIONS: Record<Candidate["status"], string> = {
  invalid: "invalid",
  duplicate: "repeats an earlier one",
  screened: "fixed none of the errors shown",
  racing: "racing",
  dropped: "lost its race",
  unfinished: "the budget ended its race",
  best: "the best so far",
  superseded: "the best until a later one won",
};

export const getCandidateName = (index: number) => (index === 0 ? "original" : `candidate ${index}`);

export const describeCandidateStatus = ({ status, error }: Candidate) =>
  STATUS_DESCRIPTIONS[status] + (error === null ? "" : `: ${error}`);

export function describeOptimizationProgress(optimization: Optimization): string {
  const { charged, budget, phase, candidates, bestIndex, metric } = optimization;
  const { value, caseCount } = candidates[bestIndex]!;
  const score = value === null ? "" : ` (${metric} ${value.toFixed(3)} on ${caseCount} cases)`;
  const step = phase === "search" ? `${candidates.length - 1} proposed` : "confirming";
  return `${charged} of ${budget} calls · ${step} · best so far: ${getCandidateName(bestIndex)}${score}`;
}
