import type { Point } from "../../core/analysis";
import type { RiskCoverage } from "../../core/metrics";
import { applyThreshold } from "./operating-point";
import type { Sample } from "./sample";

/** The minimum increase in coverage between retained points, which limits a curve to about 200 points. */
const MIN_COVERAGE_STEP = 0.005;
/** Confidences that are equal when multiplied by this and rounded are tied, as |0.3 − 0.5| and |0.7 − 0.5| must be. */
const CONFIDENCE_RESOLUTION = 1e12;

/**
 * The mean of `errors` among the most confident cases, at each distinct confidence. Tied cases enter together, so the
 * result is independent of case order. A case with NaN in either array is excluded.
 */
export function computeRiskCoverage(confidences: Float64Array, errors: Float64Array): RiskCoverage {
  const cases = Array.from(confidences, (confidence, index) => ({
    confidence: Math.round(confidence * CONFIDENCE_RESOLUTION),
    error: errors[index]!,
  }))
    .filter(({ confidence, error }) => !Number.isNaN(confidence + error))
    .sort((a, b) => b.confidence - a.confidence);
  const points: Point[] = [];
  let area = 0;
  let errorSum = 0;
  let previousCoverage = 0;
  cases.forEach(({ confidence, error }, index) => {
    errorSum += error;
    if (cases[index + 1]?.confidence === confidence) return;
    const coverage = (index + 1) / cases.length;
    const risk = errorSum / (index + 1);
    area += (coverage - previousCoverage) * risk;
    previousCoverage = coverage;
    if (coverage === 1 || coverage - (points.at(-1)?.[0] ?? -1) >= MIN_COVERAGE_STEP) points.push([coverage, risk]);
  });
  return { points, area: cases.length > 0 ? area : null };
}

/** For a binary `sample`: a decision's confidence is the distance of its score from `threshold`. */
export function computeBinaryRiskCoverage({ labels }: Sample, scores: Float64Array, threshold: number): RiskCoverage {
  const confidences = scores.map((score) => Math.abs(score - threshold));
  const errors = applyThreshold(scores, threshold).map((decision, index) => Math.abs(decision - labels[index]!));
  return computeRiskCoverage(confidences, errors);
}
