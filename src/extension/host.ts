import { existsSync } from "node:fs";
import * as vscode from "vscode";
import * as z from "zod";
import { createEngine, type Engine, Settings, UserError, View } from "../index";
import { escapeLinks } from "./dialogs";

const API_KEY = "secondRead.apiKey";

const EditorSettings = Settings.extend({ rerunOnSave: z.boolean(), pictureSize: View.shape.size.nullable() });

/** What every part of the extension needs from the window: settings, the log, and an engine for each folder. */
export class Host {
  readonly log = vscode.window.createOutputChannel("Second Read", { log: true });
  /** Fires when a run has been added to a store, or has ended. */
  readonly runsChanged = new vscode.EventEmitter<void>();
  private readonly engines = new Map<string, Engine>();
  private readonly warned = new Set<string>();
  private apiKey?: string;

  constructor(readonly context: vscode.ExtensionContext) {
    context.subscriptions.push(this.log, this.runsChanged);
  }

  get settings(): z.infer<typeof EditorSettings> {
    const configuration = vscode.workspace.getConfiguration("secondRead");
    const values = Object.fromEntries(Object.keys(EditorSettings.shape).map((key) => [key, configuration.get(key)]));
    const host = configuration.get("host") || process.env.OLLAMA_HOST;
    const parsed = EditorSettings.safeParse({ ...values, host, apiKey: this.apiKey });
    if (parsed.success) return parsed.data;
    const { path, message } = parsed.error.issues[0]!;
    throw new UserError("badOption", `The setting secondRead.${path.join(".")} is not valid.`, `${message}.`);
  }

  async saveApiKey(key: string): Promise<void> {
    await (key ? this.context.secrets.store(API_KEY, key) : this.context.secrets.delete(API_KEY));
  }

  /** Comes before anything that talks to a server or starts one. */
  async requireTrust(): Promise<void> {
    if (!vscode.workspace.isTrusted)
      throw new UserError(
        "badOption",
        "This workspace is not trusted, so results can be viewed but nothing is run.",
        'Choose "Workspaces: Manage Workspace Trust" to trust it.',
      );
    // Only a named server gets the key, and reading it can prompt for the system's keyring.
    this.apiKey = this.settings.host ? await this.context.secrets.get(API_KEY) : undefined;
  }

  /** The open folders; with none, prompts and results are kept in the extension's own storage. */
  get workspaces(): string[] {
    return vscode.workspace.workspaceFolders?.map(({ uri }) => uri.fsPath) ?? [this.context.globalStorageUri.fsPath];
  }

  /** A walkthrough step is ticked when its work has succeeded, not when its command was called. */
  completeWalkthroughStep(key: "hasServer" | "hasModel" | "hasResult"): void {
    void vscode.commands.executeCommand("setContext", `secondRead.${key}`, true);
  }

  /** Shows each warning once a window, and logs it every time. */
  private warn(line: string): void {
    this.log.warn(line);
    if (!this.warned.has(line)) void vscode.window.showWarningMessage(escapeLinks(line));
    this.warned.add(line);
  }

  getEngine(workspace: string): Engine {
    if (!this.engines.has(workspace)) {
      const options = {
        getSettings: () => this.settings,
        onLog: (line: string) => this.log.info(line),
        onWarning: (line: string) => this.warn(line),
      };
      this.engines.set(workspace, createEngine({ workspaceDirectory: workspace, ...options }));
    }
    return this.engines.get(workspace)!;
  }

  /** The engine of the folder that holds a file, or else of the first folder. */
  getEngineFor(uri?: vscode.Uri): Engine {
    return this.getEngine((uri && vscode.workspace.getWorkspaceFolder(uri)?.uri.fsPath) ?? this.workspaces[0]!);
  }

  /** Readies the decoder in folders where Second Read is in use, so that the next image is quick. */
  warmUp(): void {
    for (const engine of this.workspaces.map((directory) => this.getEngine(directory)))
      if (existsSync(engine.store.root)) engine.renderer.warmUp();
  }

  async dispose(): Promise<void> {
    await Promise.all([...this.engines.values()].map((engine) => engine.dispose()));
  }
}
