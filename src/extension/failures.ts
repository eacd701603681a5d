import * as vscode from "vscode";
import { DownloadsNeeded, type Engine, formatError, getErrorMessage, SUGGESTED_MODELS, UserError } from "../index";
import { escapeLinks, withDownload } from "./dialogs";
import { openBeside } from "./files";
import type { Host } from "./host";
import { chooseDefaultModel, pullModel } from "./models";

/** A button that recovers from a failure. It resolves to true if the work is then worth trying again. */
export interface RecoveryAction {
  label: string;
  run(): Promise<unknown> | Thenable<unknown>;
}

export const isCancellation = (error: unknown) => error instanceof Error && error.name === "AbortError";

function findRecovery(host: Host, engine: Engine, error: unknown): RecoveryAction | undefined {
  if (!(error instanceof UserError)) return { label: "Show log", run: () => Promise.resolve(host.log.show()) };
  const { subject = "", line } = error.details;
  switch (error.code) {
    case "modelMissing": {
      const size = SUGGESTED_MODELS[subject];
      return { label: `Download ${subject}${size ? ` (${size})` : ""}`, run: () => pullModel(engine, subject) };
    }
    case "modelUnsuitable":
    case "outOfMemory":
      return { label: "Choose model", run: () => chooseDefaultModel(host, engine) };
    case "ollamaMissing":
      return {
        label: "Get Ollama",
        run: () => vscode.env.openExternal(vscode.Uri.parse("https://ollama.com/download")).then(() => false),
      };
    case "serverDown":
      return { label: "Try again", run: () => Promise.resolve(true) };
    case "badFile":
      return subject ? { label: "Open the file", run: () => openBeside(subject, line) } : undefined;
    case "downloadNeeded": {
      const title = `Downloading ${error instanceof DownloadsNeeded ? "the Diagnostic Specialist" : subject}`;
      return {
        label: "Download",
        run: () =>
          withDownload(title, (signal, onProgress) => engine.download(error, signal, onProgress)).then(() => true),
      };
    }
    default:
      return undefined;
  }
}

/** The editor's wording, where an error's own remedy names a flag or a shell command. */
function getRemedy(error: unknown): string {
  if (!(error instanceof UserError)) return "";
  if (error.code === "modelMissing") return 'Download it, or run "Second Read: Choose model".';
  return error instanceof DownloadsNeeded ? "It is fetched once, and checked against its checksum." : error.remedy;
}

export function describeFailure(host: Host, engine: Engine, error: unknown) {
  host.log.error(formatError(error), error instanceof UserError ? (error.cause ?? "") : error);
  const recovery = findRecovery(host, engine, error);
  return {
    recovery,
    failure: { message: getErrorMessage(error), remedy: getRemedy(error), action: recovery?.label ?? null },
  };
}

/** Does `work`, and shows its failure in a notification whose button recovers and does it again. */
export async function runWithNotification(host: Host, getEngine: () => Engine, work: () => unknown): Promise<void> {
  try {
    await work();
  } catch (error) {
    if (isCancellation(error)) return;
    const { failure, recovery } = describeFailure(host, getEngine(), error);
    const choice = vscode.window.showErrorMessage(
      escapeLinks(`${failure.message} ${failure.remedy}`),
      ...(recovery ? [recovery.label] : []),
    );
    const retry = async () => (await recovery!.run()) === true && work();
    void choice.then((label) => (label ? runWithNotification(host, getEngine, retry) : undefined));
  }
}
