/** A heading over `span` adjacent columns. */
export interface ColumnGroup {
  label: string;
  span: number;
}

export type CellRank = "best" | "second";

/** A table as plain text, for the panel, the terminal, HTML, Markdown and LaTeX to set. */
export interface TableData {
  id: string;
  title: string;
  caption: string;
  /** Rows of headings above `head`. Each row spans all columns. */
  headGroups?: ColumnGroup[][];
  head: string[];
  /** An empty first cell continues the row above. */
  rows: string[][];
  /** By row and column, the cells that are marked. */
  ranks?: (CellRank | undefined)[][];
}

export const groupRows = (name: string, rows: string[][]) =>
  rows.map((cells, row) => [row === 0 ? name : "", ...cells]);
