import { realpathSync } from "node:fs";
import { hostname } from "node:os";
import path from "node:path";
import {
  createArrayScript,
  createEngine,
  formatCount,
  formatError,
  isComplete,
  isInShard,
  createReportScript,
  runSbatch,
  type Shard,
  SlurmJob,
  startTaskServer,
  UserError,
} from "../index";
import type { Session } from "./session";
import type { SlurmFlags } from "./slurm-options";
import { checkSetDirectories, loadStudies } from "./study";
import { print, printJson, printStderr, printWarnings } from "./terminal";

function listTaskFlags({ serverCommand, modelRevision, parallel, timeout }: SlurmFlags): string[] {
  const flags = { "server-command": serverCommand, "model-revision": modelRevision, parallel, timeout };
  return Object.entries(flags).flatMap(([name, value]) => (value === undefined ? [] : `--${name}=${value}`));
}

/** Checks a study and queues it. A login node has no GPU, so no model server is asked anything. */
export async function submitStudy(session: Session, file: string, flags: SlurmFlags): Promise<boolean> {
  const { workspaceDirectory: workspace, store } = session.engine;
  const studies = await loadStudies(session, file, flags);
  const out = flags.out ?? "report";
  checkSetDirectories(studies, { ...flags, out });
  const { job, warnings } = SlurmJob.create(session.engine, studies);
  printWarnings(warnings);
  for (const { title, cases, skipped, mapping = "" } of studies)
    printStderr(`${title}: ${formatCount(cases.length, "case")}, ${skipped.length} skipped. ${mapping}`);

  const shards = Math.min(flags.slurm, Math.max(...studies.map(({ cases }) => cases.length)));
  const program = [process.execPath, realpathSync(process.argv[1]!)];
  const submission = { ...flags, job: job.id, shards, workspace, program, taskFlags: listTaskFlags(flags), out };
  const directory = path.relative(workspace, job.getPath());
  const [arrayFile, reportFile] = [path.join(directory, "array.sbatch"), path.join(directory, "report.sbatch")];
  const script = createArrayScript(submission);
  store.write(path.join(workspace, arrayFile), script);
  store.write(path.join(workspace, reportFile), createReportScript(submission));

  if (flags.printScript || flags.dryRun) {
    if (flags.json) printJson({ job: job.id, shards, folder: directory, script });
    else print(script.trimEnd());
    printStderr("Nothing was submitted. To submit it from this folder:");
    printStderr(`  sbatch --dependency="afterany:$(sbatch --parsable ${arrayFile})" ${reportFile}`);
    return true;
  }
  const array = await runSbatch(workspace, [arrayFile]);
  const report = await runSbatch(workspace, [`--dependency=afterany:${array}`, reportFile]).catch((cause: unknown) => {
    const remedy = `When the array has ended, run "second-read report ${job.id}".`;
    throw new UserError("badOption", `Array ${array} is queued, but not its report. ${formatError(cause)}`, remedy);
  });
  if (flags.json) printJson({ job: job.id, shards, folder: directory, array, report });
  else
    print(
      `Queued array ${array} of ${formatCount(shards, "task")}; job ${report} then writes the report to ${out}.\n` +
        `Logs: ${directory}\nResults so far: second-read report ${job.id}`,
    );
  return true;
}

/** One task of the array. Run again, as after a requeue, it makes only the calls that the store lacks. */
export async function runSlurmTask(session: Session, id: string, flags: { shard: Shard; serverCommand?: string }) {
  const { shard, serverCommand } = flags;
  const { store, settings } = session.engine;
  const job = SlurmJob.find(session.engine, id);
  if (!job) throw new UserError("badOption", `${store.root} holds no job "${id}".`, "Submit the study again.");
  printStderr(`Shard ${shard.index} of ${shard.count} on ${hostname()}.`);
  const start = { timeoutSeconds: settings.timeoutSeconds, signal: session.signal, log: printStderr };
  const server = serverCommand === undefined ? undefined : await startTaskServer(serverCommand, start);
  // An array task reads the job's prompts, and uses no server but its own.
  const engine = createEngine({
    ...settings,
    host: server?.host ?? "",
    apiKey: server?.apiKey,
    libraryDirectory: job.getPath(),
    onLog: printStderr,
  });
  engine.servers.usesRunningOllama = false;
  try {
    const plans = await job.createPlans(engine);
    for (const plan of plans) if (!(await session.runPlan(plan, shard, engine))) return false;
    return plans.every(({ run }) =>
      run.listResults().every((result) => !isInShard(result.index, shard) || isComplete(result)),
    );
  } finally {
    await Promise.all([engine.dispose(), server?.stop()]);
  }
}
