// Tasks whose disease is a group of classes: an ordinal task, or one whose `positive` is a list. They are analysed as
// the binary task of that group against the rest.

import { binarizeVotes, listPositiveClasses } from "../../core/binary-votes";
import type { Votes } from "../../core/read";
import type { CaseResult, RunRecord } from "../../core/run";
import { tallyVotes } from "../../core/tally";
import type { Task } from "../../core/task";
import type { RowFiles } from "../report/row-files";
import { computeExpectedGrade, computeOrdinalMetrics } from "../stats/agreement";
import { createSample, sum } from "../stats/sample";
import { classificationEvaluator } from "./classification";
import type { RunArm } from "./evaluator";

function toBinaryRecord(record: RunRecord): RunRecord {
  const { task, classCounts } = record;
  const positives = listPositiveClasses(task);
  const name =
    task.kind === "ordinal"
      ? `${task.classes[positives[0]!]} or worse`
      : positives.map((index) => task.classes[index]).join(" or ");
  const count = (isPositive: boolean) =>
    sum(classCounts.filter((_, index) => positives.includes(index) === isPositive));
  const classes = [task.kind === "ordinal" ? `below ${task.classes[positives[0]!]}` : "other", name];
  return {
    ...record,
    task: { ...task, kind: "classification", classes, positive: 1, positives: undefined },
    classCounts: [count(false), count(true)],
  };
}

/** A comparator's values are for each class or, from one column of scores, already for the two sides. */
function binarizeValues(task: Task, values: number[] | null): number[] | null {
  if (values?.length !== task.classes.length) return values;
  const score = sum(listPositiveClasses(task).map((index) => values[index]!));
  return [1 - score, score];
}

const toBinaryResults = ({ task }: RunRecord, results: readonly CaseResult[]) =>
  results.map((result) => ({
    ...result,
    target: result.target === null ? null : Number(listPositiveClasses(task).includes(result.target as number)),
    arms: result.arms.map((votes) => binarizeVotes(task, votes)),
    comparators: result.comparators?.map((values) => binarizeValues(task, values)),
  }));

/** Comparators are indexed after the arms. NaN for one whose single score implies no grade. */
function getExpectedGrade({ classes }: Task, { arms, comparators }: CaseResult, armIndex: number): number {
  const votes = arms[armIndex];
  const shares = votes ? tallyVotes(votes as Votes, classes.length).shares : comparators?.[armIndex - arms.length];
  return computeExpectedGrade(shares?.length === classes.length ? shares : null);
}

function analyzeGrades({ task }: RunRecord, results: readonly CaseResult[], armIndex: number) {
  const labelled = results.filter(({ target }) => target !== null).sort((a, b) => a.index - b.index);
  const sample = createSample(
    labelled.map(({ target, groupId }) => ({ label: target as number, patient: groupId })),
    task.classes.length,
  );
  const grades = computeOrdinalMetrics(
    sample,
    Float64Array.from(labelled, (result) => getExpectedGrade(task, result, armIndex)),
  );
  return { grades, kappa: grades.kappa?.value ?? null, meanAbsoluteError: grades.meanAbsoluteError?.value ?? null };
}

export const groupedClassesEvaluator: typeof classificationEvaluator = {
  ...classificationEvaluator,
  analyze(record, results) {
    const analysis = classificationEvaluator.analyze(toBinaryRecord(record), toBinaryResults(record, results));
    if (record.task.kind !== "ordinal") return analysis;
    return {
      ...analysis,
      gradeNames: record.task.classes,
      arms: analysis.arms.map((arm, index) => ({ ...arm, ...analyzeGrades(record, results, index) })),
    };
  },
  listRows(record, results) {
    const { task } = record;
    const rows = classificationEvaluator.listRows(toBinaryRecord(record), toBinaryResults(record, results));
    return rows.map((row, index) => {
      const { target } = results[index]!;
      if (task.kind !== "ordinal") return { ...row, target: target as number | null };
      const grades = row.scores
        .map((_, armIndex) => getExpectedGrade(task, results[index]!, armIndex))
        .map((grade) => (Number.isNaN(grade) ? null : grade));
      const errors = grades.map((grade) =>
        grade === null || target === null ? null : Math.abs(grade - (target as number)) / (task.classes.length - 1),
      );
      return {
        ...row,
        target: target as number | null,
        scores: grades.map((grade, armIndex) => (grade === null ? row.scores[armIndex]! : `grade ${grade.toFixed(1)}`)),
        errors,
      };
    });
  },
  fitArm: ({ record, results, armIndex }, rule) =>
    classificationEvaluator.fitArm!(
      { record: toBinaryRecord(record), results: toBinaryResults(record, results), armIndex },
      rule,
    ),
  compare(a, b) {
    const toBinary = ({ record, results, armIndex }: RunArm) => ({
      record: toBinaryRecord(record),
      results: toBinaryResults(record, results),
      armIndex,
    });
    return classificationEvaluator.compare(toBinary(a), toBinary(b));
  },
  describeStatistics(analysis) {
    const text = classificationEvaluator.describeStatistics(analysis);
    if (!analysis.gradeNames) return text;
    const score = `A case's score is its expected grade, the mean of its valid votes, divided by ${analysis.gradeNames.length - 1}. Quadratic weighted kappa and the mean absolute error use that grade, rounded.`;
    return text
      .replace(/^(A case's counted[^.]*\. )?/, `${score} `)
      .replace("probability of the class", "expected grade");
  },
  getRowFiles(record) {
    const { task } = record;
    const files = classificationEvaluator.getRowFiles(record);
    const getCaseRow: RowFiles["getCaseRow"] = (context, votes) => {
      const { shares, soft } = tallyVotes(binarizeVotes(task, votes), 2);
      const scale = task.kind === "ordinal" ? task.classes.length - 1 : 1;
      return {
        ...files.getCaseRow(context, votes),
        score: shares && scale * shares[1]!,
        soft_score: soft && scale * soft[1]!,
      };
    };
    const getComparatorRow: RowFiles["getComparatorRow"] = (context, values) => ({
      ...files.getComparatorRow!(context, values?.length === task.classes.length ? values : null),
      score: binarizeValues(task, values)?.[1] ?? null,
    });
    return { ...files, getCaseRow, getComparatorRow };
  },
};
