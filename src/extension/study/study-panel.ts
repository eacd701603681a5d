import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import type * as vscode from "vscode";
import {
  type CaseResult,
  describeIdentifying,
  type Engine,
  describeOptimizationProgress,
  type Optimization,
  type OptimizationRequest,
  type Plan,
  type Preview,
  requireNoFailedCalls,
  type RunResults,
  type StoredRun,
  type Training,
  type TrainRequest,
  UserError,
} from "../../index";
import { type Bookmark, StudyAction, type StudyState } from "../../protocol/messages";
import { getRunAction } from "../../protocol/run-action";
import { openBeside, saveOpenFiles } from "../files";
import type { Host } from "../host";
import { IDLE, Panel } from "../panel";
import { exportInteractively } from "./export";
import { acceptPrompt, askOptimization } from "./optimize";
import { ReadQueries } from "./read-queries";
import { ThumbnailQueue } from "./thumbnails";
import { handleVersionAction } from "./version-actions";

const NO_RESULTS = {
  analysis: null,
  rows: [],
  annotations: { marks: [], pinned: [] },
  trainings: [],
  versions: null,
  comparison: null,
  findings: null,
  search: null,
};

const INITIAL_STATE = {
  ...IDLE,
  ...NO_RESULTS,
  sets: [],
  set: 0,
  isHeldOut: false,
  isTrainingOnly: false,
  preview: [],
  record: null,
  summary: "",
  optimization: null,
};

interface StudyJob {
  isHeldOut?: boolean;
  isRace?: boolean;
  /** Trains these specialists and scores nothing. */
  training?: TrainRequest;
  /** The user has seen the preview, or needs none. */
  isConfirmed?: boolean;
  /** Waits for "Start" even if no call is left to make. */
  shouldWait?: boolean;
}

/** One study file, or one training: what a run would do, then its results, live. */
export class StudyPanel extends Panel<StudyState, StudyAction> {
  private sets: RunResults[] = [];
  private shownResults: CaseResult[] = [];
  private training?: TrainRequest;
  private isRace?: boolean;
  private readonly readQueries = new ReadQueries((change) => this.update(change));
  /** The optimization that was started last, until it finishes or a run takes its place. */
  private unfinishedOptimization?: OptimizationRequest;
  private pollTimer?: NodeJS.Timeout;
  private readonly thumbnailQueue = new ThumbnailQueue((message) => this.post(message));

  constructor(
    host: Host,
    engine: Engine,
    panel: vscode.WebviewPanel,
    readonly file: string,
    private readonly openCase: (run: StoredRun, index: number) => Promise<void>,
  ) {
    const title = (panel.title = path.basename(file));
    super(host, engine, panel, { ...INITIAL_STATE, title }, StudyAction);
    const subscription = host.runsChanged.event(() => this.showAnnotations());
    panel.onDidDispose(() => {
      subscription.dispose();
      this.readQueries.cancelAll();
      this.thumbnailQueue.clear();
      clearTimeout(this.pollTimer);
    });
  }

  private get shown(): RunResults | undefined {
    return this.sets[this.state.set];
  }

  protected get bookmark(): Bookmark {
    const { file, training } = this;
    // A run that has not started is not in the store, and a reload prepares it again.
    const runs = training || this.state.phase === "ready" ? [] : this.sets.map(({ record }) => record.id);
    return { kind: "study", workspace: this.engine.workspaceDirectory, file, runs, training };
  }

  /** Shows stored runs, and asks no server. */
  showStored(ids: string[]): Promise<void> {
    return this.startJob(async () => {
      const runs = ids.flatMap((id) => this.engine.findRun(id) ?? []);
      this.training = undefined;
      await this.showRuns(runs);
      const record = this.shown?.record;
      this.isRace = record?.isRace;
      this.dismissUnfinishedOptimization();
      this.update({
        preview: [],
        isTrainingOnly: false,
        isHeldOut: record?.split === "held-out",
        phase: this.isFinished ? "done" : "stopped",
      });
      requireNoFailedCalls(runs);
    });
  }

  private get isFinished(): boolean {
    const isComplete = this.shown?.run.createCompletenessTest();
    return (
      this.shownResults.length === this.shown?.record.cases &&
      this.shownResults.every((result) => isComplete!(result) || result.imageHashes.length === 0)
    );
  }

