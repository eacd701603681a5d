import { EventEmitter, on } from "node:events";
import path from "node:path";
import { DownloadsNeeded, parseOptions, type UserError } from "../core/errors";
import { type Optimization, OptimizationRequest } from "../core/optimization";
import type { StudyAnalysis } from "../core/results";
import type { RunEvent, RunRecord } from "../core/run";
import type { CaseRequest, TrainRequest } from "../core/study";
import type { Check } from "./doctor";
import { toAbsolutePath } from "./files/paths";
import type { Problem } from "./files/text";
import type { PromptUse } from "./optimize/prompt-uses";
import type { OptimizeStudyOptions } from "./optimize/study-optimizer";
import type { RunResults } from "./results/results";
import { executePlan, type RunOptions } from "./run/execute";
import { type Plan, planStudy } from "./run/plan";
import type { Preview } from "./run/preview";
import { createCaseStudy, type Study } from "./run/study";
import type { StudyOptions } from "./run/study-file";
import type { TextCallOptions, TextReply } from "./run/text-call";
import type { Shard } from "./run/work";
import { type EngineOptions, Services } from "./services";
import type { FoundTraces } from "./store/forget";
import { findRun, listRuns, openRun, type StoredRun } from "./store/runs";

/** The library's API. Code that only some commands need is imported when it is first used. */
export class Engine extends Services {
  private resolve(file: string): string {
    return toAbsolutePath(path.resolve(this.workspaceDirectory, file));
  }

  /** The studies in a study file: one for each of its sets. */
  async loadStudies(file: string, options?: StudyOptions): Promise<Study[]> {
    return (await import("./run/study-file")).loadStudies(this, this.resolve(file), options);
  }

  /** The arms of a study file that train, or one such arm on a set of questions, with no case to score. */
  async loadTrainingStudy(file: string, request: TrainRequest, options?: StudyOptions): Promise<Study> {
    return (await import("./run/study-file")).loadTrainingStudy(this, this.resolve(file), request, options);
  }

  /** A study of one image, to classify it or to ask about it. */
  createCaseStudy(request: CaseRequest): Promise<Study> {
    return createCaseStudy(this, { ...request, path: this.resolve(request.path) });
  }

  /** Reads the prompts and finds the models. It makes no call and stores no run. */
  planStudy(study: Study): Promise<Plan> {
    return planStudy(this, study);
  }

  /** The cases, and the work that is left. */
  async previewStudy(plan: Plan, shard?: Shard): Promise<Preview> {
    return (await import("./run/preview")).previewStudy(this, plan, shard);
  }

  /**
   * Makes the calls that the store lacks. The last event is `finished`; if its status is "failed", its error is then
   * thrown. Leaving the loop early cancels the run. Finished reads are kept in every case.
   */
  async *runStudy(studyOrPlan: Study | Plan, { signal, ...options }: RunOptions = {}): AsyncGenerator<RunEvent> {
    const plan = "run" in studyOrPlan ? studyOrPlan : await this.planStudy(studyOrPlan);
    const controller = new AbortController();
    const emitter = new EventEmitter();
    const events = on(emitter, "event", { close: ["end"] }) as AsyncIterable<[RunEvent]>;
    const signals = AbortSignal.any(signal ? [signal, controller.signal] : [controller.signal]);
    const running = executePlan(
      this,
      plan,
      { ...options, signal: signals },
      (event) => void emitter.emit("event", event),
    );
    const settled = Promise.allSettled([running]).then(() => emitter.emit("end"));
    try {
      for await (const [event] of events) yield event;
      const finished = await running;
      yield finished;
      if (finished.status === "failed") throw finished.error;
    } finally {
      controller.abort();
      await settled;
    }
  }

  /** Calls a prompt that takes only text, with these variables. A call that the store holds is not made again. */
  async callPrompt(name: string, variables: Record<string, string>, options: TextCallOptions = {}): Promise<TextReply> {
    return (await import("./run/text-call")).callPrompt(this, name, variables, options);
  }

  /**
   * Searches for a better prompt for one stage of one arm, on the tuning cases of `study`. It writes no prompt file.
   * An abort rejects with the signal's reason; the same options then continue through the store.
   */
  async optimizePrompt(study: Study, options: OptimizeStudyOptions): Promise<Optimization> {
    const request = parseOptions(OptimizationRequest, options);
    return (await import("./optimize/study-optimizer")).optimizeStudy(this, study, { ...options, ...request });
  }

  /** The prompt of each stage of each arm in a study file. */
  async listPromptUses(file: string): Promise<PromptUse[]> {
    return (await import("./optimize/prompt-uses")).listPromptUses(this, this.resolve(file));
  }

  /** Every stored run, the last used first, apart from the optimizer's runs of its candidates. */
  listRuns(): StoredRun[] {
    return listRuns(this.store).filter(({ record }) => !record.candidate);
  }

  findRun(id: string): StoredRun | undefined {
    return findRun(this.store, id);
  }

  /** A run's analysis, notes, prompt versions and export. It asks no server. */
  async openResults(runOrId: StoredRun | string): Promise<RunResults> {
    const { RunResults } = await import("./results/results");
    return new RunResults(this, typeof runOrId === "string" ? openRun(this.store, runOrId) : runOrId);
  }

  /** Table 1 of a study with several sets, for a terminal. */
  async formatOverview(sets: { record: RunRecord; analysis: StudyAnalysis }[]): Promise<string> {
    return (await import("./report/text")).formatOverviewText(sets);
  }

  /** What the store holds of an image, or of every image in a directory, and the function that removes it. */
  async findTraces(file: string): Promise<FoundTraces> {
    return (await import("./store/forget")).prepareToForget(this, this.resolve(file));
  }

  /** Removes the whole store. Prompts, study files and exported reports are not part of it. */
  async clearStore(): Promise<void> {
    (await import("./store/forget")).clearStore(this.store);
  }

  /** The problems of a study file's text, including names and paths that do not exist. */
  async checkStudyFile(file: string, text: string): Promise<Problem[]> {
    return (await import("./run/study-file")).checkStudy(this, text, path.dirname(this.resolve(file))).problems;
  }

  /** The text of a study file for some data. `chooseTask` is called unless the data are questions. */
  async draftStudyFile(file: string, chooseTask: () => Promise<string | undefined>): Promise<string | undefined> {
    return (await import("./run/draft")).draftStudyFile(this, this.resolve(file), chooseTask);
  }

  /** Fetches what an error with the code "downloadNeeded" names: a MedMNIST set, or a specialist's runtime and weights. */
  async download(
    error: UserError,
    signal: AbortSignal,
    onProgress: (bytes: number, total: number | null) => void,
  ): Promise<void> {
    if (error instanceof DownloadsNeeded)
      await (
        await import("./specialist")
      ).download(error.config, { signal, onProgress: (_name, bytes, total) => onProgress(bytes, total) });
    else await (await import("./datasets/download")).downloadSubject(error.details.subject!, { signal, onProgress });
  }

  /** The checks of `second-read doctor`. */
  async *checkSetup(signal: AbortSignal): AsyncGenerator<Check> {
    yield* (await import("./doctor")).diagnoseSetup(this, signal);
  }
}

export const createEngine = (options: EngineOptions = {}) => new Engine(options);
