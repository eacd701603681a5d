import { assertOutcomeShape } from "./race";

export interface EvaluatorOptions<Outcome> {
  /** Returns, for each of `prompts`, one outcome for each of `caseIndices`. No pair is requested twice. */
  evaluate: (prompts: string[], caseIndices: number[]) => Promise<Outcome[][]>;
  /**
   * The most calls that one prompt takes on one case, whatever the call store holds. `isFirstEvaluation` is false once
   * another prompt has been evaluated on the case, so that stages upstream of the prompt can be charged once.
   */
  estimateCost: (caseIndex: number, isFirstEvaluation: boolean) => number;
  signal?: AbortSignal;
}

/** Memoizes outcomes by prompt and case, and charges each evaluation its estimated cost. */
export class Evaluator<Outcome> {
  callCount = 0;
  private readonly outcomes = new Map<string, Map<number, Outcome>>();
  private readonly evaluatedCases = new Set<number>();

  constructor(private readonly options: EvaluatorOptions<Outcome>) {}

  /** The outcomes of `prompt` so far, by case index. */
  getOutcomes(prompt: string): Map<number, Outcome> {
    if (!this.outcomes.has(prompt)) this.outcomes.set(prompt, new Map());
    return this.outcomes.get(prompt)!;
  }

  /** The cost of `promptCount` new prompts on one case. */
  estimateCaseCost(caseIndex: number, promptCount: number): number {
    if (promptCount === 0) return 0;
    const { estimateCost } = this.options;
    const firstCost = estimateCost(caseIndex, !this.evaluatedCases.has(caseIndex));
    const furtherCost = estimateCost(caseIndex, false);
    if (!(firstCost >= 0 && furtherCost >= 0)) {
      throw new Error(`"estimateCost" returned ${firstCost} and ${furtherCost} for case ${caseIndex}; expected ≥ 0.`);
    }
    return firstCost + (promptCount - 1) * furtherCost;
  }

  estimateCost(prompts: readonly string[], caseIndices: readonly number[]): number {
    const getCost = (index: number) => this.estimateCaseCost(index, this.findUnevaluated(prompts, index).length);
    return caseIndices.reduce((sum, index) => sum + getCost(index), 0);
  }

  async evaluatePrompts(prompts: readonly string[], caseIndices: readonly number[]): Promise<Outcome[][]> {
    this.callCount += this.estimateCost(prompts, caseIndices);
    // Cases that lack the same prompts form one request.
    const requests = new Map<string, { prompts: string[]; caseIndices: number[] }>();
    for (const caseIndex of caseIndices) {
      const missing = this.findUnevaluated(prompts, caseIndex);
      if (missing.length === 0) continue;
      const key = missing.map((prompt) => prompts.indexOf(prompt)).join();
      if (!requests.has(key)) requests.set(key, { prompts: missing, caseIndices: [] });
      requests.get(key)!.caseIndices.push(caseIndex);
    }
    for (const request of requests.values()) {
      this.options.signal?.throwIfAborted();
      const rows = await this.options.evaluate(request.prompts, request.caseIndices);
      this.options.signal?.throwIfAborted();
      assertOutcomeShape(rows, request.prompts.length, request.caseIndices.length);
      request.caseIndices.forEach((caseIndex, column) => {
        this.evaluatedCases.add(caseIndex);
        request.prompts.forEach((prompt, row) => this.getOutcomes(prompt).set(caseIndex, rows[row]![column]!));
      });
    }
    return prompts.map((prompt) => caseIndices.map((index) => this.getOutcomes(prompt).get(index)!));
  }

  private findUnevaluated(prompts: readonly string[], caseIndex: number): string[] {
    return prompts.filter((prompt) => !this.getOutcomes(prompt).has(caseIndex));
  }
}
