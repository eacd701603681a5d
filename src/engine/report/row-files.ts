import { type FileHandle, open } from "node:fs/promises";
import { stringify } from "csv-stringify/sync";
import type { Read, Vote, Votes } from "../../core/read";
import type { Arm, CaseResult } from "../../core/run";
import { sanitizeLines } from "../../figures/format";
import type { Provenance } from "./provenance";

export type Row = Record<string, string | string[] | number | number[] | boolean | null>;

/** One arm's part of a case. `marks` are those of the case in a case's row, and of the read in a read's. */
export interface RowContext {
  result: CaseResult;
  arm: Arm;
  isPinned: boolean;
  marks: string[];
  picture: string | null;
  error: string | null;
}

export interface RowFiles {
  caseFile: string;
  readFile: string;
  getCaseRow(context: RowContext, votes: Votes<Vote>): Row;
  /** A row with the columns of `getCaseRow`, from a comparator's value for each class. */
  getComparatorRow?(context: RowContext, values: number[] | null): Row;
  getReadRow(context: RowContext, read: Read): Row;
}

const CSV_OPTIONS = {
  escape_formulas: true,
  cast: {
    boolean: String,
    string: sanitizeLines,
    object: (list: object) => sanitizeLines((list as string[]).join("; ")),
  },
};

/**
 * Writes the rows that `fill` passes to its argument to both `NAME.csv` and `NAME.jsonl`, each with `provenance` as
 * its last columns. A CSV file has the columns of `sampleRow` as its header, even with no rows.
 */
export async function writeRows<T>(
  stem: string,
  sampleRow: Row,
  provenance: Provenance,
  fill: (write: (rows: Row[]) => Promise<void>) => Promise<T>,
): Promise<T> {
  const handles: FileHandle[] = [];
  try {
    for (const extension of ["csv", "jsonl"]) handles.push(await open(`${stem}.${extension}`, "w"));
    const [csv, jsonl] = handles as [FileHandle, FileHandle];
    // Excel takes a file for UTF-8 only if it has a byte order mark.
    await csv.writeFile(stringify([Object.keys({ ...sampleRow, ...provenance })], { ...CSV_OPTIONS, bom: true }));
    return await fill(async (rows) => {
      if (rows.length === 0) return;
      for (const row of rows) Object.assign(row, provenance);
      await csv.writeFile(stringify(rows, CSV_OPTIONS));
      await jsonl.writeFile(rows.map((row) => `${JSON.stringify(row)}\n`).join(""));
    });
  } finally {
    await Promise.all(handles.map((handle) => handle.close()));
  }
}
