import { checkOutputDirectory, type ExportOptions, getSetDirectories } from "../report/output-directory";
import { getExportKind } from "../report/signatures";
import type { RunRecord } from "../../core/run";
import type { RunResults } from "./results";

type StudySet = Pick<RunRecord, "task">;

export interface StudyExport {
  /** The paths of each set's files, and of the overview's if there are several sets. Each list starts with its HTML report. */
  setFiles: string[][];
  overviewFiles: string[];
}

/** Returns each set's directory. Throws if the export could overwrite a user's file, or cannot be written. */
export function checkStudyExport(sets: readonly StudySet[], directory: string, force?: boolean): string[] {
  const directories = getSetDirectories(
    directory,
    sets.map(({ task }) => task.name),
  );
  if (sets.length > 1) checkOutputDirectory(directory, force, "overview");
  sets.forEach(({ task }, index) => checkOutputDirectory(directories[index]!, force, getExportKind(task)));
  return directories;
}

/** Exports each of a study's sets and, for several, one overview. `allSets` includes those that were not reached. */
export async function exportStudy(
  sets: readonly RunResults[],
  directory: string,
  options: ExportOptions = {},
  allSets: readonly StudySet[] = sets.map(({ record }) => record),
): Promise<StudyExport> {
  const directories = checkStudyExport(allSets, directory, options.force).slice(0, sets.length);
  const { exportRun } = await import("../report/export");
  const inputs = [];
  const setFiles = [];
  for (const [index, results] of sets.entries()) {
    inputs.push(await results.createExportInput(options));
    setFiles.push(await exportRun(inputs[index]!, directories[index]!, options));
  }
  if (allSets.length === 1) return { setFiles, overviewFiles: [] };
  const { exportOverview } = await import("../report/overview");
  return { setFiles, overviewFiles: await exportOverview(inputs, directory, directories, options) };
}
