import * as vscode from "vscode";
import type * as z from "zod";
import {
  checkPromptFile,
  type Engine,
  getArmKey,
  getDefaultMethod,
  getStudySchema,
  listMethods,
  listPipelines,
  listSuitablePrompts,
  listTasks,
  listVariables,
  PipelineFile,
  PromptSettings,
  PROPOSER_VARIABLES,
  QUESTION_TASK,
  type StudyFile,
  TaskFile,
} from "../../index";
import type { Host } from "../host";
import { getDocumentName, isKind, PIPELINES, PROMPTS, PROPOSER_PROMPTS, STUDIES, TASKS } from "./documents";
import { completeYaml, type Cursor } from "./yaml-completion";

function splitAtCursor(document: vscode.TextDocument, position: vscode.Position): [string, string] {
  const text = document.getText();
  const offset = document.offsetAt(position);
  return [text.slice(0, offset), text.slice(offset)];
}

function completePrompt(
  { library }: Engine,
  document: vscode.TextDocument,
  position: vscode.Position,
): vscode.CompletionItem[] {
  const [before, after] = splitAtCursor(document, position);
  if (before.match(/^---\s*$/gm)?.length === 1)
    return completeYaml(PromptSettings, before.replace(/^[^]*?^---/m, ""), after.split(/^---/m)[0]!);
  if (!/\{\{[^{}]*$/.test(document.lineAt(position).text.slice(0, position.character))) return [];
  const { stage, task } = checkPromptFile(
    library,
    getDocumentName(document),
    before.replace(/\{\{[^{}]*$/, "") + after.replace(/^\w*\}\}/, ""),
  );
  const offers = {
    ...(isKind(document, PROPOSER_PROMPTS)
      ? PROPOSER_VARIABLES
      : { ...listVariables(stage, task), "media url=image": "Attaches the picture." }),
    'role "system"': "Begins a system message.",
    'role "user"': "Begins a user message.",
    'role "model"': "Begins the model's turn. As the last turn, it starts the reply.",
  };
  return Object.entries(offers).map(([label, detail]) => {
    const item = new vscode.CompletionItem(label, vscode.CompletionItemKind.Variable);
    item.detail = detail;
    item.insertText = /^\w*\}\}/.test(after) ? label : `${label}}}`;
    return item;
  });
}

/** The stage keys of the arm at `keys`, or the values of one of its keys. */
function listStudyNames({ library, specialists }: Engine, { keys: path, isKey, data }: Cursor): string[] {
  // The items of a sweep's list take the values of its key.
  const keys = !isKey && path[0] === "arms" && path.at(-1) === "-" ? path.slice(0, -1) : path;
  const key = isKey ? undefined : keys.at(-1);
  if (key === "task") return library.listNames("task");
  if (key === "specialist") return specialists.listNamed().map(({ name }) => name);
  if (keys[0] !== "arms" || keys.length !== (isKey ? 2 : 3)) return [];
  const { task: taskName, sets, arms } = data as Partial<StudyFile>;
  const task = listTasks(library).find(({ name }) => name === (taskName ?? sets?.[0]?.task)) ?? QUESTION_TASK;
  if (key === "method") return listMethods(library, task).map(({ name }) => name);
  // `listMethods` omits a method one of whose prompts has an error, and the user may be replacing that prompt.
  const method = arms?.[keys[1]!]?.method ?? getDefaultMethod(task);
  const stages = listPipelines(library).find(({ name }) => name === method)?.stages ?? [];
  const stage = stages.find((each) => getArmKey(each) === key);
  return isKey ? stages.map(getArmKey) : stage ? listSuitablePrompts(library, stage, task) : [];
}

function listPipelineNames({ library, specialists }: Engine, { keys, isKey, data }: Cursor): string[] {
  if (isKey) return [];
  if (keys[2] === "prompt") return library.listNames("prompt");
  if (keys[2] === "specialist") return specialists.listNamed().map(({ name }) => name);
  const ids = Object.keys((data as { stages?: object }).stages ?? {});
  return keys[2] === "inputs" || keys[3] === "stage" ? ids.slice(0, ids.indexOf(keys[1]!)) : [];
}

export function registerCompletion(host: Host): vscode.Disposable[] {
  const register = (
    filter: vscode.DocumentFilter,
    getSchema: (text: string) => z.ZodType,
    listNames?: (engine: Engine, cursor: Cursor) => string[],
  ) => {
    const provideCompletionItems = (document: vscode.TextDocument, position: vscode.Position) => {
      const range = document.getWordRangeAtPosition(position, /[\w.-]+/);
      const items = completeYaml(
        getSchema(document.getText()),
        ...splitAtCursor(document, position),
        (cursor) => listNames?.(host.getEngineFor(document.uri), cursor) ?? [],
      );
      return items.map((item) => Object.assign(item, { range }));
    };
    return vscode.languages.registerCompletionItemProvider(filter, { provideCompletionItems }, " ");
  };
  const provideCompletionItems = (document: vscode.TextDocument, position: vscode.Position) =>
    completePrompt(host.getEngineFor(document.uri), document, position);
  return [
    vscode.languages.registerCompletionItemProvider(PROMPTS, { provideCompletionItems }, "{"),
    register(STUDIES, getStudySchema, listStudyNames),
    register(PIPELINES, () => PipelineFile, listPipelineNames),
    register(TASKS, () => TaskFile),
  ];
}
