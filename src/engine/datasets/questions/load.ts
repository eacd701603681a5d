import path from "node:path";
import { inferOptions, isYesOrNo, normalizeAnswer } from "../../../core/answers";
import type { Skipped } from "../../../core/case";
import { UserError } from "../../../core/errors";
import type { VqaSpec } from "../../../core/vqa";
import { resolvePath } from "../files";
import { summarizeSkipped } from "../load";
import { IMAGE_NOT_FOUND, locateImages } from "../locate";
import { draw } from "../select";
import { countEach } from "../text";
import { type Entry, type Part, PLAIN_TABLE, type Question } from "./entry";
import { readQuestionFile } from "./read";

export interface QuestionSet {
  format: string;
  train: Question[];
  validation: Question[];
  test: Question[];
  skipped: Skipped[];
}

const VALIDATION_SHARE = 0.12;

/** The study's keys for each part's file and images. */
const KEYS = {
  test: ["vqa", "images"],
  train: ["train", "trainImages"],
  validation: ["validation", "validationImages"],
} as const;

/** A file that the study names for one part. It may mark some of its questions for another. */
interface ListedFile {
  role: Part;
  file: string;
  format: string;
  entries: (Entry & { id: string })[];
  skipped: Skipped[];
}

/** Keeps the file's own id where no other question has it, and otherwise numbers the questions of each image. */
function assignIds(entries: Entry[]): ListedFile["entries"] {
  const uses = countEach(entries.flatMap(({ id }) => id ?? []));
  const numbers = new Map<string, number>();
  return entries.map((entry) => {
    let { id } = entry;
    while (id === undefined || (uses.get(id) ?? 0) > Number(id === entry.id)) {
      numbers.set(entry.image, (numbers.get(entry.image) ?? 0) + 1);
      id = `${entry.image}#${numbers.get(entry.image)}`;
    }
    return { ...entry, id };
  });
}

async function readListedFiles(spec: VqaSpec, directory: string, mainRole: Part): Promise<ListedFile[]> {
  const files: ListedFile[] = [];
  for (const named of ["test", "train", "validation"] as const) {
    const inputPath = spec[KEYS[named][0]];
    const role = named === "test" ? mainRole : named;
    if (inputPath === undefined) continue;
    const file = resolvePath(directory, inputPath);
    const { format, entries } = await readQuestionFile(file, spec);
    const whole = assignIds(entries.filter((entry) => "question" in entry));
    const duplicate = files.find((other) => other.file === file);
    if (duplicate && whole.some(({ part }) => !part)) {
      const message = `${file} is named for both "${KEYS[duplicate.role][0]}:" and "${role}:", but it marks no split.`;
      throw new UserError("badData", message, `Remove "${role}:", or give each part a file of its own.`);
    }
    files.push({ role, file, format, entries: whole, skipped: entries.filter((entry) => "reason" in entry) });
  }
  // Where files number their questions alike, no bare id stays valid: a table keyed by it could mean either file.
  const ids = files.flatMap(({ entries }) => entries.map(({ id }) => id));
  if (new Set(ids).size < ids.length)
    for (const { role, entries } of files) for (const entry of entries) entry.id = `${role}/${entry.id}`;
  return files;
}

function createQuestion(entry: Entry & { id: string }, image: string, source: Question["source"]): Question {
  const question = entry.question.replace(/\s+/g, " ");
  const answers = entry.answers.filter((answer) => normalizeAnswer(answer) !== "");
  const options = entry.options ?? inferOptions(question);
  const looksClosed = entry.options || answers.length === 0 ? options.length > 0 : answers.some(isYesOrNo);
  const closed = entry.closed ?? looksClosed;
  const { id, organ = null, metadata } = entry;
  return { id, image, source, question, closed, options: closed ? options : [], answers, organ, metadata };
}

