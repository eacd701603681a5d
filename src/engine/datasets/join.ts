import { UserError } from "../../core/errors";
import { type Grid, type Line, readGrids } from "./grid";
import { IMAGE_COLUMN_NAMES, normalizeColumnName, Table } from "./header";
import { groupBy, normalizeKey, quoteText } from "./text";

const MAX_ROWS = 2_000_000;

const KEY_COLUMN_NAMES = `${IMAGE_COLUMN_NAMES} id patient subject study series case accession accessionnumber`.split(
  " ",
);

/** Only columns that identify something are keys. Two tables may also share "label" or pandas's unnamed index. */
const isKeyColumn = (name: string) =>
  KEY_COLUMN_NAMES.includes(normalizeColumnName(name)) || /(?:[ _.-][uU]?[iI][dD]|[a-z]U?I[Dd])$/.test(name);

/** Ids are equal if they differ only in letter case or in number format, as 1 and 1.0 do. */
const normalizeId = (id: string) => (/^[\d.,]+$/.test(id) ? normalizeKey(id) : id.toLowerCase());

/** Opens a table at the first row that names a key column. */
function openKeyedTable(grids: Grid[], file: string, sheet?: string | number): Table<"key"> {
  const names = grids.flatMap(({ head }) => head.flatMap(({ cells }) => cells.filter(isKeyColumn)));
  const key = [...new Set(names.map(normalizeColumnName))].join(" ");
  return new Table(grids, file, {
    defaultNames: { key },
    spec: { sheet },
    contents: "ids",
    scoreHeader: (has) => 2 * has("key"),
  });
}

/** Adds the other columns of `table` to `lines`. A line is repeated for each row that has its keys. */
function joinTable(names: string[], lines: Line[], table: Table<"key">): { names: string[]; lines: Line[] } {
  const normalizedNames = names.map(normalizeColumnName);
  const columns = table.header.cells.flatMap((name, index) =>
    name ? { name, index, leftIndex: normalizedNames.indexOf(normalizeColumnName(name)) } : [],
  );
  const keys = columns.filter(({ name, leftIndex }) => leftIndex >= 0 && isKeyColumn(name));
  if (keys.length === 0)
    throw table.createError(
      "shares no id column with the table",
      "Give the id column the same name in both, such as study_id.",
    );
  const added = columns.filter(({ leftIndex }) => leftIndex < 0);
  const createKey = ({ cells }: Line, side: "index" | "leftIndex") =>
    keys.map((key) => normalizeId(cells[key[side]] ?? "")).join("\n");
  const rows = table.readRows("key");
  const malformed = rows.find(({ error }) => error);
  if (malformed)
    throw new UserError(
      "badData",
      `${table.getLocation(malformed)}: ${malformed.error}.`,
      "Correct the row, or remove it.",
    );
  const rowsByKey = groupBy(rows, (row) => createKey(row, "index"));
  rowsByKey.delete(keys.map(() => "").join("\n"));

  const joined: Line[] = [];
  const keyNames = keys.map(({ name }) => quoteText(name)).join(" and ");
  const createError = (problem: string) =>
    new UserError(
      "badData",
      `Joining ${table.fileName} on ${keyNames} ${problem}.`,
      'Check these columns, and "join:".',
    );
  let matchCount = 0;
  for (const line of lines) {
    const matches = line.error ? undefined : rowsByKey.get(createKey(line, "leftIndex"));
    if (matches) matchCount++;
    for (const match of matches ?? [undefined]) {
      const addedCells = added.map(({ index }) => match?.cells[index] ?? "");
      const error =
        line.error ?? (line.cells.length < names.length ? "row has fewer cells than the header" : undefined);
      joined.push({ number: line.number, cells: line.cells.slice(0, names.length).concat(addedCells), error });
    }
    if (joined.length > MAX_ROWS) throw createError("gives over two million rows");
  }
  if (matchCount === 0) throw createError("matches no row");
  return { names: [...names, ...added.map(({ name }) => name)], lines: joined };
}

/** Returns the left join of a table with each of `joinedFiles`. Line numbers are those of the first table. */
export async function readJoinedGrid(file: string, joinedFiles: string[], sheet?: string | number): Promise<Grid> {
  const table = openKeyedTable(await readGrids(file), file, sheet);
  let result = { names: table.header.cells, lines: table.readRows("key") };
  let isLossy = table.grid.isLossy;
  for (const joinedFile of joinedFiles) {
    const joinedTable = openKeyedTable(await readGrids(joinedFile), joinedFile);
    result = joinTable(result.names, result.lines, joinedTable);
    isLossy ||= joinedTable.grid.isLossy;
  }
  const head = [{ number: table.header.number, cells: result.names }];
  return { file, sheet: table.grid.sheet, isLossy, head, readLines: () => result.lines };
}
