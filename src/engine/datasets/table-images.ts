import { readdir } from "node:fs/promises";
import path from "node:path";
import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import type { ImageSource } from "../../core/image";
import type { ImageFilter } from "./exclude";
import { resolvePath } from "./files";
import type { Line } from "./grid";
import { normalizeColumnName } from "./header";
import { createImageColumnError, type LabelTable } from "./label-table";
import { locateImages, NO_IMAGE_NAME } from "./locate";
import type { Image, MissingImage } from "./source";
import { groupBy, quoteText } from "./text";

/** What a table's image columns name. */
export interface TableImages {
  /** For each line, the name that was searched for. */
  names: string[];
  images: (Image | MissingImage)[];
  columnIndices: number[];
}

const MIMIC_SUBJECT_ID = /^p?(1\d{7})(?:\.0)?$/;
const MIMIC_STUDY_ID = /^s?(5\d{7})(?:\.0)?$/;

/** Returns the source of an image that was not found. Its case fails at run time with an error that has this path. */
export function createMissingSource(root: string, name: string, columnName: string): ImageSource {
  const file = name
    ? resolvePath(root, name)
    : path.join(root, `(empty cell in column ${normalizeColumnName(columnName)})`);
  return { kind: "file", path: file };
}

/**
 * Returns a function that gives a line's study directory, as in files/p10/p10000032/s50414267, if the table has
 * MIMIC-CXR's ids and `root` has its directories.
 */
async function createMimicResolver(table: LabelTable, lines: Line[], root: string) {
  const subjectIndex = table.header.cells.map(normalizeColumnName).indexOf("subjectid");
  const getStudyPath = (line: Line) => {
    const subject = MIMIC_SUBJECT_ID.exec(line.cells[subjectIndex] ?? "")?.[1];
    const study = MIMIC_STUDY_ID.exec(table.getCell(line, "studyColumn") ?? "")?.[1];
    return subject && study && `p${subject.slice(0, 2)}/p${subject}/s${study}`;
  };
  if (subjectIndex < 0 || !lines.some(getStudyPath)) return undefined;
  for (const prefix of ["", "files/"]) {
    const entries = await readdir(path.join(root, prefix)).catch(() => []);
    if (entries.some((name) => /^p1\d$/.test(name))) return (line: Line) => getStudyPath(line)?.replace(/^/, prefix);
  }
  if (table.hasColumn("imageColumn")) return undefined;
  const message = `${table.fileName} has MIMIC-CXR's subject_id and study_id, but ${root} has no directory such as files/p10.`;
  throw new UserError("badData", message, 'Set "images:" to the directory that contains p10 to p19.');
}

async function readImageColumn(
  table: LabelTable,
  lines: Line[],
  root: string,
  filter: ImageFilter,
): Promise<TableImages> {
  const getStudyDirectory = await createMimicResolver(table, lines, root);
  if (!table.hasColumn("imageColumn") && !getStudyDirectory) throw createImageColumnError(table);
  const columnIndices = table.columns.imageColumn.slice(0, 1);
  const columnName = normalizeColumnName(table.header.cells[columnIndices[0] ?? -1] ?? "study_id");
  const names = lines.map((line) => {
    const cell = table.getCell(line, "imageColumn") ?? table.getCell(line, "studyColumn")!;
    const directory = getStudyDirectory?.(line);
    if (directory && columnName === "studyid") return directory;
    return directory && cell && columnName === "dicomid" ? `${directory}/${cell}` : cell;
  });
  return { names, images: await locateImages(root, names, filter), columnIndices };
}

/** A row's id is its first image's. Rows that share that image but not the others are identified by all of them. */
async function readImageColumns(
  table: LabelTable,
  lines: Line[],
  root: string,
  filter: ImageFilter,
  imageColumns: Record<string, string>,
): Promise<TableImages> {
  const rows = lines.map((): { ids: string[]; sources: Image["sources"] } => ({ ids: [], sources: {} }));
  const columnIndices: number[] = [];
  for (const [imageName, columnName] of Object.entries(imageColumns)) {
    const columnIndex = table.getColumnIndex(columnName, "imageColumns");
    columnIndices.push(columnIndex);
    const names = lines.map((line) => table.getCellByIndex(line, columnIndex));
    const images = await locateImages(root, names, filter);
    if (images.length > 0 && images.every((image) => "reason" in image)) {
      const example = names.find(Boolean);
      const problem = example ? `names no image in ${root}, such as ${quoteText(example)}` : "is empty";
      const message = `Column ${quoteText(columnName)} of ${table.fileName} ${problem}.`;
      throw new UserError(
        "badData",
        message,
        'Check "imageColumns:", and that "images:" names the directory with the images.',
      );
    }
    images.forEach((image, index) => {
      const { ids, sources } = rows[index]!;
      const name = names[index]!;
      if (name) ids.push("id" in image ? image.id : name);
      const found = "id" in image ? Object.values(image.sources) : [createMissingSource(root, name, columnName)];
      found.forEach(
        (source, position) => (sources[position === 0 ? imageName : `${imageName}${position + 1}`] = source),
      );
    });
  }
  const sharedIds = new Set<string | undefined>();
  for (const [id, group] of groupBy(rows, ({ ids }) => ids[0]))
    if (group.some(({ ids }) => ids.join() !== group[0]!.ids.join())) sharedIds.add(id);
  const images = rows.map(({ ids, sources }) =>
    ids.length === 0 ? { reason: NO_IMAGE_NAME } : { id: sharedIds.has(ids[0]) ? ids.join(" + ") : ids[0]!, sources },
  );
  return { names: rows.map(({ ids }) => ids[0] ?? ""), images, columnIndices };
}

export function readTableImages(
  table: LabelTable,
  lines: Line[],
  root: string,
  filter: ImageFilter,
  { imageColumns }: DataSpec,
) {
  return imageColumns
    ? readImageColumns(table, lines, root, filter, imageColumns)
    : readImageColumn(table, lines, root, filter);
}
