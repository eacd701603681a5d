// Each `sample` is binary, with label 1 positive (see `binarizeSample`). A decision is 1, 0, or NaN if there is none.
import type { DecisionComparison, OperatingPoint, SelectedThreshold, ThresholdRule } from "../../core/metrics";
import { computeConfusionMatrix, computeKappa } from "./agreement";
import { addInterval, computeRate } from "./intervals";
import { computePairedDifference } from "./paired-difference";
import { computeLevels, hasBothClasses } from "./ranking";
import { type Estimate, poolClasses, type Sample, sum } from "./sample";

/** The relative distance above the highest score of a threshold that predicts no case positive. */
const THRESHOLD_MARGIN = 1e-6;

/**
 * Selects the threshold that `rule` specifies among the observed `scores`; null unless both classes have a score.
 * A specificity rule maximises sensitivity subject to it, and conversely. Of equal candidates the highest is selected.
 */
export function selectThreshold(sample: Sample, scores: Float64Array, rule: ThresholdRule): SelectedThreshold | null {
  if (typeof rule === "number") return { threshold: rule, isDegenerate: false };
  const levels = computeLevels(scores, sample.labels, 1);
  if (!hasBothClasses(levels)) return null;
  const { hits, others, positives, negatives } = levels;
  const computeObjective = (truePositives: number, falsePositives: number) => {
    // Youden's index times both class sizes, an integer, so that ties are exact.
    if (rule === "youden") return truePositives * negatives - falsePositives * positives;
    if ("sensitivity" in rule) return truePositives / positives >= rule.sensitivity ? -falsePositives : -Infinity;
    return (negatives - falsePositives) / negatives >= rule.specificity ? truePositives : -Infinity;
  };
  let best = { level: -1, objective: computeObjective(0, 0) };
  for (let level = 0, truePositives = 0, falsePositives = 0; level < hits.length; level++) {
    truePositives += hits[level]!;
    falsePositives += others[level]!;
    const objective = computeObjective(truePositives, falsePositives);
    if (objective > best.objective) best = { level, objective };
  }
  const score = scores[levels.level.indexOf(Math.max(0, best.level))]!;
  if (best.level < 0) return { threshold: score + THRESHOLD_MARGIN * Math.max(1, Math.abs(score)), isDegenerate: true };
  return { threshold: score, isDegenerate: best.level === hits.length - 1 };
}

/** A case is predicted positive if its score is at least `threshold`. */
export function applyThreshold(scores: Float64Array, threshold: number): Float64Array {
  return scores.map((score) => (Number.isNaN(score) ? NaN : Number(score >= threshold)));
}

/** 1 for each correct decision and 0 for each wrong one; NaN for a case that `isIncluded` rejects. */
function scoreDecisions(
  { labels }: Sample,
  decisions: Float64Array,
  isIncluded: (label: number, decision: number) => boolean,
): Float64Array {
  return decisions.map((decision, index) =>
    isIncluded(labels[index]!, decision) ? 1 - Math.abs(decision - labels[index]!) : NaN,
  );
}

/** F1 is the ratio of Σ 2 · label · decision to Σ (label + decision). */
function estimateF1({ labels }: Sample, decisions: Float64Array, confusion: number[][]): Estimate | null {
  const truePositives = confusion[1]![1]!;
  const denominator = 2 * truePositives + confusion[0]![1]! + confusion[1]![0]!;
  if (denominator === 0) return null;
  const value = (2 * truePositives) / denominator;
  const influence = decisions.map((decision, index) => {
    const label = labels[index]!;
    // True negatives do not enter F1, so they must not count towards its sample size.
    return label + decision === 0 ? NaN : (2 * label * decision - value * (label + decision)) / denominator;
  });
  return { value, influence };
}

export function computeOperatingPoint(sample: Sample, decisions: Float64Array): OperatingPoint {
  const pooledSample = poolClasses(sample);
  const computeAccuracy = (isIncluded: (label: number, decision: number) => boolean) =>
    computeRate(pooledSample, scoreDecisions(sample, decisions, isIncluded));
  const confusion = computeConfusionMatrix(sample.labels, decisions, 2);
  const f1 = estimateF1(sample, decisions, confusion);
  return {
    scored: sum(confusion.flat()),
    sensitivity: computeAccuracy((label) => label === 1),
    specificity: computeAccuracy((label) => label === 0),
    ppv: computeAccuracy((_, decision) => decision === 1),
    npv: computeAccuracy((_, decision) => decision === 0),
    f1: f1 && addInterval(sample, f1),
    confusion,
  };
}

/** Cohen's kappa between two sets of decisions, and McNemar's tests of B against A. */
export function compareDecisions(
  sample: Sample,
  decisionsA: Float64Array,
  decisionsB: Float64Array,
): DecisionComparison {
  const compareAccuracy = (isIncluded: (label: number) => boolean) =>
    computePairedDifference(
      sample,
      scoreDecisions(sample, decisionsB, isIncluded),
      scoreDecisions(sample, decisionsA, isIncluded),
    );
  return {
    kappa: computeKappa(sample, decisionsA, decisionsB),
    accuracy: compareAccuracy(() => true),
    sensitivity: compareAccuracy((label) => label === 1),
    specificity: compareAccuracy((label) => label === 0),
  };
}
