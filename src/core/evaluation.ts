// How a study's results are evaluated, beyond the model's votes. Nothing here affects a model call.
import * as z from "zod";
import { Sheet, Text } from "./data";
import { PlattScaling, SelectedThreshold, ThresholdRule } from "./metrics";

export const ComparatorSpec = z
  .strictObject({
    table: Text.describe("A CSV, TSV or xlsx table with one row for each image or case."),
    column: Text.optional().describe("Its column of scores for the disease, or of decisions."),
    columns: z
      .record(z.string(), Text)
      .optional()
      .describe("In place of column, each class's column of scores. By default, the columns named after the classes."),
    idColumn: Text.optional().describe("Its column of image names or case ids. By default, the one that matches most."),
    labels: z
      .record(z.string(), z.union([Text, z.number(), z.boolean(), z.array(z.union([Text, z.number(), z.boolean()]))]))
      .optional()
      .describe('For each class, the decisions that mean it, as in "pneumonia: [4, 5]".'),
    sheet: Sheet,
  })
  .refine(({ column, columns }) => !(column && columns), {
    path: ["columns"],
    message: "Give column or columns, not both.",
  });
export type ComparatorSpec = z.infer<typeof ComparatorSpec>;

export const SubgroupsSpec = z
  .array(
    z.union(
      [Text, z.record(z.string(), z.array(z.number()).min(1))],
      "Give a column's name, or a column with its cut points, as in { Age: [40, 65] }.",
    ),
  )
  .max(16)
  .describe("Columns of the data's table by which results are broken down, such as [Sex, { Age: [40, 65] }].");
export type SubgroupsSpec = z.infer<typeof SubgroupsSpec>;

/** A key of `Case.metadata`. Without `cutPoints`, each value is a group. */
export const SubgroupColumn = z.object({ column: z.string(), cutPoints: z.array(z.number()).optional() });
export type SubgroupColumn = z.infer<typeof SubgroupColumn>;

/** An arm whose predictions come from a table. */
export const Comparator = z.object({
  name: z.string(),
  source: z.enum(["scores", "decisions"]),
  /** A hash of its values for all of the set's cases, in both parts of a split. */
  version: z.string(),
  fileName: z.string(),
  columns: z.array(z.string()),
  /** The table's rows that name no case of the study. */
  unmatchedRowCount: z.int(),
});
export type Comparator = z.infer<typeof Comparator>;

/** Starts the reason of each skipped row of a comparator's table. Such a row is not an excluded case. */
export const COMPARATOR_REASON_PREFIX = "comparator ";

/** What was fitted for one arm on a run of the tuning split. */
export const TuningFit = z.object({
  run: z.string(),
  caseCount: z.int(),
  selection: SelectedThreshold.nullable(),
  scaling: PlattScaling.nullable(),
  /** In a multilabel task, in place of `selection`. */
  findingSelections: z.array(SelectedThreshold.nullable()).optional(),
});
export type TuningFit = z.infer<typeof TuningFit>;

export const Evaluation = z.object({
  /** The set's name and index in its study file, and the number of sets there. */
  set: z.object({ name: z.string(), index: z.int(), count: z.int() }),
  /** Replaces the run's fixed `threshold`. */
  thresholdRule: ThresholdRule.optional(),
  subgroups: z.array(SubgroupColumn),
  /** In the order of each case's `comparators`. */
  comparators: z.array(Comparator),
  /** Which labels became which class, and the part of that sentence that names the data. */
  mapping: z.string().optional(),
  origin: z.string().optional(),
  /** The rows that `where` removed, and the cases of the whole set, of the part that is run, and of the held-out part. */
  filteredCount: z.int(),
  eligibleCount: z.int(),
  partCount: z.int(),
  heldOutCount: z.int(),
  /** The seed of a split, unless a column gives it. */
  splitSeed: z.int().optional(),
  splitColumn: z.string().optional(),
  /** Equal for a tuning run and a held-out run that divide the same labelled cases in the same way. */
  splitHash: z.string().optional(),
  /** Only in a held-out run: for each arm and then each comparator; null if it has no complete tuning run. */
  fits: z.array(TuningFit.nullable()).optional(),
});
export type Evaluation = z.infer<typeof Evaluation>;

export const listComparators = ({ evaluation }: { evaluation?: Evaluation }) => evaluation?.comparators ?? [];
