import type { Candidate } from "../../core/optimization";
import type { EvaluatorOptions } from "./evaluator";
import type { Metric } from "./metrics";
import type { TuningCase } from "./sampling";

/** A proposed prompt. With an `error`, `prompt` is the unusable reply, which is listed and not evaluated. */
export interface Proposal {
  prompt: string;
  error?: string;
}

export interface ProposalRequest<Outcome> {
  /** The best prompt so far, and some selection cases on which it did badly. */
  prompt: string;
  errors: { caseIndex: number; outcome: Outcome }[];
  /** The sampling seed of this proposal's call. */
  seed: number;
}

export interface OptimizeOptions<Outcome> extends EvaluatorOptions<Outcome> {
  prompt: string;
  /** The tuning cases, and never a held-out one. */
  cases: readonly TuningCase[];
  metric: Metric<Outcome>;
  /** The most calls to make. Each call of `propose` is charged as one. */
  budget: number;
  propose: (request: ProposalRequest<Outcome>) => Promise<Proposal>;
  /** Returns why `prompt` must not be used, or null if it is valid. */
  validate: (prompt: string) => string | null;
  seed?: number;
  onProgress?: (progress: OptimizeProgress) => void;
}

export interface OptimizeProgress {
  phase: "search" | "confirmation";
  /** The calls charged to the budget, including those that the call store answered. */
  calls: number;
  candidates: Candidate[];
  bestIndex: number;
}

export interface OptimizeResult extends Omit<OptimizeProgress, "phase"> {
  /** The best candidate if `isImproved`, and otherwise the original. */
  prompt: string;
  /** Whether `interval` lies above zero. */
  isImproved: boolean;
  /** The metric of the original and of the best candidate, on the confirmation cases. */
  before: number;
  after: number;
  /** The paired 95% interval of `after − before`; null where the original remained the best. */
  interval: [number, number] | null;
  selectionCases: number[];
  confirmationCases: number[];
  stopReason: "budget" | "noErrors" | "noUsableProposals";
}
