import * as vscode from "vscode";
import type { Engine, StoredRun } from "../index";
import { Bookmark, type PanelRequest } from "../protocol/messages";
import { CasePanel } from "./case/case-panel";
import { createRequest } from "./case/request";
import type { Host } from "./host";
import { StudyPanel } from "./study/study-panel";

type AnyPanel = CasePanel | StudyPanel;

/** The window's panels: one to diagnose and one to ask, which each new image takes over, and one for each study. */
export class Panels {
  /** The last used comes last. */
  private readonly panelsByKey = new Map<string, AnyPanel>();

  constructor(private readonly host: Host) {}

  get latest(): AnyPanel | undefined {
    return [...this.panelsByKey.values()].at(-1);
  }

  get latestCase(): CasePanel | undefined {
    return [...this.panelsByKey.values()].findLast((panel) => panel instanceof CasePanel);
  }

  /** A text editor or a study stays in view: the panel takes another column, and adds one only if there is none. */
  private get column(): vscode.ViewColumn {
    if (!vscode.window.activeTextEditor && !this.latest?.panel.active) return vscode.ViewColumn.Active;
    return vscode.window.tabGroups.all.find(({ isActive }) => !isActive)?.viewColumn ?? vscode.ViewColumn.Beside;
  }

  /** The open panel with this key, or else a new one. One that the editor has revived replaces it. */
  private getOrCreate<P extends AnyPanel>(
    kind: Bookmark["kind"],
    name: string,
    revived: vscode.WebviewPanel | undefined,
    create: (webview: vscode.WebviewPanel) => P,
  ): P {
    const key = `${kind} ${name}`;
    const existing = this.panelsByKey.get(key) as P | undefined;
    if (existing && !revived) {
      existing.panel.reveal();
      return existing;
    }
    existing?.panel.dispose();
    const panel = create(
      revived ??
        vscode.window.createWebviewPanel(`secondRead.${kind}`, "Second Read", this.column, { enableFindWidget: true }),
    );
    this.panelsByKey.set(key, panel);
    panel.panel.onDidChangeViewState(({ webviewPanel }) => {
      if (webviewPanel.active && this.panelsByKey.delete(key)) this.panelsByKey.set(key, panel);
    });
    panel.panel.onDidDispose(() => this.panelsByKey.delete(key));
    return panel;
  }

  getCasePanel(engine: Engine, request: PanelRequest, revived?: vscode.WebviewPanel): CasePanel {
    return this.getOrCreate(
      "case",
      request.question === undefined ? "diagnose" : "ask",
      revived,
      (webview) => new CasePanel(this.host, engine, webview, request),
    );
  }

  getStudyPanel(engine: Engine, file: string, revived?: vscode.WebviewPanel): StudyPanel {
    const openCase = (run: StoredRun, index: number) => this.showCase(engine, run, index);
    return this.getOrCreate(
      "study",
      file,
      revived,
      (webview) => new StudyPanel(this.host, engine, webview, file, openCase),
    );
  }

  private showCase(engine: Engine, run: StoredRun, index: number): Promise<void> {
    const request = createRequest(engine, run, index);
    const reference = { run: run.record.id, index };
    return this.getCasePanel(engine, request).showStored(engine, {
      request,
      run: reference,
      studyCase: run.record.kind === "study" ? reference : undefined,
    });
  }

  showRun(engine: Engine, run: StoredRun): Promise<void> {
    const { kind, path, id } = run.record;
    return kind === "image" ? this.showCase(engine, run, 0) : this.getStudyPanel(engine, path).showStored([id]);
  }

  /** Closes a workspace's panels, and waits until their runs have written their last. */
  async closeAll(engine: Engine): Promise<void> {
    await Promise.all(
      [...this.panelsByKey.values()].filter((each) => each.engine === engine).map((each) => each.close()),
    );
  }

  /** Fills a panel that the editor has brought back after a reload. It makes no call. */
  revive(webview: vscode.WebviewPanel, state: unknown): Promise<void> | undefined {
    const bookmark = Bookmark.safeParse(state).data;
    if (!bookmark || !this.host.workspaces.includes(bookmark.workspace)) return void webview.dispose();
    const engine = this.host.getEngine(bookmark.workspace);
    if (bookmark.kind === "case")
      return this.getCasePanel(engine, bookmark.request, webview).showStored(engine, bookmark);
    const panel = this.getStudyPanel(engine, bookmark.file, webview);
    return bookmark.runs.length > 0
      ? panel.showStored(bookmark.runs)
      : panel.prepare({ training: bookmark.training, shouldWait: true });
  }
}
