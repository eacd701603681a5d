// Results of the statistics that take plain arrays of scores or decisions.
import * as z from "zod";
import { ConfusionMatrix, Interval, IntervalEstimate, PairedDifference, Point, Ranking, Rate } from "./estimates";

export const MultilabelMetrics = z.object({
  /** `scored` counts the cases that have a score and a known label for the finding. */
  findings: z.array(Ranking.extend({ name: z.string(), positiveCount: z.int() })),
  /** Over the findings that have both positive and negative cases. */
  mean: Ranking,
});
export type MultilabelMetrics = z.infer<typeof MultilabelMetrics>;

const Proportion = z.number().min(0).max(1);

/** A fixed threshold, or the criterion that selects one. */
export const ThresholdRule = z.union(
  [
    Proportion,
    z.literal("youden"),
    z.strictObject({ specificity: Proportion }),
    z.strictObject({ sensitivity: Proportion }),
  ],
  "Give a number from 0 to 1, youden, { specificity: 0.9 } or { sensitivity: 0.9 }.",
);
export type ThresholdRule = z.infer<typeof ThresholdRule>;

export const SelectedThreshold = z.object({
  threshold: z.number(),
  /** Whether the criterion is met only by predicting the same class for every case that it was applied to. */
  isDegenerate: z.boolean(),
});
export type SelectedThreshold = z.infer<typeof SelectedThreshold>;

/** Binary decisions against the labels. A metric is null if its denominator is zero. */
export const OperatingPoint = z.object({
  scored: z.int(),
  sensitivity: Rate.nullable(),
  specificity: Rate.nullable(),
  ppv: Rate.nullable(),
  npv: Rate.nullable(),
  f1: IntervalEstimate.nullable(),
  confusion: ConfusionMatrix,
});
export type OperatingPoint = z.infer<typeof OperatingPoint>;

/** Two sets of binary decisions on the cases that have both. Differences are B minus A, with McNemar's test. */
export const DecisionComparison = z.object({
  kappa: IntervalEstimate.nullable(),
  accuracy: PairedDifference.nullable(),
  sensitivity: PairedDifference.nullable(),
  specificity: PairedDifference.nullable(),
});
export type DecisionComparison = z.infer<typeof DecisionComparison>;

/** A group with fewer patients in any class is too small to judge. */
export const MIN_SUBGROUP_CLASS_SIZE = 10;

export const SubgroupAnalysis = z.object({
  column: z.string(),
  groups: z.array(
    z.object({
      value: z.string(),
      /** The scored cases, and their patients. */
      cases: z.int(),
      patients: z.int(),
      /** Null unless the task is binary. */
      positiveCount: z.int().nullable(),
      auc: z.number().nullable(),
      aucInterval: Interval.nullable(),
      /** Such a group is excluded from `test`. */
      isTooSmall: z.boolean(),
    }),
  ),
  /** The Wald test of equal AUCs; null with fewer than two groups of sufficient size. */
  test: z.object({ chiSquare: z.number(), degreesOfFreedom: z.int(), p: z.number() }).nullable(),
});
export type SubgroupAnalysis = z.infer<typeof SubgroupAnalysis>;

export const CalibrationMetrics = z.object({
  scored: z.int(),
  brier: IntervalEstimate,
  expectedCalibrationError: z.number(),
});
export type CalibrationMetrics = z.infer<typeof CalibrationMetrics>;

/** probability = 1 / (1 + exp(−(intercept + slope · score))). */
export const PlattScaling = z.object({ intercept: z.number(), slope: z.number() });
export type PlattScaling = z.infer<typeof PlattScaling>;

export const RiskCoverage = z.object({
  /** [the proportion of cases answered, the error rate among them], by increasing coverage. */
  points: z.array(Point),
  /** The area under the step curve, before it is thinned; null without cases. */
  area: z.number().nullable(),
});
export type RiskCoverage = z.infer<typeof RiskCoverage>;
