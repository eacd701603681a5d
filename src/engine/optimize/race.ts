import { UserError } from "../../core/errors";
import { computeDifference, createSubsample, type Metric } from "./metrics";
import { createRandom, orderStratified, type TuningCase } from "./sampling";

export interface RaceSettings {
  /** The cases of the first round. */
  initialCaseCount: number;
  /** The factor by which each round enlarges the set of cases. */
  growthFactor: number;
  /** An arm that would lead by less than this on all the cases need not be kept. */
  tolerance: number;
  /** How many standard errors an arm must be from leading by `tolerance` to be dropped. */
  dropThreshold: number;
}

export const DEFAULT_RACE_SETTINGS: RaceSettings = {
  initialCaseCount: 40,
  growthFactor: 1.2,
  tolerance: 0.01,
  dropThreshold: 2.4,
};

export interface RaceOptions<Outcome> extends Partial<RaceSettings> {
  armCount: number;
  cases: readonly TuningCase[];
  /** The cases to race on; all of `cases` by default. */
  caseIndices?: readonly number[];
  metric: Metric<Outcome>;
  /** Returns, for each of `armIndices`, one outcome for each of `caseIndices`. No pair is requested twice. */
  evaluate: (armIndices: number[], caseIndices: number[]) => Promise<Outcome[][]>;
  /** Called before each round with the arguments of `evaluate`; false ends the race. */
  canEvaluate?: (armIndices: number[], caseIndices: number[]) => boolean;
  seed?: number;
  signal?: AbortSignal;
  onProgress?: (result: RaceResult) => void;
}

export interface RaceArm {
  /** It was evaluated on the first `caseCount` of `caseOrder`. */
  caseCount: number;
  /** The metric on those cases. */
  value: number | null;
  /** The round (from 1) that dropped it, that round's leader, and the leader's value minus its own. */
  dropped: { round: number; leaderIndex: number; deficit: number } | null;
}

export interface RaceResult {
  arms: RaceArm[];
  /** The best remaining arm, and the first of equals; null until the metric has a value. */
  leaderIndex: number | null;
  caseOrder: number[];
  /** The (arm, case) pairs evaluated, of `armCount × caseOrder.length` in a full sweep. */
  evaluationCount: number;
  /** Whether one arm remains, or the remaining arms have been evaluated on every case. */
  isComplete: boolean;
}

/**
 * Evaluates arms on growing stratified sets of cases, and drops those that are clearly behind the leader. The question
 * is which arm would lead on all the cases, so the standard error has the finite-population correction.
 */
export async function raceArms<Outcome>(options: RaceOptions<Outcome>): Promise<RaceResult> {
  const { armCount, cases, metric, evaluate, canEvaluate, signal, onProgress } = options;
  const { initialCaseCount, growthFactor, tolerance, dropThreshold } = { ...DEFAULT_RACE_SETTINGS, ...options };
  const caseOrder = orderStratified(cases, options.caseIndices ?? [...cases.keys()], createRandom(options.seed ?? 0));
  if (!Number.isInteger(armCount) || armCount < 1 || caseOrder.length === 0) {
    const message = `A race needs at least one arm and one case; got ${armCount} and ${caseOrder.length}.`;
    throw new UserError("badData", message, "Check the study's arms and its tuning split.");
  }
  const arms = Array.from({ length: armCount }, (): RaceArm => ({ caseCount: 0, value: null, dropped: null }));
  const outcomes = arms.map((): Outcome[] => []);
  let remaining = [...arms.keys()];
  let result: RaceResult = { arms, leaderIndex: null, caseOrder, evaluationCount: 0, isComplete: false };

  for (let round = 1, previousCount = 0; !result.isComplete; round++) {
    signal?.throwIfAborted();
    const targetCount = Math.max(initialCaseCount, previousCount + 1, Math.ceil(previousCount * growthFactor));
    const caseIndices = caseOrder.slice(0, targetCount);
    const batch = caseIndices.slice(previousCount);
    if (canEvaluate && !canEvaluate(remaining, batch)) break;
    const rows = await evaluate(remaining, batch);
    signal?.throwIfAborted();
    assertOutcomeShape(rows, remaining.length, batch.length);
    const evaluationCount = result.evaluationCount + remaining.length * batch.length;
    previousCount = caseIndices.length;

    const isDefined = metric.isDefined(caseIndices);
    const scored = remaining.flatMap((armIndex, rowIndex) => {
      outcomes[armIndex] = outcomes[armIndex]!.concat(rows[rowIndex]!);
      const estimate = isDefined ? metric.estimate(outcomes[armIndex], caseIndices) : null;
      arms[armIndex] = { caseCount: caseIndices.length, value: estimate?.value ?? null, dropped: null };
      return estimate ? [{ armIndex, estimate }] : [];
    });
    const [leader, ...followers] = scored.sort((a, b) => b.estimate.value - a.estimate.value);
    const unseenShare = 1 - caseIndices.length / caseOrder.length;
    if (leader && unseenShare > 0) {
      const sample = createSubsample(cases, caseIndices);
      for (const { armIndex, estimate } of followers) {
        const { value: deficit, standardError } = computeDifference(sample, estimate, leader.estimate);
        if (deficit + tolerance > dropThreshold * standardError * Math.sqrt(unseenShare)) {
          arms[armIndex]!.dropped = { round, leaderIndex: leader.armIndex, deficit };
        }
      }
      remaining = remaining.filter((armIndex) => !arms[armIndex]!.dropped);
    }
    const isComplete = unseenShare === 0 || (leader !== undefined && remaining.length === 1);
    result = { arms: [...arms], leaderIndex: leader?.armIndex ?? null, caseOrder, evaluationCount, isComplete };
    onProgress?.(result);
  }
  return result;
}

export function assertOutcomeShape(rows: readonly (readonly unknown[])[], rowCount: number, caseCount: number): void {
  if (rows.length === rowCount && rows.every((row) => row.length === caseCount)) return;
  const lengths = rows.map((row) => row.length).join(", ");
  throw new Error(`"evaluate" returned rows of lengths [${lengths}]; expected ${rowCount} of length ${caseCount}.`);
}
