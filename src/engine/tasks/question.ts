import { isCorrectAnswer, tallyAnswers } from "../../core/answers";
import type { Case } from "../../core/case";
import { formatCount } from "../../core/format";
import type { QuestionAnalysis } from "../../core/question-analysis";
import { getReadStatus, type Vote, type Votes } from "../../core/read";
import type { CaseRow, StudyAnalysis } from "../../core/results";
import type { Arm, CaseResult, RunRecord } from "../../core/run";
import type { VqaSpec } from "../../core/vqa";
import { listQuestionNotes } from "../../figures/questions/format";
import { SUBGROUP_RULE } from "../../figures/questions/subgroups";
import { OVERLAP_RULE, SCORING_RULE } from "../../figures/questions/tables";
import { resolvePath } from "../datasets/files";
import { addBaselines } from "../datasets/questions/baselines";
import { selectQuestionSubset } from "../datasets/questions/select";
import { getChainFields, isEffective } from "../pipeline/read-fields";
import type { RowContext, RowFiles } from "../report/row-files";
import { listCaseSubgroups } from "../stats/grouping";
import { computeRate } from "../stats/intervals";
import { computePairedDifference } from "../stats/paired-difference";
import { analyzeQuestions, getFocus, getOutcome, type QuestionRead, type QuestionResult } from "../stats/questions";
import { createSample } from "../stats/sample";
import type { Evaluator, LoadedSet } from "./evaluator";
import { createQuestionCase, toQuestion } from "./question-case";

function toAnswers(arm: Arm, { votes, choices, experts }: Votes<Vote>): QuestionRead[] {
  return votes.map((vote, index) => ({
    status: getReadStatus(vote),
    answer: typeof vote === "string" ? vote : null,
    effective: isEffective(arm, choices?.[index]),
    experts: experts?.[index] ?? null,
  }));
}

function toQuestionResult({ arms }: RunRecord, result: CaseResult): QuestionResult {
  const { index, groupId, error } = result;
  return {
    ...toQuestion(result),
    index,
    groupId,
    error,
    arms: arms.map((arm, armIndex) => toAnswers(arm, result.arms[armIndex]!)),
  };
}

function scoreQuestion(record: RunRecord, result: CaseResult): CaseRow {
  const question = toQuestionResult(record, result);
  const tallies = question.arms.map(tallyAnswers);
  const errors = tallies
    .map((tally) => getOutcome(tally, question))
    .map((isCorrect) => (isCorrect === null ? null : Number(!isCorrect)));
  const answers = tallies.flatMap(({ answer }) => answer ?? []);
  const disagreement = answers.length < 2 ? null : Number(new Set(answers).size > 1);
  return {
    index: result.index,
    id: result.id,
    title: question.question,
    target: question.answers[0] ?? null,
    scores: tallies.map(({ answer }) => answer),
    errors,
    disagreement,
  };
}

function identify({ result, arm }: RowContext) {
  const { id, image, question, closed, organ, answers } = toQuestion(result);
  return { id, image, question, type: closed ? "closed" : "open", organ, right_answers: answers, arm: arm.name };
}

const ROW_FILES: RowFiles = {
  caseFile: "questions",
  readFile: "chains",
  getCaseRow(context, votes) {
    const { result, arm, picture, error, marks, isPinned } = context;
    const question = toQuestion(result);
    const tally = tallyAnswers(toAnswers(arm, votes));
    const { answer, valid, unreadable, failed, pending } = tally;
    const { majority = null, questionOnly = null } = question.guesses ?? {};
    const baselines = {
      majority_answer: majority,
      question_only_answer: questionOnly,
      image_in_training: question.seen,
    };
    return {
      ...identify(context),
      answer,
      right: getOutcome(tally, question),
      valid,
      unreadable,
      failed,
      pending,
      ...baselines,
      picture,
      error,
      marks,
      pinned: isPinned,
    };
  },
  getReadRow(context, read) {
    const question = toQuestion(context.result);
    const { answer, ...chain } = getChainFields(context.arm, read);
    const right =
      read.status === "done" && question.answers.length > 0 ? isCorrectAnswer(answer as string | null, question) : null;
    return {
      ...identify(context),
      read: read.index,
      status: read.status,
      answer,
      right,
      ...chain,
      note: read.note,
      marks: context.marks,
    };
  },
};

