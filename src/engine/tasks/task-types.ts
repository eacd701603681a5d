// What differs between kinds of task while reads are made. `evaluator.ts` has what differs afterwards.

import { parseAnswer } from "../../core/answers";
import { listPositiveClasses } from "../../core/binary-votes";
import { listBoxes } from "../../core/box";
import type { Case } from "../../core/case";
import type { Task, TaskKind } from "../../core/task";
import { aggregateFindings, aggregateVerdicts, type Subproblem } from "../pipeline/subproblems";
import { createNoVote, parseVerdict, type Verdict } from "../pipeline/verdict";
import type { ModelReply } from "../providers/server";
import { splitThoughts } from "../providers/thoughts";

export type Values = Record<string, string>;

export interface TaskType {
  /** The variables that any prompt may use, with their meanings. */
  variables: Values;
  /** Those that a stage with a verdict must show. */
  requiredVariables: string[];
  /** `classes` are those that this call offers. */
  getValues(task: Task, item: Case, classes: readonly string[]): Values;
  parsePrediction(reply: ModelReply, item: Case, classes: readonly string[]): Verdict;
  /** Combines the verdicts of a `forEach` stage into the read's vote. */
  aggregateVerdicts(subproblems: readonly Subproblem[], verdicts: readonly Verdict[], classCount: number): Verdict;
}

/** "a, b or c". `Intl.ListFormat` would vary with the runtime's locale data, and this text enters call keys. */
const formatAlternatives = (items: readonly string[]) =>
  [items.slice(0, -1).join(", "), items.at(-1)].filter(Boolean).join(" or ");

const classification: TaskType = {
  variables: {
    imageType: 'What kind of image the task is about, such as "pediatric chest X-ray".',
    classes: 'The numbered classes, such as "0 (normal) or 1 (pneumonia)".',
    disease: "The name of the task's disease; with no single disease, all its classes.",
    class: "In a stage with forEach: class, the class that this call is about.",
  },
  requiredVariables: [],
  getValues: (task, _item, classes) => ({
    imageType: task.image,
    classes: formatAlternatives(classes.map((name, index) => `${index} (${name})`)),
    disease:
      formatAlternatives(task.classes.filter((_, index) => listPositiveClasses(task).includes(index))) ||
      formatAlternatives(task.classes),
    class: classes.at(-1)!,
  }),
  parsePrediction: (reply, _item, classes) => parseVerdict(reply, classes),
  aggregateVerdicts,
};

const question: TaskType = {
  variables: {
    question: "The question about the image.",
    options: 'What a closed question offers, such as "yes or no"; empty for an open one.',
  },
  requiredVariables: ["question"],
  getValues: (_task, { details }) => ({ options: formatAlternatives(details!.options) }),
  parsePrediction(reply, { details, fields }) {
    const text = reply.finish === "repetition" ? "" : splitThoughts(reply).answer;
    if (reply.finish === "length" && !listBoxes(text).some(({ isClosed }) => isClosed))
      return createNoVote("The reply was cut off before its answer.");
    const vote = parseAnswer(text, { ...details!, question: fields.question! });
    return vote === null
      ? createNoVote(`The reply ${text ? "gives no one clear answer" : "is empty"}.`)
      : { vote, soft: null, note: null };
  },
  aggregateVerdicts,
};

export const TASK_TYPES: Record<TaskKind, TaskType> = {
  classification,
  ordinal: classification,
  multilabel: { ...classification, aggregateVerdicts: aggregateFindings },
  question,
};
