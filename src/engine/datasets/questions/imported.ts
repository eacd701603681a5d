import path from "node:path";
import { normalizeAnswer } from "../../../core/answers";
import { UserError } from "../../../core/errors";
import { readGrids } from "../grid";
import { Table } from "../header";
import { removeExtension } from "../images";
import { splitNormalizedPath } from "../locate";
import { groupBy, normalizeKey, quoteText } from "../text";
import type { Question } from "./entry";
import type { QuestionSet } from "./load";
import { KEY_NAMES } from "./table";

export interface Rationale {
  rationale: string;
  caption: string | null;
}

interface Row extends Rationale {
  where: string;
  line: number;
  id: string;
  /** The result of `splitImagePath`. */
  image: string[];
  /** In normal form, so that letter case and punctuation do not matter. */
  question: string;
}

const DEFAULT_NAMES = {
  ...KEY_NAMES,
  rationaleColumn: "rationale rationales reasoning solution explanation",
  captionColumn: "caption captions imagecaption description",
};

const splitImagePath = (file: string) => splitNormalizedPath(removeExtension(file)).filter((part) => part !== "..");

/** A key for each ending of an image's path, longest first. */
const listLookupKeys = (parts: string[], question: string) =>
  parts.map((_, from) => `${parts.slice(from).join("/")}\n${question}`);

function createRowError(file: string, { where, line }: Pick<Row, "where" | "line">, problem: string, remedy: string) {
  return new UserError("badData", `${where}: ${problem}.`, remedy, { subject: file, line });
}

async function readRows(file: string): Promise<Row[]> {
  const table = new Table(await readGrids(file), file, {
    defaultNames: DEFAULT_NAMES,
    spec: {},
    contents: "rationales",
    scoreHeader: (has) => has("rationaleColumn") + has("idColumn", "questionColumn"),
  });
  const remedy = 'Give it the header "id,rationale,caption" or "image,question,rationale,caption".';
  if (!table.hasColumn("rationaleColumn")) throw table.createError("has no column of rationales", remedy);
  if (!table.hasColumn("idColumn") && !(table.hasColumn("imageColumn") && table.hasColumn("questionColumn")))
    throw table.createError("does not say which question each row is for", remedy);
  return table.readRows("rationaleColumn").flatMap((line) => {
    const location = { where: table.getLocation(line), line: line.number };
    if (line.error)
      throw createRowError(file, location, line.error, "Put each text in quotation marks, and double those in it.");
    const getCell = (role: keyof typeof DEFAULT_NAMES) => table.getCell(line, role) ?? "";
    if (getCell("rationaleColumn") === "") return [];
    return {
      ...location,
      id: getCell("idColumn"),
      image: splitImagePath(getCell("imageColumn")),
      question: normalizeAnswer(getCell("questionColumn")),
      rationale: getCell("rationaleColumn"),
      caption: getCell("captionColumn") || null,
    };
  });
}

/** Finds the questions that a row is for: one, or several if the set repeats a question about an image. */
function createRowMatcher(questions: Question[]): (row: Row) => Question[] | undefined {
  const indexQuestions = (listKeys: (question: Question) => string[]) => {
    const pairs = questions.flatMap((question) => listKeys(question).map((key) => ({ key, question })));
    const groups = groupBy(pairs, ({ key }) => key);
    return new Map([...groups].map(([key, group]) => [key, group.map((pair) => pair.question)]));
  };
  const listQuestionKeys = (image: string, { question }: Question) =>
    listLookupKeys(splitImagePath(image), normalizeAnswer(question));
  const byId = indexQuestions(({ id }) => [id]);
  // A spreadsheet may have turned the id 7 into 7.0.
  const byLooseId = indexQuestions(({ id }) => [normalizeKey(id)]);
  const byName = indexQuestions((question) => listQuestionKeys(question.image, question).slice(0, 1));
  const byEnding = indexQuestions((question) =>
    question.source.kind === "file" ? listQuestionKeys(question.source.path, question) : [],
  );
  return (row) => {
    const [whole = "", ...endings] = listLookupKeys(row.image, row.question);
    const byWording = byEnding.get(whole) ?? [whole, ...endings].map((key) => byName.get(key)).find(Boolean);
    const named = byId.get(row.id) ?? byLooseId.get(normalizeKey(row.id));
    // A table's ids may be its own, so one counts only where the row's other cells agree with it.
    const matchesQuestion = (question: Question) =>
      row.question === "" ||
      (row.image.length > 0 ? byWording?.includes(question) : normalizeAnswer(question.question) === row.question);
    return named?.length === 1 && named.every(matchesQuestion) ? named : byWording;
  };
}

/** The rationales that a table has for a set's questions, by question id. Rows for other questions are ignored. */
export async function loadRationales(file: string, set: QuestionSet): Promise<Map<string, Rationale>> {
  const rows = await readRows(file);
  const questions = [...set.train, ...set.validation, ...set.test];
  const selected = new Map<string, Row>();
  for (const [matched = [], rowGroup] of groupBy(rows, createRowMatcher(questions))) {
    if (matched.some(({ image }) => image !== matched[0]!.image))
      throw createRowError(
        file,
        rowGroup[0]!,
        "several images have this name",
        "Write the image's directory too, or use ids.",
      );
    matched.forEach(({ id }, index) => {
      for (const row of rowGroup.length === matched.length ? [rowGroup[index]!] : rowGroup) {
        const earlier = selected.get(id) ?? row;
        const problem = `question ${quoteText(id)} has another rationale on line ${earlier.line}`;
        if (earlier.rationale !== row.rationale || earlier.caption !== row.caption)
          throw createRowError(file, row, problem, "Keep one.");
        selected.set(id, earlier);
      }
    });
  }
  if (selected.size === 0) {
    const example = questions[0] ? `, such as ${quoteText(questions[0].id)}` : "";
    const remedy = `Give each row its image and question, or the question's id${example}.`;
    throw new UserError("badData", `${file} has no rationale for any of the questions.`, remedy, { subject: file });
  }
  return new Map([...selected].map(([id, { rationale, caption }]) => [id, { rationale, caption }]));
}

/** The first rationale for this question among the rows that name most of the image's path. */
export async function findRationale(file: string, image: string, question: string): Promise<Rationale> {
  const rows = groupBy(await readRows(file), (row) => listLookupKeys(row.image, row.question)[0]);
  const [row] = listLookupKeys(splitImagePath(image), normalizeAnswer(question)).flatMap((key) => rows.get(key) ?? []);
  if (row) return { rationale: row.rationale, caption: row.caption };
  const message = `${file} has no rationale for ${quoteText(question)} about ${path.basename(image)}.`;
  throw new UserError("badData", message, "Add a row with this image, question and a rationale.", { subject: file });
}
