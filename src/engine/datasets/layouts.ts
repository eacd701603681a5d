import { existsSync } from "node:fs";
import { readdir } from "node:fs/promises";
import path from "node:path";
import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { toPortablePath } from "./files";
import { readGrids } from "./grid";
import { normalizeColumnName } from "./header";
import type { InputTask } from "./source";
import { normalizeKey } from "./text";
import { PADCHEST_LABELS } from "./padchest-labels";

/** A public data set, recognized by the columns of its table. */
export interface Layout {
  name: "CheXpert" | "MIMIC-CXR" | "NIH ChestX-ray14" | "PadChest" | "VinDr-CXR";
  /** The shipped task that has its findings. */
  task: string;
  /** Its official split, as a study's `split:`, if the suggested data has a column for it. */
  split?: { column: string; tuning: string; heldOut: string; examples: string };
}

/** `data:` keys and the assumptions behind them. */
export interface Suggestion {
  spec: DataSpec;
  notes: string[];
}

interface LayoutContext {
  file: string;
  columns: Set<string>;
  task: InputTask;
  /** Returns a path as the study file writes it. */
  formatPath: (file: string) => string;
}

interface LayoutDefinition extends Pick<Layout, "name" | "task"> {
  /** The table has every column of one of these lists of normalized names. */
  signatures: string[];
  suggest: (context: LayoutContext) => Suggestion | Promise<Suggestion>;
}

const MIMIC_SPLIT = { column: "split", tuning: "validate", heldOut: "test", examples: "train" };

/** Returns the class that is not the disease, if the task has two. */
function findNegativeClass({ kind = "classification", classes, positive }: InputTask): string | undefined {
  const [disease] = [positive ?? []].flat();
  return kind === "classification" && classes.length === 2 && disease !== undefined ? classes[1 - disease] : undefined;
}

/** For a table with one column of 1, 0, -1 and blank for each finding. */
function suggestLabelerRules(task: InputTask): Suggestion {
  const blank = task.kind === "multilabel" ? "absent" : findNegativeClass(task);
  const note =
    "Assumed: a finding that the report does not mention (blank) is absent, and an uncertain one (-1) is not scored.";
  return { spec: { uncertain: "skip", blank }, notes: [note] };
}

/** For a table that lists the findings that are present. */
function suggestListRules(task: InputTask): Suggestion {
  return { spec: { other: findNegativeClass(task) }, notes: ["Assumed: a finding that is not listed is absent."] };
}

/** MIMIC-CXR's tables are siblings, such as mimic-cxr-2.0.0-chexpert.csv.gz. A missing one is undefined. */
async function findMimicTables(file: string, columns: Set<string>) {
  const names = (await readdir(path.dirname(file))).sort();
  const findSibling = (suffix: string) => {
    const name = names.find((other) => new RegExp(`(^|[-_.])${suffix}\\.csv(\\.gz)?$`, "i").test(other));
    return name && path.join(path.dirname(file), name);
  };
  const labels = columns.has("nofinding") ? file : (findSibling("chexpert") ?? findSibling("negbio"));
  const isMerged = (column: string) => labels === file && columns.has(column);
  const metadata = isMerged("viewposition") ? undefined : findSibling("metadata");
  const split = isMerged("split") ? undefined : findSibling("split");
  return {
    labels: labels ?? file,
    joined: [metadata, split].filter((table) => table !== undefined),
    hasImageIds: Boolean(metadata ?? split) || isMerged("dicomid"),
    hasSplit: split !== undefined || isMerged("split"),
  };
}

