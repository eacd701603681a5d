// Quick picks, input boxes and notifications.

import * as vscode from "vscode";
import { formatBytes } from "../index";

// As one question closes, a panel may take the focus back a moment late, which would dismiss the next question.
const KEEP_OPEN = { ignoreFocusOut: true };

function toCancellationToken(signal?: AbortSignal): vscode.CancellationToken {
  const source = new vscode.CancellationTokenSource();
  signal?.addEventListener("abort", () => source.cancel(), { once: true });
  return source.token;
}

/** `signal` closes the question unanswered. */
export function choose<T extends vscode.QuickPickItem | string>(
  items: readonly T[],
  options?: vscode.QuickPickOptions,
  signal?: AbortSignal,
) {
  // The editor takes strings and items alike, though its types list the two apart.
  return vscode.window.showQuickPick(
    items as readonly vscode.QuickPickItem[],
    { ...options, ...KEEP_OPEN },
    toCancellationToken(signal),
  ) as Thenable<T | undefined>;
}

export const askText = (options: vscode.InputBoxOptions) => vscode.window.showInputBox({ ...options, ...KEEP_OPEN });

/** A notification turns [text](command:…) into a link, so text from files and servers is kept from forming one. */
export const escapeLinks = (text: string) => text.replaceAll("](", "] (");

export const showInfo = (text: string, ...buttons: string[]) =>
  vscode.window.showInformationMessage(escapeLinks(text), ...buttons);

/** Runs a download behind a notification with its size, its progress and a Cancel button. */
export async function withDownload<T>(
  title: string,
  work: (signal: AbortSignal, onProgress: (bytes: number, total: number | null) => void) => Promise<T>,
): Promise<T> {
  const options = { location: vscode.ProgressLocation.Notification, title: escapeLinks(title), cancellable: true };
  return vscode.window.withProgress(options, (progress, token) => {
    const controller = new AbortController();
    token.onCancellationRequested(() => controller.abort());
    let reportedPercent = 0;
    return work(controller.signal, (bytes, total) => {
      const percent = total ? (100 * bytes) / total : 0;
      progress.report({
        message: formatBytes(bytes) + (total ? ` of ${formatBytes(total)}` : ""),
        increment: percent - reportedPercent,
      });
      reportedPercent = percent;
    });
  });
}
