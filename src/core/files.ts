import * as z from "zod";

export const MAX_SAMPLES = 1024;
const MAX_CLASSES = 32;
const MAX_VARIABLE = 4000;
export const DEFAULT_SAMPLES = 16;
export const DEFAULT_MODEL = "medgemma1.5:4b";

/** A name, never a path: workspace files cannot reach outside `prompts/`. */
export const FileName = z
  .string()
  .regex(/^[\p{L}\p{N}_][\p{L}\p{N}_. -]*$/u, "Use a name of letters, digits, dots and dashes, not a path.")
  .refine((name) => !/^(con|prn|aux|nul|com\d|lpt\d) *(\.|$)/i.test(name), "Windows keeps this name for a device.");
export const ModelName = z.string().trim().min(1);
export const Samples = z.int().min(1).max(MAX_SAMPLES);
export const Seed = z.int().min(0);

const Words = z
  .string()
  .transform((text) => text.trim().replace(/\s+/g, " "))
  .pipe(z.string().min(1).max(200));

export const isSameName = (a: string, b: string) => a.toLowerCase() === b.toLowerCase();

export const TaskFile = z
  .strictObject({
    image: Words.describe('What kind of image it is, such as "pediatric chest X-ray".'),
    classes: z.array(Words).min(2).max(MAX_CLASSES).describe("The possible answers. Prompts number them from 0."),
    kind: z
      .enum(["classification", "ordinal", "multilabel"])
      .optional()
      .describe("ordinal for grades in order, multilabel for findings that can coexist. By default, classification."),
    positive: z
      .union([Words, z.array(Words).min(1)], "Give a class, or a list of classes.")
      .optional()
      .describe(
        "The class or classes that are the disease; of grades, the lowest that counts. Required where there are two classes.",
      ),
    words: z.array(Words).optional().describe("More words that name the disease, to highlight in descriptions."),
  })
  .superRefine(({ classes, positive, kind }, context) => {
    const fail = (key: string, message: string) => context.addIssue({ code: "custom", path: [key], message });
    const repeated = classes.find((name, index) => classes.findIndex((other) => isSameName(name, other)) < index);
    if (repeated) fail("classes", `"${repeated}" is listed twice.`);
    const indices = [positive ?? []].flat().map((each) => classes.findIndex((name) => isSameName(name, each)));
    if (kind === "multilabel" && positive)
      fail("positive", "Each finding of a multilabel task is scored by itself. Remove positive.");
    else if (
      indices.includes(-1) ||
      (indices.length === 0 && classes.length === 2 && (kind ?? "classification") === "classification")
    )
      fail("positive", `Name the class that is the disease: ${classes.join(" or ")}.`);
    else if (new Set(indices).size === classes.length || (kind === "ordinal" && indices.includes(0)))
      fail("positive", "At least the first grade, or one class, must not be the disease.");
    else if (
      kind === "ordinal" &&
      indices.length > 1 &&
      Math.min(...indices) + new Set(indices).size !== classes.length
    )
      fail("positive", "List every grade from the cut to the highest, or only the lowest of them.");
  });

export const PromptSettings = z.strictObject({
  name: z.string().optional(),
  description: z.string().optional(),
  model: ModelName.optional(),
  config: z
    .strictObject({
      temperature: z.number().min(0).max(5),
      topK: z.int().min(0),
      topP: z.number().gt(0).max(1),
      minP: z.number().min(0).max(1),
      maxOutputTokens: z.int().min(1).max(32768),
      contextTokens: z.int().min(512).max(262144),
      think: z.boolean(),
      thinkingTokens: z.int().min(1).max(32768),
    })
    .partial()
    .nullish(),
  input: z
    .strictObject({ default: z.record(z.string(), z.union([z.string().max(MAX_VARIABLE), z.number()])) })
    .optional(),
});

/** Models that are offered for download, with their sizes in Ollama's library. */
export const SUGGESTED_MODELS: Record<string, string> = { [DEFAULT_MODEL]: "3.3 GB", "gemma3:4b": "3.3 GB" };

export const UNCONSTRAINED = { unconstrained: {} };
export const DICTATED = { dictated: { describe: "describe.dictated" } };
