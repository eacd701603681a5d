import type * as vscode from "vscode";
import {
  type ArmSpec,
  DICTATED,
  type Engine,
  getArmView,
  getCaseImages,
  getCaseTitle,
  hasEnded,
  MAX_SAMPLES,
  type Read,
  splitOptions,
  UserError,
} from "../../index";
import {
  type Bookmark,
  CaseAction,
  type CaseRef,
  type CaseState,
  type PanelRequest,
  type ShownRun,
} from "../../protocol/messages";
import { saveOpenFiles } from "../files";
import type { Host } from "../host";
import { pickModel, saveDefaultModel } from "../models";
import { IDLE, Panel } from "../panel";
import { chooseTask } from "../tasks";
import { pickComparisonArm, pickRationale, pickSeries, pickSpecialist } from "./choices";
import { ImagePreview, toShownImages } from "./image-preview";
import { isEarlierVersion, loadShownRun, resolveSpecialists } from "./request";
import { StudyCase } from "./study-case";

const EMPTY = { pending: null, images: null, run: null, previous: null, studyCase: null };

const toReference = (run: ShownRun | null) => (run ? { run: run.record.id, index: run.caseIndex } : undefined);

/** One image, and a column of reads for each arm, whatever the task. */
export class CasePanel extends Panel<CaseState, CaseAction> {
  private readonly unsentReads = new Map<Read, number>();
  private study?: StudyCase;
  private readonly preview: ImagePreview = new ImagePreview(this, (change) => this.update(change));

  constructor(host: Host, engine: Engine, panel: vscode.WebviewPanel, request: PanelRequest) {
    super(host, engine, panel, { ...IDLE, ...EMPTY, title: getCaseTitle(request), request }, CaseAction);
  }

  protected get bookmark(): Bookmark {
    const { request, run, previous } = this.state;
    return {
      kind: "case",
      workspace: this.engine.workspaceDirectory,
      request,
      run: toReference(run),
      previous: toReference(previous),
      studyCase: this.study?.reference,
    };
  }

  protected override get isStreaming(): boolean {
    return [...this.unsentReads.keys()].some(({ status }) => status === "running");
  }

  protected override flush(): void {
    super.flush();
    if (this.unsentReads.size > 0)
      this.post({ type: "reads", reads: [...this.unsentReads].map(([read, armIndex]) => ({ armIndex, read })) });
    this.unsentReads.clear();
  }

  private async reset(engine: Engine, request: PanelRequest, title = getCaseTitle(request)): Promise<void> {
    await this.preview.cancel();
    this.engine = engine;
    this.study = undefined;
    this.unsentReads.clear();
    this.panel.title = request.question === undefined ? title : `Ask: ${title}`;
    this.updateSoon({ ...EMPTY, title, request });
  }

  /** Turns to another image and reads it. It waits instead for a question, or if burned-in text would leave this machine. */
  open(engine: Engine, request: PanelRequest): Promise<void> {
    return this.startJob(async (signal) => {
      // The last question, and who answers it, stay for the next image.
      await this.reset(
        engine,
        request.question === undefined
          ? request
          : { ...this.state.request, path: request.path, view: request.view, images: request.images },
      );
      const { warnings } = await this.preview.showImage().catch(async (error: unknown) => {
        const series = await pickSeries(engine, request, signal);
        if (!series) throw error;
        this.updateSoon({ request: { ...this.state.request, view: { ...request.view, series } } });
        return this.preview.showImage();
      });
      if (warnings.length === 0 && request.question === undefined) return this.runRequest(this.state.request, signal);
      this.update({ phase: "ready", warnings: warnings.map((warning) => `${warning} Run sends it.`) });
    });
  }

