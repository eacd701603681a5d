// The tables of findings, for the panel and the report.

import type { ReadCounts } from "../core/findings/counter";
import { describeStageComparison } from "../core/findings/stage-comparison";
import { type ArmFindings, type FindingQuery, hasDisease } from "../core/findings/study";
import { formatPercent } from "../core/format";
import type { Task } from "../core/task";
import type { TableData } from "./table-data";

/** With `query`, the reads behind the figure can be listed. */
export interface FindingCell {
  text: string;
  query?: FindingQuery;
}

export interface FindingsTable extends Omit<TableData, "rows"> {
  rows: FindingCell[][];
}

type Subset = FindingQuery["subset"];

export const SUBSET_NAMES: Record<Subset, string> = {
  reads: "reads",
  onNormalCases: "reads of normal cases",
  onDiseasedCases: "reads of diseased cases",
  falsePositives: "false-positive reads",
  falseNegatives: "false-negative reads",
};

function formatShare(count: number, total: number): string {
  if (total === 0) return "–";
  return `${count > 0 && count < total / 200 ? "<1%" : formatPercent(count / total)} (${count})`;
}

function createCell({ arm, totals }: ArmFindings, finding: string, counts: ReadCounts | undefined, subset: Subset) {
  const count = counts?.[subset] ?? 0;
  return { text: formatShare(count, totals[subset]), query: count > 0 ? { arm, finding, subset } : undefined };
}

const findCounts = ({ findings }: ArmFindings, finding: string) =>
  findings.find(({ name }) => name === finding)?.counts;

/** The arms side by side: how often each reports each finding, on normal cases if the task has any. */
export function createComparisonTable(task: Task, arms: readonly ArmFindings[], maxCount = Infinity): FindingsTable {
  const subset = hasDisease(task) && arms.some(({ totals }) => totals.onNormalCases > 0) ? "onNormalCases" : "reads";
  const getTopRate = (finding: string) =>
    Math.max(...arms.map((arm) => (findCounts(arm, finding)?.[subset] ?? 0) / (arm.totals[subset] || 1)));
  const ranked = [...new Set(arms.flatMap(({ findings }) => findings.map(({ name }) => name)))]
    .map((name) => ({ name, rate: getTopRate(name) }))
    .filter(({ rate }) => rate > 0)
    .sort((a, b) => b.rate - a.rate);
  const anyCells = arms.map(({ reportingAny, totals }) => ({
    text: formatShare(reportingAny[subset], totals[subset]),
  }));
  return {
    id: "findings",
    title: subset === "reads" ? "Findings reported" : "Findings reported on normal cases",
    caption:
      `The share of each arm's ${SUBSET_NAMES[subset]} that report a finding as present or possible, and their number. ` +
      `A negated mention does not count.${subset === "reads" ? "" : " Normal means without the task's disease."}`,
    head: ["Finding", ...arms.map(({ arm }) => arm)],
    rows: [
      [{ text: "Any finding" }, ...anyCells],
      ...ranked
        .slice(0, maxCount)
        .map(({ name }) => [
          { text: name },
          ...arms.map((arm) => createCell(arm, name, findCounts(arm, name), subset)),
        ]),
    ],
  };
}

/** One arm's findings, the most often reported first. */
export function createArmTable(task: Task, arm: ArmFindings, maxCount = Infinity): FindingsTable {
  const { totals } = arm;
  const subsets = hasDisease(task) ? (Object.keys(SUBSET_NAMES) as Subset[]) : (["reads"] as const);
  const formatVotes = (share: number | null) => (share === null ? "–" : formatPercent(share));
  const titles = ["All reads", "Normal cases", "Diseased cases", "False positives", "False negatives"];
  const votesNote =
    " The last column has the share of disease votes among the reads that report it, and among the others.";
  return {
    id: "arm-findings",
    title: `Findings of ${arm.arm}`,
    caption: `The share of each kind of read that reports a finding.${hasDisease(task) ? votesNote : ""}`,
    head: [
      "Finding",
      ...subsets.map((subset, index) => `${titles[index]} (${totals[subset]})`),
      ...(hasDisease(task) ? ["Disease votes, with / without"] : []),
    ],
    rows: arm.findings
      .filter(({ counts }) => counts.reads > 0)
      .slice(0, maxCount)
      .map(({ name, counts, voteShareWith, voteShareWithout }) => [
        { text: name, query: { arm: arm.arm, finding: name, subset: "reads" as const } },
        ...subsets.map((subset) => createCell(arm, name, counts, subset)),
        ...(hasDisease(task) ? [{ text: `${formatVotes(voteShareWith)} / ${formatVotes(voteShareWithout)}` }] : []),
      ]),
  };
}

export const describeLimitingStage = ({ stages }: ArmFindings) =>
  stages === undefined ? undefined : describeStageComparison(stages);
