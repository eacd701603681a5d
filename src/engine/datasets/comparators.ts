// Joins the tables of other models' scores, and of readers' decisions, to a study's cases.
import { type Case, listSources, type Skipped } from "../../core/case";
import { UserError } from "../../core/errors";
import { type Comparator, COMPARATOR_REASON_PREFIX } from "../../core/evaluation";
import type { Task } from "../../core/task";
import { computeHash } from "../hash";
import { AMBIGUOUS, createCaseFinder, type Match } from "./case-finder";
import { type ComparatorRequest, createValueReader } from "./comparator-values";
import { resolvePath } from "./files";
import { type Line, readGrids } from "./grid";
import { IMAGE_COLUMN_NAMES, Table } from "./header";
import { countSharedDirectories } from "./locate";
import { quoteText } from "./text";

interface JoinedSet {
  task: Task;
  cases: Case[];
  skipped: Skipped[];
}

type CaseFinder = ReturnType<typeof createCaseFinder>;

const ID_COLUMN_NAMES = `${IMAGE_COLUMN_NAMES} caseid case studyid study accession accessionnumber id`;
const VALUE_COLUMN_NAMES = { scores: "score probability prob prediction", decisions: "decision prediction" };

async function openTable({ source, spec }: ComparatorRequest, directory: string) {
  const file = resolvePath(directory, spec.table);
  return new Table(await readGrids(file), file, {
    defaultNames: { idColumn: ID_COLUMN_NAMES, column: VALUE_COLUMN_NAMES[source] },
    spec,
    contents: source,
    scoreHeader: (has) => has("idColumn") + has("column"),
  });
}

/** For each line, its case in each set. A name that stands for different images in two sets is ambiguous. */
function matchLines(lines: Line[], idIndex: number, finders: CaseFinder[]): (Match | undefined)[][] {
  const ids = lines.map(({ cells, error }) => (error ? "" : (cells[idIndex] ?? "")));
  const sharedDirectoryCount = countSharedDirectories(ids.filter((id) => /[\\/]/.test(id)));
  return ids.map((id) => {
    const matches = finders.map((find) => find(id, sharedDirectoryCount));
    const images = new Set(matches.flatMap((match) => (typeof match === "object" ? JSON.stringify(match.images) : [])));
    return images.size > 1 ? [AMBIGUOUS] : matches;
  });
}

/** Of the columns with an id's name, or else of all that hold no value, the one that names the most distinct cases. */
function selectIdColumn(
  table: Table<"idColumn" | "column">,
  lines: Line[],
  valueIndices: number[],
  finders: CaseFinder[],
) {
  const candidates = table.hasColumn("idColumn")
    ? table.columns.idColumn
    : // A column without a name holds row numbers, which could match numbered images by chance.
      table.header.cells.flatMap((name, index) => (name && !valueIndices.includes(index) ? index : []));
  if (candidates.length === 1) return candidates[0]!;
  const countCases = (index: number) => new Set(matchLines(lines, index, finders).flat()).size;
  const [best] = candidates.map((index) => ({ index, count: countCases(index) })).sort((a, b) => b.count - a.count);
  if (best) return best.index;
  throw table.createError("has no column of image names or case ids", 'Add one, and name it with "idColumn:".');
}

/** A case with a row for each of its images gets the mean of their scores. Its rows must agree in anything else. */
function combineRows(
  rows: { name: string; values: number[]; where: string }[],
  { source }: ComparatorRequest,
  item: Case,
) {
  const [first] = rows as [(typeof rows)[number]];
  const valuesByName = new Map<string, typeof first>();
  for (const row of rows) {
    const earlier =
      source === "decisions" || listSources(item).length === 1 ? first : (valuesByName.get(row.name) ?? row);
    if (earlier.values.join() !== row.values.join())
      throw new UserError(
        "badData",
        `${earlier.where} and ${row.where} give different ${source} for ${quoteText(row.name)}.`,
        "Keep one row for each case, with one column for each reader or model.",
      );
    valuesByName.set(row.name, row);
  }
  const distinctRows = [...valuesByName.values()];
  if (distinctRows.every(({ values }) => values.join() === first.values.join())) return first.values;
  return first.values.map(
    (_, index) => distinctRows.reduce((sum, { values }) => sum + values[index]!, 0) / distinctRows.length,
  );
}

/** Appends one comparator's values to each case, and its unmatched rows to each set's skipped ones. */
async function joinComparator(
  request: ComparatorRequest,
  sets: JoinedSet[],
  finders: CaseFinder[],
  directory: string,
): Promise<Comparator[]> {
  const { name, source } = request;
  const table = await openTable(request, directory);
  const lines = table.readRows("idColumn", "column");
  const readers = sets.map(({ task }) => createValueReader(table, request, task));
  const idIndex = selectIdColumn(table, lines, readers[0]!.columnIndices, finders);
  const rowsByCase = new Map<Case, Parameters<typeof combineRows>[0]>();
  const skipped: Skipped[] = [];
  const matchesByLine = matchLines(lines, idIndex, finders);
  for (const [lineIndex, line] of lines.entries()) {
    const id = table.getCellByIndex(line, idIndex);
    const where = table.getLocation(line);
    const matches = matchesByLine[lineIndex]!;
    const skip = (problem: string) =>
      skipped.push({
        where: id ? `${where} (${id})` : where,
        reason: `${COMPARATOR_REASON_PREFIX}${name}: ${problem}`,
      });
    if (matches.every((match) => typeof match !== "object"))
      skip(line.error ?? (matches.includes(AMBIGUOUS) ? "row matches several cases" : "row matches no case"));
    matches.forEach((match, setIndex) => {
      if (typeof match !== "object") return;
      const values = readers[setIndex]!.readValues(line);
      if (values) rowsByCase.set(match, [...(rowsByCase.get(match) ?? []), { name: id, values, where }]);
    });
  }
  if (rowsByCase.size === 0) {
    const column = quoteText(table.header.cells[idIndex]!);
    const example = lines[0]
      ? ` Its column ${column} begins with ${quoteText(table.getCellByIndex(lines[0], idIndex))}`
      : " It has no rows";
    throw new UserError(
      "badData",
      `${table.fileName} gives the arm ${quoteText(name)} no value for any case.${example}, and a case's id is ${quoteText(sets[0]!.cases[0]!.id)}.`,
      `Check the table's ids and values, or name its column of ids with "idColumn:" under "${source}:".`,
    );
  }
  return sets.map((set, setIndex) => {
    const values = set.cases.map((item) => {
      const rows = rowsByCase.get(item);
      const caseValues = rows ? combineRows(rows, request, item) : null;
      (item.comparators ??= []).push(caseValues);
      return caseValues;
    });
    set.skipped = [...set.skipped, ...skipped];
    return {
      name,
      source,
      version: computeHash([source, values]),
      fileName: table.fileName,
      columns: readers[setIndex]!.columnIndices.map((index) => table.header.cells[index]!),
      unmatchedRowCount: skipped.length,
    };
  });
}

/** Sets `comparators` on the cases of `sets`, and returns each set's comparators. Relative paths start at `directory`. */
export async function joinComparators(
  requests: ComparatorRequest[],
  sets: JoinedSet[],
  directory: string,
): Promise<Comparator[][]> {
  const finders = sets.map(({ cases }) => createCaseFinder(cases));
  const joined: Comparator[][] = [];
  for (const request of requests) joined.push(await joinComparator(request, sets, finders, directory));
  return sets.map((_, setIndex) => joined.map((comparators) => comparators[setIndex]!));
}
