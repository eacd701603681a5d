// What a study of any task shows.

import type { Analysis, ArmAnalysis, CountRange, FailureReason, Interval, Paired, Ranking } from "./analysis";
import type { DecisionComparison, MultilabelMetrics } from "./metrics";
import type { QuestionAnalysis } from "./question-analysis";
import type { Vote } from "./read";
import type { Arm } from "./run";

/** One finding of one arm, at its threshold. */
export type FindingAnalysis = MultilabelMetrics["findings"][number] &
  Pick<
    ArmAnalysis,
    "threshold" | "isThresholdDegenerate" | "sensitivity" | "specificity" | "ppv" | "npv" | "f1" | "calibration"
  >;

export interface MultilabelAnalysis extends Pick<Analysis, "threshold" | "split"> {
  kind: "multilabel";
  /** An arm's own ranking is the mean over the findings. */
  arms: (Ranking &
    Pick<
      ArmAnalysis,
      "name" | "source" | "samples" | "cases" | "dropped" | "soft" | "validVotes" | "subgroups" | "tuningCaseCount"
    > & {
      classes: FindingAnalysis[];
      reads: Omit<ArmAnalysis["reads"], "refused">;
    })[];
  comparisons: (Paired & { a: number; b: number })[];
  /** Each reader against each other arm, for each finding. */
  readerComparisons: (DecisionComparison & { a: number; b: number; finding: string })[];
  failureReasons: FailureReason[];
}

export type StudyAnalysis =
  MultilabelAnalysis | ({ kind: "classification" } & Analysis) | ({ kind: "question" } & QuestionAnalysis);

export interface CaseRow {
  index: number;
  id: string;
  /** Shown in place of the id: a case's question. */
  title?: string;
  target: Vote | null;
  /** For each arm, its answer, or its share of votes for the disease or else the true class. */
  scores: (number | string | null)[];
  /** For each arm, from 0 (right) to 1 (wrong). */
  errors: (number | null)[];
  /** The largest difference between two arms, from 0 to 1; null unless two arms scored the case. */
  disagreement: number | null;
  /** The case's row in the analysis's confusion matrices, and its column in each arm's. */
  trueClass?: number | null;
  predictions?: (number | null)[];
  /** The case's group in each subgroup column. */
  subgroups?: string[];
}

/** An arm's value of its task's first metric. */
export interface Headline {
  metric: string;
  value: number | null;
  interval: Interval | null;
  softValue: number | null;
  scored: number;
  validVotes: CountRange | null;
}

/** One arm as it was once run on a study's data. */
export interface Version extends Headline {
  /** The arm's name and the version's number, such as "dictated v3". */
  name: string;
  /** What changed from the version before. */
  change: string;
  arm: Arm;
  run: string;
  armIndex: number;
  createdAt: string;
  note: string;
  current: boolean;
}

/** Two arms of any two runs on the same data, by the headline metric. `difference` is B minus A. */
export interface ArmComparison extends Pick<Paired, "cases" | "difference" | "interval" | "p"> {
  valueA: number | null;
  valueB: number | null;
  /** The cases that both runs have, each with its row in A and in B. */
  rows: { a: CaseRow; b: CaseRow }[];
}

export interface SearchHit {
  index: number;
  id: string;
  arm: string;
  read: number;
  vote: Vote | null;
  text: string;
}

/** The marks on a run's reads, and the ids of its pinned cases. */
export interface Annotations {
  marks: { caseId: string; arm: string; read: number; mark: string }[];
  pinned: string[];
}
