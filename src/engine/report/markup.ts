import { sanitizeText } from "../../figures/format";
import type { CellRank, TableData } from "../../figures/table-data";

/** `:`, `@` and the dot of `www.` are escaped because GitHub's Markdown makes links of bare addresses. */
export function escapeMarkdown(text: string): string {
  return sanitizeText(text).replace(/[\\`*_[\]<>|&~$#!@]|:(?=\/)|(?<=www)\./giu, "\\$&");
}

/** Markdown has one row of headings, so each column's groups are joined to its name. */
function flattenHead({ headGroups = [], head }: TableData): string[] {
  const labelRows = headGroups.map((groups) => groups.flatMap(({ label, span }) => Array<string>(span).fill(label)));
  return head.map((name, column) => [...labelRows.map((labels) => labels[column]), name].filter(Boolean).join(", "));
}

function formatCell(text: string, rank?: CellRank): string {
  const escaped = escapeMarkdown(text);
  return rank === "best" ? `**${escaped}**` : rank === "second" ? `<ins>${escaped}</ins>` : escaped;
}

export function formatMarkdownTables(tables: readonly TableData[]): string {
  const formatRow = (cells: string[], ranks?: (CellRank | undefined)[]) =>
    `| ${cells.map((cell, column) => formatCell(cell, ranks?.[column])).join(" | ")} |`;
  const formatTable = (table: TableData) =>
    [
      `## ${table.title}`,
      "",
      escapeMarkdown(table.caption),
      "",
      formatRow(flattenHead(table)),
      formatRow(table.head.map(() => "---")),
      ...table.rows.map((cells, row) => formatRow(cells, table.ranks?.[row])),
      "",
    ].join("\n");
  return tables.map(formatTable).join("\n");
}
