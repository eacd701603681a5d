import type { Analysis } from "../../core/analysis";
import { countClasses } from "../../core/case";
import type { DataSpec } from "../../core/data";
import { listComparators } from "../../core/evaluation";
import { formatCount } from "../../core/format";
import type { Votes } from "../../core/read";
import type { CaseRow } from "../../core/results";
import type { CaseResult, RunRecord } from "../../core/run";
import { tallyVotes } from "../../core/tally";
import { formatNumber } from "../../figures/format";
import { selectSubset } from "../datasets/select";
import { getReadFields } from "../pipeline/read-fields";
import type { RowContext, RowFiles } from "../report/row-files";
import { analyzeClassification, listPredictions } from "../stats/analyze";
import { type ClassifiedCase, scoreCase } from "../stats/cases";
import { fitClassifier } from "../stats/fitting";
import { listCaseSubgroups } from "../stats/grouping";
import { computePaired } from "../stats/intervals";
import { createSample, isLabelled } from "../stats/sample";
import { rankTallies } from "../stats/scores";
import { getClassColumns, getIdentityColumns } from "./class-columns";
import { describeStatistics } from "./classification-methods";
import type { Evaluator, RunArm } from "./evaluator";

const toClassified = ({
  index,
  id,
  target,
  groupId,
  error,
  arms,
  comparators,
  metadata,
}: CaseResult): ClassifiedCase => ({
  index,
  id,
  label: target as number | null,
  patient: groupId,
  error,
  arms: arms as Votes[],
  comparators,
  metadata,
});

function getRowFiles({ task: { classes, positive } }: RunRecord): RowFiles {
  const getClassName = (vote: unknown) => (vote === null ? null : classes[vote as number]!);
  // A task with no `positive` class has no single score; the per-class columns hold its scores.
  const getScore = (shares: number[] | null) => (positive === null ? null : (shares?.[positive] ?? null));
  const getColumns = (prefix: string, values: number[] | null) => getClassColumns(classes, prefix, values);
  const identify = (context: RowContext) => getIdentityColumns(context, getClassName(context.result.target));
  const getCaseRow: RowFiles["getCaseRow"] = (context, votes) => {
    const { shares, soft, counts, valid, invalid, failed, pending } = tallyVotes(votes as Votes, classes.length);
    const { marks, picture, error } = context;
    const perClass = {
      ...getColumns("votes", counts),
      ...getColumns("share", shares),
      ...getColumns("probability", soft),
    };
    return {
      ...identify(context),
      score: getScore(shares),
      soft_score: getScore(soft),
      valid,
      invalid,
      failed,
      ...perClass,
      marks,
      picture,
      error,
      pending,
    };
  };
  return {
    caseFile: "cases",
    readFile: "reads",
    getCaseRow,
    getComparatorRow: (context, values) => ({
      ...getCaseRow({ ...context, error: null }, { votes: [], soft: [] }),
      score: getScore(values),
      ...getColumns("share", values),
    }),
    getReadRow(context, read) {
      const { index, status, vote, soft, weight, note } = read;
      return {
        ...identify(context),
        read: index,
        status,
        vote: getClassName(vote),
        ...getColumns("probability", soft),
        weight,
        marks: context.marks,
        ...getReadFields(context.arm, read),
        note,
      };
    },
  };
}

function listRows(record: RunRecord, results: readonly CaseResult[]): CaseRow[] {
  const { task, arms } = record;
  const cases = results.map(toClassified);
  const predictionsByArm = listPredictions(record, cases);
  const subgroups = listCaseSubgroups(record, results);
  return cases.map((item, position) => {
    const row = scoreCase(task, item);
    const predictions = predictionsByArm.map((each) => (Number.isNaN(each[position]) ? null : each[position]!));
    // A reader's decision is shown as its class, and another model's score as it is, since it may be no probability.
    listComparators(record).forEach(({ source }, index) => {
      const score = row.scores[arms.length + index];
      if (typeof score === "number")
        row.scores[arms.length + index] =
          source === "scores" ? formatNumber(score) : (task.classes[predictions[arms.length + index]!] ?? null);
    });
    return { ...row, trueClass: item.label, predictions, subgroups: subgroups[position] };
  });
}

export const classificationEvaluator: Evaluator<Analysis & { kind: "classification" }> = {
  async loadSet({ spec, set, task, directory }) {
    const data = set.data as DataSpec;
    const dataset = await (await import("../datasets/load")).loadDataset(data, task, directory);
    return {
      ...dataset,
      hasPattern: data.patientPattern !== undefined,
      selectCases: (cases, size) => selectSubset(cases, size, spec.seed),
    };
  },
  describeCases(cases, { classes }) {
    const counts = countClasses(cases, classes.length);
    return `${formatCount(cases.length, "case")} (${classes.map((name, index) => `${counts[index]} ${name}`).join(", ")})`;
  },
  analyze: (record, results) => ({
    kind: "classification",
    ...analyzeClassification(record, results.map(toClassified)),
  }),
  fitArm: ({ record, results, armIndex }, rule) => fitClassifier(record, results.map(toClassified), armIndex, rule),
  getHeadline({ arms }, armIndex) {
    const { auc, aucInterval, soft, scored, validVotes } = arms[armIndex]!;
    return { metric: "AUC", value: auc, interval: aucInterval, softValue: soft?.auc ?? null, scored, validVotes };
  },
  listRows,
  compare(a, b) {
    const { task } = a.record;
    const labelled = a.results.flatMap((result, index) => (result.target === null ? [] : index));
    const sample = createSample(
      labelled.map((index) => toClassified(a.results[index]!)).filter(isLabelled),
      task.classes.length,
    );
    const rank = ({ results, armIndex }: RunArm) =>
      rankTallies(
        sample,
        task,
        labelled.map((index) => tallyVotes(results[index]!.arms[armIndex] as Votes, task.classes.length)),
        "shares",
      );
    const { aucA, aucB, ...paired } = computePaired(sample, rank(a), rank(b));
    return { ...paired, valueA: aucA, valueB: aucB };
  },
  describeStatistics,
  getRowFiles,
};
