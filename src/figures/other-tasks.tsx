// The tables and plots that only multilabel and ordinal tasks have.

import type { Analysis } from "../core/analysis";
import { adjustHolm } from "../core/holm";
import type { MultilabelAnalysis } from "../core/results";
import type { OnSelectCases } from "./case-selection";
import { createSubgroupPlots } from "./clinical-plots";
import { ConfusionMatrixPlot } from "./ConfusionMatrixPlot";
import { createFindingDecisionsTable } from "./decision-tables";
import { type Plot, toFigures } from "./Figure";
import { FindingsPlot } from "./ForestPlot";
import { formatDifference, formatEstimate, formatP } from "./format";
import {
  createDecisionComparisonTable,
  createFindingsTable,
  createOrdinalTable,
  createSubgroupTable,
} from "./metric-tables";
import type { TableData } from "./table-data";

const getMetrics = (arm: MultilabelAnalysis["arms"][number]) => ({ findings: arm.classes, mean: arm });

function createMultilabelTables(analysis: MultilabelAnalysis): TableData[] {
  const { arms, comparisons, readerComparisons } = analysis;
  const rankedArms = arms.filter(({ source }) => source !== "decisions");
  const adjusted = adjustHolm(comparisons.map(({ p }) => p));
  const tables = [
    {
      id: "auc",
      title: "AUC and average precision",
      caption: "Means over the findings with both positive and negative cases, with 95% intervals by patient.",
      head: ["Arm", "Mean AUC", "Mean AP", "Mean AUC, soft", "Cases"],
      rows: rankedArms.map(({ name, auc, aucInterval, ap, apInterval, soft, scored, cases }) => [
        name,
        formatEstimate(auc, aucInterval),
        formatEstimate(ap, apInterval),
        formatEstimate(soft?.auc ?? null, soft?.aucInterval ?? null),
        `${scored} of ${cases} scored`,
      ]),
    },
    createFindingsTable(rankedArms.map((arm) => ({ name: arm.name, metrics: getMetrics(arm) }))),
    {
      id: "comparisons",
      title: "Differences in mean AUC",
      caption: "The second arm minus the first, on the cases that both scored.",
      head: ["First", "Second", "Difference", "p", "p (Holm)"],
      rows: comparisons.map((each, index) => [
        arms[each.a]!.name,
        arms[each.b]!.name,
        formatDifference(each),
        formatP(each.p),
        formatP(adjusted[index] ?? null),
      ]),
    },
    createFindingDecisionsTable(analysis),
    createDecisionComparisonTable(
      readerComparisons.map((each) => ({
        nameA: `${arms[each.a]!.name}, ${each.finding}`,
        nameB: arms[each.b]!.name,
        comparison: each,
      })),
    ),
    { ...createSubgroupTable(arms), title: "Mean AUC by subgroup" },
  ];
  return tables.filter(({ rows }) => rows.length > 0);
}

export function presentMultilabel(analysis: MultilabelAnalysis) {
  const getTables = () => createMultilabelTables(analysis);
  const createPlot = (arm: MultilabelAnalysis["arms"][number], index: number) => ({
    id: `findings-${index + 1}`,
    title: `AUC by finding: ${arm.name}`,
    caption: "Counted score, with 95% intervals.",
    element: <FindingsPlot metrics={getMetrics(arm)} series={index} />,
  });
  const getFigures = (onSelect?: OnSelectCases) => [
    ...toFigures(
      getTables().slice(0, 1),
      analysis.arms.map((arm, index) => arm.source !== "decisions" && createPlot(arm, index)),
    ),
    ...toFigures(getTables().slice(1), createSubgroupPlots(analysis, onSelect)),
  ];
  return { notes: [], getTables, getFigures };
}

/** The agreement table and each arm's confusion matrix; none unless the task is ordinal. */
export function createGradeFigures({ arms, gradeNames }: Analysis): { tables: TableData[]; plots: Plot[] } {
  const graded = arms.flatMap(({ name, source, grades }) =>
    grades && (source === "model" || grades.scored > 0) ? { name, metrics: grades } : [],
  );
  const plots = graded.map(({ name, metrics }, index) => ({
    id: `grades-${index + 1}`,
    title: `Grades: ${name}`,
    caption: "Cases by reference grade and by expected grade, rounded.",
    element: <ConfusionMatrixPlot classes={gradeNames!} confusion={metrics.confusion} />,
  }));
  return { tables: graded.length > 0 ? [createOrdinalTable(graded)] : [], plots };
}
