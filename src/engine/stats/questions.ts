import { type Answer, type AnswerTally, isCorrectAnswer, tallyAnswers } from "../../core/answers";
import type { QuestionDetails } from "../../core/case";
import type { Accuracy, QuestionAnalysis, QuestionArmAnalysis } from "../../core/question-analysis";
import type { RunRecord } from "../../core/run";
import type { Question } from "../datasets/questions/entry";
import { compareText, countEach } from "../datasets/text";
import { computeCountRange, countFailureReasons } from "./completeness";
import { findDesigns } from "./designs";
import { createGroupings } from "./grouping";
import { computeRate } from "./intervals";
import { computeOverlap } from "./overlap";
import { computePairedDifference } from "./paired-difference";
import { createSample } from "./sample";
import { analyzeAccuracySubgroups } from "./subgroups";

/** A column of free text may name thousands of organs; the rarer ones are pooled. */
const MAX_ORGANS = 20;
const OTHER_ORGANS = "All others";

export interface QuestionRead extends Answer {
  /** The Follow-up Specialist's judgement; null if it was not asked, or gave none. */
  effective: boolean | null;
  experts: number[] | null;
}

/** A question's answers, as its statistics need them. */
export interface QuestionResult extends Question, QuestionDetails {
  index: number;
  groupId: string | null;
  error?: string;
  arms: QuestionRead[][];
}

type Filter = (result: QuestionResult) => boolean;

/** Whether an arm answered rightly; null while a read is pending, if all failed, or if no answer is known. */
export function getOutcome(tally: AnswerTally, question: Pick<QuestionResult, "answers">): boolean | null {
  const scored = question.answers.length > 0 && tally.pending === 0 && tally.valid + tally.unreadable > 0;
  return scored ? isCorrectAnswer(tally.answer, question) : null;
}

export const getFocus = (results: readonly { closed: boolean }[]): QuestionAnalysis["focus"] =>
  results.length === 0 || results.some(({ closed }) => closed) ? "closed" : "open";

const createImageSample = (results: readonly QuestionResult[]) =>
  createSample(
    results.map(({ image, groupId }) => ({ label: 0, patient: groupId ?? image })),
    1,
  );

function groupByOrgan(results: readonly QuestionResult[]): { organs: string[]; filters: Filter[] } {
  const counts = [...countEach(results.flatMap(({ organ }) => organ ?? []))];
  counts.sort((a, b) => b[1] - a[1] || compareText(a[0], b[0]));
  const named = counts
    .slice(0, MAX_ORGANS)
    .map(([organ]) => organ)
    .sort(compareText);
  const filters = named.map(
    (name): Filter =>
      ({ organ }) =>
        organ === name,
  );
  const isOther: Filter = ({ organ }) => organ === null || !named.includes(organ);
  if (named.length === 0 || !results.some(isOther)) return { organs: named, filters };
  return { organs: [...named, OTHER_ORGANS], filters: [...filters, isOther] };
}

function computeMeanVector(vectors: number[][]): number[] | null {
  return (
    vectors[0]?.map((_, index) => vectors.reduce((sum, vector) => sum + vector[index]!, 0) / vectors.length) ?? null
  );
}

/** Each question counts once, however many of its reads have weights. */
function averageExperts(questions: (readonly QuestionRead[])[]) {
  const means = questions.map((reads) => computeMeanVector(reads.flatMap(({ experts }) => (experts ? [experts] : []))));
  const weighed = means.filter((mean) => mean !== null);
  return { experts: computeMeanVector(weighed), weighed: weighed.length };
}

