import { type Case, listSources } from "../../core/case";
import { groupBy } from "../datasets/text";
import type { Services } from "../services";
import type { Plan } from "./plan";
import type { PlannedArm } from "./planned-arm";

/** Shard `index` of `count`, counted from 1. */
export interface Shard {
  index: number;
  count: number;
}

export interface IndexedCase {
  index: number;
  item: Case;
  /** The arms to evaluate; all by default. */
  armIndices?: number[];
}

export const isInShard = (index: number, shard?: Shard) => !shard || index % shard.count === shard.index - 1;

/** The classes take turns, so that a running or stopped study already has an AUC. */
function interleaveClasses(cases: IndexedCase[]): IndexedCase[] {
  // An archive is read front to back, and is mixed as it is.
  if (!cases[0] || typeof cases[0].item.target !== "number" || listSources(cases[0].item)[0]!.kind === "npz")
    return cases;
  const classes = [...groupBy(cases, ({ item }) => item.target).values()];
  const entries = classes.flatMap((members) =>
    members.map((entry, rank) => ({ entry, position: rank / members.length })),
  );
  return entries.sort((a, b) => a.position - b.position || a.entry.index - b.entry.index).map(({ entry }) => entry);
}

/** A shard's cases that are not complete, in the order of work, and the number of all its cases. */
export function findRemainingWork(
  { run, study }: Plan,
  shard?: Shard,
  caseIndices: readonly number[] = [...study.cases.keys()],
): { remaining: IndexedCase[]; caseCount: number } {
  const isComplete = run.createCompletenessTest();
  const complete = new Set(
    run
      .listResults()
      .flatMap((result) =>
        isInShard(result.index, shard) && isComplete(result) && !run.mayLackCalls(result) ? result.index : [],
      ),
  );
  const cases = caseIndices.flatMap((index) => (isInShard(index, shard) ? { index, item: study.cases[index]! } : []));
  return { remaining: interleaveClasses(cases.filter(({ index }) => !complete.has(index))), caseCount: cases.length };
}

/** One arm for each specialist that the study has yet to train. */
export function listUntrainedArms({ specialists }: Services, { arms }: Plan): PlannedArm[] {
  const armsById = new Map(arms.filter(({ spec }) => spec.train).map((arm) => [arm.specialist!.id, arm]));
  return [...armsById].flatMap(([id, arm]) => (specialists.getState(id)?.finished ? [] : arm));
}
