import { existsSync } from "node:fs";
import path from "node:path";
import { type DataSpec, MedmnistName } from "../../core/data";
import { UserError } from "../../core/errors";
import { getMedmnistArchive } from "./download";
import { readFindings } from "./findings";
import { classifyLabels } from "./labels";
import { MEDMNIST } from "./medmnist";
import { getArray, listArrays, type NpyArray, readRows } from "./npy";
import { getImageShape } from "./npz";
import type { DataTask, Source } from "./source";

const NO_FINDING = "No Finding";

function getLabelNames(name: MedmnistName): Map<string, string> {
  return new Map(MEDMNIST[name].labels.map((label, index) => [String(index), label]));
}

/** The MedMNIST set that an archive holds: it has that set's channels, and its name or the sizes of all its splits. */
function detectMedmnistSet(file: string, arrays: Map<string, NpyArray>, channels: number): MedmnistName | undefined {
  const fileName = path.basename(file).toLowerCase();
  return MedmnistName.options.find((name) => {
    const set = MEDMNIST[name];
    const sized = Object.entries(set.images).every(([split, n]) => arrays.get(`${split}_images`)?.shape[0] === n);
    return set.channels === channels && (sized || fileName.startsWith(name));
  });
}

/** A row of several columns marks each label that applies, as in ChestMNIST. */
function formatRowLabel(row: number[], set: MedmnistName | undefined): string {
  if (row.length === 1) return String(row[0]);
  if (row.some((value) => value !== 0 && value !== 1)) return "uncertain";
  const marked = row.flatMap((value, column) => (value === 1 ? column : []));
  return marked.join("|") || (set === "chestmnist" ? NO_FINDING : "none");
}

export async function readArchive(file: string, { split = "test" }: DataSpec): Promise<Source> {
  const arrays = await listArrays(file);
  const images = getArray(arrays, `${split}_images`, file);
  const set = detectMedmnistSet(file, arrays, getImageShape(images).channels);
  const labels = await readRows(getArray(arrays, `${split}_labels`, file));
  if (labels.length !== images.shape[0]) {
    const message = `${file} has ${images.shape[0]} ${split} images but ${labels.length} labels.`;
    throw new UserError("badData", message, "Save it again with one label for each image.");
  }
  const name = path.basename(file);
  return {
    origin: `the ${split} split of ${name}${set ? ` (read with ${MEDMNIST[set].title}'s labels)` : ""}`,
    names: set && getLabelNames(set),
    rows: labels.map((row, index) => ({
      where: `${name} ${split}/${index}`,
      label: formatRowLabel(row, set),
      image: { id: `${split}/${index}`, sources: { image: { kind: "npz", path: file, array: images.name, index } } },
    })),
  };
}

/** Reports an invalid label mapping before the archive, which may have gigabytes, is downloaded. */
function validateMapping(name: MedmnistName, spec: DataSpec, task: DataTask): void {
  const names = getLabelNames(name);
  const labels = [...names.keys(), ...(name === "chestmnist" ? [NO_FINDING] : [])];
  const rows = labels.map((label) => ({ where: "", label, image: { reason: "not downloaded" } }));
  const readLabels = task.kind === "multilabel" ? readFindings : classifyLabels;
  readLabels({ origin: MEDMNIST[name].title, names, rows }, spec, task);
}

export async function readMedmnist(name: MedmnistName, spec: DataSpec, task: DataTask): Promise<Source> {
  const { size = 224, split = "test" } = spec;
  const { title, images } = MEDMNIST[name];
  const { file, url } = getMedmnistArchive(name, size);
  const remedy = `Let Second Read download it, or save ${url} as ${file}.`;
  if (!existsSync(file)) {
    validateMapping(name, spec, task);
    const message = `${title} at ${size} px is not on this machine yet.`;
    throw new UserError("downloadNeeded", message, remedy, { subject: `${name}:${size}` });
  }
  const source = await readArchive(file, spec);
  if (source.rows.length !== images[split]) {
    const message = `${file} has ${source.rows.length} ${split} images, but ${title} has ${images[split]}.`;
    throw new UserError("badData", message, 'Move it so that the published set is downloaded, or read it with "npz:".');
  }
  return { ...source, origin: `the ${split} split of ${title}` };
}