  /** Shows what a run would do and waits for "Start", unless there is nothing to do. */
  prepare(job: StudyJob): Promise<void> {
    return this.startJob((signal) => this.runJob(job, signal));
  }

  run(): Promise<void> {
    if (this.unfinishedOptimization) return this.optimize(this.unfinishedOptimization);
    const { kind } = getRunAction(this.state);
    const isHeldOut = kind !== "run";
    const isRace = !isHeldOut && this.isRace;
    return this.prepare({ training: this.training, isHeldOut, isRace, isConfirmed: kind !== "previewHeldOut" });
  }

  /** Improves a prompt on the tuning cases of the set that is shown. */
  optimize(request: OptimizationRequest): Promise<void> {
    return this.startJob(async (signal) => {
      this.unfinishedOptimization = request;
      this.training = undefined;
      this.update({ isHeldOut: false, isTrainingOnly: false, preview: [], optimization: null });
      await Promise.all([saveOpenFiles(), this.host.requireTrust()]);
      const studies = await this.engine.loadStudies(this.file, { signal });
      const onProgress = (optimization: Optimization) => {
        const { charged: done, budget: total } = optimization;
        const activity = { done, total, text: describeOptimizationProgress(optimization) };
        this.updateSoon({ phase: "running", optimization, activity });
      };
      const study = studies[this.state.set] ?? studies[0]!;
      try {
        const optimization = await this.engine.optimizePrompt(study, { ...request, signal, onProgress });
        this.unfinishedOptimization = undefined;
        this.update({ optimization, activity: null, phase: "done" });
      } catch (error) {
        // Repeating a request that was refused cannot succeed, so the main button goes back to the study.
        if (error instanceof UserError && ["badOption", "badData"].includes(error.code))
          this.dismissUnfinishedOptimization();
        throw error;
      } finally {
        this.updateSoon({ versions: null });
        this.showAnnotations();
      }
    });
  }

  /** A rerun after an edit goes back to the tuning part: scoring the held-out one is always a step of its own. */
  override rerun(): Promise<void> {
    return this.prepare({ training: this.training, isRace: this.isRace, isConfirmed: true });
  }

  protected override retry(): Promise<void> {
    if (this.unfinishedOptimization) return this.run();
    return this.prepare({ training: this.training, isHeldOut: this.state.isHeldOut, isRace: this.isRace });
  }

  private async runJob(
    { isHeldOut = false, isRace, training, isConfirmed, shouldWait }: StudyJob,
    signal: AbortSignal,
  ): Promise<void> {
    const { engine, file } = this;
    this.training = training;
    this.isRace = isRace;
    this.dismissUnfinishedOptimization();
    this.update({ isHeldOut, isTrainingOnly: training !== undefined });
    await Promise.all([saveOpenFiles(), this.host.requireTrust()]);
    const onProgress = (done: number, total: number) =>
      this.updateSoon({ activity: { done, total, text: describeIdentifying(done, total) } });
    const studies = training
      ? [await engine.loadTrainingStudy(file, training)]
      : await engine.loadStudies(file, { heldOut: isHeldOut, race: isRace, signal, onProgress });
    this.updateSoon({ activity: null });
    const plans: Plan[] = [];
    const previews: Preview[] = [];
    for (const study of studies) {
      plans.push(await engine.planStudy(study));
      previews.push(await engine.previewStudy(plans.at(-1)!));
      signal.throwIfAborted();
    }
    const runs = plans.map(({ run }) => run);
    await this.showRuns(runs);
    const hasWork = previews.some(({ calls, trainings }) => calls + trainings > 0);
    const isWaiting = !isConfirmed && (hasWork || isHeldOut || (shouldWait && !training));
    this.update({
      preview: previews.flatMap(({ lines }) => lines),
      warnings: [...new Set(plans.flatMap(({ warnings }) => warnings))],
      phase: isWaiting ? "ready" : "running",
    });
    if (isWaiting) return;
    try {
      for (const plan of plans)
        await this.runPlan(
          plan,
          signal,
          (event) =>
            event.type === "activity" && event.activity.training && this.showTrainings(event.activity.training),
        );
    } finally {
      this.showTrainings();
      this.showResults();
    }
    requireNoFailedCalls(runs);
    this.update({ phase: "done" });
  }

