// What differs between kinds of task before and after a run: their data, metrics and exports.

import type { Case } from "../../core/case";
import type { TuningFit } from "../../core/evaluation";
import type { ThresholdRule } from "../../core/metrics";
import type { ArmComparison, CaseRow, Headline, StudyAnalysis } from "../../core/results";
import type { CaseResult, RunRecord } from "../../core/run";
import type { StudyFile, StudySet } from "../../core/study";
import type { Task } from "../../core/task";
import type { Part } from "../datasets/questions/entry";
import type { RowFiles } from "../report/row-files";
import type { Study } from "../run/study";

export interface LoadedSet extends Pick<Study, "cases" | "skipped" | "mapping" | "training" | "imported"> {
  /** Whether `patientPattern` named the patients. */
  hasPattern: boolean;
  /** The table's rows that `where` removed. */
  filteredCount?: number;
  /** The part of `mapping` that names the data. */
  origin?: string;
  /** `size` of the cases of one part, or all of them, ready to be run. */
  selectCases(cases: Case[], size?: number): Case[];
}

export interface SetRequest {
  spec: StudyFile;
  set: StudySet;
  task: Task;
  /** Where relative paths start. */
  directory: string;
  mainRole?: Part;
}

export interface RunArm {
  record: RunRecord;
  results: readonly CaseResult[];
  armIndex: number;
}

export interface Evaluator<A extends StudyAnalysis = StudyAnalysis> {
  loadSet(request: SetRequest): Promise<LoadedSet>;
  describeCases(cases: readonly Case[], task: Task): string;
  /** `results` may be any part of the run's. */
  analyze(record: RunRecord, results: readonly CaseResult[]): A;
  /** Fits a threshold by `rule`, and a recalibration, on a tuning run. Comparators are indexed after the arms. */
  fitArm?: (arm: RunArm, rule: ThresholdRule | undefined) => Omit<TuningFit, "run">;
  getHeadline(analysis: A, armIndex: number): Headline;
  listRows(record: RunRecord, results: readonly CaseResult[]): CaseRow[];
  /** `a.results` and `b.results` hold the same cases in the same order. */
  compare(a: RunArm, b: RunArm): Omit<ArmComparison, "rows">;
  /** The methods text's account of the metrics. */
  describeStatistics(analysis: A): string;
  /** The export's two row files: one row for each case and arm, and one for each read. */
  getRowFiles(record: RunRecord): RowFiles;
}
