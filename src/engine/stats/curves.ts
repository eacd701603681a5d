import type { Curves, Point } from "../../core/analysis";
import type { Tally } from "../../core/tally";
import { computeLevels, hasBothClasses, type Levels } from "./ranking";
import type { Sample } from "./sample";
import { getScoreColumn } from "./scores";

/** The L1 distance between retained points, which limits a curve to about 200 points. */
const CURVE_STEP = 0.01;
const CALIBRATION_BINS = 10;
const MAX_HISTOGRAM_STEPS = 20;

export function computeThresholdCurves(levels: Levels): Pick<Curves, "roc" | "precisionRecall" | "prevalence"> {
  if (!hasBothClasses(levels)) return { roc: [], precisionRecall: [], prevalence: null };
  const { hits, others, positives, negatives } = levels;
  const roc: Point[] = [[0, 0]];
  const precisionRecall: Point[] = [];
  for (let l = 0, truePositives = 0, falsePositives = 0, lastDistance = -Infinity; l < hits.length; l++) {
    truePositives += hits[l]!;
    falsePositives += others[l]!;
    const distance = truePositives / positives + falsePositives / negatives;
    const nextStep = l + 1 < hits.length ? hits[l + 1]! / positives + others[l + 1]! / negatives : Infinity;
    if (distance + nextStep - lastDistance < 2 * CURVE_STEP) continue;
    lastDistance = distance;
    roc.push([falsePositives / negatives, truePositives / positives]);
    precisionRecall.push([truePositives / positives, truePositives / (truePositives + falsePositives)]);
  }
  return { roc, precisionRecall, prevalence: positives / (positives + negatives) };
}

/** Ten bins of equal width, each closed on the right as in scikit-learn. Empty bins are omitted. */
export function computeCalibrationBins(scores: Float64Array, truths: Int32Array): Curves["calibration"] {
  const bins = Array.from({ length: CALIBRATION_BINS }, () => ({ sum: 0, hits: 0, cases: 0 }));
  scores.forEach((score, i) => {
    const bin = bins[Math.max(0, Math.ceil(score * CALIBRATION_BINS) - 1)];
    if (!bin) return;
    bin.sum += score;
    bin.hits += truths[i]!;
    bin.cases++;
  });
  return bins.flatMap(({ sum, hits, cases }) => (cases ? [{ score: sum / cases, observed: hits / cases, cases }] : []));
}

export function computeCurves(
  { classes, labels }: Sample,
  tallies: readonly Tally[],
  positive: number | null,
  samples: number,
): Curves {
  const targets = positive === null ? Array.from({ length: classes }, (_, c) => c) : [positive];
  const scores = new Float64Array(targets.length * labels.length);
  const truths = new Int32Array(scores.length);
  targets.forEach((target, t) => {
    scores.set(getScoreColumn(tallies, "shares", target), t * labels.length);
    labels.forEach((label, i) => (truths[t * labels.length + i] = Number(label === target)));
  });

  const curves = computeThresholdCurves(computeLevels(scores, truths, 1));
  // A comparator's scores may be logits, which have no place on an axis from 0 to 1.
  if (scores.some((score) => score < 0 || score > 1)) return { ...curves, calibration: [], histogram: [] };
  const steps = Math.min(samples, MAX_HISTOGRAM_STEPS);
  const histogram = Array.from({ length: classes }, () => new Array<number>(steps + 1).fill(0));
  tallies.forEach(({ shares }, i) => {
    if (shares) histogram[labels[i]!]![Math.round(shares[positive ?? labels[i]!]! * steps)]!++;
  });
  return { ...curves, calibration: computeCalibrationBins(scores, truths), histogram };
}
