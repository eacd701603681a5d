import jStat from "jstat";
import { runSignTest, Z95 } from "../../core/binomial";
import type { PairedDifference } from "../../core/estimates";
import { invertTest } from "./test-inversion";
import type { Sample } from "./sample";

interface PairCounts {
  pairCount: number;
  /** The discordant pairs, by which outcome is 1. */
  armOnlyCount: number;
  referenceOnlyCount: number;
  /** The factor by which repeated patients inflate the variance under the null hypothesis; at least 1. */
  designEffect: number;
}

function countPairs({ byPatient, patientEnds }: Sample, arm: Float64Array, reference: Float64Array): PairCounts {
  const counts = { pairCount: 0, armOnlyCount: 0, referenceOnlyCount: 0 };
  let squaredDifferenceSum = 0;
  let squaredSizeSum = 0;
  let offset = 0;
  for (const end of patientEnds) {
    let patientDifference = 0;
    let patientSize = 0;
    for (; offset < end; offset++) {
      const index = byPatient[offset]!;
      const difference = arm[index]! - reference[index]!;
      if (Number.isNaN(difference)) continue;
      if (difference > 0) counts.armOnlyCount++;
      if (difference < 0) counts.referenceOnlyCount++;
      patientDifference += difference;
      patientSize++;
    }
    counts.pairCount += patientSize;
    squaredDifferenceSum += patientDifference ** 2;
    squaredSizeSum += patientSize ** 2;
  }
  const discordantCount = counts.armOnlyCount + counts.referenceOnlyCount;
  // Without a discordant pair the correlation within patients is unknown, and is taken to be 1.
  const designEffect = discordantCount > 0 ? squaredDifferenceSum / discordantCount : squaredSizeSum / counts.pairCount;
  return { ...counts, designEffect: Math.max(1, designEffect) };
}

/** McNemar's exact test. With repeated patients, both discordant counts are divided by the design effect. */
function computeExactP({ armOnlyCount, referenceOnlyCount, designEffect }: PairCounts): number {
  if (designEffect === 1 || armOnlyCount === referenceOnlyCount) return runSignTest(armOnlyCount, referenceOnlyCount);
  const larger = Math.max(armOnlyCount, referenceOnlyCount) / designEffect;
  const smaller = Math.min(armOnlyCount, referenceOnlyCount) / designEffect;
  // The binomial tail probability, for counts that need not be integers.
  return Math.min(1, 2 * jStat.ibeta(0.5, larger, smaller + 1));
}

/** The continuity correction, in pairs, with which the score test of no difference gives the exact `p`. It is about 1. */
function computeCorrection({ armOnlyCount, referenceOnlyCount, designEffect }: PairCounts, p: number): number {
  const statistic = -jStat.normal.inv(p / 2, 0, 1);
  const error = Math.sqrt(designEffect * (armOnlyCount + referenceOnlyCount));
  return Math.max(0, Math.abs(armOnlyCount - referenceOnlyCount) - statistic * error);
}

/** The absolute value of Tango's (1998) score statistic for a true difference of `hypothesis`. */
function computeScoreStatistic(counts: PairCounts, hypothesis: number, correction: number): number {
  const { pairCount, armOnlyCount, referenceOnlyCount, designEffect } = counts;
  const residual = Math.abs(armOnlyCount - referenceOnlyCount - pairCount * hypothesis) - correction;
  if (residual <= 0) return 0;
  // The constrained maximum-likelihood probability of a reference-only pair is the larger root of a quadratic.
  const linear = (2 * pairCount - armOnlyCount + referenceOnlyCount) * hypothesis - armOnlyCount - referenceOnlyCount;
  const constant = -referenceOnlyCount * hypothesis * (1 - hypothesis);
  const probability = (Math.sqrt(Math.max(0, linear ** 2 - 8 * pairCount * constant)) - linear) / (4 * pairCount);
  return residual / Math.sqrt(designEffect * pairCount * (2 * probability + hypothesis * (1 - hypothesis)));
}

/**
 * The mean of `arm` minus that of `reference`, with McNemar's exact test and an interval that excludes 0 iff p < 0.05.
 * Outcomes are 0 or 1, and NaN for a case that is not scored. Null if no case has both outcomes.
 */
export function computePairedDifference(
  sample: Sample,
  arm: Float64Array,
  reference: Float64Array,
): PairedDifference | null {
  const counts = countPairs(sample, arm, reference);
  if (counts.pairCount === 0) return null;
  const difference = (counts.armOnlyCount - counts.referenceOnlyCount) / counts.pairCount;
  const p = computeExactP(counts);
  const correction = computeCorrection(counts, p);
  return {
    cases: counts.pairCount,
    difference,
    interval: invertTest(
      difference,
      [-1, 1],
      (hypothesis) => computeScoreStatistic(counts, hypothesis, correction) <= Z95,
    ),
    p,
  };
}