const LAYOUTS: LayoutDefinition[] = [
  {
    name: "MIMIC-CXR",
    task: "chexpert",
    signatures: ["subjectid studyid nofinding", "subjectid studyid dicomid"],
    async suggest({ file, columns, task, formatPath }) {
      const { labels, joined, hasImageIds } = await findMimicTables(file, columns);
      const rules = suggestLabelerRules(task);
      const join = joined.length > 0 ? joined.map(formatPath) : undefined;
      const imageKeys = hasImageIds ? { imageColumn: "dicom_id", caseColumn: "study_id" } : { imageColumn: "study_id" };
      return {
        spec: { table: formatPath(labels), join, ...imageKeys, patientColumn: "subject_id", ...rules.spec },
        notes: [
          "Assumed: a case is one study with all its views, in files/p10/p10000032/s50414267 and so on.",
          ...rules.notes,
        ],
      };
    },
  },
  {
    name: "CheXpert",
    task: "chexpert",
    signatures: ["path nofinding enlargedcardiomediastinum"],
    suggest({ task }) {
      const rules = suggestLabelerRules(task);
      return {
        spec: {
          imageColumn: "Path",
          casePattern: "patient\\d+/study\\d+",
          patientPattern: "patient\\d+",
          ...rules.spec,
        },
        notes: [
          "Assumed: a case is one study with all its views, and each path names its patient and study.",
          ...rules.notes,
        ],
      };
    },
  },
  {
    name: "NIH ChestX-ray14",
    task: "nih-chest",
    signatures: ["imageindex findinglabels patientid"],
    suggest({ task }) {
      const rules = suggestListRules(task);
      return {
        spec: { imageColumn: "Image Index", labelColumn: "Finding Labels", patientColumn: "Patient ID", ...rules.spec },
        notes: ["Assumed: a case is one frontal image.", ...rules.notes],
      };
    },
  },
  {
    name: "PadChest",
    task: "nih-chest",
    signatures: ["imageid patientid labels studyid", "imageid patientid labels projection"],
    suggest({ columns, task }) {
      const { spec, notes } = suggestListRules(task);
      const labels = task.classes.flatMap((name) => {
        const terms = PADCHEST_LABELS.get(normalizeKey(name));
        return terms ? [[name, terms] as const] : [];
      });
      if (columns.has("studyid")) notes.unshift("Assumed: a case is one study with all its views.");
      if (columns.has("projection")) notes.push("Assumed: only frontal and lateral projections are read.");
      if (labels.length > 0)
        notes.push('Assumed: the PadChest labels under "labels:" mean these findings. Review them.');
      if (columns.has("methodlabel"))
        notes.push('For labels by physicians only, add "MethodLabel: Physician" to "where:".');
      return {
        spec: {
          where: columns.has("projection") ? { Projection: ["PA", "AP", "AP_horizontal", "L"] } : undefined,
          imageColumn: "ImageID",
          caseColumn: columns.has("studyid") ? "StudyID" : undefined,
          patientColumn: "PatientID",
          labelColumn: "Labels",
          labels: labels.length > 0 ? Object.fromEntries(labels) : undefined,
          ...spec,
        },
        notes,
      };
    },
  },
  {
    name: "VinDr-CXR",
    task: "vindr-chest",
    signatures: ["imageid classname radid", "imageid classname xmin", "imageid aorticenlargement"],
    suggest({ file, columns, task, formatPath }) {
      const { spec, notes } = columns.has("classname") ? suggestListRules(task) : { spec: {}, notes: [] as string[] };
      const part = /test/i.test(path.basename(file)) ? "test" : "train";
      const images = [`../${part}`, `../../${part}`]
        .map((name) => path.join(file, name))
        .find((directory) => existsSync(directory));
      const hasReaders = columns.has("radid") && task.kind === "multilabel";
      notes.unshift("Assumed: a case is one frontal image.");
      if (hasReaders) notes.push("Assumed: a finding is present if most of the image's radiologists marked it.");
      return {
        spec: {
          images: images && formatPath(images),
          imageColumn: "image_id",
          labelColumn: columns.has("classname") ? "class_name" : undefined,
          readerColumn: hasReaders ? "rad_id" : undefined,
          consensus: hasReaders ? "majority" : undefined,
          ...spec,
        },
        notes,
      };
    },
  },
];

/** Returns undefined for any other table, and for a file that is not a readable table. */
async function matchLayout(file: string) {
  const grids = await readGrids(file).catch((error: unknown) => {
    if (error instanceof UserError) return [];
    throw error;
  });
  for (const { cells } of grids.flatMap(({ head }) => head)) {
    const columns = new Set(cells.map(normalizeColumnName));
    const hasColumns = (signature: string) => signature.split(" ").every((name) => columns.has(name));
    const definition = LAYOUTS.find(({ signatures }) => signatures.some(hasColumns));
    if (definition) return { definition, columns };
  }
  return undefined;
}

/** Recognizes the table of a public data set by its columns. */
export async function detectLayout(file: string): Promise<Layout | undefined> {
  const match = await matchLayout(file);
  if (!match) return undefined;
  const { name, task } = match.definition;
  const hasSplit = name === "MIMIC-CXR" && (await findMimicTables(file, match.columns)).hasSplit;
  return hasSplit ? { name, task, split: MIMIC_SPLIT } : { name, task };
}

/** Returns the `data:` keys for a public data set's table, in a study file in `directory`. */
export async function suggestLayout(file: string, task: InputTask, directory: string): Promise<Suggestion | undefined> {
  const match = await matchLayout(file);
  if (!match) return undefined;
  const formatPath = (target: string) => toPortablePath(directory, target) || ".";
  const { spec, notes } = await match.definition.suggest({ file, columns: match.columns, task, formatPath });
  return {
    spec: { table: formatPath(file), ...spec },
    notes: [`The table has the columns of ${match.definition.name}.`, ...notes],
  };
}