/** `results` may be any part of the run's. Questions about one image are never taken as independent. */
export function analyzeQuestions(run: RunRecord, unordered: readonly QuestionResult[]): QuestionAnalysis {
  const results = unordered.toSorted((a, b) => a.index - b.index);
  const awaited = Math.max(0, run.cases - results.length);
  const sample = createImageSample(results);
  const focus = getFocus(results);
  const inFocus: Filter = ({ closed }) => closed === (focus === "closed");
  const focusResults = results.filter(inFocus);
  const focusSample = createImageSample(focusResults);
  const { organs, filters } = groupByOrgan(focusResults);
  const groupings = createGroupings(run, focusResults);

  const listOutcomes = (judge: (result: QuestionResult, index: number) => boolean | null) =>
    Float64Array.from(results, (result, index) => Number(judge(result, index) ?? NaN));
  const maskOutcomes = (outcomes: Float64Array, filter: Filter) =>
    outcomes.map((outcome, index) => (filter(results[index]!) ? outcome : NaN));
  const analyzeBaseline = (name: "majority" | "questionOnly") => ({
    outcomes: listOutcomes((result) => result.guesses && isCorrectAnswer(result.guesses[name], result)),
    overlap: computeOverlap(
      results.flatMap(({ closed, guesses, answers }) => (closed || !guesses ? [] : { answer: guesses[name], answers })),
    ),
  });
  const [majority, questionOnly] = [analyzeBaseline("majority"), analyzeBaseline("questionOnly")];

  function computeAccuracy(all: Float64Array, filter: Filter): Accuracy {
    const outcomes = maskOutcomes(all, filter);
    const rate = computeRate(sample, outcomes);
    const onSame = (guessed: Float64Array) => {
      const mean =
        guessed.reduce((sum, hit, index) => (Number.isNaN(outcomes[index]) ? sum : sum + hit), 0) / (rate?.total ?? 0);
      return Number.isNaN(mean) ? null : mean;
    };
    return {
      cases: results.filter(filter).length,
      scored: rate?.total ?? 0,
      right: rate?.count ?? 0,
      accuracy: rate?.value ?? null,
      interval: rate?.interval ?? null,
      majority: onSame(majority.outcomes),
      questionOnly: onSame(questionOnly.outcomes),
    };
  }

  let first: Float64Array | undefined;
  const arms = run.arms.map(({ name, rationale = null, samples, specialist = null }, arm): QuestionArmAnalysis => {
    const getReads = (result: QuestionResult) => result.arms[arm] ?? [];
    const tallies = results.map((result) => tallyAnswers(getReads(result)));
    const outcomes = listOutcomes((result, index) => getOutcome(tallies[index]!, result));
    const focused = maskOutcomes(outcomes, inFocus);
    const focusOutcomes = outcomes.filter((_, index) => inFocus(results[index]!));
    first ??= focused;
    const closed = computeAccuracy(outcomes, (result) => result.closed);
    const overall = { ...computeAccuracy(outcomes, () => true), cases: results.length + awaited };
    const count = (kind: keyof QuestionArmAnalysis["reads"]) => tallies.reduce((sum, tally) => sum + tally[kind], 0);
    const judgements = results.flatMap((result) => getReads(result).flatMap(({ effective }) => effective ?? []));
    return {
      name,
      rationale,
      samples,
      specialist,
      cases: overall.cases,
      scored: overall.scored,
      accuracy: closed.accuracy,
      accuracyInterval: closed.interval,
      closed,
      open: computeAccuracy(outcomes, (result) => !result.closed),
      overall,
      overlap: computeOverlap(
        results.flatMap(({ closed, answers }, index) =>
          closed || Number.isNaN(outcomes[index]) ? [] : { answer: tallies[index]!.answer, answers },
        ),
      ),
      organs: filters.map((ofOrgan) => {
        const filter: Filter = (result) => inFocus(result) && ofOrgan(result);
        return { ...computeAccuracy(outcomes, filter), ...averageExperts(results.filter(filter).map(getReads)) };
      }),
      subgroups: groupings.map((grouping) => analyzeAccuracySubgroups(focusSample, focusOutcomes, grouping)),
      againstFirst: arm === 0 ? null : computePairedDifference(sample, focused, first),
      againstQuestionOnly: computePairedDifference(sample, focused, questionOnly.outcomes),
      reads: {
        valid: count("valid"),
        unreadable: count("unreadable"),
        failed: count("failed"),
        pending: count("pending") + awaited * samples,
      },
      validVotes: computeCountRange(
        tallies.flatMap(({ valid }, index) => (Number.isNaN(outcomes[index]) ? [] : valid)),
      ),
      judged: judgements.length,
      effective: judgements.filter(Boolean).length,
    };
  });

  const seen = results.filter((result) => result.seen);
  return {
    focus,
    awaited,
    trainingQuestions: run.trainingQuestions ?? 0,
    organs,
    arms,
    ...findDesigns(run.arms),
    failureReasons: countFailureReasons(results),
    images: {
      seen: new Set(seen.map(({ image }) => image)).size,
      total: new Set(results.map(({ image }) => image)).size,
    },
    questions: { seen: seen.length, total: results.length },
    baselineOverlap: { majority: majority.overlap, questionOnly: questionOnly.overlap },
  };
}
