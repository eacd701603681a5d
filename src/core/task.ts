import * as z from "zod";

export const TaskKind = z.enum(["classification", "ordinal", "multilabel", "question"]);
export type TaskKind = z.infer<typeof TaskKind>;

/** What is predicted. Classes are numbered from 0, in prompts and in stored votes. */
export const Task = z.object({
  kind: TaskKind,
  name: z.string(),
  image: z.string(),
  classes: z.array(z.string()),
  /** The index of the disease. It is null unless there are two classes or the task names one. */
  positive: z.int().nullable(),
  /** In place of `positive`, where the disease is several classes. In an ordinal task, the grades from the cut upward. */
  positives: z.array(z.int()).optional(),
  /** The names of the cases' fields, which prompts may use. */
  fields: z.array(z.string()).optional(),
  /** Words that name the disease: highlighted in descriptions, and warned of in unconstrained prompts. */
  words: z.array(z.string()),
});
export type Task = z.infer<typeof Task>;

/** Question answering has no task file: each case brings its question. */
export const QUESTION_TASK: Task = {
  kind: "question",
  name: "questions",
  image: "medical image",
  classes: [],
  positive: null,
  words: [],
};
