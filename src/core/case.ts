import * as z from "zod";
import type { ImageSource } from "./image";
import { includesVote, type Vote } from "./read";

/** A class index, the right answers to a question, or one entry for each finding (null where it is not known). */
export type Target = number | string[] | (0 | 1 | null)[];

/** What scoring a question needs, besides its text and its right answers. */
export interface QuestionDetails {
  /** The image's name in the set. */
  image: string;
  closed: boolean;
  /** What a closed question offers. They come from the question alone, never from its answer, and may be unknown. */
  options: string[];
  organ: string | null;
  /** The baselines' answers; null without labels. */
  guesses: { majority: string; questionOnly: string } | null;
  /** Whether its image also occurs in the training questions. */
  seen: boolean;
}

/** One input of a study. */
export interface Case {
  /** Unique in its study and fit to show: a relative path, or `test/17`. */
  id: string;
  images: Record<string, ImageSource>;
  /** The text that a prompt may use. */
  fields: Record<string, string>;
  /** Never reaches a template. */
  target: Target | null;
  /** The patient: cases with one value are split and resampled together. */
  groupId: string | null;
  /** For subgroups and exports only. */
  metadata: Record<string, string>;
  /** For each comparator arm, its value for each class; null where its table has none. */
  comparators?: (number[] | null)[];
  details?: QuestionDetails;
  /** A hash of the decoded image before any view. Absent if it cannot be read. */
  pixelHash?: string;
  /** Changes whenever any rendering of the case's images could. */
  contentHash?: string;
  /** The frames of each of `images`; absent where each has one. */
  frameCounts?: number[];
  hasBurnedInText?: boolean;
}

/** How many cases have each class or finding. */
export const countClasses = (cases: readonly Case[], classCount: number) =>
  Array.from({ length: classCount }, (_, index) =>
    cases.reduce((count, { target }) => count + Number(includesVote(target as Vote | null, index)), 0),
  );

export const listSources = ({ images }: Pick<Case, "images">) => Object.values(images);

/** A row or file of the data that did not become a case. */
export const Skipped = z.object({ where: z.string(), reason: z.string() });
export type Skipped = z.infer<typeof Skipped>;

/** Where a case's patient came from. `duplicate` counts, besides those, the cases that repeat another's pixels. */
export const PatientSource = z.enum(["table", "pattern", "dicom", "path", "unknown", "duplicate"]);
export type PatientSource = z.infer<typeof PatientSource>;
