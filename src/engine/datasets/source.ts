import type { ImageSource } from "../../core/image";

/** The part of a task that decides how labels are read. */
export interface DataTask<Positive = number | null> {
  name: string;
  /** By default, classification. */
  kind?: "classification" | "ordinal" | "multilabel" | "question";
  classes: string[];
  positive: Positive;
}

/** A task as callers pass it: `positive` may list several classes. */
export type InputTask = DataTask<number | readonly number[] | null>;

/** What one row names: a file, a directory, or one file for each of `imageColumns`. */
export interface Image {
  id: string;
  sources: Record<string, ImageSource>;
}

export interface MissingImage {
  /** One of a few fixed texts, so that skipped rows can be counted by reason. */
  reason: string;
  /** The name that was searched for, and a similar file name if there is one. */
  detail?: string;
}

/** Joins the cells of a row's finding columns into its `label`. No table's text contains it. */
export const CELL_SEPARATOR = "\0";

/** A file, table row or array element, with its label as the data writes it. */
export interface Row {
  where: string;
  label: string;
  image: Image | MissingImage;
  /** Why the whole row is invalid, including its label. */
  error?: string;
  patient?: string;
  /** Rows with one id form one case. By default, the id is the image's. */
  caseId?: string;
  /** The radiographic view, as the data writes it. */
  view?: string;
  /** The radiologist who gave the label. */
  reader?: string;
  cells?: string[];
}

/** Pairs of a name and an index into `Row.cells`. */
export type NamedColumns = [name: string, index: number][];

/** The rows of a data set, before their labels are mapped to classes. */
export interface Source {
  /** Completes "In ...": where the labels are. */
  origin: string;
  rows: Row[];
  /** What the set's authors call each numeric label. */
  names?: Map<string, string>;
  /** A label mapping that the data's format implies, as a finding column does. */
  labels?: Record<string, string[]>;
  /** In a table with one column for each finding: the class index of each cell in a row's `label`. */
  columnClasses?: number[];
  fields?: NamedColumns;
  metadata?: NamedColumns;
  /** A sentence on the rows that `where` removed. */
  filterNote?: string;
  filteredCount?: number;
}

/** Returns undefined for a row without an image. */
export const getCaseId = ({ image, caseId }: Row) => ("id" in image ? (caseId ?? image.id) : undefined);
