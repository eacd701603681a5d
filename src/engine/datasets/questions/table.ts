import { inferOptions, isCorrectAnswer, isYesOrNo, parseAnswer } from "../../../core/answers";
import type { Skipped } from "../../../core/case";
import type { VqaSpec } from "../../../core/vqa";
import type { Grid, Line } from "../grid";
import { IMAGE_COLUMN_NAMES, normalizeColumnName, Table } from "../header";
import { findMetadataColumns } from "../label-table";
import { parseListLiteral } from "../list-cell";
import { createSpellingNormalizer, normalizeKey } from "../text";
import { type Entry, type Part, PLAIN_TABLE, type QuestionFile } from "./entry";

/** The default names of the columns that identify a row's question. */
export const KEY_NAMES = {
  imageColumn: IMAGE_COLUMN_NAMES,
  questionColumn: "question questions questiontext query",
  idColumn: "questionid qid id",
};

const DEFAULT_NAMES = {
  ...KEY_NAMES,
  answerColumn: "answer answers rightanswer correctanswer referenceanswer groundtruth label",
  optionsColumn: "options choices answeroptions answerchoices",
  typeColumn: "answertype type questiontype",
  organColumn: "organ imageorgan bodypart bodyregion region anatomy location",
  splitColumn: "split partition subset set",
};
type Role = keyof typeof DEFAULT_NAMES;

function createSynonymMap<Value>(...groups: [Value, string][]): Map<string, Value> {
  return new Map(groups.flatMap(([value, spellings]) => spellings.split(" ").map((spelling) => [spelling, value])));
}

const CLOSED = createSynonymMap([true, "closed close closedended closeended yesno"], [false, "open openended"]);
const PARTS = createSynonymMap<Part>(
  ["train", "train training"],
  ["validation", "val valid validation dev"],
  ["test", "test testing"],
);
/** What spreadsheets and scripts write for yes and no. */
const TRUTHS = createSynonymMap(["yes", "true y 1"], ["no", "false n 0"]);

/** The items of "left|right", "left; right", "left, right", "left/right" or a list as JSON or Python writes it. */
function splitOptions(cell: string): string[] {
  const separator = ["|", ";", "\n", ",", "/"].find((mark) => cell.includes(mark)) ?? "|";
  return (parseListLiteral(cell) ?? cell.split(separator)).map((item) => item.trim()).filter(Boolean);
}

/** The alternatives in "a|b" or "['a', 'b']". Brackets without quoted items, as in "(left)", belong to the answer. */
function splitAnswers(cell: string): string[] {
  return (/['"]/.test(cell) ? parseListLiteral(cell) : undefined) ?? cell.split("|");
}

/** An answer that is given as an option's letter or as a truth value, in words. */
function expandAnswer(answer: string, options: string[]): string {
  if (isCorrectAnswer(answer, { answers: options })) return answer;
  const truth = options.some(isYesOrNo) ? TRUTHS.get(normalizeKey(answer)) : undefined;
  return truth ?? (/^[A-Z]$/.test(answer) ? options[answer.charCodeAt(0) - 65] : undefined) ?? answer;
}

function parseEntry(table: Table<Role>, row: Line, normalizeOrgan: (name: string) => string): Entry | Skipped {
  const where = table.getLocation(row);
  const getCell = (role: Role) => table.getCell(row, role);
  const skip = (reason: string) => ({ where, reason });
  const question = getCell("questionColumn");
  if (row.error || !question) return skip(row.error ?? "no question");
  if (getCell("answerColumn") === "") return skip("no answer");
  const type = getCell("typeColumn");
  const closed = CLOSED.get(normalizeColumnName(type ?? ""));
  if (type && closed === undefined) return skip("type is neither closed nor open");
  const split = getCell("splitColumn");
  const part = PARTS.get(normalizeColumnName(split ?? ""));
  if (split !== undefined && !part) return skip("split is not train, validation or test");

  const listed = closed === false ? [] : splitOptions(getCell("optionsColumn") ?? "");
  const options = listed.length > 1 ? listed : undefined;
  const offered = closed === false ? [] : (options ?? inferOptions(question));
  const answerCell = getCell("answerColumn");
  const answers = (answerCell === undefined ? [] : splitAnswers(answerCell)).map((answer) =>
    expandAnswer(answer.trim(), offered),
  );
  const isParsable = (answer: string) =>
    isCorrectAnswer(parseAnswer(answer, { closed: true, options: offered, question }), { answers });
  if ((closed ?? options) && answers.length > 0 && !answers.some(isParsable))
    return skip("answer is not among the options");
  const id = getCell("idColumn") || undefined;
  const organ = normalizeOrgan(getCell("organColumn") ?? "") || undefined;
  return { where, id, image: getCell("imageColumn")!, question, answers, closed, options, organ, part };
}

export function readQuestionTable(grids: Grid[], file: string, spec: VqaSpec): QuestionFile {
  const table = new Table(grids, file, {
    defaultNames: DEFAULT_NAMES,
    spec,
    contents: "questions",
    scoreHeader: (has) => has("imageColumn") + has("questionColumn"),
  });
  const { header, columns } = table;
  // Answers are optional, unless a column with an unknown name may contain them.
  const knownIndices = Object.values(columns).flat();
  const hasUnknownColumn = header.cells.some((name, index) => name && !knownIndices.includes(index));
  for (const name of ["image", "question", "answer"] as const) {
    if (table.hasColumn(`${name}Column`) || (name === "answer" && !hasUnknownColumn)) continue;
    const remedy = `Add "${name}Column: NAME" under "data:". If that line is not a header, add "image,question,answer".`;
    throw table.createError(`has no column that is clearly the ${name}`, remedy);
  }
  const rows = table.readRows("imageColumn", "questionColumn");
  // A column named "type" may hold a category, such as "modality".
  if (!spec.typeColumn)
    columns.typeColumn = columns.typeColumn.filter((index) =>
      rows.some(({ cells }) => CLOSED.has(normalizeColumnName(cells[index] ?? ""))),
    );
  const normalizeOrgan = createSpellingNormalizer();
  const metadataColumns = findMetadataColumns(
    table,
    Object.values(columns).flatMap((indices) => indices.slice(0, 1)),
  );
  const entries = rows.map((row) => {
    const entry = parseEntry(table, row, normalizeOrgan);
    const metadata = Object.fromEntries(metadataColumns.map(([name, index]) => [name, row.cells[index] ?? ""]));
    return "reason" in entry || metadataColumns.length === 0 ? entry : { ...entry, metadata };
  });
  return { format: PLAIN_TABLE, entries };
}
