import type { CountRange, FailureReason } from "../../core/analysis";
import { compareText, countEach } from "../datasets/text";

const MAX_REASON_COUNT = 3;

/** The range and lower median of `counts`; null if it is empty. */
export function computeCountRange(counts: readonly number[]): CountRange | null {
  if (counts.length === 0) return null;
  const sorted = Uint32Array.from(counts).sort();
  return { min: sorted[0]!, median: sorted[(sorted.length - 1) >> 1]!, max: sorted.at(-1)! };
}

/** The most frequent errors among `results`. */
export function countFailureReasons(results: readonly { error?: string }[]): FailureReason[] {
  return [...countEach(results.flatMap(({ error }) => error ?? []))]
    .map(([reason, caseCount]) => ({ reason, caseCount }))
    .sort((a, b) => b.caseCount - a.caseCount || compareText(a.reason, b.reason))
    .slice(0, MAX_REASON_COUNT);
}
