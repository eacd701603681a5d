// Opening, saving and restoring the files that users write.

import { existsSync } from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import { applyEdits, type Engine, type FileKind, FileName, type RunResults } from "../index";
import { askText, showInfo } from "./dialogs";

/** Opens a file in a column that does not hide the panel. */
export async function openBeside(file: string, line?: number): Promise<void> {
  const hasPanel = ({ activeTab }: vscode.TabGroup) => activeTab?.input instanceof vscode.TabInputWebview;
  const viewColumn =
    vscode.window.tabGroups.all.find((group) => !hasPanel(group))?.viewColumn ?? vscode.ViewColumn.Beside;
  const selection = line === undefined ? undefined : new vscode.Range(line - 1, 0, line - 1, 0);
  await vscode.window.showTextDocument(vscode.Uri.file(file), { viewColumn, selection, preview: false });
}

export async function askNewName({ library }: Engine, kind: FileKind, value: string): Promise<string | undefined> {
  const validateInput = (name: string) =>
    FileName.safeParse(name).error?.issues[0]?.message ??
    (library.listNames(kind).includes(name) ? `There is already a ${kind} of this name.` : undefined);
  return askText({
    title: `Name the new ${kind}`,
    value,
    valueSelection: [value.lastIndexOf(".") + 1, value.length],
    validateInput,
  });
}

const documentsBeingSaved = new WeakSet<vscode.TextDocument>();

/** The editor reports a save by this extension as a manual one, which would trigger `rerunOnSave`. */
export const isProgrammaticSave = (document: vscode.TextDocument) => documentsBeingSaved.has(document);

async function saveDocument(document: vscode.TextDocument): Promise<void> {
  documentsBeingSaved.add(document);
  try {
    await document.save();
  } finally {
    documentsBeingSaved.delete(document);
  }
}

/** Saves the open prompt, task, pipeline and study files, so that a run uses what the user sees. */
export async function saveOpenFiles(): Promise<void> {
  const documents = vscode.workspace.textDocuments.filter(
    ({ isDirty, fileName }) => isDirty && /\.(prompt|(task|study|pipeline)\.yaml)$/.test(fileName),
  );
  await Promise.all(documents.map(saveDocument));
}

/** Restores a run's files, or one arm's, as edits that Undo reverts. It asks before replacing text that no run has kept. */
export async function restoreFiles(results: RunResults, armIndex?: number): Promise<void> {
  await saveOpenFiles();
  const restored: string[] = [];
  for (const { file, text, losesEdits } of results.listRestoreEdits(armIndex)) {
    const question = `${path.basename(file)} has edits that were never run, so no history holds them. Replace them?`;
    if (losesEdits && !(await vscode.window.showWarningMessage(question, { modal: true }, "Replace"))) continue;
    if (!existsSync(file)) applyEdits([{ file, text }]);
    const document = await vscode.workspace.openTextDocument(file);
    await openBeside(file);
    const edit = new vscode.WorkspaceEdit();
    edit.replace(document.uri, new vscode.Range(0, 0, document.lineCount, 0), text);
    await vscode.workspace.applyEdit(edit);
    await saveDocument(document);
    restored.push(path.basename(file));
  }
  void showInfo(restored.length > 0 ? `Restored ${restored.join(", ")}.` : "No file was changed.");
}
