import * as z from "zod";

export const MedmnistName = z.enum([
  "pneumoniamnist",
  "pathmnist",
  "retinamnist",
  "breastmnist",
  "chestmnist",
  "dermamnist",
  "octmnist",
  "bloodmnist",
]);
export type MedmnistName = z.infer<typeof MedmnistName>;

export const MedmnistSize = z.literal([28, 64, 128, 224]);
export type MedmnistSize = z.infer<typeof MedmnistSize>;

export const Text = z.string().trim().min(1);
const Label = z.union([Text, z.number(), z.boolean()]);

export const Sheet = z
  .union([Text, z.number()])
  .optional()
  .describe("The name of the xlsx sheet. It is needed only where several sheets hold data.");

const TextList = z.union([Text, z.array(Text)], "Give a path, or a list of paths.");
const Condition = z.union([z.string(), z.number(), z.boolean(), z.null()]);
const LabelRule = z.union(
  [Text, z.record(z.string(), Text)],
  "Give one value, or one for each finding, as in { edema: present }.",
);

/** The variables that prompts already have. */
const RESERVED_VARIABLES = [
  "image",
  "images",
  "imageType",
  "classes",
  "class",
  "disease",
  "description",
  "question",
  "options",
  "examples",
];

const DataKeys = z.strictObject({
  folder: Text.optional().describe("A directory with one subdirectory of images for each label."),
  table: Text.optional().describe("A CSV, TSV or xlsx table of images and their labels. It may be gzipped."),
  npz: Text.optional().describe("A NumPy archive laid out as MedMNIST's are: test_images, test_labels and so on."),
  medmnist: MedmnistName.optional().describe("A MedMNIST set, downloaded once by name."),
  labels: z
    .record(z.string(), z.union([Label, z.array(Label)], "Give a label, or a list of labels such as [1, 2]."))
    .optional()
    .describe(
      'For each class of the task, the labels or directory names that mean it, as in "normal: 0" and ' +
        '"pneumonia: [1, 2]". Other labels are skipped and counted. By default, labels are matched to the class names.',
    ),
  imageColumn: Text.optional().describe("The table's column of image names or paths."),
  imageColumns: z
    .record(z.string(), Text)
    .optional()
    .describe(
      'In place of imageColumn, a name and a column for each image of a row, as in "frontal: pa" and "prior: old_pa".',
    ),
  caseColumn: Text.optional().describe(
    "The table's column of case ids, such as study_id. Rows with one id are one case.",
  ),
  casePattern: Text.optional().describe(
    "In place of caseColumn, a regular expression that finds the case in an image's path.",
  ),
  viewColumn: Text.optional().describe(
    "The table's column of views, such as PA or LATERAL, which name and order a case's images.",
  ),
  join: TextList.optional().describe("Further tables, whose columns are added to the rows that have the same ids."),
  where: z
    .record(z.string(), z.union([Condition, z.array(Condition).min(1)], "Give a value, or a list such as [PA, AP]."))
    .optional()
    .describe('Keeps the rows that have one of these values in each of these columns, as in "ViewPosition: [PA, AP]".'),
  fields: z
    .record(z.string(), Text)
    .optional()
    .describe(
      'Prompt variables and their columns: "indication: Reason" fills {{indication}}. No other column is sent.',
    ),
  readerColumn: Text.optional().describe(
    "For a multilabel task, the column of the radiologist who gave the row's labels.",
  ),
  consensus: z
    .enum(["majority", "any", "unanimous"])
    .optional()
    .describe("How the readers of one image are combined for each finding. By default, majority."),
  labelColumn: Text.optional().describe(
    `The table's column of labels. A cell may list several, as in "Mass|Edema" or "['mass', 'edema']".`,
  ),
  findingColumn: Text.optional().describe(
    "In place of labelColumn, a CheXpert-style column for the disease: 1 present, 0 absent, -1 uncertain.",
  ),
  patientColumn: Text.optional().describe("The table's column of patient ids. A patient's images are kept together."),
  patientPattern: Text.optional().describe(
    "A regular expression that finds the patient in an image's path, such as person\\d+. " +
      "With a group in parentheses, the first group is the patient.",
  ),
  images: Text.optional().describe("The directory of the table's images. By default, the table's directory."),
  exclude: z
    .union([Text, z.array(Text)], 'Give a glob pattern in quotes, or a list such as ["*_lateral.png", "drafts"].')
    .optional()
    .describe(
      'Glob patterns of images to skip, such as "*_lateral.png" or "site2/**", relative to the images\' directory. ' +
        "Segmentation masks are skipped without it.",
    ),
  sheet: Sheet,
  split: z.enum(["train", "val", "test"]).optional().describe("Which part of the archive to read. By default, test."),
  size: MedmnistSize.optional().describe("The side of MedMNIST's images in pixels. By default, 224."),
  uncertain: LabelRule.optional().describe(
    'The class of an uncertain label (-1), or "skip", the default. ' +
      "For a multilabel task: present, absent or skip, once or for each finding.",
  ),
  blank: LabelRule.optional().describe(
    'The class of a row whose label is empty, or "skip", the default. ' +
      "For a multilabel task: present, absent or skip, once or for each finding. In a finding's column, the default is absent.",
  ),
  other: Text.optional().describe('The class of every label that matches no class, or "skip", the default.'),
});
type DataKeys = z.infer<typeof DataKeys>;