  private dismissUnfinishedOptimization(): void {
    if (this.unfinishedOptimization) this.updateSoon({ optimization: null });
    this.unfinishedOptimization = undefined;
  }

  private async showRuns(runs: StoredRun[]): Promise<void> {
    // The editor gets its messages only once the host is idle. A new view then loads while the results are analyzed.
    await sleep(1);
    this.sets = await Promise.all(runs.map((run) => this.engine.openResults(run)));
    this.showSet(Math.min(this.state.set, Math.max(0, runs.length - 1)));
  }

  private showSet(set: number): void {
    this.shownResults = [];
    this.readQueries.cancelAll();
    this.updateSoon({
      ...NO_RESULTS,
      set,
      sets: this.sets.map(({ record }) => record.title),
      record: this.sets[set]?.record ?? null,
    });
    this.showTrainings();
    this.showResults();
  }

  private showTrainings(live?: Training): void {
    const stored = this.engine.specialists.listTrainings(this.shown?.record.arms ?? []);
    this.updateSoon({
      trainings: [...stored.filter(({ specialist }) => specialist.id !== live?.specialist.id), ...(live ? [live] : [])],
    });
  }

  /** Follows the store, so a run in another window, a terminal or a cluster shows here as one of this panel's does. */
  private showResults(): void {
    clearTimeout(this.pollTimer);
    const { shown } = this;
    if (!shown || this.isDisposed) return;
    const startTime = performance.now();
    const results = shown.run.listResults();
    if (results.some((result, index) => result !== this.shownResults[index])) {
      this.shownResults = results;
      this.readQueries.cancelFindings();
      this.updateSoon({ analysis: shown.analyze(), rows: shown.listRows(), versions: null, findings: null });
      if (this.state.phase === "stopped" && !this.state.failure && this.isFinished) this.updateSoon({ phase: "done" });
      this.showAnnotations();
    }
    // Analysis gets at most a tenth of the time, however large the study is.
    this.pollTimer = setTimeout(() => this.showResults(), Math.max(1000, 10 * (performance.now() - startTime)));
  }

  private showAnnotations(): void {
    if (this.shown) this.updateSoon({ annotations: this.shown.getAnnotations(), summary: this.shown.describe() });
  }

  protected async handleAction(action: StudyAction): Promise<void> {
    const { engine, shown } = this;
    if (action.type === "openStudyFile") return openBeside(this.file);
    if (action.type === "race") return this.prepare({ isRace: action.isRace, isConfirmed: action.isRace });
    if (action.type === "acceptPrompt") return acceptPrompt(engine, this.state.optimization!);
    if (action.type === "improvePrompt") {
      const uses = (await engine.listPromptUses(this.file)).map((use) => ({ ...use, file: this.file }));
      const choice = await askOptimization(this.host, uses);
      return choice && this.optimize(choice.request);
    }
    if (!shown) return;
    switch (action.type) {
      case "showSet":
        return this.showSet(action.set);
      case "export":
      case "exportAnonymized":
        return exportInteractively(engine, this.sets, action.type === "exportAnonymized");
      case "openCase":
        return this.openCase(action.run ? (await engine.openResults(action.run)).run : shown.run, action.index);
      case "pinCase":
        shown.pinCase(action.id, action.pinned);
        return this.showAnnotations();
      case "thumbnails": {
        const results = this.shownResults.filter(({ index }) => action.indices.includes(index));
        return this.thumbnailQueue.showThumbnails(engine, results, shown.record.view);
      }
      case "listFindings":
        return this.readQueries.showFindings(shown);
      case "showFinding":
        return this.readQueries.showFindingReads(shown, action.query, this.state.findings);
      case "search":
        return this.readQueries.searchReads(shown, action.query.trim());
      case "listVersions":
        return this.update({ versions: await shown.listVersions() });
      case "note":
      case "restore":
      case "compareVersions":
        return this.update(await handleVersionAction(engine, shown, this.state.versions, action));
    }
  }
}
