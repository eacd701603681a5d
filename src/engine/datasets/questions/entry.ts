import type { Skipped } from "../../../core/case";
import type { ImageSource } from "../../../core/image";

/** A question about one image. */
export interface Question {
  /** Unique in its set. */
  id: string;
  /** The image's name in the set. Questions with the same value are split and resampled together. */
  image: string;
  source: ImageSource;
  question: string;
  closed: boolean;
  /** A closed question's options, if they are known. They are never derived from its answer. */
  options: string[];
  /** Every right answer, the set's own wording first; empty if none is known. */
  answers: string[];
  organ: string | null;
  /** Further columns or record fields, for subgroups and exports. */
  metadata?: Record<string, string>;
}

export type Part = "train" | "validation" | "test";

/** A question as its file states it, before its image is located. */
export interface Entry {
  where: string;
  id?: string;
  image: string;
  question: string;
  answers: string[];
  /** Undefined if the file does not specify it. */
  closed?: boolean;
  options?: string[];
  organ?: string;
  metadata?: Record<string, string>;
  part?: Part;
}

export interface QuestionFile {
  format: string;
  entries: (Entry | Skipped)[];
}

export const PLAIN_TABLE = "table";
