import { parse } from "csv-parse/sync";
import { getErrorMessage, UserError } from "../../core/errors";
import { createEncodingError, type DecodedText, decodeText, REPLACEMENT_CHARACTER } from "../files/decode";
import { readTableFile } from "./table-file";
import { memoize } from "./text";

/** A row of trimmed cells, and the line on which it starts, from 1. */
export interface Line {
  number: number;
  cells: string[];
  error?: string;
}

/** One interpretation of a file as rows: a sheet of a workbook, or a text file split at one separator. */
export interface Grid {
  file: string;
  sheet?: string;
  /** Whether the file has bytes that are invalid in its encoding. */
  isLossy?: boolean;
  /** The first rows that are not empty, among which the header is sought. */
  head: Line[];
  readLines(): Line[];
}

const HEAD_LINES = 50;
/** Equal cells of up to this length, such as "1.0" and "Male", share one string. */
const MAX_SHARED_LENGTH = 4;
const CSV_OPTIONS = { record_delimiter: "\n", relax_column_count: true, trim: true };
const SEPARATORS = [",", ";", "\t", "|"];

/** Returns a cell, or throws if it was not decoded. Invalid bytes in cells that are not read cannot change a result. */
export function getCell({ file, isLossy }: Grid, { cells, number }: Line, index: number): string {
  if (isLossy && cells[index]?.includes(REPLACEMENT_CHARACTER)) throw createEncodingError("badData", file, number);
  return cells[index] ?? "";
}

/** Parses a line with invalid quoting. It is parsed alone, so that an open quote cannot consume later rows. */
function parseLoosely(text: Buffer, number: number, delimiter: string): Line {
  try {
    return { number, cells: parse(text, { delimiter, trim: true, relax_quotes: true })[0] ?? [] };
  } catch {
    return { number, cells: [text.toString().trim()], error: "unmatched quotation mark" };
  }
}

function parseText(text: Buffer, delimiter: string, maxCount = Infinity): Line[] {
  const lines: Line[] = [];
  let start = 0;
  let number = 1;
  const keep = (line: Line, end: number) => {
    const cells = line.cells.map((cell) => cell.trim());
    if (cells.some(Boolean)) lines.push({ number, cells, error: line.error });
    for (const cell of line.cells) if (cell.includes("\n")) number += cell.split("\n").length - 1;
    number++;
    start = end;
  };
  while (start < text.length && lines.length < maxCount) {
    const offset = start;
    const on_record = (cells: string[], { bytes }: { bytes: number }) => {
      keep({ number, cells }, offset + bytes);
      if (lines.length >= maxCount) throw new Error("The line limit is reached.");
      return null;
    };
    try {
      parse(text.subarray(offset), { ...CSV_OPTIONS, delimiter, on_record });
      break;
    } catch {
      if (lines.length >= maxCount) break;
      const end = text.indexOf("\n", start) + 1 || text.length;
      keep(parseLoosely(text.subarray(start, end), number, delimiter), end);
    }
  }
  return lines;
}

/** Text without quotation marks needs no parser, and splitting it is several times faster. */
function splitText(text: string, delimiter: string): Line[] {
  const intern = memoize((cell: string) => cell.trim());
  const lines = text.split("\n").map((line, index) => ({
    number: index + 1,
    cells: line.split(delimiter).map((cell) => (cell.length <= MAX_SHARED_LENGTH ? intern(cell) : cell.trim())),
  }));
  return lines.filter(({ cells }) => cells.some(Boolean));
}

export function createTextGrids(file: string, { text, isLossy }: DecodedText): Grid[] {
  // csv-parse reports offsets in bytes. With LF line ends and no NUL padding, they map to line numbers.
  const normalized = text.replaceAll("\0", "").replace(/\r\n?/g, "\n");
  const bytes = Buffer.from(normalized);
  return SEPARATORS.map((separator) => ({
    file,
    isLossy,
    head: parseText(bytes, separator, HEAD_LINES),
    readLines: () => (normalized.includes('"') ? parseText(bytes, separator) : splitText(normalized, separator)),
  }));
}

async function readSheetGrids(file: string, bytes: Buffer): Promise<Grid[]> {
  const { default: readWorkbook } = await import("read-excel-file/node");
  const sheets = await readWorkbook(bytes).catch((cause: unknown) => {
    const message = `${file} cannot be read as an xlsx workbook: ${getErrorMessage(cause)}.`;
    throw new UserError("badData", message, "Save it again as .xlsx without a password, or as CSV.", { cause });
  });
  return sheets.map(({ sheet, data }) => {
    const lines = data
      .map((row, index) => ({ number: index + 1, cells: row.map((cell) => String(cell ?? "").trim()) }))
      .filter(({ cells }) => cells.some(Boolean));
    return { file, sheet, head: lines.slice(0, HEAD_LINES), readLines: () => lines };
  });
}

export const isWorkbook = (file: string) => /\.xls[xm](\.gz)?$/i.test(file);

export async function readGrids(file: string): Promise<Grid[]> {
  const bytes = await readTableFile(file);
  return isWorkbook(file) ? readSheetGrids(file, bytes) : createTextGrids(file, decodeText(bytes));
}
