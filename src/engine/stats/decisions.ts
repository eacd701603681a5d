// What follows from deciding each case: the operating point, the confusion matrix and the risk of abstaining.
import type { ArmAnalysis, Rate } from "../../core/analysis";
import type { Tally } from "../../core/tally";
import { computeConfusionMatrix } from "./agreement";
import { computeRate } from "./intervals";
import { applyThreshold, computeOperatingPoint } from "./operating-point";
import { computeBinaryRiskCoverage, computeRiskCoverage } from "./risk-coverage";
import { estimateMean, type Sample } from "./sample";

type Decisions = Pick<
  ArmAnalysis,
  | "sensitivity"
  | "specificity"
  | "ppv"
  | "npv"
  | "f1"
  | "binaryConfusion"
  | "accuracy"
  | "confusion"
  | "overDiagnosis"
  | "normalScore"
  | "riskCoverage"
>;

/** An arm's scores for the positive classes against the others. */
export interface BinaryScores {
  sample: Sample;
  scores: Float64Array;
  /** Null if a rule could select none. */
  threshold: number | null;
}

/** Each case's decision: 1, 0, or NaN if it has no score or there is no threshold. */
export const decideCases = ({ scores, threshold }: BinaryScores) =>
  threshold === null ? scores.map(() => NaN) : applyThreshold(scores, threshold);

/** The first of the classes with the largest share. */
const findPluralityClass = (shares: readonly number[]) => shares.indexOf(Math.max(...shares));

/** Classes that tie for the most votes share the credit, so the result is independent of class order. */
function scorePlurality(shares: number[], label: number): number {
  const maxShare = Math.max(...shares);
  return shares[label] === maxShare ? 1 / shares.filter((share) => share === maxShare).length : 0;
}

/** NaN for a case without a score. */
function mapShares(tallies: readonly Tally[], getValue: (shares: number[], index: number) => number): Float64Array {
  return new Float64Array(tallies.map(({ shares }, index) => (shares ? getValue(shares, index) : NaN)));
}

export function computeRecall(sample: Sample, tallies: readonly Tally[], target: number): Rate | null {
  return computeRate(
    sample,
    mapShares(tallies, (shares, index) => (sample.labels[index] === target ? scorePlurality(shares, target) : NaN)),
  );
}

/** Each case's predicted class: by the threshold if the task is binary, and otherwise by plurality. */
export function predictClasses(tallies: readonly Tally[], binary: BinaryScores | null, positive: number | null) {
  if (!binary || positive === null || tallies.some(({ counts }) => counts.length > 2))
    return mapShares(tallies, findPluralityClass);
  return decideCases(binary).map((decision) => (positive === 1 ? decision : 1 - decision));
}

function computeBinaryRates(binary: BinaryScores | null) {
  if (!binary) {
    const rates = { sensitivity: null, specificity: null, ppv: null, npv: null, f1: null };
    return { ...rates, binaryConfusion: null, overDiagnosis: null, normalScore: null };
  }
  const { sample, scores } = binary;
  const decisions = decideCases(binary);
  const { scored, confusion, ...rates } = computeOperatingPoint(sample, decisions);
  const selectNegatives = (values: Float64Array) => values.map((value, index) => (sample.labels[index] ? NaN : value));
  return {
    ...rates,
    binaryConfusion: confusion,
    overDiagnosis: computeRate(sample, selectNegatives(decisions)),
    normalScore: estimateMean(selectNegatives(scores))?.value ?? null,
  };
}

/** `predictions` are those of `predictClasses`. */
export function computeDecisions(
  sample: Sample,
  tallies: readonly Tally[],
  binary: BinaryScores | null,
  predictions: Float64Array,
  isReader: boolean,
): Decisions {
  const { labels, classes } = sample;
  const outcomes =
    binary && classes === 2
      ? predictions.map((prediction, index) => 1 - Math.abs(prediction - labels[index]!))
      : mapShares(tallies, (shares, index) => scorePlurality(shares, labels[index]!));
  // A reader's decisions all have a largest share of 1, so they enter the curve together.
  const riskCoverage =
    binary && !isReader
      ? computeBinaryRiskCoverage(binary.sample, binary.scores, binary.threshold ?? NaN)
      : computeRiskCoverage(
          mapShares(tallies, (shares) => Math.max(...shares)),
          binary
            ? decideCases(binary).map((decision, index) => Math.abs(decision - binary.sample.labels[index]!))
            : outcomes.map((outcome) => 1 - outcome),
        );
  return {
    ...computeBinaryRates(binary),
    accuracy: computeRate(sample, outcomes),
    confusion: computeConfusionMatrix(labels, predictions, classes),
    riskCoverage,
  };
}
