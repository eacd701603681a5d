import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { formatInteger } from "../../core/format";
import type { Line } from "./grid";
import type { Table } from "./header";
import { formatList, memoize, normalizeKey, quoteText } from "./text";

/** Returns the lines that satisfy every condition of `where`, and a sentence that counts the others. */
export function filterLines(
  table: Table<string>,
  lines: Line[],
  { where }: DataSpec,
): { lines: Line[]; note?: string } {
  if (!where || Object.keys(where).length === 0) return { lines };
  const normalizeCell = memoize((cell: string) => normalizeKey(cell));
  const absentValues: string[] = [];
  // A malformed line's cells may be in the wrong columns, so it is kept, to be reported.
  let kept = lines.filter(({ error }) => !error);
  for (const [position, [name, condition]] of Object.entries(where).entries()) {
    const index = table.getColumnIndex(name, "where");
    const requested = [condition].flat().map((value) => String(value ?? ""));
    const keys = new Set(requested.map(normalizeCell));
    const cells = [...new Set(kept.map((line) => table.getCellByIndex(line, index)))];
    kept = kept.filter((line) => keys.has(normalizeCell(line.cells[index] ?? "")));
    if (kept.length === 0) {
      const scope = position === 0 ? "Its values" : "In the rows that the earlier conditions keep, its values";
      const message =
        `"where:" keeps no row of ${table.fileName}: column ${quoteText(name)} is never ` +
        `${requested.map(quoteText).join(" or ")}. ${scope} are ${formatList(cells.sort().map(quoteText))}.`;
      throw new UserError("badData", message, "Correct the condition, or remove it.");
    }
    const presentKeys = new Set(cells.map(normalizeCell));
    for (const value of requested)
      if (!presentKeys.has(normalizeCell(value))) absentValues.push(`${name} ${quoteText(value)}`);
  }
  const keptLines = new Set(kept);
  const result = lines.filter((line) => line.error || keptLines.has(line));
  const absence = absentValues.length > 0 ? `; no row has ${formatList(absentValues)}` : "";
  return {
    lines: result,
    note: `"where:" removed ${formatInteger(lines.length - result.length)} of ${formatInteger(lines.length)} rows${absence}.`,
  };
}
