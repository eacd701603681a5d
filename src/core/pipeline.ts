import * as z from "zod";
import { FileName, ModelName } from "./files";

export const MAX_STAGES = 32;

const Identifier = z.string().regex(/^[A-Za-z][\w-]*$/, "Use a name of letters, digits and dashes.");
const Reference = z.string().trim().min(1);
const Choices = z.array(z.string().trim().min(1)).min(2).max(10);

const Output = z.union(
  [
    z.enum(["text", "prediction", "weight"]),
    z.strictObject({ choices: Choices }),
    z.strictObject({ schema: z.record(z.string(), z.unknown()) }),
  ],
  "Give text, prediction, weight, { choices: [a, b] } or { schema: … }.",
);

const StageKeys = z.strictObject({
  prompt: FileName.optional().describe("The stage's prompt, by name."),
  specialist: FileName.optional().describe("In place of prompt: a trained specialist, by name."),
  model: ModelName.optional().describe("This stage's model, unless the arm names one."),
  inputs: z
    .record(
      Identifier,
      z.union(
        [Reference, z.array(Reference), z.strictObject({ all: Reference })],
        "Give a stage, a list of stages, or { all: STAGE }.",
      ),
    )
    .default({})
    .describe("For each variable of the prompt, the stage that supplies it. Of a list, the last that ran."),
  output: Output.default("text").describe("What the reply is read as."),
  when: z
    .strictObject({ stage: Reference, equals: z.union([z.string(), z.number(), z.boolean()]) })
    .optional()
    .describe("Runs the stage only if an earlier one gave this choice, class or JSON field."),
  forEach: z.enum(["class", "class-pair"]).optional().describe("One call for each class, or each pair of classes."),
  optional: z.boolean().optional().describe("Runs only in an arm that names a prompt for it."),
  allowEmpty: z.boolean().optional().describe("An empty or refused text is passed on as empty, and the read goes on."),
  armKey: Identifier.optional().describe("The key by which an arm replaces the prompt. By default, the stage's id."),
});

export const PipelineFile = z.strictObject({
  description: z.string().optional().describe("One line, shown where a method is chosen."),
  stages: z
    .record(Identifier, StageKeys)
    .refine((stages) => Object.keys(stages).length <= MAX_STAGES, `A pipeline has at most ${MAX_STAGES} stages.`)
    .describe("The stages in the order in which they run, by id."),
});

export const Stage = StageKeys.extend({ id: z.string() });
export type Stage = z.infer<typeof Stage>;
export type StageInput = Stage["inputs"][string];

/** A method. In an arm, `stages` has only those that the arm runs. */
export const Pipeline = z.object({
  name: z.string(),
  /** The whole file. */
  text: z.string(),
  description: z.string().optional(),
  stages: z.array(Stage),
});
export type Pipeline = z.infer<typeof Pipeline>;

export const getArmKey = ({ armKey, id }: Stage) => armKey ?? id;
export const getChoices = ({ output }: Stage) =>
  typeof output === "object" && "choices" in output ? output.choices : undefined;
export const getSchema = ({ output }: Stage) =>
  typeof output === "object" && "schema" in output ? output.schema : undefined;

/** Whether the reply ends in a box. */
export const hasVerdict = (stage: Stage) => stage.output !== "text" && !getSchema(stage);

export const isGathered = (input: StageInput): input is { all: string } => typeof input === "object" && "all" in input;

/** The references of an input, each a stage's id or `id.field`. */
export const listReferences = (input: StageInput) => (isGathered(input) ? [input.all] : [input].flat());
export const getStageId = (reference: string) => reference.split(".")[0]!;

/** The index of the first stage that takes all N reads; -1 if none does. */
export const findGatherIndex = (stages: readonly Stage[]) =>
  stages.findIndex(({ inputs }) => Object.values(inputs).some(isGathered));

/** The prompt that presents one few-shot example is checked as this stage's. */
export const EXAMPLE_STAGE: Stage = { id: "example", prompt: "example", inputs: { target: [] }, output: "text" };
