import { confirm } from "./terminal";
import {
  createEngine,
  describeCallCounts,
  describeRate,
  describeReadProgress,
  type Engine,
  formatError,
  isLoopback,
  type Plan,
  type Shard,
  type Study,
  SUGGESTED_MODELS,
  UserError,
} from "../index";
import { type CommonFlags, getSettings } from "./options";
import { printStderr, printWarnings, withBar, withDownloadBar } from "./terminal";

/** One command's engine, in the current directory, and its response to Ctrl-C. */
export class Session {
  readonly engine: Engine;
  private readonly interrupt = new AbortController();
  readonly signal = this.interrupt.signal;

  constructor(private readonly flags: CommonFlags & { download?: boolean }) {
    this.engine = createEngine({
      ...getSettings(flags),
      onLog: flags.verbose ? printStderr : undefined,
      onWarning: printStderr,
    });
    // The first signal stops the work and keeps what is done; a second ends the process in the usual way.
    for (const name of ["SIGINT", "SIGTERM"]) process.once(name, () => this.interrupt.abort());
  }

  pullModel(name: string): Promise<void> {
    return withDownloadBar((onProgress) => this.engine.servers.pull(name, this.signal, onProgress));
  }

  /** Does `work`, and offers to download the model, data or weights that it lacks. */
  async withDownloads<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      if (!(error instanceof UserError)) throw error;
      const { subject } = error.details;
      if (
        error.code === "modelMissing" &&
        subject &&
        (await confirm(`${error.message} Download it (${SUGGESTED_MODELS[subject] ?? "size unknown"})?`))
      )
        await this.pullModel(subject);
      else if (
        error.code === "downloadNeeded" &&
        (this.flags.download ?? (await confirm(`${error.message} Download now?`)))
      )
        await withDownloadBar((onProgress) => this.engine.download(error, this.signal, onProgress));
      else throw error;
      return this.withDownloads(work);
    }
  }

  async planStudy(study: Study): Promise<Plan> {
    for (const url of this.engine.servers.namedUrls) if (!isLoopback(url)) printStderr(`Images go to ${url}.`);
    const plan = await this.withDownloads(() => this.engine.planStudy(study));
    printWarnings(plan.warnings);
    return plan;
  }

  /** Runs a plan behind a progress bar, and returns whether it reached its end. */
  async runPlan(plan: Plan, shard?: Shard, engine = this.engine): Promise<boolean> {
    const { status, error, progress } = await withBar(async (show) => {
      for await (const event of engine.runStudy(plan, { shard, signal: this.signal })) {
        if (event.type === "finished") return event;
        if (event.type === "activity") show(event.activity.done, event.activity.total, event.activity.text);
        if (event.type === "progress")
          show(event.progress.share, 1, `${describeReadProgress(event.progress)}  ${describeRate(event.progress)}`);
      }
      throw new Error("The run ended without a finished event.");
    });
    if (status === "failed") printStderr(formatError(error));
    else if (status === "cancelled")
      printStderr("Stopped. Finished reads and epochs are kept; the same command continues from here.");
    else if (progress.totalCases > 0) printStderr(`${describeCallCounts(progress)}.`);
    return status === "completed";
  }
}
