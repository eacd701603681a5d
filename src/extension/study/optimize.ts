// The dialogs around "Improve this prompt".

import path from "node:path";
import * as vscode from "vscode";
import {
  type Engine,
  getOptimizedName,
  type Optimization,
  type OptimizationRequest,
  type PromptUse,
  UserError,
} from "../../index";
import { askText, choose, showInfo } from "../dialogs";
import { askNewName, openBeside, saveOpenFiles } from "../files";
import type { Host } from "../host";

const TITLE = "Improve this prompt";
const BUDGET_KEY = "optimizerBudget";
const DEFAULT_BUDGET = 5000;

export interface StudyPromptUse extends PromptUse {
  file: string;
}

/** The stages, in the workspace's study files, that use the prompt `name`. */
export async function findPromptUses(engine: Engine, name: string): Promise<StudyPromptUse[]> {
  await saveOpenFiles();
  const pattern = new vscode.RelativePattern(engine.workspaceDirectory, "**/*.study.yaml");
  const files = (await vscode.workspace.findFiles(pattern, "**/node_modules/**")).map(({ fsPath }) => fsPath).sort();
  const uses: StudyPromptUse[] = [];
  for (const file of files) {
    // A study file with errors shows them when it is opened or run.
    const fileUses = await engine.listPromptUses(file).catch(() => []);
    uses.push(...fileUses.filter(({ prompt }) => prompt === name).map((use) => ({ ...use, file })));
  }
  if (uses.length > 0) return uses;
  throw new UserError(
    "badOption",
    `No valid study file uses ${name}.prompt, and the optimizer needs a study's labelled cases.`,
    'Name it in an arm of a study with a split. To write one, right-click your data and choose "Evaluate…".',
  );
}

/** Asks which of `uses` to improve, if there are several, and for the budget. */
export async function askOptimization(
  { context: { workspaceState } }: Host,
  uses: readonly StudyPromptUse[],
): Promise<{ file: string; request: OptimizationRequest } | undefined> {
  const items = uses.map((use) => ({
    label: `${use.prompt}.prompt`,
    description: `${path.basename(use.file)} · ${use.arm}, stage ${use.stage}`,
    use,
  }));
  const item = items.length === 1 ? items[0] : await choose(items, { title: TITLE, matchOnDescription: true });
  if (!item) return undefined;
  const budgetText = await askText({
    title: `${TITLE}: ${item.label}`,
    prompt: "The most model calls to make. With the same budget, a stopped search continues.",
    value: String(workspaceState.get(BUDGET_KEY, DEFAULT_BUDGET)),
    validateInput: (text) => (/^[1-9]\d{0,8}$/.test(text.trim()) ? undefined : "Give a whole number from 1."),
  });
  if (budgetText === undefined) return undefined;
  const budget = Number(budgetText);
  await workspaceState.update(BUDGET_KEY, budget);
  const { file, arm, stage } = item.use;
  return { file, request: { arm, stage, budget } };
}

/** Writes the best candidate as a new prompt file, and opens it. The original and the study file stay as they are. */
export async function acceptPrompt(engine: Engine, { promptName, candidates, bestIndex }: Optimization): Promise<void> {
  const text = candidates[bestIndex]!.prompt;
  const name = await askNewName(engine, "prompt", getOptimizedName(engine.library, promptName, text));
  if (name === undefined) return;
  await openBeside(engine.library.createFile("prompt", name, text));
  void showInfo(`Saved ${name}.prompt. Name it in an arm of the study to use it.`);
}
