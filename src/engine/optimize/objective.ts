// A task's headline metric, in the form that racing and the optimizer need.

import { isCorrectAnswer } from "../../core/answers";
import { binarizeVotes, getFindingVotes } from "../../core/binary-votes";
import type { Case, Target } from "../../core/case";
import { isDisease } from "../../core/findings/study";
import type { Vote, Votes } from "../../core/read";
import type { CaseResult, RunRecord } from "../../core/run";
import { getVoteName } from "../../core/summary";
import { tallyVotes } from "../../core/tally";
import type { Task } from "../../core/task";
import { listTargetClasses } from "../stats/scores";
import { getEvaluator } from "../tasks/evaluators";
import { toQuestion } from "../tasks/question-case";
import { createMacroAucMetric, MEAN_METRIC, type Metric } from "./metrics";
import type { TuningCase } from "./sampling";

/** An arm's scores of one case, one for each AUC that is averaged, or one for an accuracy. Null without a valid vote. */
export type Scores = (number | null)[];

export interface Objective {
  metricName: string;
  /** The study's indices of the cases that the metric covers. `cases` and `metric` are indexed like this list. */
  studyIndices: number[];
  cases: TuningCase[];
  metric: Metric<Scores>;
  getScores(record: RunRecord, result: CaseResult, armIndex: number): Scores;
  isCorrectVote(item: Case, vote: Vote): boolean;
  formatTarget(item: Case): string;
}

type TaskObjective = Omit<Objective, "studyIndices" | "cases">;

const QUESTION_OBJECTIVE: TaskObjective = {
  metricName: "accuracy",
  metric: {
    isDefined: (caseIndices) => MEAN_METRIC.isDefined(caseIndices),
    estimate: (outcomes, caseIndices) =>
      MEAN_METRIC.estimate(
        outcomes.map((scores) => scores[0] ?? null),
        caseIndices,
      ),
  },
  getScores(record, result, armIndex) {
    const error = getEvaluator(record.task).listRows(record, [result])[0]!.errors[armIndex] ?? null;
    return [error === null ? null : 1 - error];
  },
  isCorrectVote: (item, vote) => isCorrectAnswer(vote as string, toQuestion(item)),
  formatTarget: ({ target }) => (target as string[]).join(" or "),
};

/** The binary problems whose mean AUC is the headline: a case's label in each, and an arm's votes for each. */
function listProblems(task: Task) {
  if (task.kind === "multilabel")
    return task.classes.map((_, index) => ({
      getLabel: (target: Target) => (target as (number | null)[])[index] ?? null,
      getScore: (votes: Votes<Vote>) => tallyVotes(getFindingVotes(votes, index), 2).shares?.[1],
    }));
  if (task.positives)
    return [
      {
        getLabel: (target: Target) => Number(isDisease(task, target)),
        getScore: (votes: Votes<Vote>) => tallyVotes(binarizeVotes(task, votes), 2).shares?.[1],
      },
    ];
  return listTargetClasses(task).map((index) => ({
    getLabel: (target: Target) => Number(target === index),
    getScore: (votes: Votes<Vote>) => tallyVotes(votes as Votes, task.classes.length).shares?.[index],
  }));
}

function createClassObjective(task: Task, cases: readonly Case[]): TaskObjective {
  const problems = listProblems(task);
  return {
    metricName: problems.length > 1 ? "mean AUC" : "AUC",
    metric: createMacroAucMetric(cases.map(({ target }) => problems.map(({ getLabel }) => getLabel(target!)))),
    getScores: (_record, { arms }, armIndex) => problems.map(({ getScore }) => getScore(arms[armIndex]!) ?? null),
    isCorrectVote: ({ target }, vote) =>
      Array.isArray(vote)
        ? vote.every((verdict, index) => verdict === ((target as (number | null)[])[index] ?? verdict))
        : vote === target,
    formatTarget: ({ target }) => getVoteName(task, target as Vote),
  };
}

/** The metric covers the labelled cases; of questions, the closed ones unless there are none. */
export function createObjective(task: Task, studyCases: readonly Case[]): Objective {
  const hasClosed = studyCases.some(({ details }) => details?.closed);
  const isCovered = ({ target, details }: Case) =>
    details ? details.closed === hasClosed && (target as string[] | null)?.[0] !== undefined : target !== null;
  const studyIndices = [...studyCases.keys()].filter((index) => isCovered(studyCases[index]!));
  const covered = studyIndices.map((index) => studyCases[index]!);
  return {
    ...(task.kind === "question" ? QUESTION_OBJECTIVE : createClassObjective(task, covered)),
    studyIndices,
    cases: covered.map(({ target, groupId }) => ({
      label: typeof target === "number" ? target : Number(isDisease(task, target)),
      patient: groupId,
    })),
  };
}
