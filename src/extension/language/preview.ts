import path from "node:path";
import * as vscode from "vscode";
import { checkPipelineFile, previewPrompt } from "../../index";
import type { Host } from "../host";
import type { Panels } from "../panels";
import { getDocumentName, isKind, PIPELINES, PROMPTS } from "./documents";

const SCHEME = "second-read-preview";

const getPreviewUri = (prompt: vscode.Uri) =>
  vscode.Uri.from({
    scheme: SCHEME,
    path: `/${path.posix.basename(prompt.path)} as sent.txt`,
    query: prompt.toString(),
  });

/** A diagram of a pipeline's stages, which follows the file as it is typed. */
async function showStages(host: Host, document: vscode.TextDocument): Promise<void> {
  const { library } = host.getEngineFor(document.uri);
  const name = getDocumentName(document);
  const { renderPipelinePage } = await import("../../figures/PipelineDiagram");
  const panel = vscode.window.createWebviewPanel(
    "secondRead.pipeline",
    `${name}: stages`,
    { viewColumn: vscode.ViewColumn.Beside, preserveFocus: true },
    { localResourceRoots: [] },
  );
  const draw = () => {
    const { value, problems } = checkPipelineFile(library, name, document.getText());
    panel.webview.html = renderPipelinePage(
      value,
      problems.map(({ line, message }) => `Line ${line}: ${message}`),
    );
  };
  draw();
  const subscription = vscode.workspace.onDidChangeTextDocument((event) => event.document === document && draw());
  panel.onDidDispose(() => void subscription.dispose());
}

export async function showPreview(host: Host, uri?: vscode.Uri): Promise<void> {
  if (!uri) return;
  const document = await vscode.workspace.openTextDocument(uri);
  if (isKind(document, PIPELINES)) await showStages(host, document);
  else
    await vscode.window.showTextDocument(getPreviewUri(uri), {
      viewColumn: vscode.ViewColumn.Beside,
      preserveFocus: true,
    });
}

/** A read-only document with a prompt's messages as the model gets them. It follows the prompt as it is typed. */
export function registerPreview(host: Host, panels: Panels): vscode.Disposable[] {
  const changed = new vscode.EventEmitter<vscode.Uri>();
  async function provideTextDocumentContent({ query }: vscode.Uri): Promise<string> {
    const document = await vscode.workspace.openTextDocument(vscode.Uri.parse(query));
    const { request, run } = panels.latestCase?.state ?? {};
    const samples = Object.fromEntries(run?.reads[0]![0]!.steps.map(({ stage, text }) => [stage, text]) ?? []);
    return previewPrompt(
      host.getEngineFor(document.uri).library,
      getDocumentName(document),
      document.getText(),
      request?.task ?? "pneumonia",
      samples,
    );
  }
  return [
    changed,
    vscode.workspace.registerTextDocumentContentProvider(SCHEME, {
      onDidChange: changed.event,
      provideTextDocumentContent,
    }),
    vscode.workspace.onDidChangeTextDocument(
      ({ document }) => isKind(document, PROMPTS) && changed.fire(getPreviewUri(document.uri)),
    ),
  ];
}
