import type { Skipped } from "../../core/case";
import type { Annotations, StudyAnalysis } from "../../core/results";
import type { CaseReads, CaseResult, RunRecord } from "../../core/run";
import type { Training } from "../../core/specialist";
import type { History } from "../results/history";

export interface ExportInput extends Annotations {
  run: RunRecord;
  results: readonly CaseResult[];
  analysis: StudyAnalysis;
  skipped: readonly Skipped[];
  /** The last error that ended the run early. */
  stopReason?: string;
  readCases: () => AsyncIterable<CaseReads>;
  history: History;
  trainings: Training[];
  /** Whether codes have replaced the paths and patient ids. */
  isAnonymized?: boolean;
}

const DIRECTORIES = /(?<=^|[\s"'`(=]|file:\/\/)(?:[A-Za-z]:|\\)?[\\/](?:[^\\/\n":]*[^\s\\/":][\\/])+/gu;

/** Cuts each absolute path in a message down to its last part, as directories name users and often patients. */
export function stripDirectories(message: string): string {
  return message.replace(DIRECTORIES, "");
}
