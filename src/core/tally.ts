import { NO_VOTE, type Votes } from "./read";

export interface Tally {
  /** Valid votes for each class. */
  counts: number[];
  valid: number;
  invalid: number;
  /** Those of the invalid ones that were refusals. */
  refused: number;
  failed: number;
  pending: number;
  /** The valid votes that have probabilities. */
  softCount: number;
  /** Each class's share of the valid votes (weighted, with a verifier); null without any. */
  shares: number[] | null;
  /** Each class's mean probability over the reads that have one; null without any. */
  soft: number[] | null;
}

/** Scores a case from all its reads, or from those whose indices are given. */
export function tallyVotes(reads: Votes, classes: number, indices?: readonly number[]): Tally {
  const counts = new Array<number>(classes).fill(0);
  const weighted = counts.slice();
  const soft = counts.slice();
  let valid = 0;
  let invalid = 0;
  let failed = 0;
  let pending = 0;
  let weightSum = 0;
  let softWeightSum = 0;
  let softCount = 0;
  for (let position = 0; position < (indices ?? reads.votes).length; position++) {
    const index = indices?.[position] ?? position;
    const vote = reads.votes[index] ?? NO_VOTE.pending;
    if (vote === NO_VOTE.invalid) invalid++;
    else if (vote === NO_VOTE.failed) failed++;
    else if (vote === NO_VOTE.pending) pending++;
    else {
      const weight = reads.weights?.[index] ?? 1;
      valid++;
      counts[vote]!++;
      const credit = reads.credits?.[index];
      weighted[credit === undefined ? vote : 1]! += weight * (credit ?? 1);
      if (credit !== undefined) weighted[0]! += weight * (1 - credit);
      weightSum += weight;
      const probabilities = reads.soft[index];
      if (!probabilities) continue;
      softCount++;
      softWeightSum += weight;
      for (let c = 0; c < classes; c++) soft[c]! += weight * probabilities[c]!;
    }
  }
  const divide = (sums: number[], total: number) => (total > 0 ? sums.map((sum) => sum / total) : null);
  return {
    counts,
    valid,
    invalid,
    refused: reads.refusalCount ?? 0,
    failed,
    pending,
    softCount,
    shares: divide(weighted, weightSum),
    soft: divide(soft, softWeightSum),
  };
}
