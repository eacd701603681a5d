import path from "node:path";
import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { ImageFilter } from "./exclude";
import { resolvePath } from "./files";
import { type Line, readGrids } from "./grid";
import { readJoinedGrid } from "./join";
import { isBlank } from "./label-cell";
import {
  findFieldColumns,
  findLabelColumns,
  findMetadataColumns,
  type LabelTable,
  openLabelTable,
} from "./label-table";
import { CELL_SEPARATOR, type DataTask, type Row, type Source } from "./source";
import { createMissingSource, readTableImages } from "./table-images";
import { createSpellingNormalizer, findPatternMatch, memoize } from "./text";
import { filterLines } from "./where";

/** Returns each line's case id, from `caseColumn` or `casePattern`. It is "" for a blank cell. */
function readCaseIds(
  table: LabelTable,
  lines: Line[],
  imageIds: string[],
  { casePattern }: DataSpec,
): (string | undefined)[] {
  if (table.hasColumn("caseColumn")) {
    const normalizeSpelling = createSpellingNormalizer();
    const normalizeId = memoize((cell: string) => (isBlank(cell) ? "" : normalizeSpelling(cell)));
    return lines.map((line) => normalizeId(table.getCell(line, "caseColumn")!));
  }
  if (casePattern === undefined) return [];
  const pattern = new RegExp(casePattern, "i");
  const caseIds = imageIds.map((id) => findPatternMatch(pattern, id.replaceAll("\\", "/")));
  if (caseIds.length === 0 || caseIds.some(Boolean)) return caseIds;
  const message = `casePattern ${casePattern} matches no image's path, such as ${imageIds[0]}.`;
  throw new UserError("badData", message, "Correct the pattern, or remove it.");
}

/** A case that lacks only some of its images keeps their rows, so that it fails instead of running without a view. */
function keepMissingViews(rows: Row[], names: string[], root: string): void {
  const locatedCaseIds = new Set(rows.filter(({ image }) => "id" in image).map(({ caseId }) => caseId));
  rows.forEach((row, index) => {
    if ("id" in row.image || row.caseId === undefined || !locatedCaseIds.has(row.caseId)) return;
    row.image = { id: names[index]!, sources: { image: createMissingSource(root, names[index]!, "image") } };
  });
}

/** Reads `spec.table`. Relative paths start at `directory`. */
export async function readTable(spec: DataSpec, task: DataTask, directory: string): Promise<Source> {
  const file = resolvePath(directory, spec.table!);
  const root = spec.images ? resolvePath(directory, spec.images) : path.dirname(file);
  const joinedFiles = [spec.join ?? []].flat().map((joinedFile) => resolvePath(directory, joinedFile));
  const grids = joinedFiles.length > 0 ? [await readJoinedGrid(file, joinedFiles, spec.sheet)] : await readGrids(file);
  const table = openLabelTable(grids, file, spec, task);
  const { indices: labelIndices, ...labelFormat } = findLabelColumns(table, spec, task);
  const fields = findFieldColumns(table, labelIndices, spec);
  const allLines = table.readRows("imageColumn", "studyColumn", "labelColumn", "findingColumn");
  const { lines, note: filterNote } = filterLines(table, allLines, spec);

  const filter = new ImageFilter(spec, task);
  const { names, images, columnIndices } = await readTableImages(table, lines, root, filter, spec);
  const imageIds = images.map((image, index) => ("id" in image ? image.id : names[index]!));
  const skipReasons = filter.getSkipReasons(imageIds.filter(Boolean));
  filter.assertPatternsMatched(imageIds.find(Boolean));
  const caseIds = readCaseIds(table, lines, imageIds, spec);
  const hasPatients = lines.some((line) => table.getCell(line, "patientColumn"));
  const lastLabelIndex = Math.max(...labelIndices);

  const rows = lines.map((line, index): Row => {
    const patient = table.getCell(line, "patientColumn");
    const exclusion = skipReasons.get(imageIds[index]!);
    let error = line.error ?? exclusion;
    if (line.cells.length <= lastLabelIndex) error ??= "row ends before its label";
    // It may be a merged cell, whose images could otherwise be on both sides of a split.
    if (hasPatients && !patient) error ??= "empty patient cell";
    if (caseIds[index] === "") error ??= "empty case cell";
    // This throws if a field was not decoded.
    for (const [, fieldIndex] of fields) table.getCellByIndex(line, fieldIndex);
    return {
      where: table.getLocation(line),
      label: labelIndices.map((labelIndex) => table.getCellByIndex(line, labelIndex)).join(CELL_SEPARATOR),
      image: images[index]!,
      error,
      patient,
      caseId: exclusion ? undefined : caseIds[index] || undefined,
      view: table.getCell(line, "viewColumn"),
      reader: table.getCell(line, "readerColumn"),
      cells: line.cells,
    };
  });
  keepMissingViews(rows, names, root);
  const metadata = findMetadataColumns(table, [
    ...columnIndices,
    ...labelIndices,
    ...table.columns.patientColumn.slice(0, 1),
  ]);
  return { ...labelFormat, rows, fields, metadata, filterNote, filteredCount: allLines.length - lines.length };
}
