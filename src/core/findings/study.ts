// The findings of a run's arms, and the reads behind each figure.

import * as z from "zod";
import { listPositiveClasses } from "../binary-votes";
import type { Target } from "../case";
import type { Vote } from "../read";
import type { Task } from "../task";
import type { FindingsSummary, ReadCounts, ReadOutcome } from "./counter";
import type { StageComparison } from "./stage-comparison";

export interface ArmFindings extends FindingsSummary {
  arm: string;
  /** Null with too few patients. Absent where the task names no disease, or the arm has no description stage. */
  stages?: StageComparison | null;
}

export interface StudyFindings {
  arms: ArmFindings[];
  /** The cases read so far. Until `isComplete`, the figures cover only those, and no arm has `stages`. */
  caseCount: number;
  isComplete: boolean;
}

/** The reads of one arm that report one finding, or those of them that `subset` counts. */
export const FindingQuery = z.object({
  finding: z.string(),
  arm: z.string(),
  subset: z.enum(["reads", "onNormalCases", "onDiseasedCases", "falsePositives", "falseNegatives"]).default("reads"),
});
export type FindingQuery = z.infer<typeof FindingQuery>;

type Sides = Pick<ReadOutcome, "isPositiveCase" | "isPositiveVote">;

export function isInSubset(subset: FindingQuery["subset"], { isPositiveCase, isPositiveVote }: Sides): boolean {
  const tests = {
    reads: true,
    onNormalCases: isPositiveCase === false,
    onDiseasedCases: isPositiveCase === true,
    falsePositives: isPositiveCase === false && isPositiveVote === true,
    falseNegatives: isPositiveCase === true && isPositiveVote === false,
  } satisfies Partial<Record<keyof ReadCounts, boolean>>;
  return tests[subset];
}

/** Whether the task divides cases and votes into those with the disease and those without. */
export const hasDisease = (task: Task) => task.kind === "multilabel" || listPositiveClasses(task).length > 0;

/** Whether a vote or a target is the disease, or in a multilabel task has any finding. Null if that is not known. */
export function isDisease(task: Task, value: Vote | Target | null): boolean | null {
  if (value === null || !hasDisease(task)) return null;
  if (!Array.isArray(value)) return listPositiveClasses(task).includes(value as number);
  return value.some((each) => each === 1) || (value.some((each) => each === 0) ? false : null);
}