  /** Shows a stored run, or one case of a stored study, and asks no server. */
  showStored(
    engine: Engine,
    { request, ...references }: Omit<Extract<Bookmark, { kind: "case" }>, "kind" | "workspace">,
  ): Promise<void> {
    const load = async (reference?: CaseRef) => {
      const stored = reference && engine.findRun(reference.run);
      return stored ? loadShownRun(stored, reference.index) : null;
    };
    return this.startJob(async () => {
      const study = await StudyCase.open(engine, references.studyCase);
      const run = await load(references.run);
      await this.reset(engine, { ...request, view: run?.record.view ?? request.view }, study?.title);
      this.study = study;
      this.updateSoon({ run, previous: await load(references.previous) });
      this.showAnnotations();
      const view = run ? getArmView(run.record, run.record.arms[0]!) : this.preview.getRenderView(request.view);
      const set = await engine.images.getAsSent(run?.imageHash, getCaseImages(request), view);
      this.update({
        images: await toShownImages(set),
        phase: !run ? "ready" : run.reads.flat().every(hasEnded) ? "done" : "stopped",
      });
    });
  }

  /** Repeats the change that failed, if one did. */
  run(): Promise<void> {
    return this.applyChanges(this.state.pending ?? {});
  }

  private applyChanges(changes: Partial<PanelRequest>): Promise<void> {
    const request = { ...this.state.request, ...changes };
    return this.startJob(async (signal) => {
      await saveOpenFiles();
      await this.runRequest(request, signal);
    });
  }

  private async runRequest(typedRequest: PanelRequest, signal: AbortSignal): Promise<void> {
    const { engine, host } = this;
    let request = resolveSpecialists(engine, typedRequest);
    this.updateSoon({ pending: request });
    if (request.task === undefined && request.question === undefined) {
      // The user chooses the task with the image in view, and can change the view meanwhile.
      await Promise.all([this.preview.showImage(), host.requireTrust()]);
      request = { ...request, task: await chooseTask(host, engine, request.path, signal) };
      signal.throwIfAborted();
      if (!request.task) return this.update({ phase: "ready", pending: null });
      this.updateSoon({ pending: request });
    }
    const [{ view, imageHash, warnings }] = await Promise.all([this.preview.showImage(), host.requireTrust()]);
    this.updateSoon({ warnings });
    const plan = await engine.planStudy(await engine.createCaseStudy({ ...request, view }));
    // A prompt may name another model than the one that was previewed for, and with it another default window.
    const sent = await engine.images.get(getCaseImages(request), getArmView(plan.study, plan.arms[0]!));
    if (sent.hashes[0] !== imageHash) this.update({ images: await toShownImages(sent) });
    const run = { ...(await loadShownRun(plan.run)), question: request.question?.trim(), imageHash: sent.hashes[0] };
    signal.throwIfAborted();
    await this.runPlan(plan, signal, (event) => {
      if (event.type === "started") {
        const previous = [this.state.run, this.state.previous].find((other) => isEarlierVersion(other, run)) ?? null;
        this.unsentReads.clear();
        this.updateSoon({
          request: { ...request, view: this.state.request.view },
          pending: null,
          run,
          previous,
          warnings: [...warnings, ...plan.warnings],
        });
        this.showAnnotations();
        this.update({ phase: "running" });
      } else if (event.type === "stageText" || event.type === "readFinished") {
        const { armIndex, read } = event;
        run.reads[armIndex]![read.index] = read;
        this.unsentReads.set(read, armIndex);
        // The first vote is what the user waits for.
        if (armIndex === 0 && read.index === 0 && event.type === "readFinished") this.flush();
        else this.updateSoon({});
      }
    });
    const failed = run.reads.flat().filter(({ status }) => status === "failed");
    if (failed.length > 0)
      throw new UserError(
        "callFailed",
        `${failed.length} of ${run.reads.flat().length} reads failed.`,
        failed[0]!.note ?? "",
      );
    host.completeWalkthroughStep("hasResult");
    this.update({ phase: "done" });
  }

  private showAnnotations(): void {
    this.updateSoon({ studyCase: this.study?.getAnnotations(this.state.run) ?? null });
  }

