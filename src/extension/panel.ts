import { setTimeout as sleep } from "node:timers/promises";
import { randomBytes } from "node:crypto";
import { readFileSync } from "node:fs";
import * as vscode from "vscode";
import type * as z from "zod";
import { type Engine, getAssetPath, isComplete, type Plan, type RunEvent } from "../index";
import {
  type Bookmark,
  type CaseState,
  CommonAction,
  type Status,
  type StudyState,
  type ToWebview,
} from "../protocol/messages";
import { describeFailure, isCancellation, type RecoveryAction, runWithNotification } from "./failures";
import { openBeside } from "./files";
import type { Host } from "./host";
import { describeServer } from "./models";

/** The UI toolkit adds an empty style element. */
const EMPTY_STYLE = "'sha256-47DEQpj8HBSa+/TImW+5JCeuQeRkm5NMpJWZG3hSuFU='";
/** Updates wait this long for others to join them. */
const BATCH_MS = 30;
/** While they keep coming, the view is drawn only this often, since drawing may share its cores with the model. */
const REDRAW_MS = 1000;
const STREAMING_REDRAW_MS = 400;
const FIRST_PAINT_MS = 60;

export const IDLE: Status = {
  phase: "preparing",
  progress: null,
  activity: null,
  failure: null,
  warnings: [],
  server: "",
};

/** The script and styles are inlined, since fetching them is a round trip through the editor before the first paint. */
function loadHtml({ webview }: vscode.WebviewPanel): void {
  const readAsset = (name: string) => readFileSync(getAssetPath("dist", name), "utf8");
  const nonce = randomBytes(16).toString("base64");
  const policy = `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}' ${EMPTY_STYLE}; img-src blob:`;
  webview.options = { enableScripts: true, localResourceRoots: [] };
  webview.html = `<!doctype html><html lang="en"><head><meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="${policy}">
<meta name="viewport" content="width=device-width, initial-scale=1">
<style nonce="${nonce}">${readAsset("webview.css")}</style><title>Second Read</title></head>
<body><script nonce="${nonce}">${readAsset("webview.js")}</script></body></html>`;
}

/** A webview whose state the host owns, so a hidden or reloaded view loses nothing. It does one job at a time. */
export abstract class Panel<State extends CaseState | StudyState, Action> {
  protected isDisposed = false;
  private job?: { controller: AbortController; ended: Promise<void> };
  private recovery?: RecoveryAction;
  /** Resolves once the view has asked for its state. Until then it is sent nothing, since it would get it twice. */
  private readonly loaded: Promise<void>;
  private markLoaded?: () => void;
  private unsent: Partial<State> = {};
  private timer?: NodeJS.Timeout;
  private lastBatchTime = -Infinity;

  constructor(
    protected readonly host: Host,
    public engine: Engine,
    readonly panel: vscode.WebviewPanel,
    public state: State,
    actions: z.ZodType<Action>,
  ) {
    this.loaded = new Promise((resolve) => (this.markLoaded = resolve));
    panel.iconPath = vscode.Uri.joinPath(host.context.extensionUri, "media", "icon.png");
    loadHtml(panel);
    panel.webview.onDidReceiveMessage((message: unknown) => this.runAction(() => this.receive(message, actions)));
    panel.onDidDispose(() => {
      this.isDisposed = true;
      this.cancel();
    });
  }

  /** Does what the main button says, with today's files and settings. */
  abstract run(): Promise<void>;
  /** Follows an edit to a prompt. */
  rerun(): Promise<void> {
    return this.run();
  }

  /** Follows a recovery from a failure. */
  protected retry(): Promise<void> {
    return this.run();
  }

  protected abstract handleAction(action: Action): unknown;
  protected abstract get bookmark(): Bookmark;

  private runAction(work: () => unknown): Promise<void> {
    return runWithNotification(this.host, () => this.engine, work);
  }

