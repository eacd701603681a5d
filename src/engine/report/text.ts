import { formatCount, NOT_A_DEVICE } from "../../core/format";
import type { StudyAnalysis } from "../../core/results";
import type { RunRecord } from "../../core/run";
import { getDiseaseName, sanitizeText } from "../../figures/format";
import { createOverviewTables, type SetSummary } from "../../figures/overview";
import { present } from "../../figures/presentation";
import type { TableData } from "../../figures/table-data";
import { getEvaluator } from "../tasks/evaluators";
import { describeIncompleteRun } from "./completeness";

const SPLIT_NAMES = { all: "the whole set", tuning: "the tuning split", "held-out": "the held-out split" };

/** What the run was made on, in a few sentences. */
export function describeData({ task, cases, classCounts, split, skipped }: RunRecord): string {
  const counts = classCounts.map((count, index) => `${count} ${task.classes[index]}`).join(", ");
  const disease = getDiseaseName(task);
  const skippedCounts = Object.entries(skipped).map(([reason, count]) => `${reason} (${count})`);
  return [
    `${formatCount(cases, task.kind === "question" ? "test question" : "case")} from ${SPLIT_NAMES[split]}${counts && `: ${counts}`}.`,
    task.positives
      ? `The disease is ${task.positives.map((index) => task.classes[index]).join(" or ")}.`
      : task.kind === "classification" &&
        (disease === null ? "No class is named as the disease." : `The disease is ${disease}.`),
    skippedCounts.length > 0 && `Skipped: ${skippedCounts.join(", ")}.`,
  ]
    .filter(Boolean)
    .join(" ");
}

const wrapParagraph = (text: string) => sanitizeText(text).match(/\S.{0,99}(?= |$)|\S+/gu) ?? [];

const RANK_MARKS = { best: " *", second: " +" };

function formatTextTable({ title, caption, headGroups = [], head, rows, ranks }: TableData): string {
  const markedRows = rows.map((row, rowIndex) =>
    row.map((cell, column) => {
      const rank = ranks?.[rowIndex]?.[column];
      return rank ? cell + RANK_MARKS[rank] : cell;
    }),
  );
  const cells = [head, ...markedRows].map((row) => row.map(sanitizeText));
  const widths = head.map((_, column) => Math.max(...cells.map((row) => row[column]!.length)));
  const groupRows = headGroups.map((groups) => {
    let end = 0;
    return groups.map(({ label, span }) => ({ label: sanitizeText(label), start: end, end: (end += span) }));
  });
  const getWidth = (start: number, end: number) => widths.slice(start, end).reduce((sum, width) => sum + width + 2, -2);
  for (const { label, start, end } of groupRows.flat())
    widths[end - 1]! += Math.max(0, label.length - getWidth(start, end));
  cells.splice(
    1,
    0,
    widths.map((width) => "-".repeat(width)),
  );
  const lines = [
    ...groupRows.map((groups) => groups.map(({ label, start, end }) => label.padEnd(getWidth(start, end))).join("  ")),
    ...cells.map((row) => row.map((cell, column) => cell.padEnd(widths[column]!)).join("  ")),
  ];
  const note = ranks ? caption.replace("is bold", "has a *").replace("is underlined", "has a +") : caption;
  return [title, ...lines, ...wrapParagraph(note)].map((line) => line.trimEnd()).join("\n");
}

/** Besides the first table, a terminal shows these. */
const HEADLINE_TABLE_IDS = ["table-1", "decisions"];

/** `stopReason` is the last error that ended the run early. Unless `allTables`, the other tables are only named. */
export function formatTextReport(
  run: RunRecord,
  analysis: StudyAnalysis,
  summary: string,
  stopReason?: string,
  allTables = false,
): string {
  const { notes, getTables } = present(analysis);
  const heading = [run.title, summary].concat(describeIncompleteRun(analysis, stopReason) ?? []).map(sanitizeText);
  const tables = getTables();
  const shown = tables.filter(({ id }, index) => allTables || index === 0 || HEADLINE_TABLE_IDS.includes(id));
  const otherTitles = tables.filter((table) => !shown.includes(table)).map(({ title }) => title);
  const pointer = `More tables: ${otherTitles.join("; ")}. --all-tables prints them, and "second-read report" exports them with the figures.`;
  const blocks = [
    [...heading, ...notes.flatMap(wrapParagraph)].join("\n"),
    ...shown.map(formatTextTable),
    ...(otherTitles.length > 0 ? [wrapParagraph(pointer).join("\n")] : []),
    NOT_A_DEVICE,
  ];
  return `${blocks.join("\n\n")}\n`;
}

export function summarizeSet({ task, title, evaluation }: RunRecord, analysis: StudyAnalysis): SetSummary {
  const evaluator = getEvaluator(task);
  return {
    name: evaluation?.set.name ?? title.replace(/^.*?: /, ""),
    analysis,
    headlines: analysis.arms.map((_, index) => evaluator.getHeadline(analysis, index)),
  };
}

/** Table 1 of a study with several sets, for a terminal. */
export function formatOverviewText(sets: { record: RunRecord; analysis: StudyAnalysis }[]): string {
  return `${formatTextTable(createOverviewTables(sets.map(({ record, analysis }) => summarizeSet(record, analysis)))[0]!)}\n`;
}
