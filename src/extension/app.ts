import * as vscode from "vscode";
import { type Commands, createCommands } from "./commands";
import { runWithNotification } from "./failures";
import { isProgrammaticSave } from "./files";
import { createHistoryProvider } from "./history";
import { Host } from "./host";
import { registerLanguages } from "./language/register";
import { Panels } from "./panels";

/** Puts the parts of the extension together. */
export class App {
  private readonly host: Host;
  private readonly panels: Panels;
  private readonly commands: Commands;

  constructor(context: vscode.ExtensionContext) {
    const host = (this.host = new Host(context));
    this.panels = new Panels(host);
    this.commands = createCommands(host, this.panels);
    const runs = vscode.workspace.createFileSystemWatcher("**/.second-read/runs/*/run.json");
    context.subscriptions.push(
      runs,
      runs.onDidCreate(() => host.runsChanged.fire()),
      vscode.window.registerTreeDataProvider("secondRead.history", createHistoryProvider(host)),
      vscode.workspace.onWillSaveTextDocument((event) => this.rerunAfterSave(event)),
      ...registerLanguages(host, this.panels),
    );
    host.warmUp();
  }

  /** Auto-save fires in the middle of a sentence, so only a save that the user asked for starts a run. */
  private rerunAfterSave({ document, reason }: vscode.TextDocumentWillSaveEvent): void {
    const isEnabled = vscode.workspace.getConfiguration("secondRead").get("rerunOnSave") === true;
    if (
      !isEnabled ||
      isProgrammaticSave(document) ||
      reason !== vscode.TextDocumentSaveReason.Manual ||
      !/\.(prompt|(task|pipeline)\.yaml)$/.test(document.fileName)
    )
      return;
    const saved = vscode.workspace.onDidSaveTextDocument((done) => {
      if (done !== document) return;
      saved.dispose();
      if (this.panels.latest) void this.runCommand("secondRead.rerun", []);
    });
  }

  runCommand(id: string, [input, selection]: unknown[]): Promise<void> {
    return runWithNotification(
      this.host,
      () => this.host.getEngineFor(),
      () => this.commands[id.replace("secondRead.", "")]!(input, selection),
    );
  }

  revive(panel: vscode.WebviewPanel, state: unknown): void {
    void this.panels.revive(panel, state);
  }

  dispose(): Promise<void> {
    return this.host.dispose();
  }
}