  private async annotateCase(action: Extract<CaseAction, { type: "mark" }> | undefined): Promise<void> {
    const { run, studyCase } = this.state;
    if (!this.study || !run || !studyCase) return;
    if (action) await this.study.markRead(run, action.arm, action.read);
    else this.study.setPinned(studyCase.pinned.length === 0);
    this.host.runsChanged.fire();
    this.showAnnotations();
  }

  private get firstArm(): [string, ArmSpec] {
    return Object.entries(this.state.request.arms)[0]!;
  }

  compareDictated(): Promise<void> {
    const [, { model, diagnoseModel, diagnose }] = this.firstArm;
    const arm = { model, diagnoseModel, diagnose };
    return this.applyChanges({ arms: { unconstrained: arm, dictated: { ...arm, ...DICTATED.dictated } } });
  }

  async compare(): Promise<void> {
    const task = this.state.run?.record.task;
    const entry = task && (await pickComparisonArm(this.host, this.engine, this.firstArm[1], task));
    if (entry) await this.applyChanges({ arms: { ...this.state.request.arms, [entry[0]]: entry[1] } });
  }

  /** Runs again with another arm, or waits if there is no question yet. */
  private async replaceArm(name: string, arm: ArmSpec | undefined, changes?: Partial<PanelRequest>): Promise<void> {
    const { request } = this.state;
    const next = { ...changes, arms: { ...request.arms, [name]: arm! } };
    if (arm && request.question !== "") return this.applyChanges(next);
    if (arm) this.update({ request: { ...request, ...next } });
  }

  /** The first column's vision model is the user's default; any other choice belongs to its column. */
  private async chooseModel(name: string, hasImage: boolean): Promise<void> {
    const arm = this.state.request.arms[name];
    const model = arm && (await pickModel(this.host, this.engine, hasImage));
    if (!model) return;
    const isDefault = hasImage && name === this.firstArm[0];
    if (isDefault) await saveDefaultModel(model);
    await this.replaceArm(name, {
      ...arm,
      ...(hasImage ? { model: isDefault ? undefined : model } : { diagnoseModel: model }),
    });
  }

  protected async handleAction(action: CaseAction): Promise<void> {
    const { engine } = this;
    const { request, pending, run } = this.state;
    switch (action.type) {
      case "ask":
        return this.applyChanges({ question: action.question, options: splitOptions(action.options) });
      case "moreReads":
        return this.applyChanges({ samples: Math.min(MAX_SAMPLES, request.samples + engine.settings.samples) });
      case "newSeed": {
        const usedSeeds = engine.listRuns().flatMap(({ record }) => (record.path === request.path ? record.seed : []));
        return this.applyChanges({ seed: Math.max(request.seed, ...usedSeeds) + 1 });
      }
      case "compareDictated":
        return this.compareDictated();
      case "compare":
        return this.compare();
      case "removeArm":
        if (!(action.arm in request.arms) && pending)
          return this.update({
            pending: null,
            failure: null,
            phase: run?.reads.flat().every(hasEnded) ? "done" : "stopped",
          });
        return this.applyChanges({
          arms: Object.fromEntries(Object.entries(request.arms).filter(([name]) => name !== action.arm)),
        });
      case "chooseModel":
        return this.chooseModel(action.arm, action.hasImage);
      case "chooseSpecialist":
        return this.replaceArm(this.firstArm[0], await pickSpecialist(engine, this.firstArm[1]), {
          isAnswererChosen: true,
        });
      case "chooseRationale":
        return this.replaceArm(this.firstArm[0], await pickRationale(this.firstArm[1]));
      case "chooseTask": {
        const task = await chooseTask(this.host, engine, request.path);
        return task ? this.applyChanges({ task }) : undefined;
      }
      case "view":
        return this.preview.showView(action.view);
      case "dismissPrevious":
        return this.update({ previous: null });
      case "pin":
      case "mark":
        return this.annotateCase(action.type === "mark" ? action : undefined);
    }
  }
}
