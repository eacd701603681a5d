import path from "node:path";
import { getCell, type Grid } from "../grid";
import { countEach } from "../text";
import type { QuestionFile } from "./entry";

/** By a line's number of fields: `image|question`, `image|question|answer` or `image|category|question|answer`. */
const QUESTION_FIELD = [undefined, undefined, 1, 1, 2];

/** `#` separates answers that are all right, and each is right without its parts in parentheses too. */
function parseAnswerField(field: string): string[] {
  const forms = field.split("#").flatMap((answer) => [answer, answer.replace(/\([^()]*\)/g, " ")]);
  return [...new Set(forms.map((form) => form.replace(/\s+/g, " ").trim()))].filter(Boolean);
}

/** The questions of a VQA-Med 2019 file, which has no header; undefined for any other file. */
export function readVqaMed(grids: Grid[], file: string): QuestionFile | undefined {
  const grid = grids.find(({ head: [first] }) => first?.cells[1] && /^synpic\d+$/.test(first.cells[0]!));
  if (!grid) return undefined;
  const lines = grid.readLines();
  const widths = [...countEach(lines.map(({ cells }) => String(cells.length)))];
  const width = Number(widths.sort((a, b) => b[1] - a[1])[0]![0]);
  const field = QUESTION_FIELD[width];
  if (field === undefined) return undefined;
  const name = path.basename(file);
  const entries = lines.map((line) => {
    const { number, cells, error } = line;
    const where = `${name} line ${number}`;
    if (error !== undefined || cells.length !== width) return { where, reason: error ?? `not ${width} fields` };
    if (!cells[field] || !cells.at(-1)) return { where, reason: cells[field] ? "no answer" : "no question" };
    const answers = parseAnswerField(getCell(grid, line, field + 1));
    const metadata = field === 2 ? { category: cells[1]! } : undefined;
    return { where, image: getCell(grid, line, 0), question: getCell(grid, line, field), answers, metadata };
  });
  return { format: "VQA-Med 2019", entries };
}
