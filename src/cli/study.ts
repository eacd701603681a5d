import path from "node:path";
import {
  type CaseResult,
  checkStudyExport,
  describeIdentifying,
  type ExportOptions,
  exportStudy,
  formatCount,
  isInShard,
  type Plan,
  type Shard,
  type StoredRun,
  type Study,
  warnOfBurnedInText,
} from "../index";
import { formatArmJson } from "./analysis-json";
import type { CommonFlags } from "./options";
import type { Session } from "./session";
import { print, printJson, printStderr, printWarnings, withBar } from "./terminal";

export interface StudyFlags extends CommonFlags, ExportOptions {
  shard?: Shard;
  heldOut?: boolean;
  race?: boolean;
  dryRun?: boolean;
  out?: string;
  allTables?: boolean;
}

const MAX_NAMED_FAILURES = 20;
const MIN_FILES_FOR_PROGRESS = 50;

export function loadStudies(
  session: Session,
  file: string,
  { samples, model, heldOut, race }: StudyFlags,
): Promise<Study[]> {
  return session.withDownloads(() =>
    withBar((show) => {
      const onProgress = (done: number, total: number) =>
        total >= MIN_FILES_FOR_PROGRESS && show(done, total, describeIdentifying(done, total));
      return session.engine.loadStudies(file, { samples, model, heldOut, race, signal: session.signal, onProgress });
    }),
  );
}

/** Throws if the export that `flags` ask for could overwrite a user's file, or cannot be written. */
export function checkSetDirectories(sets: Pick<Study, "task">[], { out, force }: Pick<StudyFlags, "out" | "force">) {
  if (out !== undefined) checkStudyExport(sets, out, force);
}

function printFailures(results: readonly CaseResult[]) {
  const failures = results.flatMap(({ id, error }) => (error === undefined ? [] : { id, error }));
  for (const { id, error } of failures.slice(0, MAX_NAMED_FAILURES)) printStderr(`${id}: ${error}`);
  if (failures.length > MAX_NAMED_FAILURES)
    printStderr(`And ${failures.length - MAX_NAMED_FAILURES} more; an export lists them all.`);
  return failures;
}

/**
 * Prints runs' results, exports them if asked, and returns whether every case got a score and every call was made.
 * `allSets` includes those that a stopped study did not reach.
 */
export async function printResults(
  { engine }: Session,
  runs: StoredRun[],
  flags: StudyFlags,
  allSets: Pick<Study, "task">[] = runs.map(({ record }) => record),
): Promise<boolean> {
  checkSetDirectories(allSets, flags);
  const shown = [];
  for (const run of runs) {
    const results = await engine.openResults(run);
    const failures = printFailures(run.listResults().filter((result) => isInShard(result.index, flags.shard)));
    const analysis = results.analyze(flags.shard);
    if (!flags.json) print(results.formatText(analysis, flags.allTables));
    shown.push({ record: run.record, results, failures, analysis });
  }
  if (shown.length > 1 && !flags.json) print(await engine.formatOverview(shown));
  let exported;
  if (flags.out !== undefined) {
    printWarnings(runs.flatMap(({ record }) => warnOfBurnedInText(record)));
    exported = await exportStudy(
      shown.map(({ results }) => results),
      flags.out,
      flags,
      allSets,
    );
    for (const files of [...exported.setFiles, exported.overviewFiles].filter(({ length }) => length > 0))
      printStderr(`Wrote ${formatCount(files.length, "file")} to ${path.dirname(files[0]!)}.`);
    printStderr(`Open ${path.join(flags.out, "report.html")} for every table and figure.`);
  }
  const { setFiles, overviewFiles = [] } = exported ?? {};
  const sets = shown.map(({ record, results, failures, analysis }, index) => ({
    run: record.id,
    title: record.title,
    skipped: results.run.listSkipped(),
    failures,
    history: record.split === "all" ? undefined : results.getHistory(),
    comparators: record.evaluation?.comparators,
    files: setFiles?.[index],
    ...analysis,
    split: record.split,
  }));
  const arms = sets.flatMap(({ title, arms }) => arms.map((arm) => ({ set: title, ...formatArmJson(arm) })));
  const setFields = sets.map(({ arms, ...set }) => set);
  // A study of questions with one set also has that set's fields at the top.
  const topFields = sets.length === 1 && sets[0]!.kind === "question" && setFields[0];
  if (flags.json)
    printJson({ ...topFields, ...(overviewFiles.length > 0 && { files: overviewFiles }), arms, sets: setFields });
  const failedCount = arms.reduce((sum, { reads }) => sum + reads.failed, 0);
  if (failedCount > 0)
    printStderr(`Incomplete: ${formatCount(failedCount, "read")} failed. The same command makes them again.`);
  // A reader may have read only some of the cases, and no further run changes that.
  return arms
    .filter((arm) => !("source" in arm) || arm.source === "model")
    .every(({ scored, cases, reads }) => scored === cases && reads.failed + reads.pending === 0);
}

/** Shows what the plans would do, and returns whether they are to be run. */
export async function printPreview(
  { engine }: Session,
  plans: Plan[],
  { dryRun, json, shard }: StudyFlags,
): Promise<boolean> {
  const sets = [];
  for (const plan of plans) {
    const { lines, ...work } = await engine.previewStudy(plan, shard);
    const { title, cases, classCounts, patientSources } = plan.run.record;
    sets.push({
      title,
      cases,
      classCounts,
      patientSources,
      warnings: plan.warnings,
      skipped: plan.study.skipped,
      ...work,
    });
    (dryRun && !json ? print : printStderr)(lines.join("\n"));
  }
  const { calls, seconds, trainings } = sets[0]!;
  if (dryRun && json) printJson({ ...(sets.length === 1 && { calls, seconds, trainings }), sets });
  return !dryRun;
}

export async function runStudy(session: Session, file: string, flags: StudyFlags): Promise<boolean> {
  const studies = await loadStudies(session, file, flags);
  checkSetDirectories(studies, flags);
  const plans: Plan[] = [];
  for (const study of studies) plans.push(await session.planStudy(study));
  if (!(await printPreview(session, plans, flags))) return true;
  const runs = [];
  let hasFinished = true;
  for (const plan of plans) {
    runs.push(plan.run);
    hasFinished = await session.runPlan(plan, flags.shard);
    if (!hasFinished) break;
  }
  return (await printResults(session, runs, flags, studies)) && hasFinished;
}