const SOURCES = ["folder", "table", "npz", "medmnist"] as const;

const APPLIES_TO: Partial<Record<keyof DataKeys, (typeof SOURCES)[number][]>> = {
  imageColumn: ["table"],
  imageColumns: ["table"],
  caseColumn: ["table"],
  casePattern: ["table"],
  viewColumn: ["table"],
  join: ["table"],
  where: ["table"],
  fields: ["table"],
  readerColumn: ["table"],
  consensus: ["table"],
  labelColumn: ["table"],
  findingColumn: ["table"],
  patientColumn: ["table"],
  patientPattern: ["folder", "table"],
  images: ["table"],
  exclude: ["folder", "table"],
  sheet: ["table"],
  split: ["npz", "medmnist"],
  size: ["medmnist"],
  uncertain: ["table"],
  blank: ["table"],
};

const EXCLUSIVE_KEYS = [
  ["labelColumn", "findingColumn"],
  ["labels", "findingColumn"],
  ["patientColumn", "patientPattern"],
  ["caseColumn", "casePattern"],
  ["imageColumn", "imageColumns"],
  ["caseColumn", "imageColumns"],
  ["casePattern", "imageColumns"],
] as const;

/** A study file's `data:`. Relative paths start at the study file's directory. */
export const DataSpec = DataKeys.superRefine((spec, context) => {
  const report = (message: string, ...path: string[]) => context.addIssue({ code: "custom", message, path });
  const [source, second] = SOURCES.filter((key) => spec[key] !== undefined);
  if (!source) return report("Say where the data is, with one of folder, table, npz or medmnist.");
  if (second) return report(`Give either ${source} or ${second}, not both.`, second);
  for (const key of Object.keys(spec) as (keyof DataKeys)[]) {
    const sources = APPLIES_TO[key];
    if (spec[key] !== undefined && sources && !sources.includes(source))
      report(`${key} goes with ${sources.join(" or ")}, not with ${source}. Remove it.`, key);
  }
  for (const [one, other] of EXCLUSIVE_KEYS)
    if (spec[one] && spec[other]) report(`Give ${one} or ${other}, not both.`, other);
  for (const key of ["patientPattern", "casePattern"] as const) {
    try {
      new RegExp(spec[key] ?? "");
    } catch (error) {
      report(`${(error as SyntaxError).message}. A valid example is person\\d+.`, key);
    }
  }
  if (spec.viewColumn && !spec.caseColumn && !spec.casePattern)
    report("viewColumn goes with caseColumn or casePattern. To select views, use where.", "viewColumn");
  if (spec.imageColumns && Object.keys(spec.imageColumns).length === 0)
    report("Name at least one image, as in { frontal: pa }.", "imageColumns");
  for (const key of ["imageColumns", "fields"] as const)
    for (const name of Object.keys(spec[key] ?? {})) {
      if (!/^[A-Za-z]\w*$/.test(name))
        report(`Invalid name "${name}": expected a letter, then letters, digits or "_".`, key, name);
      else if (key === "fields" && RESERVED_VARIABLES.includes(name))
        report(`Prompts already have the variable "${name}". Choose another name.`, key, name);
    }
}).describe("The labelled images: exactly one of folder, table, npz or medmnist.");
export type DataSpec = z.infer<typeof DataSpec>;

export const Subset = z
  .int()
  .min(1)
  .describe("Run only this many cases, drawn with the study's seed and in the set's class proportions.");
export type Subset = z.infer<typeof Subset>;

const PartValues = z.union([Label, z.array(Label).min(1)], "Give a value of the column, or a list of values.");

export const Split = z
  .strictObject({
    heldOut: PartValues.default(0.5).describe(
      "The share of patients that is held out, such as 0.3; with column, the value that marks them.",
    ),
    seed: z.int().default(0).describe("Decides who is held out. The study's own seed does not change the split."),
    column: Text.optional().describe("The table's column that holds the official split."),
    tuning: PartValues.optional().describe("The column's value for the tuning part."),
    examples: PartValues.optional().describe("The column's value for the cases that few-shot examples are drawn from."),
  })
  .superRefine(({ column, heldOut, tuning, examples }, context) => {
    const report = (key: string, message: string) => context.addIssue({ code: "custom", path: [key], message });
    const values = [heldOut, tuning ?? [], examples ?? []].flat().map((value) => String(value).toLowerCase());
    if (!column && (tuning ?? examples) !== undefined) report("column", "Name the column that has these values.");
    else if (!column && !(Number(heldOut) > 0 && Number(heldOut) < 1))
      report("heldOut", "Expected a share between 0 and 1, such as 0.3, or a column.");
    else if (column && (tuning === undefined || heldOut === 0.5))
      report("column", "Give its values for both parts, as in tuning: val, heldOut: test.");
    else if (new Set(values).size < values.length) report("column", "Each value can mark only one part.");
  })
  .describe("Divides the set into a tuning part and a held-out part: by patient, or as a column says.");
export type Split = z.infer<typeof Split>;
