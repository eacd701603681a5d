import type { Case, Skipped } from "../../core/case";
import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { createCases, type Labelling } from "./cases";
import { resolvePath } from "./files";
import { readFindings } from "./findings";
import { classifyLabels, type Verdict } from "./labels";
import { mergeFindingRows } from "./merge-findings";
import { mergeRows } from "./merge-rows";
import type { DataTask, InputTask, Row, Source } from "./source";
import { countEach, formatList } from "./text";

export interface Dataset {
  cases: Case[];
  skipped: Skipped[];
  /** Which labels became which class, and how many rows `where` removed. */
  mapping: string;
  origin: string;
  filteredCount?: number;
}

/** Reads labelled data as the cases of a task. Relative paths start at `directory`. It never downloads. */
export async function loadDataset(spec: DataSpec, inputTask: InputTask, directory: string): Promise<Dataset> {
  const task = { ...inputTask, positive: findDisease(inputTask) };
  const source = await readSource(spec, task, directory);
  const labelling = task.kind === "multilabel" ? labelFindings(source, spec, task) : labelClasses(source, spec, task);
  const { cases, skipped } = createCases(source, labelling, spec);
  if (cases.length === 0) {
    const remedy = spec.table
      ? 'Check the table\'s rows, and that "images:" names the directory with their images.'
      : "Check the path, and that each label has images.";
    const details =
      skipped.length > 0 ? ` Skipped: ${summarizeSkipped(skipped)}. The first is ${skipped[0]!.where}.` : "";
    throw new UserError("badData", `There is no usable case in ${source.origin}.${details}`, remedy);
  }
  if (spec.patientPattern && cases.every(({ groupId }) => groupId === null)) {
    const [examplePath] = source.rows.flatMap(({ image }) => ("id" in image ? image.id : []));
    const message = `patientPattern ${spec.patientPattern} matches no image's path, such as ${examplePath}.`;
    throw new UserError("badData", message, "Correct the pattern, or remove it.");
  }
  return {
    cases,
    skipped,
    mapping: [labelling.mapping, source.filterNote].filter(Boolean).join(" "),
    origin: source.origin,
    filteredCount: source.filteredCount,
  };
}

/** Labels are read with regard to a disease only in a classification task that has exactly one. */
function findDisease({ kind = "classification", positive }: InputTask): number | null {
  const indices = [positive ?? []].flat();
  return kind === "classification" && indices.length === 1 ? indices[0]! : null;
}

async function readSource(spec: DataSpec, task: DataTask, directory: string): Promise<Source> {
  if (spec.folder) return (await import("./directory")).readDirectory(resolvePath(directory, spec.folder), spec, task);
  if (spec.table) return (await import("./table")).readTable(spec, task, directory);
  const { readArchive, readMedmnist } = await import("./archive");
  return spec.medmnist ? readMedmnist(spec.medmnist, spec, task) : readArchive(resolvePath(directory, spec.npz!), spec);
}

function labelClasses(source: Source, spec: DataSpec, task: DataTask): Labelling {
  if (spec.readerColumn || spec.consensus)
    throw new UserError(
      "badData",
      '"readerColumn:" and "consensus:" apply only to a multilabel task.',
      'Select one reader with "where:".',
    );
  const { verdicts, mapping } = classifyLabels(source, spec, task);
  const getVerdict = ({ error, label }: Row): Verdict =>
    error === undefined ? verdicts.get(label)! : { outcome: error, evidence: "doubtful" };
  return { mapping, getVerdict, outcomes: mergeRows(source.rows, getVerdict, task.positive), allowsRepeats: false };
}

function labelFindings(source: Source, spec: DataSpec, task: DataTask): Labelling {
  const { verdicts, mapping } = readFindings(source, spec, task);
  const getVerdict = ({ error, label }: Row) => (error === undefined ? verdicts.get(label)! : { outcome: error });
  return { mapping, getVerdict, outcomes: mergeFindingRows(source, getVerdict, spec), allowsRepeats: true };
}

export function summarizeSkipped(skipped: Skipped[]): string {
  return formatList(
    [...countEach(skipped.map(({ reason }) => reason))].map(([reason, count]) => `${count} × ${reason}`),
  );
}
