import type { Candidate } from "../../core/optimization";
import type { Evaluator } from "./evaluator";
import { raceArms, type RaceSettings } from "./race";
import { shuffleItems } from "./sampling";
import type { OptimizeOptions, OptimizeResult, ProposalRequest } from "./types";

/** The errors that one proposal sees, and on which its candidate is screened. */
const ERROR_COUNT = 4;
/** A wrong decision costs the search one edit, and the confirmation guards the result, so these races end early. */
const RACE_SETTINGS: RaceSettings = { initialCaseCount: 20, growthFactor: 1.4, tolerance: 0.01, dropThreshold: 0.8 };
/** Smaller differences are rounding error. */
const EPSILON = 1e-12;
/** The search ends after this many consecutive invalid or duplicate proposals. */
const MAX_UNUSABLE_PROPOSALS = 20;

type StopReason = OptimizeResult["stopReason"];

/** Proposes edits of the best prompt so far and races them against it, on the selection cases alone. */
export class PromptSearch<Outcome> {
  readonly candidates: Candidate[] = [];
  bestIndex = 0;
  private unusableCount = 0;

  constructor(
    private readonly options: OptimizeOptions<Outcome>,
    private readonly evaluator: Evaluator<Outcome>,
    /** In stratified order. */
    private readonly caseIndices: readonly number[],
    private readonly callLimit: number,
    private readonly random: () => number,
    private readonly reportProgress: () => void,
  ) {
    const { prompt } = options;
    this.candidates.push({ prompt, parentIndex: null, status: "best", error: null, value: null, caseCount: 0 });
  }

  async runSearch(): Promise<StopReason> {
    for (;;) {
      const errorCases = await this.findErrorCases();
      if (!Array.isArray(errorCases)) return errorCases;
      const shown = shuffleItems(errorCases, this.random).slice(0, ERROR_COUNT);
      const screeningCost = shown.reduce((sum, index) => sum + this.evaluator.estimateCaseCost(index, 1), 0);
      if (!this.canAfford(1 + screeningCost)) return "budget";
      const candidate = await this.proposeCandidate(shown);
      this.reportProgress();
      if (this.unusableCount === MAX_UNUSABLE_PROPOSALS) return "noUsableProposals";
      if (candidate.status === "racing" && !(await this.raceCandidate(candidate))) return "budget";
    }
  }

  private get best(): Candidate {
    return this.candidates[this.bestIndex]!;
  }

  private canAfford(cost: number): boolean {
    return this.evaluator.callCount + cost <= this.callLimit;
  }

  private drawSeed(): number {
    return Math.floor(this.random() * 2 ** 31);
  }

  private estimateMetric(outcomes: Map<number, Outcome>) {
    const { metric } = this.options;
    const caseIndices = [...outcomes.keys()];
    return metric.isDefined(caseIndices) ? metric.estimate([...outcomes.values()], caseIndices) : null;
  }

  /** The cases that lower the best prompt's metric most. It evaluates further cases until there are enough. */
  private async findErrorCases(): Promise<number[] | StopReason> {
    const { prompt } = this.best;
    const outcomes = this.evaluator.getOutcomes(prompt);
    for (;;) {
      const estimate = this.estimateMetric(outcomes);
      const influences = [...outcomes.keys()].map((index, rank) => ({ index, share: estimate?.influence[rank] ?? 0 }));
      // A metric below 1 with no variation, such as an accuracy of 0, has every case as an error.
      const isUniform =
        estimate !== null && estimate.value < 1 && influences.every(({ share }) => Math.abs(share) < EPSILON);
      const errors = influences
        .filter(({ share }) => isUniform || share < -EPSILON)
        .map(({ index }) => index)
        .filter((index) => !this.options.metric.isBestOutcome?.(outcomes.get(index)!, index));
      const batch = this.caseIndices.filter((index) => !outcomes.has(index)).slice(0, RACE_SETTINGS.initialCaseCount);
      if (errors.length >= ERROR_COUNT || batch.length === 0) return errors.length > 0 ? errors : "noErrors";
      if (!this.canAfford(this.evaluator.estimateCost([prompt], batch))) return "budget";
      await this.evaluator.evaluatePrompts([prompt], batch);
      this.reportProgress();
    }
  }

  private async proposeCandidate(errorCases: number[]): Promise<Candidate> {
    const { propose, validate, signal } = this.options;
    const outcomes = this.evaluator.getOutcomes(this.best.prompt);
    const request: ProposalRequest<Outcome> = {
      prompt: this.best.prompt,
      errors: errorCases.map((caseIndex) => ({ caseIndex, outcome: outcomes.get(caseIndex)! })),
      seed: this.drawSeed(),
    };
    signal?.throwIfAborted();
    this.evaluator.callCount++;
    const proposal = await propose(request);
    signal?.throwIfAborted();

    const { prompt } = proposal;
    const error = proposal.error ?? validate(prompt);
    let status: Candidate["status"] = "racing";
    if (error !== null) status = "invalid";
    else if (this.candidates.some((other) => other.prompt === prompt && other.status !== "screened"))
      status = "duplicate";
    this.unusableCount = status === "racing" ? 0 : this.unusableCount + 1;
    if (status === "racing" && !(await this.screenCandidate(prompt, errorCases))) status = "screened";
    const candidate = { prompt, parentIndex: this.bestIndex, status, error, value: null, caseCount: 0 };
    this.candidates.push(candidate);
    return candidate;
  }

  /** Whether any outcome of `prompt` on `errorCases` would raise the best prompt's metric. */
  private async screenCandidate(prompt: string, errorCases: number[]): Promise<boolean> {
    const [outcomes] = await this.evaluator.evaluatePrompts([prompt], errorCases);
    const current = this.evaluator.getOutcomes(this.best.prompt);
    const currentValue = this.estimateMetric(current)!.value;
    return errorCases.some((caseIndex, rank) => {
      const substituted = new Map(current).set(caseIndex, outcomes![rank]!);
      return this.estimateMetric(substituted)!.value > currentValue + EPSILON;
    });
  }

  /** Races `candidate` against the best prompt, whose outcomes are mostly memoized. False if the budget ends the race. */
  private async raceCandidate(candidate: Candidate): Promise<boolean> {
    const arms = [this.best, candidate];
    const getPrompts = (armIndices: number[]) => armIndices.map((index) => arms[index]!.prompt);
    const result = await raceArms({
      ...RACE_SETTINGS,
      armCount: arms.length,
      cases: this.options.cases,
      caseIndices: this.caseIndices,
      metric: this.options.metric,
      signal: this.options.signal,
      seed: this.drawSeed(),
      evaluate: (armIndices, batch) => this.evaluator.evaluatePrompts(getPrompts(armIndices), batch),
      canEvaluate: (armIndices, batch) => this.canAfford(this.evaluator.estimateCost(getPrompts(armIndices), batch)),
      onProgress: (progress) => {
        progress.arms.forEach(({ value, caseCount }, index) => Object.assign(arms[index]!, { value, caseCount }));
        this.reportProgress();
      },
    });
    if (!result.isComplete) candidate.status = "unfinished";
    else if (result.leaderIndex === 0) candidate.status = "dropped";
    else {
      this.best.status = "superseded";
      candidate.status = "best";
      this.bestIndex = this.candidates.indexOf(candidate);
    }
    this.reportProgress();
    return result.isComplete;
  }
}
