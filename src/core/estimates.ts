// The shapes of single estimates, which the analyses of all tasks are made of.
import * as z from "zod";

/** A 95% interval. */
export const Interval = z.tuple([z.number(), z.number()]);
export type Interval = z.infer<typeof Interval>;

/** `count` of `total` cases. A tie between classes in a plurality vote makes `count` fractional. */
export const Rate = z.object({ value: z.number(), interval: Interval, count: z.number(), total: z.int() });
export type Rate = z.infer<typeof Rate>;

/** How well a score ranks cases: macro one-vs-rest with more than two classes, and null with one class. */
export const Ranking = z.object({
  /** The cases that have this score. */
  scored: z.int(),
  auc: z.number().nullable(),
  aucInterval: Interval.nullable(),
  ap: z.number().nullable(),
  apInterval: Interval.nullable(),
});
export type Ranking = z.infer<typeof Ranking>;

export const Point = z.tuple([z.number(), z.number()]);
export type Point = z.infer<typeof Point>;

/** An arm's accuracy minus another's, on the `cases` that both scored. */
export const PairedDifference = z.object({ cases: z.int(), difference: z.number(), interval: Interval, p: z.number() });
export type PairedDifference = z.infer<typeof PairedDifference>;

/** A statistic with its 95% interval. */
export const IntervalEstimate = z.object({ value: z.number(), interval: Interval });
export type IntervalEstimate = z.infer<typeof IntervalEstimate>;

/** Case counts, indexed by true class and then by predicted class. */
export const ConfusionMatrix = z.array(z.array(z.int()));
export type ConfusionMatrix = z.infer<typeof ConfusionMatrix>;

export const OrdinalMetrics = z.object({
  scored: z.int(),
  /** Quadratic weighted kappa; null if every label and prediction is the same grade. */
  kappa: IntervalEstimate.nullable(),
  meanAbsoluteError: IntervalEstimate.nullable(),
  confusion: ConfusionMatrix,
});
export type OrdinalMetrics = z.infer<typeof OrdinalMetrics>;
