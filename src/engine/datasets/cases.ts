import type { Case, Skipped, Target } from "../../core/case";
import type { DataSpec } from "../../core/data";
import { isBlank } from "./label-cell";
import { getCaseId, type Image, type NamedColumns, type Row, type Source } from "./source";
import { createSpellingNormalizer, findPatternMatch, groupBy, memoize } from "./text";
import { nameImages, type ViewImage } from "./views";

/** The labels of a source, as one kind of task reads them. In both results, a string is a skip reason. */
export interface Labelling {
  mapping: string;
  getVerdict: (row: Row) => { outcome: Target | string; detail?: string };
  /** By case id. It is undefined where none of the case's rows has a target. */
  outcomes: Map<string, Target | string | undefined>;
  /** Whether several rows for one image are the data's normal form, and so are not reported. */
  allowsRepeats: boolean;
}

type ImageRow = Row & { image: Image };

/** Returns a function that finds a row's patient id. Its spellings are unified, so that no patient counts as two. */
function createPatientFinder(patternText: string | undefined): (row: ImageRow) => string | null {
  const pattern = patternText === undefined ? undefined : new RegExp(patternText, "i");
  const normalizeSpelling = createSpellingNormalizer();
  const normalizePatient = memoize((patient: string) => (isBlank(patient) ? null : normalizeSpelling(patient)));
  return (row) => normalizePatient(findPatternMatch(pattern, row.image.id) ?? row.patient ?? "");
}

/** Returns a function that reads `columns` from a case's rows. Differing values are sorted and joined. */
function createRecordReader(columns: NamedColumns = [], separator: string): (rows: Row[]) => Record<string, string> {
  // Copies of one object share their shape, and equal values share one string.
  const template = Object.fromEntries(columns.map(([name]) => [name, ""]));
  const intern = memoize((text: string) => text);
  return (rows) => {
    const record = { ...template };
    for (const [name, index] of columns) {
      const values = rows.map(({ cells }) => cells?.[index] ?? "");
      record[name] = intern(
        rows.length === 1 ? values[0]! : [...new Set(values)].filter(Boolean).sort().join(separator),
      );
    }
    return record;
  };
}

function collectImages(rows: ImageRow[]): Case["images"] {
  if (rows[0]!.caseId === undefined) return rows[0]!.image.sources;
  const images: ViewImage[] = [];
  for (const { image, view } of new Map(rows.map((row) => [row.image.id, row])).values())
    for (const source of Object.values(image.sources)) images.push({ source, id: image.id, view });
  return nameImages(images);
}

/** Groups a source's rows into cases, in the order of their first rows, and lists the rows that are in no case. */
export function createCases(source: Source, { getVerdict, outcomes, allowsRepeats }: Labelling, spec: DataSpec) {
  const skipReasons = new Map<Row, Skipped>();
  const skip = (row: Row, reason: string, detail?: string) =>
    skipReasons.set(row, { where: detail ? `${row.where} (${detail})` : row.where, reason });
  const usableRows = source.rows.filter((row): row is ImageRow => {
    const { outcome, detail } = getVerdict(row);
    const target = "id" in row.image ? outcomes.get(getCaseId(row)!) : undefined;
    const hasTarget = target !== undefined && typeof target !== "string";
    if (typeof outcome === "string" && (row.error || !hasTarget)) skip(row, outcome, detail);
    else if ("reason" in row.image) skip(row, row.image.reason, row.image.detail);
    else if (typeof target === "string") skip(row, target);
    else return true;
    return false;
  });

  const findPatient = createPatientFinder(spec.patientPattern);
  const readFields = createRecordReader(source.fields, "\n");
  const readMetadata = createRecordReader(source.metadata, "|");
  const cases: Case[] = [];
  for (const [id, rows] of groupBy(usableRows, (row) => getCaseId(row)!)) {
    const patients = new Set(rows.map(findPatient).filter(Boolean));
    // A column such as "study" may count from 1 for each patient.
    if (patients.size > 1 && rows[0]!.caseId !== undefined) {
      for (const row of rows) skip(row, "the case's rows name different patients", id);
      continue;
    }
    if (!allowsRepeats && rows.length > 1)
      for (const imageRows of groupBy(rows, ({ image }) => image.id).values())
        for (const row of imageRows.slice(1)) skip(row, "repeats an earlier row's image");
    const [groupId = null] = patients;
    const target = outcomes.get(id) as Target;
    cases.push({
      id,
      images: collectImages(rows),
      fields: readFields(rows),
      target,
      groupId,
      metadata: readMetadata(rows),
    });
  }
  return { cases, skipped: source.rows.map((row) => skipReasons.get(row)).filter((entry) => entry !== undefined) };
}
