// The methods text's account of the data, the split and the comparators.
import { listComparators } from "../../core/evaluation";
import { formatCount } from "../../core/format";
import type { StudyAnalysis } from "../../core/results";
import type { RunRecord } from "../../core/run";
import { countExclusions } from "../../figures/flow";
import { formatList, quoteText } from "../datasets/text";
import { type ExportInput, stripDirectories } from "./input";
import { getProvenance } from "./provenance";

const getUnit = ({ task }: RunRecord) => (task.kind === "question" ? "question" : "case");

export function describeExclusions(run: RunRecord): string {
  const reasons = countExclusions(run).map(({ label, count }) => `${label} (${count})`);
  return reasons.length > 0
    ? `Records were excluded for these reasons: ${formatList(reasons)}.`
    : "No record was excluded.";
}

export function describeSample({ run, results, isAnonymized }: ExportInput): string {
  const { cases, classCounts, task } = run;
  const patientCount = new Set(results.map(({ groupId, index }) => groupId ?? index)).size;
  const classes = classCounts.map((count, index) => `${count} ${task.classes[index]}`).join(", ");
  const patients =
    results.length === cases && patientCount < cases
      ? ` of ${formatCount(patientCount, task.kind === "question" ? "image" : "patient")}`
      : "";
  const source = isAnonymized ? "" : ` The data were ${getProvenance(run, results).data}.`;
  return `The study covers ${formatCount(cases, getUnit(run))}${patients}${classes && ` (${classes})`}.${source}`;
}

export function describeLabels({ evaluation }: RunRecord): string | undefined {
  return (
    evaluation?.mapping && `The data's labels were the reference standard. ${stripDirectories(evaluation.mapping)}`
  );
}

export function describePartition(run: RunRecord): string {
  const { split, cases, seed, evaluation } = run;
  const { eligibleCount = cases, partCount = cases, heldOutCount, splitSeed, splitColumn } = evaluation ?? {};
  const method = splitColumn
    ? `by their column ${quoteText(splitColumn)}`
    : `by patient${splitSeed === undefined ? "" : `, at random with seed ${splitSeed},`}`;
  const sentences = [
    split === "all"
      ? "No part of the data was held out."
      : `The data were divided ${method} into a tuning split and a held-out split.`,
    split !== "all" &&
      evaluation &&
      `Of ${formatCount(eligibleCount, `eligible ${getUnit(run)}`)}, ${heldOutCount} were held out.`,
    split !== "all" && `The results are those of the ${split} split.`,
    cases < partCount && `A subset of ${cases} of its ${partCount} was drawn with seed ${seed}.`,
  ];
  return sentences.filter(Boolean).join(" ");
}

/** One sentence for each comparator. `scoredCounts` are in the comparators' order. */
export function describeComparators(run: RunRecord, scoredCounts: readonly number[]): string[] {
  return listComparators(run).map(
    ({ name, source, fileName, columns, unmatchedRowCount }, index) =>
      `Arm ${quoteText(name)} is a comparator with the ${source} in ${formatList(columns.map(quoteText))} of ${fileName}, ` +
      `which cover ${scoredCounts[index]} of the ${formatCount(run.cases, "case")}.` +
      (unmatchedRowCount > 0
        ? ` That table has ${formatCount(unmatchedRowCount, "row")} that could not be joined to a case.`
        : ""),
  );
}

export const countComparatorCases = (run: RunRecord, { arms }: StudyAnalysis) =>
  arms.slice(run.arms.length).map(({ scored }) => scored);