export const questionEvaluator: Evaluator<StudyAnalysis & QuestionAnalysis> = {
  async loadSet({ spec: { seed, trainSubset, arms = {} }, set, directory, mainRole }) {
    const questions = await (
      await import("../datasets/questions/load")
    ).loadQuestions(set.data as VqaSpec, directory, mainRole);
    const train = selectQuestionSubset(questions.train, trainSubset, seed);
    const validationCount =
      trainSubset && Math.ceil((questions.validation.length * train.length) / Math.max(1, questions.train.length));
    const validation = selectQuestionSubset(questions.validation, validationCount, seed);
    const imported: LoadedSet["imported"] = {};
    for (const table of new Set(Object.values(arms).flatMap((arm) => arm.import ?? []))) {
      const { loadRationales } = await import("../datasets/questions/imported");
      imported[table] = Object.fromEntries(await loadRationales(resolvePath(directory, table), questions));
    }
    // The baselines are fitted here, so that without training questions they draw on one part alone.
    const selectCases = (cases: Case[], size?: number) => {
      const casesById = new Map(cases.map((item) => [item.id, item]));
      const selected = selectQuestionSubset(addBaselines(cases.map(toQuestion), [...train, ...validation]), size, seed);
      return selected.map((question) => ({
        ...casesById.get(question.id)!,
        details: createQuestionCase(question).details,
      }));
    };
    return {
      cases: questions.test.map(createQuestionCase),
      skipped: questions.skipped,
      training: { train, validation, format: questions.format },
      imported,
      hasPattern: false,
      selectCases,
    };
  },
  describeCases(cases) {
    const closedCount = cases.filter(({ details }) => details!.closed).length;
    const imageCount = new Set(cases.map(({ details }) => details!.image)).size;
    return `${formatCount(cases.length, "question")} (${closedCount} closed, ${cases.length - closedCount} open) on ${formatCount(imageCount, "image")}`;
  },
  analyze: (record, results) => ({
    kind: "question",
    ...analyzeQuestions(
      record,
      results.map((result) => toQuestionResult(record, result)),
    ),
  }),
  getHeadline({ arms, focus }, armIndex) {
    const { accuracy, interval, scored } = arms[armIndex]![focus];
    return {
      metric: "Accuracy",
      value: accuracy,
      interval,
      softValue: null,
      scored,
      validVotes: arms[armIndex]!.validVotes,
    };
  },
  listRows(record, results) {
    const isClosed = getFocus(results.map(({ details }) => details!)) === "closed";
    const focused = results.filter(({ details }) => details!.closed === isClosed);
    const subgroups = new Map(
      listCaseSubgroups(record, focused).map((values, position) => [focused[position]!, values]),
    );
    return results.map((result) => ({ ...scoreQuestion(record, result), subgroups: subgroups.get(result) }));
  },
  compare(a, b) {
    const isClosed = a.results.some(({ details }) => details!.closed);
    const [first, second] = [a, b].map(({ record, results, armIndex }) =>
      Float64Array.from(results, (result) =>
        result.details!.closed === isClosed ? 1 - (scoreQuestion(record, result).errors[armIndex] ?? NaN) : NaN,
      ),
    ) as [Float64Array, Float64Array];
    const sample = createSample(
      a.results.map(({ groupId }) => ({ label: 0, patient: groupId })),
      1,
    );
    const paired = computePairedDifference(sample, second, first);
    const valueA =
      computeRate(
        sample,
        first.map((outcome, index) => outcome + 0 * second[index]!),
      )?.value ?? null;
    return paired
      ? { ...paired, valueA, valueB: valueA! + paired.difference }
      : { cases: 0, valueA: null, valueB: null, difference: null, interval: null, p: null };
  },
  describeStatistics: (analysis) =>
    [
      "An arm's answer is the one that most of its readable reads gave, and of equals the first.",
      SCORING_RULE,
      "Accuracies have 95% Wilson intervals, whose number of trials shrinks by the design effect of questions that share",
      "an image (after Korn and Graubard). Differences are paired, with McNemar's exact test and Tango's score interval,",
      "both corrected for that design effect. Holm-adjusted p-values are given beside the raw ones.",
      ...(analysis.arms.some(({ subgroups }) => subgroups.length > 0) ? [SUBGROUP_RULE] : []),
      ...(analysis.arms.some(({ overlap }) => overlap) ? [OVERLAP_RULE] : []),
      listQuestionNotes(analysis).at(-1),
      "Similarity is the cosine of TF-IDF vectors of words and word pairs, and no setting was chosen on test questions.",
    ].join(" "),
  getRowFiles: () => ROW_FILES,
};
