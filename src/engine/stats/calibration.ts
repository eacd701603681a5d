// Each `sample` is binary, with label 1 positive (see `binarizeSample`). A score of NaN is excluded.
import type { CalibrationMetrics, PlattScaling } from "../../core/metrics";
import { computeCalibrationBins } from "./curves";
import { addInterval } from "./intervals";
import { estimateMean, type Sample, sum } from "./sample";

const MAX_NEWTON_STEP_COUNT = 100;
const RELATIVE_LOSS_TOLERANCE = 1e-12;

/** Null if no case has a score, or if any score is outside [0, 1] and so is not a probability. */
export function computeCalibration(sample: Sample, scores: Float64Array): CalibrationMetrics | null {
  const brier = estimateMean(scores.map((score, index) => (score - sample.labels[index]!) ** 2));
  if (!brier || scores.some((score) => score < 0 || score > 1)) return null;
  const bins = computeCalibrationBins(scores, sample.labels);
  const totalError = sum(bins.map(({ score, observed, cases }) => cases * Math.abs(score - observed)));
  return {
    scored: brier.caseCount,
    brier: addInterval(sample, brier),
    expectedCalibrationError: totalError / brier.caseCount,
  };
}

interface Observation {
  score: number;
  target: number;
}

const predictProbability = ({ intercept, slope }: PlattScaling, score: number) =>
  1 / (1 + Math.exp(-intercept - slope * score));

function computeCrossEntropy(observations: Observation[], { intercept, slope }: PlattScaling): number {
  return observations.reduce((total, { score, target }) => {
    const logit = intercept + slope * score;
    return total + Math.max(0, logit) + Math.log1p(Math.exp(-Math.abs(logit))) - target * logit;
  }, 0);
}

/** The Newton step of logistic regression from `scaling`. Scores are centred on `center` to avoid cancellation. */
function computeNewtonStep(observations: Observation[], scaling: PlattScaling, center: number): PlattScaling {
  const gradient = { intercept: 0, slope: 0 };
  const hessian = { intercept: 0, slope: 0, cross: 0 };
  for (const { score, target } of observations) {
    const probability = predictProbability(scaling, score);
    const weight = probability * (1 - probability);
    const deviation = score - center;
    gradient.intercept += target - probability;
    gradient.slope += (target - probability) * deviation;
    hessian.intercept += weight;
    hessian.cross += weight * deviation;
    hessian.slope += weight * deviation ** 2;
  }
  const determinant = hessian.intercept * hessian.slope - hessian.cross ** 2;
  const slope = (hessian.intercept * gradient.slope - hessian.cross * gradient.intercept) / determinant;
  return { intercept: (gradient.intercept - hessian.cross * slope) / hessian.intercept - slope * center, slope };
}

/**
 * Platt's (1999) logistic regression of the label on the score; null unless both classes have a score.
 * His smoothed targets keep the coefficients finite on separable data. No logit is taken of a score, so 0 and 1 are valid.
 */
export function fitPlattScaling({ labels }: Sample, scores: Float64Array): PlattScaling | null {
  const indices = [...scores.keys()].filter((index) => !Number.isNaN(scores[index]));
  const positiveCount = sum(indices.map((index) => labels[index]!));
  const negativeCount = indices.length - positiveCount;
  if (positiveCount === 0 || negativeCount === 0) return null;
  const targets = [1 / (negativeCount + 2), (positiveCount + 1) / (positiveCount + 2)];
  const observations = indices.map((index) => ({ score: scores[index]!, target: targets[labels[index]!]! }));
  const meanTarget = sum(observations.map(({ target }) => target)) / observations.length;
  let scaling = { intercept: Math.log(meanTarget / (1 - meanTarget)), slope: 0 };
  if (observations.every(({ score }) => score === observations[0]!.score)) return scaling;

  const meanScore = sum(observations.map(({ score }) => score)) / observations.length;
  let loss = computeCrossEntropy(observations, scaling);
  let step = computeNewtonStep(observations, scaling, meanScore);
  for (let iteration = 0; iteration < MAX_NEWTON_STEP_COUNT; iteration++) {
    const candidate = { intercept: scaling.intercept + step.intercept, slope: scaling.slope + step.slope };
    const candidateLoss = computeCrossEntropy(observations, candidate);
    // Near the optimum the loss changes by less than its rounding error.
    if (candidateLoss <= loss * (1 + RELATIVE_LOSS_TOLERANCE)) {
      scaling = candidate;
      if (loss - candidateLoss <= loss * RELATIVE_LOSS_TOLERANCE) break;
      loss = candidateLoss;
      step = computeNewtonStep(observations, scaling, meanScore);
    } else {
      step = { intercept: step.intercept / 2, slope: step.slope / 2 };
    }
  }
  return scaling;
}

export function applyPlattScaling(scaling: PlattScaling, scores: Float64Array): Float64Array {
  return scores.map((score) => predictProbability(scaling, score));
}
