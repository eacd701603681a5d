import * as z from "zod";
import type { Skipped } from "../../../core/case";
import type { Entry, QuestionFile } from "./entry";

const Text = z.union([z.string(), z.number()]).transform((value) => String(value).trim());
const Filled = Text.pipe(z.string().min(1));
/** An optional field that is used only for subgroups, so a malformed one skips no question. */
const Category = Text.catch("");
const Closed = z
  .string()
  .trim()
  .toLowerCase()
  .pipe(z.enum(["closed", "open"]))
  .transform((type) => type === "closed");

const RAD_ORGANS = new Map(Object.entries({ HEAD: "Head", CHEST: "Chest", ABD: "Abdomen" }));

type Found = Omit<Entry, "where">[] | string;

const VqaRad = z
  .object({
    qid: Filled,
    phrase_type: Filled,
    image_name: Filled,
    image_organ: Text.nullish(),
    question_type: Category,
    question: Filled,
    answer: Filled,
    answer_type: Closed,
  })
  .transform((record): Found => [
    {
      id: record.qid,
      image: record.image_name,
      question: record.question,
      answers: [record.answer],
      closed: record.answer_type,
      organ: RAD_ORGANS.get(record.image_organ ?? ""),
      metadata: { question_type: record.question_type },
      part: record.phrase_type.startsWith("test") ? "test" : "train",
    },
  ]);

/** A longer list has too many permutations, and is right only as written. */
const MAX_PERMUTED_ITEMS = 4;

function listPermutations(items: string[]): string[][] {
  if (items.length < 2) return [items];
  return items.flatMap((item, index) => listPermutations(items.toSpliced(index, 1)).map((rest) => [item, ...rest]));
}

/** "Lung, Spinal Cord" is right in either order. */
function listAnswerOrders(answer: string): string[] {
  const items = answer.split(/, ?(?=\D)/);
  if (items.length > MAX_PERMUTED_ITEMS) return [answer];
  return listPermutations(items).map((order, index) => (index === 0 ? answer : order.join(", ")));
}

const Slake = z
  .object({
    qid: Filled.optional(),
    q_lang: Filled,
    img_name: Filled,
    location: Text.nullish(),
    modality: Category,
    content_type: Category,
    base_type: Category,
    question: Filled,
    answer: Filled,
    answer_type: Closed,
  })
  .transform((record): Found => {
    if (record.q_lang !== "en") return "not in English";
    const { qid: id, img_name: image, question, answer_type: closed } = record;
    const organ = record.location ? record.location.replaceAll("_", " ") : undefined;
    const metadata = { modality: record.modality, content_type: record.content_type, base_type: record.base_type };
    return [{ id, image, question, answers: listAnswerOrders(record.answer), closed, organ, metadata }];
  });

const PathVqaImage = z
  .object({
    img_id: Filled,
    sentf: z.object({ pvqa: z.array(Filled) }),
    labelf: z.object({ pvqa: z.array(z.record(z.string(), z.number())) }),
  })
  .transform(({ img_id: image, sentf, labelf }): Found => {
    if (sentf.pvqa.length !== labelf.pvqa.length) return "questions and answers differ in number";
    return sentf.pvqa.map((question, index) => ({ image, question, answers: Object.keys(labelf.pvqa[index]!) }));
  });

const PathVqaQuestion = z
  .object({ image: Filled, question: Filled, answer: Filled })
  .transform(({ image, question, answer }): Found => [{ image, question, answers: [answer] }]);

/** Each format is detected by keys that only it has. */
const FORMATS = {
  JSON: [
    { format: "VQA-RAD", marks: ["image_name", "phrase_type"], schema: VqaRad },
    { format: "SLAKE", marks: ["img_name", "q_lang"], schema: Slake },
    { format: "PathVQA", marks: ["img_id", "sentf"], schema: PathVqaImage },
  ],
  pickle: [{ format: "PathVQA", marks: ["image", "question"], schema: PathVqaQuestion }],
};
export type Container = keyof typeof FORMATS;

/** The questions of a published set's records, or undefined if their keys are those of no known set. */
export function readRecords(records: unknown[], name: string, container: Container): QuestionFile | undefined {
  const has = (record: unknown, key: string) => typeof record === "object" && record !== null && key in record;
  const known = FORMATS[container].find(({ marks }) =>
    records.some((record) => marks.every((key) => has(record, key))),
  );
  if (!known) return undefined;
  const entries = records.flatMap((record, index): (Entry | Skipped)[] => {
    const where = `${name} record ${index + 1}`;
    const { data, error } = known.schema.safeParse(record);
    const key = error?.issues[0]?.path[0];
    const found = data ?? (key === undefined ? "not a record" : `missing or malformed "${String(key)}"`);
    return typeof found === "string" ? [{ where, reason: found }] : found.map((entry) => ({ where, ...entry }));
  });
  return { format: known.format, entries };
}
