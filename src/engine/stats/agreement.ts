// Ratings are class indices. NaN marks a case without a rating, which is excluded.
import type { ConfusionMatrix, IntervalEstimate, OrdinalMetrics } from "../../core/analysis";
import { addInterval } from "./intervals";
import { type Estimate, estimateMean, type Sample, sum } from "./sample";

type Ratings = Float64Array | Int32Array;

/** The cost of each kind of disagreement. */
const KAPPA_WEIGHTS = {
  unweighted: (a: number, b: number) => Number(a !== b),
  quadratic: (a: number, b: number) => (a - b) ** 2,
};
type KappaWeighting = keyof typeof KAPPA_WEIGHTS;

/** Rows are the classes of `first`, and columns those of `second`. */
export function computeConfusionMatrix(first: Ratings, second: Ratings, classCount: number): ConfusionMatrix {
  const matrix = Array.from({ length: classCount }, () => new Array<number>(classCount).fill(0));
  first.forEach((row, index) => {
    const column = second[index]!;
    if (!Number.isNaN(row + column)) matrix[row]![column]!++;
  });
  return matrix;
}

/** Cohen's kappa with its influence function; null if no disagreement is expected by chance. */
export function estimateKappa(
  first: Ratings,
  second: Ratings,
  classCount: number,
  weighting: KappaWeighting,
): Estimate | null {
  const getWeight = KAPPA_WEIGHTS[weighting];
  const matrix = computeConfusionMatrix(first, second, classCount);
  const caseCount = sum(matrix.flat());
  const rowShares = matrix.map((counts) => sum(counts) / caseCount);
  const columnShares = matrix.map((_, column) => sum(matrix.map((counts) => counts[column]!)) / caseCount);
  // The expected disagreement of each class with a random rating from the other rater.
  const rowCosts = matrix.map((_, row) => sum(columnShares.map((share, column) => share * getWeight(row, column))));
  const columnCosts = matrix.map((_, column) => sum(rowShares.map((share, row) => share * getWeight(row, column))));
  const expected = sum(rowShares.map((share, row) => share * rowCosts[row]!));
  if (caseCount === 0 || expected === 0) return null;
  const observed =
    sum(matrix.flatMap((counts, row) => counts.map((count, column) => count * getWeight(row, column)))) / caseCount;
  const ratio = observed / expected;
  const influence = Float64Array.from(first).map((row, index) => {
    const column = second[index]!;
    if (Number.isNaN(row + column)) return NaN;
    const expectedTerm = rowCosts[row]! + columnCosts[column]! - 2 * expected;
    return (ratio * expectedTerm - (getWeight(row, column) - observed)) / (expected * caseCount);
  });
  return { value: 1 - ratio, influence };
}

/** Cohen's kappa between two ratings of the cases of `sample`, with an interval by patient on Fisher's z scale. */
export function computeKappa(
  sample: Sample,
  first: Ratings,
  second: Ratings,
  weighting: KappaWeighting = "unweighted",
): IntervalEstimate | null {
  const estimate = estimateKappa(first, second, sample.classes, weighting);
  return estimate && addInterval(sample, estimate, -1, 1);
}

/** The mean grade under `shares`, the vote share or probability of each grade; NaN for a case without votes. */
export function computeExpectedGrade(shares: readonly number[] | null): number {
  return shares ? sum(shares.map((share, grade) => share * grade)) / sum(shares) : NaN;
}

/** The grade nearest to `expectedGrade`. A half rounds up, also if floating-point error left it slightly below. */
export function roundGrade(expectedGrade: number, gradeCount: number): number {
  return Math.max(0, Math.min(gradeCount - 1, Math.round(expectedGrade + 1e-12)));
}

/** Scores the grade nearest to each of `expectedGrades` against the labels of `sample`. */
export function computeOrdinalMetrics(sample: Sample, expectedGrades: Float64Array): OrdinalMetrics {
  const { classes, labels } = sample;
  const grades = expectedGrades.map((grade) => roundGrade(grade, classes));
  const absoluteError = estimateMean(grades.map((grade, index) => Math.abs(grade - labels[index]!)));
  return {
    scored: absoluteError?.caseCount ?? 0,
    kappa: computeKappa(sample, labels, grades, "quadratic"),
    meanAbsoluteError: absoluteError && addInterval(sample, absoluteError, 0, classes - 1),
    confusion: computeConfusionMatrix(labels, grades, classes),
  };
}
