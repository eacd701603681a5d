import * as vscode from "vscode";
import { checkPipelineFile, checkPromptFile, checkProposerPrompt, checkTask, type Problem } from "../../index";
import type { Host } from "../host";
import type { Panels } from "../panels";
import { registerCompletion } from "./completion";
import { getDocumentName, isKind, PIPELINES, PROMPTS, PROPOSER_PROMPTS, STUDIES, TASKS } from "./documents";
import { registerPreview } from "./preview";

async function findProblems(host: Host, document: vscode.TextDocument): Promise<Problem[] | undefined> {
  if (![PROMPTS, PIPELINES, STUDIES, TASKS].some((filter) => isKind(document, filter))) return undefined;
  const engine = host.getEngineFor(document.uri);
  const name = getDocumentName(document);
  const text = document.getText();
  if (isKind(document, PROPOSER_PROMPTS)) return checkProposerPrompt(name, text).problems;
  if (isKind(document, PROMPTS)) return checkPromptFile(engine.library, name, text).problems;
  if (isKind(document, PIPELINES)) return checkPipelineFile(engine.library, name, text).problems;
  return isKind(document, STUDIES) ? engine.checkStudyFile(document.fileName, text) : checkTask(name, text).problems;
}

function registerDiagnostics(host: Host): vscode.Disposable[] {
  const collection = vscode.languages.createDiagnosticCollection("Second Read");
  const check = async (document: vscode.TextDocument) => {
    const { version } = document;
    const diagnostics = (await findProblems(host, document))?.map(({ line, severity, message }) => {
      const { range } = document.lineAt(Math.min(line, document.lineCount) - 1);
      return new vscode.Diagnostic(
        range,
        message,
        vscode.DiagnosticSeverity[severity === "error" ? "Error" : "Warning"],
      );
    });
    // The check of a study file is asynchronous, so the document may have changed or closed since.
    if (diagnostics && document.version === version && !document.isClosed) collection.set(document.uri, diagnostics);
  };
  // One file's problems depend on others: a study names pipelines, and a pipeline gives a prompt its variables.
  const checkAll = () => vscode.workspace.textDocuments.forEach((document) => void check(document));
  checkAll();
  return [
    collection,
    vscode.workspace.onDidOpenTextDocument(check),
    vscode.workspace.onDidChangeTextDocument(({ document }) => check(document)),
    vscode.workspace.onDidSaveTextDocument(checkAll),
    vscode.workspace.onDidCloseTextDocument(({ uri }) => collection.delete(uri)),
  ];
}

function registerLenses(
  filter: vscode.DocumentFilter,
  listCommands: (text: string, document: vscode.TextDocument) => Record<string, string>,
): vscode.Disposable {
  const provideCodeLenses = (document: vscode.TextDocument) =>
    Object.entries(listCommands(document.getText(), document)).map(
      ([id, title]) =>
        new vscode.CodeLens(new vscode.Range(0, 0, 0, 0), {
          command: `secondRead.${id}`,
          title,
          arguments: [document.uri],
        }),
    );
  return vscode.languages.registerCodeLensProvider(filter, { provideCodeLenses });
}

/** Errors, completion, a preview and CodeLenses in the files that users write. */
export function registerLanguages(host: Host, panels: Panels): vscode.Disposable[] {
  return [
    ...registerDiagnostics(host),
    ...registerCompletion(host),
    ...registerPreview(host, panels),
    registerLenses(PROMPTS, (_, document): Record<string, string> =>
      isKind(document, PROPOSER_PROMPTS)
        ? {}
        : { rerun: "Rerun", previewPrompt: "Preview", improvePrompt: "Improve this prompt" },
    ),
    registerLenses(PIPELINES, () => ({ rerun: "Rerun", previewPrompt: "Show stages" })),
    registerLenses(STUDIES, (text) => ({
      runStudy: "Run",
      ...(/^[^#\n]*\btrain: *(\{|$)/m.test(text) && { trainSpecialist: "Train only" }),
      ...(/^split:/m.test(text) && { scoreHeldOut: "Score the held-out part…" }),
    })),
  ];
}
