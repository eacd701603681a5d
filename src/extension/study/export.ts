import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import path from "node:path";
import * as vscode from "vscode";
import { type Engine, type ExportOptions, exportStudy, OutputConflictError, type RunResults } from "../../index";
import { showInfo } from "../dialogs";

/** Tries `directory`, then `directory-2` and so on, until one holds no file that the user has edited. */
async function exportWithoutConflict(sets: RunResults[], directory: string, options: ExportOptions): Promise<string[]> {
  for (let number = 1; ; number++) {
    try {
      const { overviewFiles, setFiles } = await exportStudy(
        sets,
        number === 1 ? directory : `${directory}-${number}`,
        options,
      );
      return [...overviewFiles, ...setFiles.flat()];
    } catch (error) {
      if (!(error instanceof OutputConflictError)) throw error;
    }
  }
}

/** Exports a study's runs into a directory of their own under `reports/`, so that no export replaces another run's. */
export async function exportInteractively(
  { workspaceDirectory }: Engine,
  sets: RunResults[],
  anonymize: boolean,
): Promise<void> {
  const { record } = sets[0]!;
  const title = sets.length > 1 ? record.title.split(": ")[0]! : record.title;
  const id = createHash("sha256")
    .update(sets.map((set) => set.record.id).join())
    .digest("hex");
  const name = `${title.replace(/[^\p{L}\p{N}]+/gu, "-")}-${(sets.length > 1 ? id : record.id).slice(0, 8)}`;
  const directory = path.join(workspaceDirectory, "reports", anonymize ? `${name}-anonymized` : name);
  const options = { location: vscode.ProgressLocation.Notification, title: "Exporting the study" };
  const files = await vscode.window.withProgress(options, () => exportWithoutConflict(sets, directory, { anonymize }));
  const reportFile = files[0]!;
  if (
    !(await showInfo(
      `Wrote ${files.length} files to ${path.relative(workspaceDirectory, path.dirname(reportFile))}.`,
      "Show",
    ))
  )
    return;
  // The report loads nothing and has no script. A webview works over a remote connection too, where a browser would not.
  const { webview } = vscode.window.createWebviewPanel(
    "secondRead.report",
    `Report: ${title}`,
    vscode.ViewColumn.Active,
    { enableFindWidget: true, localResourceRoots: [] },
  );
  webview.html = await readFile(reportFile, "utf8");
}
