// `sample` supplies only the patients. Each finding has its own labels, and `scores` has one array for each finding.
import type { Interval, Paired } from "../../core/analysis";
import { Z95 } from "../../core/binomial";
import type { MultilabelMetrics } from "../../core/metrics";
import { computeNullError, testAucDifference } from "./auc-difference";
import { computeApInterval, computeAucInterval, computeUnitInterval, getClassSizes } from "./intervals";
import { estimateAp, estimateAuc, computeLevels, hasBothClasses, type Levels, intersectLevels } from "./ranking";
import {
  averageEstimates,
  computeSpread,
  type Estimate,
  poolClasses,
  type Sample,
  type Spread,
  subtractEstimates,
  sum,
} from "./sample";

export interface Finding {
  name: string;
  /** For each case 1 (present), 0 (absent) or `UNKNOWN_LABEL`. */
  labels: Int32Array;
}

/** An uncertain or blank label, which excludes the case from that finding only. */
export const UNKNOWN_LABEL = -1;

interface FindingEstimate extends Estimate {
  spread: Spread;
  /** Replaces `spread.error` if that is not estimable. */
  fallbackError: number;
}

function rankFinding({ labels }: Finding, scores: Float64Array): Levels {
  const knownScores = scores.map((score, index) => (labels[index] === UNKNOWN_LABEL ? NaN : score));
  return computeLevels(knownScores, labels, 1);
}

function computeFindingSpread(sample: Sample, { labels }: Levels, { influence }: Estimate): Spread {
  return computeSpread({ ...sample, classes: 2, labels }, influence);
}

function countScoredCases(rankings: Levels[]): number {
  return rankings[0]?.level.filter((_, index) => rankings.some(({ level }) => level[index]! >= 0)).length ?? 0;
}

/**
 * The mean over findings; null with none. Summing the influences by patient accounts for correlated findings.
 * A rare finding has few independent cases however large the sample is, so each finding keeps its own small-sample
 * correction and degrees of freedom.
 */
function averageFindings(sample: Sample, findings: FindingEstimate[]): { value: number; spread: Spread } | null {
  const pooledSample = poolClasses(sample);
  const mean = averageEstimates(
    findings.map(({ value, influence, spread }) => {
      const correction = spread.error / computeSpread(pooledSample, influence).error || 0;
      return { value, influence: influence.map((term) => term * correction) };
    }),
  );
  if (!mean) return null;
  const spread = computeSpread(pooledSample, mean.influence);
  const estimable = findings.map((finding) => finding.spread).filter(({ error }) => !Number.isNaN(error));
  const fallbackVariance = sum(
    findings.map((finding) => (Number.isNaN(finding.spread.error) ? finding.fallbackError ** 2 : 0)),
  );
  const error = Math.sqrt((spread.error || 0) ** 2 + fallbackVariance / findings.length ** 2);
  const satterthwaiteFreedom =
    sum(estimable.map((each) => each.error ** 2)) ** 2 / sum(estimable.map((each) => each.error ** 4 / each.freedom));
  const freedom = Math.max(1, Math.min(spread.patients - 1, satterthwaiteFreedom || Infinity));
  return { value: mean.value, spread: { ...spread, error, freedom } };
}

/** AP is biased upwards because each positive case counts towards its own precision. Zero without positive cases. */
function estimateApBias({ hits, others, positives }: Levels): number {
  let bias = 0;
  for (let level = 0, falsePositives = 0, predictedPositives = 0; level < hits.length; level++) {
    falsePositives += others[level]!;
    predictedPositives += hits[level]! + others[level]!;
    if (hits[level]! > 0) bias += (hits[level]! * falsePositives) / (predictedPositives ** 2 * positives);
  }
  return bias;
}

function computeMetric(
  sample: Sample,
  rankings: Levels[],
  estimateMetric: typeof estimateAuc,
  computeInterval: typeof computeAucInterval,
) {
  const findings = rankings.map((levels): (FindingEstimate & { interval: Interval }) | null => {
    const estimate = estimateMetric(levels);
    if (!estimate) return null;
    const spread = computeFindingSpread(sample, levels, estimate);
    const interval = computeInterval(estimate.value, spread, [levels]);
    return { ...estimate, spread, interval, fallbackError: (interval[1] - interval[0]) / (2 * Z95) };
  });
  const mean = averageFindings(
    sample,
    findings.filter((finding) => finding !== null),
  );
  return { findings, mean: mean && { value: mean.value, interval: computeUnitInterval(mean.value, mean.spread) } };
}

export function computeMultilabelMetrics(
  sample: Sample,
  findings: readonly Finding[],
  scores: readonly Float64Array[],
): MultilabelMetrics {
  const rankings = findings.map((finding, index) => rankFinding(finding, scores[index]!));
  const aucs = computeMetric(sample, rankings, estimateAuc, computeAucInterval);
  const aps = computeMetric(sample, rankings, estimateAp, computeApInterval);
  if (aps.mean) {
    // Averaging reduces the standard error but not the bias, so the lower bound allows for it.
    const biases = rankings.filter(hasBothClasses).map(estimateApBias);
    aps.mean.interval[0] = Math.max(0, aps.mean.interval[0] - sum(biases) / biases.length);
  }
  const createRanking = (scored: number, auc: typeof aucs.mean, ap: typeof aps.mean) => ({
    scored,
    auc: auc && auc.value,
    aucInterval: auc && auc.interval,
    ap: ap && ap.value,
    apInterval: ap && ap.interval,
  });
  return {
    findings: rankings.map(({ positives, negatives }, index) => ({
      name: findings[index]!.name,
      positiveCount: positives,
      ...createRanking(positives + negatives, aucs.findings[index]!, aps.findings[index]!),
    })),
    mean: createRanking(countScoredCases(rankings), aucs.mean, aps.mean),
  };
}

/** B's mean AUC minus A's. Each finding uses the cases that both arms scored for it. */
export function compareMultilabelAuc(
  sample: Sample,
  findings: readonly Finding[],
  scoresA: readonly Float64Array[],
  scoresB: readonly Float64Array[],
): Paired {
  const pairs = findings.map((finding, index) => {
    const levelsA = rankFinding(finding, scoresA[index]!);
    const levelsB = rankFinding(finding, scoresB[index]!);
    return { levelsA: intersectLevels(levelsA, levelsB), levelsB: intersectLevels(levelsB, levelsA) };
  });
  const differences = pairs.flatMap(({ levelsA, levelsB }) => {
    const a = estimateAuc(levelsA);
    const b = estimateAuc(levelsB);
    if (!a || !b) return [];
    const estimate = subtractEstimates(b, a);
    const spread = computeFindingSpread(sample, levelsA, estimate);
    const classSizes = getClassSizes(spread, [levelsA]);
    const fallbackError = computeNullError(...classSizes);
    return { ...estimate, spread, fallbackError, aucA: a.value, aucB: b.value, minorityCount: Math.min(...classSizes) };
  });
  const cases = countScoredCases(pairs.map(({ levelsA }) => levelsA));
  const mean = averageFindings(sample, differences);
  if (!mean) return { cases, aucA: null, aucB: null, difference: null, interval: null, p: null };
  const effectiveCount = differences.length ** 2 / sum(differences.map(({ minorityCount }) => 1 / minorityCount));
  return {
    cases,
    aucA: sum(differences.map(({ aucA }) => aucA)) / differences.length,
    aucB: sum(differences.map(({ aucB }) => aucB)) / differences.length,
    ...testAucDifference(mean.value, mean.spread, effectiveCount),
  };
}
