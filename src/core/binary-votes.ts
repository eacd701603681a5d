// Votes of any task with classes as votes for or against one thing, which all the binary statistics take.

import { NO_VOTE, type Vote, type Votes } from "./read";
import type { Task } from "./task";

/** The classes that count as the disease; empty if the task names none. */
export const listPositiveClasses = ({ positive, positives }: Task) =>
  positives ?? (positive === null ? [] : [positive]);

/** One finding's part of a multilabel arm's votes. */
export function getFindingVotes({ votes, soft, weights, refusalCount }: Votes<Vote>, findingIndex: number): Votes {
  return {
    votes: votes.map((vote) => (Array.isArray(vote) ? vote[findingIndex]! : (vote as number))),
    soft: soft.map((probabilities) => {
      const probability = probabilities?.[findingIndex] ?? NO_VOTE.invalid;
      return probability < 0 ? null : [1 - probability, probability];
    }),
    weights,
    refusalCount,
  };
}

/** Votes for any of the positive classes. In an ordinal task, a vote counts by its grade, from 0 for the lowest to 1 for the highest. */
export function binarizeVotes(task: Task, { votes, soft, weights, refusalCount }: Votes<Vote>): Votes {
  const positives = listPositiveClasses(task);
  const getCredit = (classIndex: number) =>
    task.kind === "ordinal" ? classIndex / (task.classes.length - 1) : Number(positives.includes(classIndex));
  return {
    votes: (votes as number[]).map((vote) => (vote < 0 ? vote : Number(positives.includes(vote)))),
    credits: task.kind === "ordinal" ? (votes as number[]).map(getCredit) : undefined,
    soft: soft.map((probabilities) => {
      const score = probabilities?.reduce(
        (sum, probability, classIndex) => sum + probability * getCredit(classIndex),
        0,
      );
      return score === undefined ? null : [1 - score, score];
    }),
    weights,
    refusalCount,
  };
}
