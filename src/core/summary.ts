// One arm's reads of one case, as the panel and the terminal show them.

import { normalizeAnswer, tallyAnswers } from "./answers";
import { getFindingVotes } from "./binary-votes";
import { computeWilsonInterval, runSignTest } from "./binomial";
import { collectVotes, hasEnded, includesVote, isSameVote, type Read, type Step, type Vote, type Votes } from "./read";
import type { Arm } from "./run";
import { type Tally, tallyVotes } from "./tally";
import type { Task } from "./task";

export function getVoteName({ classes }: Task, vote: Vote): string {
  if (Array.isArray(vote)) return classes.filter((_, index) => vote[index] === 1).join(", ") || "none of the findings";
  return typeof vote === "number" ? classes[vote]! : vote;
}

/** Every class in the task's order, or the answers that were given, most frequent first. */
function listCandidates({ classes }: Task, { votes }: Votes<Vote>): Vote[] {
  if (classes.length > 0) return [...classes.keys()];
  return tallyAnswers(
    votes.map((vote) => ({ status: "done", answer: typeof vote === "string" ? vote : null })),
  ).counts.map(([answer]) => answer);
}

export const summarizeReads = (task: Task, reads: readonly Read[]) => summarizeVotes(task, collectVotes(reads));

/** The votes for each finding, out of the reads that have a verdict on any. */
function tallyAllFindings({ classes }: Task, votes: Votes<Vote>): Tally {
  const tallies = classes.map((_, index) => tallyVotes(getFindingVotes(votes, index), 2));
  const overall = tallyVotes(
    { ...votes, soft: [], votes: votes.votes.map((vote) => (typeof vote === "number" ? vote : 0)) },
    1,
  );
  const getScores = (kind: "shares" | "soft") =>
    tallies.some((tally) => tally[kind]) ? tallies.map((tally) => tally[kind]?.[1] ?? 0) : null;
  return {
    ...overall,
    counts: tallies.map(({ counts }) => counts[1]!),
    shares: getScores("shares"),
    soft: getScores("soft"),
  };
}

export function summarizeVotes(task: Task, votes: Votes<Vote>) {
  const candidates = listCandidates(task, votes);
  const indices = votes.votes.map((vote) => (typeof vote === "number" ? vote : candidates.indexOf(vote)));
  const tally =
    task.kind === "multilabel"
      ? tallyAllFindings(task, votes)
      : tallyVotes({ ...votes, votes: indices }, candidates.length);
  const { counts, valid, shares } = tally;
  const largestShare = Math.max(...(shares ?? []));
  const leaders = [...counts.keys()].filter((index) => shares?.[index] === largestShare);
  const targetIndex = task.positive ?? leaders[0] ?? 0;
  const score = shares?.[targetIndex] ?? null;
  const names = leaders.map((index) => getVoteName(task, candidates[index]!));
  const count = `${counts[leaders[0]!]} of ${valid}`;
  const tie = `tied: ${names.length > 3 ? `${names.length} answers` : names.join(" and ")}, ${count} each`;
  const plurality = leaders.length > 1 ? tie : `${names[0]}, ${count}`;
  const expectedGrade =
    task.kind === "ordinal" && shares ? shares.reduce((sum, share, grade) => sum + share * grade, 0) : null;
  const findings =
    task.kind === "multilabel" &&
    shares &&
    getVoteName(
      task,
      shares.map((share) => Number(share >= 0.5)),
    );
  return {
    ...tally,
    expectedGrade,
    candidates,
    /** The vote whose share is `score`: the disease, or else the one in the lead. */
    target: candidates[targetIndex] ?? "",
    score,
    interval: score === null ? null : computeWilsonInterval(score * valid, valid),
    softScore: tally.soft?.[targetIndex] ?? null,
    verdict:
      leaders.length === 0
        ? "no valid vote"
        : findings || (expectedGrade === null ? plurality : `expected grade ${expectedGrade.toFixed(1)}; ${plurality}`),
  };
}

/** The share for `target` among the first n reads that have ended, for each n at which a vote came. */
export function computeRunningShare(reads: readonly Read[], target: Vote) {
  let validCount = 0;
  let totalWeight = 0;
  let targetWeight = 0;
  return reads.filter(hasEnded).flatMap(({ vote, weight }, index) => {
    if (vote === null) return [];
    validCount++;
    totalWeight += weight ?? 1;
    if (includesVote(vote, target)) targetWeight += weight ?? 1;
    const share = targetWeight / totalWeight;
    return totalWeight > 0
      ? [{ n: index + 1, share, interval: computeWilsonInterval(share * validCount, validCount) }]
      : [];
  });
}

/** Compares two sets of reads of one case, read by read, by their votes for `target`. */
export function compareReads(first: readonly Read[], second: readonly Read[], target: Vote) {
  const pairs = first.flatMap(({ vote: from, index }) => {
    const to = second[index]?.vote ?? null;
    return from === null || to === null ? [] : [{ from, to }];
  });
  const flips = pairs.filter(({ from, to }) => !isSameVote(from, to));
  const countMoves = (side: "from" | "to", other: "from" | "to") =>
    flips.filter((flip) => includesVote(flip[side], target) && !includesVote(flip[other], target)).length;
  const p = runSignTest(countMoves("to", "from"), countMoves("from", "to"));
  const [before, after] = [first, second].map((reads) => computeRunningShare(reads, target).at(-1)?.share);
  const shares = before === undefined || after === undefined ? null : { before, after };
  return { pairCount: pairs.length, flipCount: flips.length, p, shares };
}

export function describeNoise(p: number): string {
  const value = p < 0.001 ? "p < 0.001" : `p = ${p.toFixed(p < 0.1 ? 3 : 2)}`;
  return `${p >= 0.05 ? "Within" : "More than"} sampling noise (sign test, ${value}).`;
}

export function describeAnswerer({ specialist, stages }: Arm): string {
  return specialist
    ? `The trained specialist "${specialist.name}" gives the final answer.`
    : `No trained specialist is in use, so ${stages.at(-1)!.model.name} gives the final answer.`;
}

/**
 * The steps worth showing under a read's vote: a bare verdict says nothing that the vote does not. A read with one
 * text has no titles. `revises` is the earlier text that a conditional stage has rewritten.
 */
export function listVisibleSteps(
  { pipeline }: Arm,
  { steps, vote, status }: Read,
): (Step & { title?: string; revises?: string })[] {
  const findStage = (step: Step) => pipeline.stages.find(({ id }) => id === step.stage);
  const isBare = ({ text, label }: Step) =>
    (!label || Array.isArray(vote)) &&
    (/^\\boxed\{\s*\d+\}\.?$/.test(text) || normalizeAnswer(text.replace("\\boxed", "")) === vote);
  const visible = steps.filter(
    (step) =>
      step.choice ??
      step.experts ??
      (step.text !== "" &&
        !((vote !== null || status === "running") && findStage(step)?.output !== "text" && isBare(step))),
  );
  const hasTitles =
    visible.length > 1 ||
    pipeline.stages.filter(({ output }) => output !== "prediction" && output !== "weight").length > 1;
  return visible.map((step) => {
    const stage = findStage(step);
    const sourceId = stage?.when && stage.output === "text" ? Object.values(stage.inputs)[0] : undefined;
    const revises = steps.find((other) => other.stage === sourceId && other.label === step.label)?.text;
    return { ...step, title: hasTitles ? [step.stage, step.label].filter(Boolean).join(" ") : undefined, revises };
  });
}
