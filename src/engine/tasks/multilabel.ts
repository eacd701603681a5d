import { NO_VOTE } from "../../core/read";
import type { CaseRow, MultilabelAnalysis } from "../../core/results";
import type { CaseResult, RunRecord } from "../../core/run";
import { getVoteName } from "../../core/summary";
import type { Task } from "../../core/task";
import { describeFindingThresholds } from "../../figures/decision-tables";
import { getReadFields } from "../pipeline/read-fields";
import type { RowContext, RowFiles } from "../report/row-files";
import { listCaseSubgroups } from "../stats/grouping";
import { compareMultilabelAuc } from "../stats/multilabel";
import { getClassColumns, getIdentityColumns } from "./class-columns";
import { classificationEvaluator } from "./classification";
import type { Evaluator } from "./evaluator";
import { analyzeMultilabel, createFindings, fitArm, getLabels, scoreArm, tallyFindings } from "./multilabel-analysis";

function scoreCase(task: Task, result: CaseResult): CaseRow {
  const labels = getLabels(result);
  const scores = [
    ...result.arms.map((votes) => tallyFindings(task, votes).map(({ shares }) => shares?.[1] ?? NaN)),
    ...(result.comparators ?? []).map((values) => task.classes.map((_, index) => values?.[index] ?? NaN)),
  ];
  const findLargest = (values: number[]) =>
    values.every(Number.isNaN) ? null : Math.max(...values.filter((value) => value >= 0));
  const ranges = task.classes.map(
    (_, index) => Math.max(...scores.map((each) => each[index]!)) - Math.min(...scores.map((each) => each[index]!)),
  );
  return {
    index: result.index,
    id: result.id,
    target: labels.map((label) => label ?? NO_VOTE.invalid),
    scores: scores.map((each) =>
      each.every(Number.isNaN)
        ? null
        : getVoteName(
            task,
            each.map((score) => Number(score >= 0.5)),
          ),
    ),
    errors: scores.map((each) => findLargest(each.map((score, index) => Math.abs(score - (labels[index] ?? NaN))))),
    disagreement: scores.length > 1 ? findLargest(ranges) : null,
  };
}

function getRowFiles({ task }: RunRecord): RowFiles {
  // A negative vote is a code for a missing one.
  const getColumns = (prefix: string, values: (number | null | undefined)[] | null) =>
    getClassColumns(task.classes, prefix, values && values.map((value) => ((value ?? -1) < 0 ? null : value)));
  const identify = (context: RowContext) =>
    getIdentityColumns(
      context,
      task.classes.filter((_, index) => getLabels(context.result)[index] === 1),
    );
  const files: RowFiles = {
    caseFile: "cases",
    readFile: "reads",
    getComparatorRow: (context, values) => ({
      ...files.getCaseRow({ ...context, error: null }, { votes: [], soft: [] }),
      ...getClassColumns(task.classes, "share", values),
    }),
    getCaseRow(context, votes) {
      const tallies = tallyFindings(task, votes);
      const { failed, pending } = tallies[0]!;
      const { result, marks, picture, error } = context;
      return {
        ...identify(context),
        ...getColumns("label", getLabels(result)),
        ...getColumns(
          "share",
          tallies.map(({ shares }) => shares?.[1]),
        ),
        ...getColumns(
          "probability",
          tallies.map(({ soft }) => soft?.[1]),
        ),
        ...getColumns(
          "valid",
          tallies.map(({ valid }) => valid),
        ),
        failed,
        marks,
        picture,
        error,
        pending,
      };
    },
    getReadRow(context, read) {
      const { index, status, vote, soft, weight, note } = read;
      return {
        ...identify(context),
        read: index,
        status,
        ...getColumns("vote", vote as number[] | null),
        ...getColumns("probability", soft),
        weight,
        marks: context.marks,
        ...getReadFields(context.arm, read),
        note,
      };
    },
  };
  return files;
}

export const multilabelEvaluator: Evaluator<MultilabelAnalysis> = {
  loadSet: (request) => classificationEvaluator.loadSet(request),
  describeCases: (cases, task) => classificationEvaluator.describeCases(cases, task),
  analyze: analyzeMultilabel,
  getHeadline({ arms }, armIndex) {
    const { auc, aucInterval, soft, scored, validVotes } = arms[armIndex]!;
    return { metric: "Mean AUC", value: auc, interval: aucInterval, softValue: soft?.auc ?? null, scored, validVotes };
  },
  fitArm,
  listRows(record, results) {
    const subgroups = listCaseSubgroups(record, results);
    return results.map((result, position) => ({ ...scoreCase(record.task, result), subgroups: subgroups[position] }));
  },
  compare(a, b) {
    const { sample, findings } = createFindings(a.record.task, a.results);
    const { aucA, aucB, ...paired } = compareMultilabelAuc(sample, findings, scoreArm(a).counted, scoreArm(b).counted);
    return { ...paired, valueA: aucA, valueB: aucB };
  },
  describeStatistics: (analysis) =>
    [
      "Each read gave one verdict, present or absent, for each finding. A case's score for a finding is the share of its valid",
      "verdicts that say present. A case whose label for a finding is unknown was left out of that finding alone. AUC counts",
      "ties as half, and average precision (AP) is not interpolated. Their means are over the findings with both positive and",
      "negative cases. 95% intervals come from influence functions summed by patient, and arms were compared by their mean",
      "AUC on the cases that both scored. Holm-adjusted p-values are given beside the raw ones.",
      describeFindingThresholds(analysis),
      ...(analysis.readerComparisons.length > 0
        ? ["Readers were compared with each arm by McNemar's exact test and Cohen's kappa."]
        : []),
    ].join(" "),
  getRowFiles,
};
