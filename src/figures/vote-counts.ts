// The N that stands beside a figure is the number of valid votes a case, which can be below the planned one.
import type { CountRange } from "../core/analysis";

interface CountedArm {
  name: string;
  samples: number;
  /** Over the scored cases; null if there are none. */
  validVotes: CountRange | null;
}

/** Whether a scored case has fewer valid votes than the arm planned. */
export const hasMissingVotes = ({ samples, validVotes }: CountedArm) => validVotes !== null && validVotes.min < samples;

/** "16", or "1–16" where the cases differ. */
export function formatCountRange(range: CountRange | null): string {
  if (!range) return "0";
  return range.min === range.max ? String(range.min) : `${range.min}–${range.max}`;
}

/** "16", or "1–16 (median 5)". */
export function formatCountRangeWithMedian(range: CountRange | null): string {
  return formatCountRange(range) + (range && range.min < range.max ? ` (median ${range.median})` : "");
}

/** A column with each arm's real N, which a table has only if some arm's is not the planned one. */
export function createVoteColumn(arms: readonly CountedArm[]) {
  const isShown = arms.some(hasMissingVotes);
  return {
    head: isShown ? ["N"] : [],
    /** `range` is undefined for a comparator, which has no votes. */
    getCells: (range?: CountRange | null) => (isShown ? [range === undefined ? "" : formatCountRange(range)] : []),
  };
}

/** The arm, with its real N in its name if that is not the planned one. For a plot's legend. */
export function labelWithVoteCount<Arm extends CountedArm>(arm: Arm): Arm {
  return hasMissingVotes(arm) ? { ...arm, name: `${arm.name} (N = ${formatCountRange(arm.validVotes)})` } : arm;
}

/** A sentence on the arms whose real N is not the planned one; undefined if there are none. */
export function describeVoteCounts(arms: readonly CountedArm[], unit = "case"): string | undefined {
  const parts = arms
    .filter(hasMissingVotes)
    .map(({ name, samples, validVotes }) => `${formatCountRangeWithMedian(validVotes)} of ${samples} in ${name}`);
  return parts.length > 0 ? `Valid votes per scored ${unit}: ${parts.join("; ")}.` : undefined;
}
