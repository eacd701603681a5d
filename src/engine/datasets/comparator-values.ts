// Reads a comparator's cells as one value for each class: its scores, or 1 for the decided class and 0 for the others.
import { UserError } from "../../core/errors";
import type { Comparator, ComparatorSpec } from "../../core/evaluation";
import type { Task } from "../../core/task";
import { getClassIndex, listClassTerms } from "./class-names";
import type { Line } from "./grid";
import { normalizeColumnName, type Table } from "./header";
import { ABSENT_VALUES, isBlank, isUncertain, PRESENT_VALUES } from "./label-cell";
import { createLabelMatcher } from "./labels";
import { formatList, memoize, normalizeKey, quoteText } from "./text";

export interface ComparatorRequest {
  name: string;
  source: Comparator["source"];
  spec: ComparatorSpec;
}

export interface ValueReader {
  columnIndices: number[];
  /** Returns null for a row without a value, and throws for a cell that is not valid. */
  readValues: (line: Line) => number[] | null;
}

type ComparatorTable = Table<"idColumn" | "column">;

const DECIMAL = /^[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d+)?$/i;

function createCellError(table: ComparatorTable, line: Line, index: number, expected: string, remedy: string) {
  const column = quoteText(table.header.cells[index]!);
  const cell = quoteText(table.getCellByIndex(line, index));
  const message = `Invalid value in ${table.getLocation(line)}, column ${column}: expected ${expected}, got ${cell}.`;
  return new UserError("badData", message, remedy);
}

/** NaN for a blank cell. A comma is a decimal comma, since scores have no thousands separators. */
function readScore(table: ComparatorTable, line: Line, index: number): number {
  const cell = table.getCellByIndex(line, index).normalize("NFKC").replace("\u2212", "-").trim();
  if (isBlank(cell)) return NaN;
  const digits = cell.replace(/\s*%$/, "");
  const score = DECIMAL.test(digits) ? Number(digits.replace(",", ".")) / (digits === cell ? 1 : 100) : NaN;
  if (Number.isFinite(score)) return score;
  throw createCellError(
    table,
    line,
    index,
    "a number",
    'Correct the cell, or use "decisions:" for a column of classes.',
  );
}

function findClassColumns(table: ComparatorTable, { columns = {} }: ComparatorSpec, task: Task): number[] | undefined {
  const headerNames = table.header.cells.map(normalizeColumnName);
  const names = task.classes.map(
    (name, index) =>
      listClassTerms(index, task).find((term) => headerNames.includes(normalizeColumnName(term))) ?? name,
  );
  for (const [className, column] of Object.entries(columns)) names[getClassIndex(className, "columns", task)] = column;
  const isNamed =
    Object.keys(columns).length > 0 || names.every((name) => headerNames.includes(normalizeColumnName(name)));
  return isNamed ? names.map((name) => table.getColumnIndex(name, "columns")) : undefined;
}

function getValueColumn(table: ComparatorTable, { name, source }: ComparatorRequest): number {
  if (table.hasColumn("column")) return table.columns.column[0]!;
  throw table.createError(
    `has no column that is clearly the ${source} of the arm ${quoteText(name)}`,
    `Add "column: NAME" under "${source}:".`,
  );
}

function createScoreReader(table: ComparatorTable, request: ComparatorRequest, task: Task): ValueReader {
  const { classes, positive } = task;
  const classColumns = request.spec.column ? undefined : findClassColumns(table, request.spec, task);
  if (classColumns) {
    const readValues = (line: Line) => {
      const scores = classColumns.map((index) => readScore(table, line, index));
      return scores.some(Number.isNaN) ? null : scores;
    };
    return { columnIndices: classColumns, readValues };
  }
  if (!task.positives && (classes.length > 2 || positive === null))
    throw new UserError(
      "badData",
      `The arm ${quoteText(request.name)} needs one column of scores for each of the task's ${classes.length} classes.`,
      `Under "scores:", replace "column:" by "columns: { ${classes[0]}: COLUMN, … }".`,
    );
  const index = getValueColumn(table, request);
  const readValues = (line: Line) => {
    const score = readScore(table, line, index);
    // Where the disease is several classes, the two values are for the other classes and for those.
    return Number.isNaN(score) ? null : positive === 0 ? [score, 1 - score] : [1 - score, score];
  };
  return { columnIndices: [index], readValues };
}

function createDecisionReader(table: ComparatorTable, request: ComparatorRequest, task: Task): ValueReader {
  const { classes, positive } = task;
  const index = getValueColumn(table, request);
  const matchLabel = createLabelMatcher(request.spec.labels, task);
  const acceptsYesNo = classes.length === 2 && positive !== null && !request.spec.labels;
  const findClass = memoize((cell: string) => {
    const key = normalizeKey(cell);
    const matched = matchLabel(cell);
    if (matched !== undefined || !acceptsYesNo) return matched;
    return PRESENT_VALUES.includes(key) ? positive : ABSENT_VALUES.includes(key) ? 1 - positive : undefined;
  });
  const readValues = (line: Line) => {
    const cell = table.getCellByIndex(line, index);
    const decision = findClass(cell);
    if (decision !== undefined) return classes.map((_, classIndex) => Number(classIndex === decision));
    if (isBlank(cell) || isUncertain(cell)) return null;
    const remedy = `Under "decisions:", add "labels: { ${classes.map((name) => `${name}: […]`).join(", ")} }".`;
    throw createCellError(table, line, index, `one of the classes ${formatList(classes.map(quoteText))}`, remedy);
  };
  return { columnIndices: [index], readValues };
}

function readPresence(table: ComparatorTable, line: Line, index: number): number {
  const cell = table.getCellByIndex(line, index);
  if (isBlank(cell) || isUncertain(cell)) return NaN;
  if (PRESENT_VALUES.includes(normalizeKey(cell))) return 1;
  if (ABSENT_VALUES.includes(normalizeKey(cell))) return 0;
  throw createCellError(table, line, index, "1 (present) or 0 (absent)", "Correct the cell.");
}

/** A multilabel task has one column for each finding. A finding without a value is NaN, which is stored as null. */
function createFindingsReader(
  table: ComparatorTable,
  { name, source, spec }: ComparatorRequest,
  task: Task,
): ValueReader {
  const columnIndices = spec.column ? undefined : findClassColumns(table, spec, task);
  if (!columnIndices)
    throw new UserError(
      "badData",
      `The arm ${quoteText(name)} needs one column of ${source} for each of the task's ${task.classes.length} findings.`,
      `Under "${source}:", remove "column:" and name the columns after the findings, or add "columns: { ${task.classes[0]}: COLUMN, … }".`,
    );
  const readCell = source === "scores" ? readScore : readPresence;
  const readValues = (line: Line) => {
    const values = columnIndices.map((index) => readCell(table, line, index));
    return values.every(Number.isNaN) ? null : values;
  };
  return { columnIndices, readValues };
}

export function createValueReader(table: ComparatorTable, request: ComparatorRequest, task: Task): ValueReader {
  if (task.kind === "multilabel") return createFindingsReader(table, request, task);
  return (request.source === "scores" ? createScoreReader : createDecisionReader)(table, request, task);
}
