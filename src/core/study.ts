import * as z from "zod";
import type { Case } from "./case";
import { DataSpec, Split, Subset } from "./data";
import { ComparatorSpec, SubgroupsSpec } from "./evaluation";
import { FileName, ModelName, Samples, Seed } from "./files";
import { ImageSource, View } from "./image";
import { ThresholdRule } from "./metrics";
import { RationaleSource, TrainSpec } from "./specialist";
import { VqaSpec } from "./vqa";

export const MAX_ARMS = 32;
export const MAX_ARM_NAME_LENGTH = 80;
const MAX_QUESTION = 2000;
const MAX_EXAMPLES = 16;
const MAX_CASE_IMAGES = 32;
const MAX_OPTIONS = 26;

export const Strategy = z.enum(["direct", "one-vs-all", "one-vs-one"]);
export type Strategy = z.infer<typeof Strategy>;

/** Any other key is a stage's, and names its prompt. Those are checked against the arm's pipeline. */
export const ArmSpec = z
  .looseObject({
    method: FileName.optional().describe(
      "A pipeline in prompts/pipelines. By default, describe-then-diagnose, or medcot for questions.",
    ),
    model: ModelName.optional().describe("The model that sees the picture."),
    diagnoseModel: ModelName.optional().describe("The model of the stages that see only text. It needs no vision."),
    samples: Samples.optional().describe("This arm's own N; 1 makes it a single read."),
    strategy: Strategy.optional().describe("How a task with more than two classes is asked. By default, direct."),
    blank: z.boolean().optional().describe("A control: send a blank picture in place of each case's."),
    view: View.optional().describe("This arm's changes to the study's view."),
    examples: z
      .strictObject({
        perClass: z.int().min(1).max(MAX_EXAMPLES).describe("How many labelled examples of each class come first."),
      })
      .optional()
      .describe("Few-shot examples, drawn with the seed from cases that are not held out."),
    rationale: RationaleSource.exclude(["imported"])
      .optional()
      .describe(
        "Whose reasoning MedCoT's last stage gets. By default, follow-up, or what its specialist was trained on.",
      ),
    import: z.string().trim().min(1).optional().describe("A table of rationales and captions made elsewhere."),
    specialist: FileName.optional().describe("A trained specialist, by name, that answers the questions."),
    train: TrainSpec.optional().describe("Trains a specialist on the set's training questions to answer."),
    scores: ComparatorSpec.optional().describe("A comparator: another model's scores, from a table."),
    decisions: ComparatorSpec.optional().describe("A comparator: a reader's decisions, from a table."),
  })
  .refine(
    (arm) => !(arm.scores ?? arm.decisions) || Object.keys(arm).length === 1,
    "An arm with scores or decisions has no other key.",
  )
  .refine((arm) => !(arm.import && arm.rationale), {
    path: ["rationale"],
    message: "Give rationale or import, not both.",
  })
  .refine((arm) => !(arm.specialist && arm.train), { path: ["train"], message: "Give specialist or train, not both." });
export type ArmSpec = z.infer<typeof ArmSpec>;

export const Arms = z
  .record(z.string().min(1).max(MAX_ARM_NAME_LENGTH), ArmSpec)
  .refine((arms) => Object.keys(arms).length > 0, "List at least one arm.")
  .refine((arms) => Object.keys(arms).length <= MAX_ARMS, `A study has at most ${MAX_ARMS} arms.`);
export type Arms = z.infer<typeof Arms>;

function createStudySchema<SetShape extends z.ZodRawShape>(setShape: SetShape) {
  const StudySet = z.strictObject({
    ...setShape,
    name: z.string().min(1).optional().describe("Shown in results. By default, the task's name."),
    view: View.optional(),
  });
  return z.strictObject({
    sets: z.array(StudySet).min(1).max(32).optional().describe("Several sets, each with its own data."),
    view: View.default({}).describe("How each image becomes the model's picture."),
    samples: Samples.optional().describe("N: the reads of each case in each arm. By default, 16, or 1 for questions."),
    seed: Seed.default(0).describe("Decides the reads' seeds and the subset."),
    subset: Subset.optional(),
    split: Split.optional(),
    model: ModelName.optional().describe("The model of every arm that names none."),
    diagnoseModel: ModelName.optional().describe("The model of text-only stages in every arm that names none."),
    arms: Arms.optional().describe("The columns of the comparison, by name."),
  });
}

