import type { Votes } from "../../core/read";
import type { CaseRow } from "../../core/results";
import { type Tally, tallyVotes } from "../../core/tally";
import type { Task } from "../../core/task";

/** A case's votes, as the statistics of classification need them. */
export interface ClassifiedCase {
  index: number;
  id: string;
  label: number | null;
  patient: string | null;
  error?: string;
  arms: Votes[];
  comparators?: (number[] | null)[];
  metadata?: Record<string, string>;
}

/** The analysis and the rows need the same tallies, and so does each refresh during a run. Stored votes never change. */
const talliesByVotes = new WeakMap<Votes, Tally>();

function getTally(votes: Votes, classCount: number): Tally {
  let tally = talliesByVotes.get(votes);
  if (tally?.counts.length !== classCount) talliesByVotes.set(votes, (tally = tallyVotes(votes, classCount)));
  return tally;
}

/** The tally of an arm or, after the arms, of a comparator, whose values stand for shares. */
export function tallyArm({ arms, comparators }: ClassifiedCase, armIndex: number, classCount: number): Tally {
  const votes = arms[armIndex];
  if (votes) return getTally(votes, classCount);
  return { ...tallyVotes({ votes: [], soft: [] }, classCount), shares: comparators?.[armIndex - arms.length] ?? null };
}

/** A comparator's score need not be a probability. */
const clampToUnit = (value: number) => Math.min(1, Math.max(0, value));

function computeDisagreement(allShares: readonly (number[] | null)[]): number | null {
  const scored = allShares.filter((shares) => shares !== null);
  if (scored.length < 2) return null;
  const ranges = scored[0]!.map((_, classIndex) => {
    const values = scored.map((shares) => clampToUnit(shares[classIndex]!));
    return Math.max(...values) - Math.min(...values);
  });
  return Math.max(...ranges);
}

/** Each arm's share for the disease or, with no disease named, for the true class. */
export function scoreCase(
  { classes, positive }: Task,
  { index, id, label, arms, comparators = [] }: ClassifiedCase,
): CaseRow {
  const allShares = [...arms.map((votes) => getTally(votes, classes.length).shares), ...comparators];
  const scores = allShares.map((shares) => shares?.[positive ?? label ?? -1] ?? null);
  const errors = allShares.map((shares) => (shares && label !== null ? 1 - clampToUnit(shares[label]!) : null));
  return { index, id, target: label, scores, errors, disagreement: computeDisagreement(allShares) };
}
