import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { findClassByName } from "./class-names";
import { listFindingTerms } from "./findings";
import type { Grid } from "./grid";
import { IMAGE_COLUMN_NAMES, normalizeColumnName, Table } from "./header";
import { ABSENT_VALUES, PRESENT_VALUES } from "./label-cell";
import type { DataTask, NamedColumns, Source } from "./source";
import { formatList, quoteText } from "./text";

const LABEL_COLUMN_NAMES =
  "label labels class classname findinglabels findinglabel finding findings diagnosis dx target";
const GRADE_COLUMN_NAMES = "grade level severity stage drgrade retinopathygrade";
const PATIENT_COLUMN_NAMES = "patientid patient subjectid subject personid person participantid pid mrn";
const VIEW_COLUMN_NAMES = "frontallateral projection viewposition view";
const READER_COLUMN_NAMES = "radid readerid reader raterid rater radiologist annotator";

/** Columns of public sets that restate the labels, whichever of them a task reads. */
const PUBLIC_LABEL_COLUMN_NAMES =
  "nofinding enlargedcardiomediastinum cardiomegaly lungopacity airspaceopacity lunglesion edema consolidation " +
  "pneumonia atelectasis pneumothorax pleuraleffusion pleuralother fracture supportdevices findinglabels labels " +
  "labelcuis labelslocalizationsbysentence classname classid";

type Role = `${"image" | "label" | "finding" | "patient" | "case" | "view" | "reader" | "study"}Column`;
export type LabelTable = Table<Role>;

/** The columns that hold a table's labels, and how their cells are read. */
export interface LabelColumns extends Pick<Source, "origin" | "labels" | "columnClasses"> {
  indices: number[];
}

function listFindingColumnNames(spec: DataSpec, task: DataTask): string[] {
  if (spec.labelColumn || task.kind === "ordinal") return [];
  if (task.kind === "multilabel") return listFindingTerms(spec, task).flatMap(({ terms }) => terms);
  return task.classes.length === 2 && task.positive !== null ? [task.classes[task.positive]!] : [];
}

export function openLabelTable(grids: Grid[], file: string, spec: DataSpec, task: DataTask): LabelTable {
  const labelNames = task.kind === "ordinal" ? `${LABEL_COLUMN_NAMES} ${GRADE_COLUMN_NAMES}` : LABEL_COLUMN_NAMES;
  const imageNames = spec.imageColumns
    ? Object.values(spec.imageColumns).map(normalizeColumnName)
    : [IMAGE_COLUMN_NAMES, "idcode id"];
  const findingNames = listFindingColumnNames(spec, task).map(normalizeColumnName);
  const table = new Table<Role>(grids, file, {
    defaultNames: {
      imageColumn: [...new Set(imageNames)].join(" "),
      labelColumn: spec.findingColumn ? "" : labelNames,
      findingColumn: [...new Set(findingNames)].join(" "),
      patientColumn: spec.patientPattern ? "" : PATIENT_COLUMN_NAMES,
      caseColumn: "",
      viewColumn: spec.caseColumn || spec.casePattern ? VIEW_COLUMN_NAMES : "",
      readerColumn: task.kind === "multilabel" ? READER_COLUMN_NAMES : "",
      studyColumn: "studyid",
    },
    spec,
    contents: "labels",
    // A finding's name is also a label in the rows, so it identifies a header only beside an image or study column.
    scoreHeader: (has) =>
      has("imageColumn", "studyColumn") ? 1 + has("labelColumn", "findingColumn") : has("labelColumn"),
  });
  if (spec.imageColumns || table.hasColumn("imageColumn") || table.hasColumn("studyColumn")) return table;
  throw createImageColumnError(table);
}

export function createImageColumnError(table: LabelTable): UserError {
  const remedy = 'Add "imageColumn: NAME" under "data:". If that line is not a header, add one such as "image,label".';
  return table.createError("has no column that is clearly the image's name", remedy);
}

/** A present finding is the disease, unless the column is named for the other class, as "No Finding" is. */
function getFindingLabels(columnName: string, task: DataTask): Record<string, string[]> {
  if (task.classes.length !== 2 || task.positive === null) {
    const message = `A finding column separates two classes, but the task has ${task.classes.length}.`;
    throw new UserError("badData", message, 'Use "labelColumn:" with "labels:".');
  }
  const presentClass = findClassByName(columnName, task) ?? task.positive;
  return Object.fromEntries(
    task.classes.map((name, index) => [name, index === presentClass ? PRESENT_VALUES : ABSENT_VALUES]),
  );
}

