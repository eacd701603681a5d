import * as vscode from "vscode";
import type { App } from "./app";

let app: Promise<App> | undefined;

/** Registers what the manifest promises. The engine loads afterwards, so activation itself costs next to nothing. */
export function activate(context: vscode.ExtensionContext): void {
  const load = () => (app ??= import("./app").then(({ App }) => new App(context)));
  const manifest = context.extension.packageJSON as { contributes: { commands: { command: string }[] } };
  for (const { command } of manifest.contributes.commands) {
    const handleCommand = async (...inputs: unknown[]) => (await load()).runCommand(command, inputs);
    context.subscriptions.push(vscode.commands.registerCommand(command, handleCommand));
  }
  for (const type of ["secondRead.case", "secondRead.study"]) {
    const deserializeWebviewPanel = async (panel: vscode.WebviewPanel, state: unknown) =>
      (await load()).revive(panel, state);
    context.subscriptions.push(vscode.window.registerWebviewPanelSerializer(type, { deserializeWebviewPanel }));
  }
  setTimeout(() => void load());
}

export async function deactivate(): Promise<void> {
  await (await app)?.dispose();
}