  private async receive(message: unknown, actions: z.ZodType<Action>): Promise<unknown> {
    const action = CommonAction.safeParse(message).data;
    switch (action?.type) {
      case undefined:
        await this.handleAction(actions.parse(message));
        return this.flush();
      case "ready":
        this.markLoaded?.();
        this.markLoaded = undefined;
        this.post({ type: "state", kind: this.bookmark.kind, state: this.state, isWhole: true });
        return this.update({});
      case "run":
        return this.run();
      case "cancel":
        return this.cancel();
      case "recover":
        return (await this.recovery?.run()) === true && this.retry();
      case "openFile":
        return openBeside(this.engine.library.ensureEditable(action.kind, action.name));
    }
  }

  protected post(message: ToWebview): void {
    if (!this.isDisposed && !this.markLoaded) void this.panel.webview.postMessage(message);
  }

  protected update(change: Partial<State> | Partial<Status>): void {
    this.updateSoon(change);
    this.flush();
    this.post({ type: "bookmark", bookmark: this.bookmark });
  }

  /** Whether the user is watching a reply being written. */
  protected get isStreaming(): boolean {
    return false;
  }

  /** For changes that come many times a second. */
  protected updateSoon(change: Partial<State> | Partial<Status>): void {
    this.state = { ...this.state, ...change };
    this.unsent = { ...this.unsent, ...change };
    const flushBatch = () => {
      this.lastBatchTime = performance.now();
      this.flush();
    };
    const getDueTime = () => this.lastBatchTime + (this.isStreaming ? STREAMING_REDRAW_MS : REDRAW_MS);
    this.timer ??= setTimeout(flushBatch, Math.max(BATCH_MS, getDueTime() - performance.now()));
  }

  protected flush(): void {
    clearTimeout(this.timer);
    this.timer = undefined;
    if (Object.keys(this.unsent).length > 0)
      this.post({ type: "state", kind: this.bookmark.kind, state: this.unsent, isWhole: false });
    this.unsent = {};
  }

  cancel(): void {
    this.job?.controller.abort();
  }

  /** Resolves once its run has ended. */
  async close(): Promise<void> {
    this.panel.dispose();
    await this.job?.ended;
  }

  /** Stops the present job, then does this one. Whatever it throws is shown in the panel. */
  protected startJob(work: (signal: AbortSignal) => Promise<void>): Promise<void> {
    const last = this.job;
    last?.controller.abort();
    const controller = new AbortController();
    const runJob = async () => {
      await last?.ended;
      try {
        controller.signal.throwIfAborted();
        this.updateSoon({ ...IDLE, server: await describeServer(this.engine) });
        await work(controller.signal);
      } catch (error) {
        const { failure = null, recovery } = isCancellation(error)
          ? {}
          : describeFailure(this.host, this.engine, error);
        this.recovery = recovery;
        this.update({ phase: "stopped", failure });
      }
    };
    this.job = { controller, ended: runJob() };
    return this.job.ended;
  }

  /** Runs a plan with its progress on show. It throws what stopped the run, a cancellation included. */
  protected async runPlan(plan: Plan, signal: AbortSignal, onEvent: (event: RunEvent) => void): Promise<void> {
    // A model takes every core, so a new view is drawn first. One that is hidden does not load, and is not waited for.
    if (this.markLoaded && !plan.run.listResults().some(isComplete))
      await Promise.race([this.loaded.then(() => sleep(FIRST_PAINT_MS)), sleep(1000)]);
    let model = plan.arms[0]?.stages[0]?.model;
    for await (const event of this.engine.runStudy(plan, { signal })) {
      onEvent(event);
      if (event.type === "started" || event.type === "finished") this.host.runsChanged.fire();
      if (event.type === "activity") this.updateSoon({ activity: event.activity });
      if (event.type === "finished") this.updateSoon({ progress: event.progress });
      if (event.type !== "progress") continue;
      this.updateSoon({ progress: event.progress, activity: null });
      if (!model || event.progress.calls === 0) continue;
      void describeServer(this.engine, model).then((server) => this.updateSoon({ server }));
      model = undefined;
    }
    signal.throwIfAborted();
  }
}
