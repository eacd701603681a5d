import * as z from "zod";
import { ConfusionMatrix, Interval, IntervalEstimate, OrdinalMetrics, Point, Ranking, Rate } from "./estimates";
import { CalibrationMetrics, DecisionComparison, RiskCoverage, SubgroupAnalysis, ThresholdRule } from "./metrics";
import { DroppedArm } from "./race";

export * from "./estimates";

/** A count that each case has. `median` is the lower one, so that it is some case's count. */
export const CountRange = z.object({ min: z.int(), median: z.int(), max: z.int() });
export type CountRange = z.infer<typeof CountRange>;

export const FailureReason = z.object({ reason: z.string(), caseCount: z.int() });
export type FailureReason = z.infer<typeof FailureReason>;

export const ScalingCurve = z.object({
  /** [N, the mean AUC of subsets of N reads]. */
  points: z.array(Point),
  /** AUC = 1 − scale · N^−exponent; null with fewer than three points below 1. */
  fit: z.object({ scale: z.number(), exponent: z.number() }).nullable(),
});
export type ScalingCurve = z.infer<typeof ScalingCurve>;

export const Scaling = z.object({
  counted: ScalingCurve,
  soft: ScalingCurve,
  /** The fewest soft reads that rank as well as all counted ones; null if none do, or those may be chance. */
  softReads: z.int().nullable(),
});
export type Scaling = z.infer<typeof Scaling>;

/** Of the counted score: the disease against the rest or, with no disease named, all classes pooled. */
export const Curves = z.object({
  /** [1 − specificity, sensitivity]. */
  roc: z.array(Point),
  /** [recall, precision]. */
  precisionRecall: z.array(Point),
  /** The precision of calling every case diseased. */
  prevalence: z.number().nullable(),
  calibration: z.array(z.object({ score: z.number(), observed: z.number(), cases: z.int() })),
  /** For each true class, the cases whose score is nearest to 0, 1/k, … 1. */
  histogram: z.array(z.array(z.int())),
});
export type Curves = z.infer<typeof Curves>;

/** The top-level ranking is that of the counted score over all valid votes, of `samples` planned. */
export const ArmAnalysis = Ranking.extend({
  name: z.string(),
  /** A comparator's scores take the place of the counted score. One of decisions has no ranking, and no threshold. */
  source: z.enum(["model", "scores", "decisions"]),
  samples: z.int(),
  cases: z.int(),
  dropped: DroppedArm.optional(),
  reads: z.object({ valid: z.int(), invalid: z.int(), refused: z.int(), failed: z.int(), pending: z.int() }),
  /** The valid votes of each scored case, and those with probabilities; null if no case has any. */
  validVotes: CountRange.nullable(),
  softVotes: CountRange.nullable(),
  /** At N = 1, averaged over the single reads. */
  single: Ranking,
  /** Null where the server gave no log-probabilities. */
  soft: Ranking.nullable(),
  /** Null without a positive class, and where a rule could select none. */
  threshold: z.number().nullable(),
  /** Whether the rule is met only by predicting one class for every case that it was applied to. */
  isThresholdDegenerate: z.boolean(),
  /** In a held-out run, the tuning cases on which the threshold and the recalibration were fitted. */
  tuningCaseCount: z.int().nullable(),
  sensitivity: Rate.nullable(),
  specificity: Rate.nullable(),
  ppv: Rate.nullable(),
  npv: Rate.nullable(),
  f1: IntervalEstimate.nullable(),
  /** At the threshold, with the negative classes first. */
  binaryConfusion: ConfusionMatrix.nullable(),
  accuracy: Rate.nullable(),
  /** In the task's classes. With more than two, the first of the classes with the most votes is predicted. */
  confusion: ConfusionMatrix,
  /** Null unless the score is a probability of the positive class. */
  calibration: CalibrationMetrics.nullable(),
  /** The same after Platt scaling on the tuning split, in a held-out run. */
  recalibrated: CalibrationMetrics.nullable(),
  riskCoverage: RiskCoverage,
  subgroups: z.array(SubgroupAnalysis),
  /** Normal cases called diseased at the threshold. */
  overDiagnosis: Rate.nullable(),
  /** The mean share of disease votes on normal cases, which needs no threshold. */
  normalScore: z.number().nullable(),
  /** Each class against the rest; empty with two classes. */
  perClass: z.array(Ranking.extend({ recall: Rate.nullable() })),
  /** Only for an ordinal task. */
  grades: OrdinalMetrics.optional(),
  kappa: z.number().nullish(),
  meanAbsoluteError: z.number().nullish(),
  curves: Curves,
  scaling: Scaling,
});
export type ArmAnalysis = z.infer<typeof ArmAnalysis>;

/** Two scores on the labelled cases that have both. `difference` is `aucB − aucA`. */
export const Paired = z.object({
  cases: z.int(),
  aucA: z.number().nullable(),
  aucB: z.number().nullable(),
  difference: z.number().nullable(),
  interval: Interval.nullable(),
  /** DeLong's, two-sided and not adjusted for other comparisons; null where the variance cannot be estimated. */
  p: z.number().nullable(),
});
export type Paired = z.infer<typeof Paired>;

/** `a` and `b` are indices of arms, and `a < b`. */
export const Comparison = Paired.extend({
  a: z.int(),
  b: z.int(),
  /** `p` after Holm's adjustment over all pairs of arms. */
  adjustedP: z.number().nullable(),
  soft: Paired.nullable(),
});
export type Comparison = z.infer<typeof Comparison>;

/** Arms that differ in one thing, each with its value of that thing. The first is the reference. */
export const Ablation = z.array(z.object({ arm: z.int(), value: z.string() }));
export type Ablation = z.infer<typeof Ablation>;

/** Everything that the tables and figures show. Its size does not depend on the number of cases. */
export const Analysis = z.object({
  classes: z.array(z.string()),
  /** Only for an ordinal task, whose `classes` are then the two sides of its cut. */
  gradeNames: z.array(z.string()).optional(),
  positive: z.int().nullable(),
  threshold: ThresholdRule,
  split: z.enum(["all", "tuning", "held-out"]),
  cases: z.int(),
  /** Set when cases share patients: intervals and tests then take the patient as the independent unit. */
  patients: z.int().nullable(),
  /** The arms that call a model, and then the comparators. */
  arms: z.array(ArmAnalysis),
  /** The most frequent errors of images and calls. */
  failureReasons: z.array(FailureReason),
  comparisons: z.array(Comparison),
  /** Each reader against each other arm. Without a reader, every pair of up to eight arms. */
  decisionComparisons: z.array(DecisionComparison.extend({ a: z.int(), b: z.int() })),
  /** Figure 3a: arms that differ in the describe prompt. */
  describePrompts: z.array(Ablation),
  /** Figure 3b: arms that share their descriptions and differ in the diagnose model. */
  diagnoseModels: z.array(Ablation),
});
export type Analysis = z.infer<typeof Analysis>;
