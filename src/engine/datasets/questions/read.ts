import path from "node:path";
import { getErrorMessage, UserError } from "../../../core/errors";
import type { VqaSpec } from "../../../core/vqa";
import { decodeText, requireValidText } from "../../files/decode";
import { createTextGrids, type Grid, isWorkbook, readGrids } from "../grid";
import { readTableFile } from "../table-file";
import type { QuestionFile } from "./entry";
import { type Container, readRecords } from "./records";
import { readQuestionTable } from "./table";
import { readVqaMed } from "./vqa-med";

/** The opcode with which every pickle from Python 3 begins. */
const PICKLE = 0x80;

const JSON_START = /^\s*(?:\[\s*(?:[{\]]|null)|\{\s*")/;

/** Takes plain values only: a pickle that names any Python class or function is rejected. */
async function unpickle(bytes: Buffer): Promise<unknown> {
  const { Parser } = await import("pickleparser");
  const resolve = (module: string, name: string) => {
    throw new Error(`it holds a ${module}.${name}, not a plain list`);
  };
  const list = new Parser({ unpicklingTypeOfDictionary: "Map", nameResolver: { resolve } }).parse<unknown>(bytes);
  const toPlainObject = (item: unknown): unknown => (item instanceof Map ? Object.fromEntries(item) : item);
  return Array.isArray(list) ? list.map(toPlainObject) : list;
}

async function readContainer(file: string, container: Container, parse: () => unknown): Promise<QuestionFile> {
  const remedy = "Use the set's own file, or save the questions as a table of image, question and answer.";
  let records: unknown;
  try {
    records = await parse();
  } catch (cause) {
    const message = `${file} cannot be read as ${container}: ${getErrorMessage(cause)}.`;
    throw new UserError("badData", message, remedy, { cause, subject: file });
  }
  const found = Array.isArray(records) ? readRecords(records, path.basename(file), container) : undefined;
  if (found) return found;
  throw new UserError("badData", `${file} is not a list of VQA-RAD, SLAKE or PathVQA records.`, remedy);
}

function readQuestionGrids(grids: Grid[], file: string, spec: VqaSpec): QuestionFile {
  return readVqaMed(grids, file) ?? readQuestionTable(grids, file, spec);
}

/** Reads one file of questions, detecting its format by content. */
export async function readQuestionFile(file: string, spec: VqaSpec): Promise<QuestionFile> {
  if (isWorkbook(file)) return readQuestionGrids(await readGrids(file), file, spec);
  const bytes = await readTableFile(file);
  if (bytes[0] === PICKLE) return readContainer(file, "pickle", () => unpickle(bytes));
  const decoded = decodeText(bytes);
  if (!JSON_START.test(decoded.text)) return readQuestionGrids(createTextGrids(file, decoded), file, spec);
  const json = requireValidText(decoded, "badData", file);
  return readContainer(file, "JSON", () => JSON.parse(json));
}
