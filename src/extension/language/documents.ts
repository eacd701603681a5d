import path from "node:path";
import * as vscode from "vscode";

export const PROMPTS = { language: "second-read-prompt" } satisfies vscode.DocumentFilter;
export const PROPOSER_PROMPTS = { pattern: "**/prompts/optimizer/*.prompt" } satisfies vscode.DocumentFilter;
export const STUDIES = { pattern: "**/*.study.yaml" } satisfies vscode.DocumentFilter;
export const TASKS = { pattern: "**/*.task.yaml" } satisfies vscode.DocumentFilter;
export const PIPELINES = { pattern: "**/*.pipeline.yaml" } satisfies vscode.DocumentFilter;

export const isKind = (document: vscode.TextDocument, filter: vscode.DocumentFilter) =>
  vscode.languages.match(filter, document) > 0;

/** The name by which arms and pipelines refer to the file. */
export const getDocumentName = ({ fileName }: vscode.TextDocument) =>
  path.basename(fileName).replace(/\.(prompt|pipeline\.yaml)$/, "");