/** Requires each of `keys` either at the top level or inside `sets`. */
const requireOnce =
  (...keys: string[]) =>
  (study: Record<string, unknown>, context: z.RefinementCtx) => {
    const message = study.sets ? "With sets, this goes inside each set." : "This key is required.";
    for (const key of keys)
      if (Boolean(study.sets) === Boolean(study[key])) context.addIssue({ code: "custom", path: [key], message });
  };

const TaskName = FileName.describe("The name of a file in prompts/tasks, without .task.yaml.");

export const StudyFile = createStudySchema({ data: DataSpec, task: TaskName })
  .extend({
    data: DataSpec.optional(),
    task: TaskName.optional(),
    threshold: ThresholdRule.optional().describe(
      "The score from which a case counts as diseased (by default, 0.5), or the rule that selects it on the tuning split.",
    ),
    subgroups: SubgroupsSpec.optional(),
  })
  .superRefine(requireOnce("data", "task"));

const TrainSubset = z
  .int()
  .min(1)
  .optional()
  .describe("Train on only this many questions, and validate on as large a share.");

/** A study file whose `data` has `vqa`. */
export const QuestionStudyFile = createStudySchema({ data: VqaSpec })
  .extend({ data: VqaSpec.optional(), trainSubset: TrainSubset, subgroups: SubgroupsSpec.optional() })
  .superRefine(requireOnce("data"));

export interface StudySet {
  data: DataSpec | VqaSpec;
  task?: string;
  name?: string;
  view?: View;
}

/** A study file of either kind. */
export type StudyFile = Omit<z.infer<typeof StudyFile>, "data" | "sets"> & {
  data?: StudySet["data"];
  sets?: StudySet[];
  trainSubset?: number;
};

/** What to train on a set of questions, where no study file says it. It is checked as that file would be. */
export const TrainRequest = z.object({
  data: z.custom<Partial<VqaSpec>>(),
  arm: z.custom<z.input<typeof ArmSpec>>(),
  trainSubset: TrainSubset,
});
export type TrainRequest = z.infer<typeof TrainRequest>;

export const QuestionText = z.object({
  question: z
    .string()
    .trim()
    .min(1, "Type a question.")
    .max(MAX_QUESTION, `A question has at most ${MAX_QUESTION} characters.`),
  options: z
    .array(z.string().trim().min(1).max(200))
    .max(MAX_OPTIONS, `A question has at most ${MAX_OPTIONS} options.`)
    .refine(({ length }) => length !== 1, "Give two or more options, with commas between, or none.")
    .default([]),
});

/** A study of one case: with `question` it is asked, and otherwise classified by `task`. */
export const CaseRequest = z.object({
  path: z.string(),
  /** In place of the file at `path`: several images, or one in an archive. */
  images: z
    .record(z.string(), ImageSource)
    .refine((images) => Object.keys(images).length <= MAX_CASE_IMAGES, `A case has at most ${MAX_CASE_IMAGES} images.`)
    .optional(),
  /** Text for the prompts' variables. */
  fields: z.record(z.string(), z.string()).optional(),
  task: z.string().optional(),
  question: z.string().optional(),
  options: z.array(z.string()).optional(),
  view: View.optional(),
  samples: Samples.optional(),
  seed: Seed.optional(),
  arms: Arms.optional(),
});
export type CaseRequest = z.infer<typeof CaseRequest>;

export const getCaseImages = ({ images, path }: CaseRequest): Case["images"] =>
  images ?? { image: { kind: "file", path } };

/** The part of a request that names these files, as image1, image2 and so on if there are several. */
export function requestFiles(files: string[]): Pick<CaseRequest, "path" | "images"> {
  const images = files.map((path, index) => [`image${index + 1}`, { kind: "file", path }] as const);
  return { path: files[0]!, images: files.length > 1 ? Object.fromEntries(images) : undefined };
}

/** Options as people type them: "left, right", or with semicolons or bars where an option holds a comma. */
export function splitOptions(text: string): string[] {
  const options = text.split(/[;|]/.test(text) ? /[;|]/ : ",").map((option) => option.trim());
  return [...new Set(options.filter(Boolean))];
}
