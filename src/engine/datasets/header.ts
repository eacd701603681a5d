import path from "node:path";
import { UserError } from "../../core/errors";
import { getCell, type Grid, type Line } from "./grid";
import { formatList, normalizeKey, quoteText } from "./text";

export const normalizeColumnName = (name: string) => normalizeKey(name).replace(/[^\p{L}\p{N}]/gu, "");

export const IMAGE_COLUMN_NAMES =
  "path imagepath imgpath filepath filename filenames file imagefile imagefilename imagename imgname image images " +
  "img imageindex imageid imgid dicomid";

/** The columns of one kind of table. A role is also the key that names its column in a study file. */
interface TableSchema<Role extends string> {
  /** Each role's default column names: normalized, separated by spaces, in order of preference. */
  defaultNames: Record<Role, string>;
  spec: NoInfer<Partial<Record<Role, string>>> & { sheet?: string | number };
  /** What the table contains, in the plural. */
  contents: string;
  /** Scores a candidate header from 0 to 2. `has` returns 1 if it has a column for any of the roles. */
  scoreHeader: (has: (...roles: NoInfer<Role>[]) => number) => number;
}

const findAll = (names: string[], name: string) =>
  names.flatMap((other, index) => (name && other === name ? index : []));

/** Returns the indices of the columns that have `name`: exactly, or else after normalization. */
function findColumn(cells: string[], name: string): number[] {
  return cells.includes(name)
    ? findAll(cells, name)
    : findAll(cells.map(normalizeColumnName), normalizeColumnName(name));
}

/** Returns each role's candidate column indices, best first. A name in `spec` replaces the default names. */
function findColumns<Role extends string>(cells: string[], { defaultNames, spec }: TableSchema<Role>) {
  const keys = cells.map(normalizeColumnName);
  const columns = {} as Record<Role, number[]>;
  for (const role in defaultNames) {
    const name: string | undefined = spec[role];
    columns[role] =
      name === undefined ? defaultNames[role].split(" ").flatMap((key) => findAll(keys, key)) : findColumn(cells, name);
  }
  return columns;
}

function selectSheet(grids: Grid[], sheet: string | number | undefined, fileName: string): Grid[] {
  if (sheet === undefined) return grids;
  const selected = grids.filter((grid) => grid.sheet !== undefined && normalizeKey(grid.sheet) === normalizeKey(sheet));
  if (selected.length > 0) return selected;
  const sheets = formatList(grids.flatMap((grid) => (grid.sheet === undefined ? [] : quoteText(grid.sheet))));
  const message = `${fileName} has no sheet named ${quoteText(String(sheet))}. Its sheets: ${sheets}.`;
  throw new UserError("badData", message, 'Correct "sheet:", or remove it.');
}

/** The header is the row, under any separator and below any title, with the highest score. */
function findHeader<Role extends string>(grids: Grid[], fileName: string, schema: TableSchema<Role>) {
  const candidates = selectSheet(grids, schema.spec.sheet, fileName).flatMap((grid) =>
    grid.head.map((header) => {
      const columns = findColumns(header.cells, schema);
      const cellCount = header.cells.filter(Boolean).length;
      const score = schema.scoreHeader((...roles) =>
        Number(cellCount > 1 && roles.some((role) => columns[role].length)),
      );
      return { grid, header, columns, score, tiebreak: score > 0 ? -header.number : cellCount };
    }),
  );
  const [best] = candidates.sort((a, b) => b.score - a.score || b.tiebreak - a.tiebreak);
  if (!best) throw new UserError("badData", `${fileName} has no rows.`, "Give it a header and a row for each image.");
  const sheets = new Set(candidates.flatMap(({ grid, score }) => (score === 2 ? (grid.sheet ?? []) : [])));
  if (sheets.size <= 1) return best;
  const message = `${fileName} has ${schema.contents} on the sheets ${formatList([...sheets].map(quoteText))}.`;
  throw new UserError("badData", message, 'Add "sheet: NAME" under "data:", or save the sheet as a separate file.');
}

/** A table of labels, questions or rationales, whose columns are addressed by role. */
export class Table<Role extends string> {
  readonly fileName: string;
  readonly header: Line;
  readonly columns: Record<Role, number[]>;
  readonly grid: Grid;

  constructor(
    grids: Grid[],
    private readonly file: string,
    schema: TableSchema<Role>,
  ) {
    this.fileName = path.basename(file);
    const { grid, header, columns } = findHeader(grids, this.fileName, schema);
    this.grid = grid;
    this.header = header;
    this.columns = columns;
    for (const role in columns) {
      const name: string | undefined = schema.spec[role];
      const [first, second] = columns[role].map((index) => header.cells[index]!);
      if (name && !first) throw this.createError(`has no column ${quoteText(name)}`, `Correct "${role}:".`);
      if (first && second && normalizeKey(first) === normalizeKey(second))
        throw this.createError(`has two columns named ${quoteText(first)}`, "Rename one of them.");
    }
  }

  hasColumn(role: Role): boolean {
    return this.columns[role].length > 0;
  }

  /** Returns the cell in the role's best column, or undefined if the table has no such column. */
  getCell(line: Line, role: Role): string | undefined {
    return this.hasColumn(role) ? getCell(this.grid, line, this.columns[role][0]!) : undefined;
  }

  getCellByIndex(line: Line, index: number): string {
    return getCell(this.grid, line, index);
  }

  /** Returns the index of a column that the study names under `key`, or throws. */
  getColumnIndex(name: string, key: string): number {
    const [index, duplicate] = findColumn(this.header.cells, name);
    if (index === undefined) throw this.createError(`has no column ${quoteText(name)}`, `Correct "${key}:".`);
    if (duplicate !== undefined)
      throw this.createError(`has two columns named ${quoteText(name)}`, "Rename one of them.");
    return index;
  }

  getLocation(line: Line): string {
    return `${this.fileName} ${this.grid.sheet === undefined ? "line" : "row"} ${line.number}`;
  }

  /** Returns an error that lists the header's names. An undecodable name is the more likely cause, and is thrown. */
  createError(problem: string, remedy: string): UserError {
    const { cells, number } = this.header;
    const names = cells.flatMap((cell, index) => (cell ? quoteText(getCell(this.grid, this.header, index)) : []));
    const message = `${this.fileName} ${problem}. Its header, on line ${number}, has ${formatList(names, 30)}.`;
    return new UserError("badData", message, remedy, { subject: this.file, line: number });
  }

  /** Returns the rows below the header. Concatenated tables repeat it, which is detected in the columns of `roles`. */
  readRows(...roles: Role[]): Line[] {
    const { cells: names, number: headerNumber } = this.header;
    const roleIndices = roles.flatMap((role) => this.columns[role]);
    const indices = roleIndices.length > 0 ? roleIndices : [...names.keys()];
    const rows = this.grid
      .readLines()
      .filter(({ number, cells }) => number > headerNumber && indices.some((index) => cells[index] !== names[index]));
    // An unquoted separator shifts the later cells into other columns.
    for (const row of rows) if (row.cells.slice(names.length).some(Boolean)) row.error ??= "more cells than the header";
    return rows;
  }
}
