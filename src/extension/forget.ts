import { existsSync } from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import { type Engine, STORE_CONTENTS } from "../index";
import { choose, showInfo } from "./dialogs";
import type { Host } from "./host";
import type { Panels } from "./panels";

async function confirmRemoval(question: string, description: string, button: string): Promise<boolean> {
  const detail = `${description}\n\nThis cannot be undone. The workspace's panels are closed first, which stops their runs.`;
  return (await vscode.window.showWarningMessage(question, { modal: true, detail }, button)) === button;
}

export async function forgetImage(host: Host, panels: Panels, engine: Engine, file: string): Promise<void> {
  const name = path.basename(file);
  const findTraces = () =>
    vscode.window.withProgress({ location: vscode.ProgressLocation.Window, title: "Searching the store" }, () =>
      engine.findTraces(file),
    );
  const { description } = await findTraces();
  if (!description) return void showInfo(`The store holds nothing of ${name}.`);
  if (!(await confirmRemoval(`Forget ${name}?`, description, "Forget"))) return;
  await panels.closeAll(engine);
  (await findTraces()).remove();
  host.runsChanged.fire();
  void showInfo(`${name} is forgotten. Reports that you have exported are unchanged.`);
}

export async function clearWorkspace(host: Host, panels: Panels): Promise<void> {
  const directories = host.workspaces.filter((directory) => existsSync(host.getEngine(directory).store.root));
  if (directories.length === 0) return void showInfo("There is no store to clear.");
  const directory = directories.length === 1 ? directories[0] : await choose(directories, { title: "Clear store" });
  const engine = directory === undefined ? undefined : host.getEngine(directory);
  if (!engine || !(await confirmRemoval("Clear the store?", `${engine.store.root} ${STORE_CONTENTS}`, "Clear"))) return;
  await panels.closeAll(engine);
  await engine.clearStore();
  host.runsChanged.fire();
  void showInfo("The store is cleared. Prompts, study files and exported reports are unchanged.");
}