/** Finds one column for each finding. Returns undefined if the findings are listed in a label column instead. */
function findFindingColumns(table: LabelTable, spec: DataSpec, task: DataTask): LabelColumns | undefined {
  if (spec.findingColumn)
    throw new UserError(
      "badData",
      '"findingColumn:" does not apply to a multilabel task.',
      'Name each finding\'s column in "labels:".',
    );
  if (spec.labelColumn) return undefined;
  const names = table.header.cells.map(normalizeColumnName);
  const indicesByClass = listFindingTerms(spec, task).map(({ terms, isStated }) => {
    const presentTerms = terms.filter((term) => names.includes(normalizeColumnName(term)));
    if (presentTerms.length === 0) return [];
    return (isStated ? terms : presentTerms.slice(0, 1)).map((term) => table.getColumnIndex(term, "labels"));
  });
  const missing = task.classes.filter((_, index) => indicesByClass[index]!.length === 0);
  if (missing.length === 0) {
    const columnClasses = indicesByClass.flatMap((indices, classIndex) => indices.map(() => classIndex));
    return { origin: `the finding columns of ${table.fileName}`, indices: indicesByClass.flat(), columnClasses };
  }
  if (table.hasColumn("labelColumn")) return undefined;
  throw table.createError(
    `has no column for ${formatList(missing.map(quoteText))}`,
    `Add "labels: { ${missing[0]}: COLUMN }" under "data:", or "labelColumn: NAME" if one column lists the findings.`,
  );
}

export function findLabelColumns(table: LabelTable, spec: DataSpec, task: DataTask): LabelColumns {
  const isMultilabel = task.kind === "multilabel";
  const findingColumns = isMultilabel ? findFindingColumns(table, spec, task) : undefined;
  if (findingColumns) return findingColumns;
  const indices = [...table.columns.labelColumn, ...(isMultilabel ? [] : table.columns.findingColumn)];
  const names = indices.map((index) => table.header.cells[index]!);
  if (names.length !== 1)
    throw table.createError(
      names.length > 1
        ? `could have its labels in ${formatList(names.map(quoteText))}`
        : "has no column that is clearly the label",
      'Add "labelColumn: NAME" under "data:", or "findingColumn: NAME" if 1 there means that the disease is present.',
    );
  const labels = table.hasColumn("labelColumn") || spec.labels ? undefined : getFindingLabels(names[0]!, task);
  return { origin: `column ${quoteText(names[0]!)} of ${table.fileName}`, indices, labels };
}

/** Returns the columns that `fields` names. A column that gives away the label or the patient is an error. */
export function findFieldColumns(table: LabelTable, labelIndices: number[], { fields = {} }: DataSpec): NamedColumns {
  const restrictions = [
    { contents: "labels", indices: labelIndices, names: PUBLIC_LABEL_COLUMN_NAMES },
    {
      contents: "image paths, which often contain the label",
      indices: table.columns.imageColumn,
      names: IMAGE_COLUMN_NAMES,
    },
    { contents: "patient ids", indices: table.columns.patientColumn, names: PATIENT_COLUMN_NAMES },
  ];
  return Object.entries(fields).map(([variable, column]) => {
    const index = table.getColumnIndex(column, "fields");
    const restriction = restrictions.find(
      ({ indices, names }) => indices.includes(index) || names.split(" ").includes(normalizeColumnName(column)),
    );
    if (!restriction) return [variable, index];
    const message = `"fields:" cannot send column ${quoteText(column)} to a model: it holds ${restriction.contents}.`;
    throw new UserError("badData", message, `Remove "${variable}:" from "fields:".`);
  });
}

/** Returns the named columns that are not in `usedIndices`. Of two with one name, the first counts. */
export function findMetadataColumns(table: Pick<LabelTable, "header">, usedIndices: number[]): NamedColumns {
  const names = table.header.cells;
  return names.flatMap((name, index): NamedColumns =>
    name && names.indexOf(name) === index && !usedIndices.includes(index) ? [[name, index]] : [],
  );
}
