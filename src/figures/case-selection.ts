// Which cases a cell of a confusion matrix, or a row of a subgroup plot, stands for.
import type { CaseRow, StudyAnalysis } from "../core/results";

export type CaseSelection = { armIndex: number } & (
  { kind: "cell"; trueClass: number; predictedClass: number } | { kind: "subgroup"; columnIndex: number; value: string }
);

export type OnSelectCases = (selection: CaseSelection) => void;

/** The `rows` that the selected figure counts, and what they have in common. */
export function selectCases(analysis: StudyAnalysis, rows: readonly CaseRow[], selection: CaseSelection) {
  const { armIndex } = selection;
  const { name, subgroups } = analysis.arms[armIndex]!;
  if (selection.kind === "subgroup") {
    const { columnIndex, value } = selection;
    // An unreadable answer has no score, and counts as wrong.
    const isScored = (row: CaseRow) => (analysis.kind === "question" ? row.errors : row.scores)[armIndex] !== null;
    return {
      description: `${subgroups[columnIndex]!.column}: ${value}, scored by ${name}`,
      rows: rows.filter((row) => row.subgroups?.[columnIndex] === value && isScored(row)),
    };
  }
  const { trueClass, predictedClass } = selection;
  const classes = "classes" in analysis ? analysis.classes : [];
  return {
    description: `Labelled ${classes[trueClass]}, and called ${classes[predictedClass]} by ${name}`,
    rows: rows.filter((row) => row.trueClass === trueClass && row.predictions?.[armIndex] === predictedClass),
  };
}
