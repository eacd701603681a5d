import * as z from "zod";
import { CountRange, FailureReason, Interval, PairedDifference } from "./analysis";
import { SubgroupAnalysis } from "./metrics";
import { DroppedArm } from "./race";
import { RationaleSource, SpecialistRef } from "./specialist";

const Share = z.number().nullable();

/** An arm's exact matches on some questions, with the baselines' accuracy on the same scored ones. */
export const Accuracy = z.object({
  cases: z.int(),
  scored: z.int(),
  right: z.int(),
  accuracy: Share,
  interval: Interval.nullable(),
  majority: Share,
  questionOnly: Share,
});
export type Accuracy = z.infer<typeof Accuracy>;

/** From 0 to 1: corpus BLEU-1 to BLEU-4, and the mean F1 of ROUGE-1, ROUGE-2 and ROUGE-L. */
export const Overlap = z.object({ scored: z.int(), bleu: z.array(z.number()), rouge: z.array(z.number()) });
export type Overlap = z.infer<typeof Overlap>;

/** One column's groups of the questions in `focus`. Here a group's `patients` are its images. */
export const AccuracySubgroups = SubgroupAnalysis.extend({
  groups: SubgroupAnalysis.shape.groups.element
    .omit({ positiveCount: true, auc: true, aucInterval: true })
    .extend({ accuracy: Share, accuracyInterval: Interval.nullable() })
    .array(),
});
export type AccuracySubgroups = z.infer<typeof AccuracySubgroups>;

export const QuestionArmAnalysis = z.object({
  name: z.string(),
  rationale: RationaleSource.nullable(),
  samples: z.int(),
  specialist: SpecialistRef.nullable(),
  dropped: DroppedArm.optional(),
  /** Questions of both types; `closed` has the counts behind `accuracy`. */
  cases: z.int(),
  scored: z.int(),
  /** On closed questions. */
  accuracy: Share,
  accuracyInterval: Interval.nullable(),
  closed: Accuracy,
  open: Accuracy,
  overall: Accuracy,
  /** On open questions. */
  overlap: Overlap.nullable(),
  /** In the order of the analysis's `organs`. `experts` are mean weights over the `weighed` questions. */
  organs: z.array(Accuracy.extend({ experts: z.array(z.number()).nullable(), weighed: z.int() })),
  subgroups: z.array(AccuracySubgroups),
  againstFirst: PairedDifference.nullable(),
  againstQuestionOnly: PairedDifference.nullable(),
  reads: z.object({ valid: z.int(), unreadable: z.int(), failed: z.int(), pending: z.int() }),
  /** The readable reads of each scored question; null if none is scored. */
  validVotes: CountRange.nullable(),
  /** How many rationales the Follow-up Specialist judged, and how many of them it kept. */
  judged: z.int(),
  effective: z.int(),
});
export type QuestionArmAnalysis = z.infer<typeof QuestionArmAnalysis>;

/** Arms, by their place in the run, that differ in one number `x`. */
export const Sweep = z.object({ label: z.string(), points: z.array(z.object({ x: z.int(), arm: z.int() })) });
export type Sweep = z.infer<typeof Sweep>;

/** The paper's comparisons that a run's arms allow; each list is empty otherwise. */
export const Designs = z.object({
  /** Table 1's four cells, in its order. */
  ablation: z.array(z.object({ followUp: z.boolean(), experts: z.boolean(), arm: z.int() })),
  expertCounts: z.array(Sweep),
  /** Arms with the plain gate that are otherwise like those of `expertCounts`. */
  gates: z.array(z.object({ label: z.string(), arm: z.int() })),
  topK: z.array(Sweep),
});
export type Designs = z.infer<typeof Designs>;

const Seen = z.object({ seen: z.int(), total: z.int() });

export const QuestionAnalysis = Designs.extend({
  /** The questions that differences, organs and plots are about: the closed ones, unless there are none. */
  focus: z.enum(["closed", "open"]),
  /** The study's questions that have no result yet, and whose type is therefore unknown. */
  awaited: z.int(),
  trainingQuestions: z.int(),
  /** Test images, and questions about them, that also occur in training. */
  images: Seen,
  questions: Seen,
  organs: z.array(z.string()),
  /** The baselines' BLEU and ROUGE on all open questions. */
  baselineOverlap: z.object({ majority: Overlap.nullable(), questionOnly: Overlap.nullable() }),
  arms: z.array(QuestionArmAnalysis),
  /** The most frequent errors of images and calls. */
  failureReasons: z.array(FailureReason),
});
export type QuestionAnalysis = z.infer<typeof QuestionAnalysis>;
