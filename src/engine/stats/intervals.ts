import type { Interval, IntervalEstimate, Paired, Ranking, Rate } from "../../core/analysis";
import { computeWilsonInterval, Z95 } from "../../core/binomial";
import { computeNullError, testAucDifference } from "./auc-difference";
import { estimateAp, estimateAuc, hasBothClasses, type Levels, intersectLevels } from "./ranking";
import {
  averageEstimates,
  computeSpread,
  getCriticalValue,
  type Estimate,
  estimateMean,
  poolClasses,
  type Sample,
  type Spread,
  subtractEstimates,
  sum,
} from "./sample";
import { invertTest } from "./test-inversion";

/** A symmetric interval for the log-odds, which is asymmetric on the original scale and stays within [0, 1]. */
function computeLogitInterval(value: number, spread: Spread): Interval {
  const factor = Math.exp((getCriticalValue(spread) * spread.error) / (value * (1 - value)));
  return [value / (value + (1 - value) * factor), value / (value + (1 - value) / factor)];
}

/** Newcombe's (2006) score interval, whose variance comes from the class sizes and the AUC under test alone. */
function computeScoreInterval(value: number, positives: number, negatives: number): Interval {
  const sizeFactor = (positives + negatives) / 2 - 1;
  const computeVariance = (auc: number) =>
    (auc * (1 - auc) * (1 + sizeFactor * ((1 - auc) / (2 - auc) + auc / (1 + auc)))) / (positives * negatives);
  return invertTest(value, [0, 1], (auc) => (auc - value) ** 2 <= Z95 ** 2 * computeVariance(auc));
}

/** The patient counts of the rarest target class and of all other classes, for the fallback intervals. */
export function getClassSizes({ classPatients }: Spread, targets: readonly Levels[]): [number, number] {
  const rarest = Math.min(...targets.filter(hasBothClasses).map(({ target }) => classPatients[target]!));
  return [rarest, sum(classPatients) - rarest];
}

/** With fewer patients in either class, the variance estimate is unreliable. */
const MIN_PATIENT_COUNT = 5;

function isVarianceReliable(spread: Spread, targets: readonly Levels[]): boolean {
  const hasEnoughPatients = (levels: Levels) =>
    hasBothClasses(levels) && Math.min(...getClassSizes(spread, [levels])) >= MIN_PATIENT_COUNT;
  return !Number.isNaN(spread.error) && targets.some(hasEnoughPatients);
}

export function computeAucInterval(value: number, spread: Spread, targets: readonly Levels[]): Interval {
  return isVarianceReliable(spread, targets)
    ? computeLogitInterval(value, spread)
    : computeScoreInterval(value, ...getClassSizes(spread, targets));
}

export function computeApInterval(value: number, spread: Spread, targets: readonly Levels[]): Interval {
  if (isVarianceReliable(spread, targets)) return computeLogitInterval(value, spread);
  const [positives] = getClassSizes(spread, targets);
  return computeWilsonInterval(value * positives, positives);
}

/** AUC and AP, averaged over `targets`: the classes of a macro average, or single reads. */
export function computeRanking(sample: Sample, targets: readonly Levels[], scored: number): Ranking {
  const auc = estimateMeanAuc(targets);
  const ap = averageEstimates(iterateEstimates(targets, estimateAp));
  return {
    scored,
    auc: auc && auc.value,
    aucInterval: auc && computeAucInterval(auc.value, computeSpread(sample, auc.influence), targets),
    ap: ap && ap.value,
    apInterval: ap && computeApInterval(ap.value, computeSpread(sample, ap.influence), targets),
  };
}

export const estimateMeanAuc = (targets: readonly Levels[]) => averageEstimates(iterateEstimates(targets, estimateAuc));

function* iterateEstimates(targets: readonly Levels[], estimate: (levels: Levels) => Estimate | null) {
  for (const levels of targets) yield estimate(levels);
}

/** The expected width of the AUC's 95% interval for these numbers of patients, if the true AUC is `auc`. */
export function estimateAucIntervalWidth(positiveCount: number, negativeCount: number, auc = 0.8): number | null {
  if (positiveCount === 0 || negativeCount === 0) return null;
  const [low, high] = computeScoreInterval(auc, positiveCount, negativeCount);
  return high - low;
}

/** The logit interval of a statistic within [0, 1], or Wilson's over the patients if it has no estimable variance. */
export function computeUnitInterval(value: number, spread: Spread): Interval {
  const isEstimable = !Number.isNaN(spread.error) && spread.patients >= MIN_PATIENT_COUNT && value > 0 && value < 1;
  return isEstimable
    ? computeLogitInterval(value, spread)
    : computeWilsonInterval(value * spread.patients, spread.patients);
}

/** Adds an interval by patient to an `estimate` whose value is within [`minimum`, `maximum`]. */
export function addInterval(sample: Sample, estimate: Estimate, minimum = 0, maximum = 1): IntervalEstimate {
  const { value, influence } = estimate;
  const range = maximum - minimum;
  const spread = computeSpread(poolClasses(sample), influence);
  const [low, high] = computeUnitInterval((value - minimum) / range, { ...spread, error: spread.error / range });
  return { value, interval: [minimum + low * range, minimum + high * range] };
}

/** The paired difference in AUC between two scores, each given as its target classes in one order. */
export function computePaired(sample: Sample, first: readonly Levels[], second: readonly Levels[]): Paired {
  const targetsA = first.map((levels, t) => intersectLevels(levels, second[t]!));
  const targetsB = second.map((levels, t) => intersectLevels(levels, first[t]!));
  const cases = targetsA[0]!.positives + targetsA[0]!.negatives;
  const a = estimateMeanAuc(targetsA);
  const b = estimateMeanAuc(targetsB);
  if (!a || !b) return { cases, aucA: null, aucB: null, difference: null, interval: null, p: null };

  const { value, influence } = subtractEstimates(b, a);
  const spread = computeSpread(sample, influence);
  const classSizes = getClassSizes(spread, targetsA);
  const testSpread = Number.isNaN(spread.error)
    ? { ...spread, error: computeNullError(...classSizes), clustered: false }
    : spread;
  return { cases, aucA: a.value, aucB: b.value, ...testAucDifference(value, testSpread, Math.min(...classSizes)) };
}

/**
 * The mean of outcomes from 0 to 1 (NaN for an excluded case), with Wilson's interval.
 * Where cases share patients, the number of trials shrinks by the design effect, after Korn and Graubard.
 */
export function computeRate(sample: Sample, outcomes: Float64Array): Rate | null {
  const mean = estimateMean(outcomes);
  if (!mean) return null;
  const { value, influence, valueSum: count, caseCount: total } = mean;
  const spread = computeSpread(sample, influence);
  let trials = spread.patients;
  if (spread.clustered && !Number.isNaN(spread.error)) {
    trials = Math.min(total, value * (1 - value) * (Z95 / (getCriticalValue(spread) * spread.error)) ** 2);
  }
  return { value, interval: computeWilsonInterval(value * trials, trials), count, total };
}