/** Selects the images with the lowest draws. Of two or more images, at least one is selected and at least one is not. */
function selectValidationImages(train: Question[]): Set<string> {
  const draws = [...new Set(train.map(({ image }) => image))]
    .map((image) => ({ image, lot: draw("validation", image) }))
    .sort((a, b) => a.lot - b.lot);
  const held = draws.slice(0, -1).filter(({ lot: drawValue }, rank) => rank === 0 || drawValue < VALIDATION_SHARE);
  return new Set(held.map(({ image }) => image));
}

function createEmptyPartError({ role, file, skipped }: ListedFile, kind: VqaSpec["questions"]): UserError {
  const missing = skipped.find(({ reason }) => reason === IMAGE_NOT_FOUND);
  const first = missing ?? skipped[0];
  const details = first ? ` Skipped: ${summarizeSkipped(skipped)}. See ${first.where}.` : "";
  const remedy = missing
    ? `Check that "${KEYS[role][1]}:" names the directory with the images.`
    : `Check the file's records and their split${kind === "all" ? "" : ', or change "questions:"'}.`;
  const message = `There is no usable ${kind === "all" ? "" : `${kind} `}${role} question in ${file}.${details}`;
  return new UserError("badData", message, remedy, { subject: file });
}

/** Reads a study's questions from paths that start at `directory`. Those in `vqa` that mark no part get `mainRole`. */
export async function loadQuestions(spec: VqaSpec, directory: string, mainRole: Part = "test"): Promise<QuestionSet> {
  const files = await readListedFiles(spec, directory, mainRole);
  const getImageRoot = ({ role, file }: ListedFile) => {
    const inputPath = spec[KEYS[role][1]] ?? spec.images;
    return inputPath === undefined ? path.dirname(file) : resolvePath(directory, inputPath);
  };
  const findSupplier = (part: Part) =>
    files.find(({ role }) => role === part) ??
    files.findLast(({ entries }) => entries.some((entry) => entry.part === part));
  const suppliers = { test: files[0], train: findSupplier("train"), validation: findSupplier("validation") };

  const parts: Record<Part, Question[]> = { train: [], validation: [], test: [] };
  for (const listed of files) {
    const { role, format, entries, skipped } = listed;
    const root = getImageRoot(listed);
    const names = entries.map(({ image }) => image);
    const images = await locateImages(root, names);
    // A published set names each image once. In a user's directories, one name may stand for different images.
    const prefix = root === getImageRoot(files[0]!) ? "" : `${role}/`;
    entries.forEach((entry, index) => {
      const found = images[index]!;
      const part = entry.part ?? role;
      const skip = (reason: string) => skipped.push({ where: entry.where, reason });
      if (suppliers[part] !== listed) return skip(`marked ${part}, which another file supplies`);
      if ("reason" in found) return skipped.push({ where: `${entry.where} (${found.detail})`, reason: found.reason });
      if (!found.sources.image) return skip("names a directory of several images");
      const question = createQuestion(
        entry,
        format === PLAIN_TABLE ? prefix + found.id : entry.image,
        found.sources.image,
      );
      const needsAnswer = part !== "test" || entry.answers.length > 0;
      return needsAnswer && question.answers.length === 0 ? skip("no answer") : parts[part].push(question);
    });
  }

  const filterByType = (questions: Question[]) =>
    questions.filter(({ closed }) => spec.questions === "all" || closed === (spec.questions === "closed"));
  const empty = files.find(({ role }) => filterByType(parts[role]).length === 0);
  if (empty) throw createEmptyPartError(empty, spec.questions);
  const held = selectValidationImages(parts.validation.length > 0 ? [] : parts.train);
  return {
    format: files[0]!.format,
    train: filterByType(parts.train.filter(({ image }) => !held.has(image))),
    validation: filterByType([...parts.validation, ...parts.train.filter(({ image }) => held.has(image))]),
    test: filterByType(parts.test),
    skipped: files.flatMap(({ skipped }) => skipped),
  };
}
