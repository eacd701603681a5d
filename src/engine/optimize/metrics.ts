import { estimateAuc, computeLevels } from "../stats/ranking";
import {
  averageEstimates,
  computeSpread,
  createSample,
  getCriticalValue,
  type Estimate,
  type Sample,
} from "../stats/sample";
import type { TuningCase } from "./sampling";

/** A metric from 0 to 1, of which higher is better. */
export interface Metric<Outcome> {
  /** Whether these cases are enough for `estimate`. If they are, so is every superset. */
  isDefined(caseIndices: readonly number[]): boolean;
  /** The value and each case's influence on it, given one outcome for each of `caseIndices`. */
  estimate(outcomes: readonly Outcome[], caseIndices: readonly number[]): Estimate;
  /** Whether no other outcome of this case could raise the metric. Such a case is never shown as an error. */
  isBestOutcome?(outcome: Outcome, caseIndex: number): boolean;
}

/** The mean of outcomes from 0 to 1, such as accuracy. A case without an outcome (null) counts as 0. */
export const MEAN_METRIC: Metric<number | null> = {
  isDefined: (caseIndices) => caseIndices.length > 0,
  estimate(outcomes) {
    const values = new Float64Array(outcomes.map((outcome) => outcome ?? 0));
    const value = values.reduce((sum, outcome) => sum + outcome) / values.length;
    return { value, influence: values.map((outcome) => (outcome - value) / values.length) };
  },
};

const MIN_CASES_PER_CLASS = 5;

/**
 * The AUC of scores for the label `positiveLabel` against the others. A case without a score (null) gets the median
 * score, so that an arm cannot lead by failing on the difficult cases.
 */
export function createAucMetric(cases: readonly TuningCase[], positiveLabel: number): Metric<number | null> {
  return {
    isDefined(caseIndices) {
      const positiveCount = caseIndices.filter((index) => cases[index]!.label === positiveLabel).length;
      return Math.min(positiveCount, caseIndices.length - positiveCount) >= MIN_CASES_PER_CLASS;
    },
    estimate(outcomes, caseIndices) {
      const sorted = new Float64Array(outcomes.filter((score) => score !== null)).sort();
      const median = ((sorted[sorted.length >> 1] ?? 0) + (sorted[(sorted.length - 1) >> 1] ?? 0)) / 2;
      const scores = new Float64Array(outcomes.map((score) => score ?? median));
      const labels = new Int32Array(caseIndices.map((index) => cases[index]!.label));
      return estimateAuc(computeLevels(scores, labels, positiveLabel))!;
    },
  };
}

/**
 * The mean AUC over the columns of `labelRows`, which has a row for each case: 1, 0, or null where it is not known. An
 * outcome has a score for each column. A column that lacks either label among the cases is left out.
 */
export function createMacroAucMetric(labelRows: readonly (readonly (number | null)[])[]): Metric<(number | null)[]> {
  const columns = (labelRows[0] ?? []).map((_, column) => {
    const cases = labelRows.map((row) => ({ label: row[column] ?? -1, patient: null }));
    return { metric: createAucMetric(cases, 1), isKnown: (index: number) => cases[index]!.label >= 0 };
  });
  return {
    isDefined: (caseIndices) => columns.some(({ metric, isKnown }) => metric.isDefined(caseIndices.filter(isKnown))),
    estimate(outcomes, caseIndices) {
      const estimates = columns.flatMap(({ metric, isKnown }, column) => {
        const ranks = [...caseIndices.keys()].filter((rank) => isKnown(caseIndices[rank]!));
        const indices = ranks.map((rank) => caseIndices[rank]!);
        if (new Set(indices.map((index) => labelRows[index]![column])).size < 2) return [];
        const scores = ranks.map((rank) => outcomes[rank]![column] ?? null);
        const known = metric.estimate(scores, indices);
        const influence = new Float64Array(caseIndices.length);
        ranks.forEach((rank, knownRank) => (influence[rank] = known.influence[knownRank]!));
        return { value: known.value, influence };
      });
      return averageEstimates(estimates)!;
    },
    isBestOutcome: (scores, caseIndex) =>
      labelRows[caseIndex]!.every((label, column) => label === null || scores[column] === label),
  };
}

export function createSubsample(cases: readonly TuningCase[], caseIndices: readonly number[]): Sample {
  const subset = caseIndices.map((index) => cases[index]!);
  return createSample(subset, subset.reduce((highest, { label }) => Math.max(highest, label), 0) + 1);
}

export interface MetricDifference {
  value: number;
  /** Clustered by patient; Infinity where the patients are too few to estimate it. */
  standardError: number;
  /** The half-width of a 95% interval, in standard errors. */
  getCriticalValue: () => number;
}

/** The paired difference `second − first` of two estimates on `sample`. */
export function computeDifference(sample: Sample, first: Estimate, second: Estimate): MetricDifference {
  const influence = second.influence.map((share, index) => share - first.influence[index]!);
  const spread = computeSpread(sample, influence);
  const isConstant = influence.every((share) => Math.abs(share) < 1e-12);
  const isEstimated = !Number.isNaN(spread.error);
  const error = isEstimated ? spread.error : isConstant ? 0 : Infinity;
  return {
    value: second.value - first.value,
    // Adding one patient's weight keeps a small sample that happens to show no variation from appearing exact.
    standardError: Math.hypot(error, 1 / spread.patients),
    getCriticalValue: () =>
      getCriticalValue(isEstimated ? spread : { ...spread, freedom: Math.max(1, spread.patients - 1) }),
  };
}
