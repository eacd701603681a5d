import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as vscode from "vscode";
import {
  DICTATED,
  type Engine,
  getAssetPath,
  getDefaultArms,
  IMAGE_FILE_PATTERN,
  QUESTION_TASK,
  requestFiles,
  UNCONSTRAINED,
  UserError,
} from "../index";
import type { PanelRequest } from "../protocol/messages";
import { askTraining } from "./case/choices";
import { askText, choose } from "./dialogs";
import { openBeside, restoreFiles } from "./files";
import { clearWorkspace, forgetImage } from "./forget";
import { RunItem, SubjectItem } from "./history";
import type { Host } from "./host";
import { showPreview } from "./language/preview";
import { chooseDefaultModel } from "./models";
import type { Panels } from "./panels";
import { askOptimization, findPromptUses } from "./study/optimize";
import { getRememberedTask, pickTask } from "./tasks";

/** The handlers, by their id after "secondRead.". Each gets what was clicked, if anything was, and all that is selected. */
export type Commands = Record<string, (input: unknown, selection?: unknown) => unknown>;

/** What was clicked; or else the active tab's file, if it matches `pattern`; or else what the user then picks. */
async function findFile(input: unknown, title: string, pattern: RegExp): Promise<vscode.Uri | undefined> {
  if (input instanceof vscode.Uri) return input;
  const tab = vscode.window.tabGroups.activeTabGroup.activeTab?.input;
  const active = tab instanceof vscode.TabInputText || tab instanceof vscode.TabInputCustom ? tab.uri : undefined;
  return active && pattern.test(active.path)
    ? active
    : (await vscode.window.showOpenDialog({ title, openLabel: title }))?.[0];
}

/** Writes a study file for a directory, a label table, an archive or a set of questions, and opens it. */
async function createStudyFile(engine: Engine, dataFile: string): Promise<void> {
  const text = await engine.draftStudyFile(dataFile, () => pickTask(engine));
  if (!text) return;
  const { name } = path.parse(dataFile.replace(/\.gz$/i, ""));
  const getFile = (number: number) =>
    path.join(engine.workspaceDirectory, `${name}${number > 1 ? `-${number}` : ""}.study.yaml`);
  let number = 1;
  while (existsSync(getFile(number))) number++;
  engine.store.open();
  writeFileSync(getFile(number), text, { flag: "wx" });
  await openBeside(getFile(number));
}

export function createCommands(host: Host, panels: Panels): Commands {
  async function openImage(
    input: unknown,
    changes: Pick<PanelRequest, "arms" | "task" | "question">,
    selection?: unknown,
  ): Promise<void> {
    const isQuestion = changes.question !== undefined;
    const uri = await findFile(input, isQuestion ? "Ask about image" : "Diagnose image", IMAGE_FILE_PATTERN);
    if (!uri) return;
    const engine = host.getEngineFor(uri);
    engine.renderer.warmUp();
    const { samples, pictureSize } = host.settings;
    const task = isQuestion ? undefined : getRememberedTask(host, engine, uri.fsPath);
    const selected = Array.isArray(selection)
      ? selection.flatMap((each) => (each instanceof vscode.Uri ? each.fsPath : []))
      : [];
    const request = {
      ...requestFiles(selected.length > 1 ? selected.sort() : [uri.fsPath]),
      task,
      view: { size: pictureSize ?? undefined },
      samples,
      seed: 0,
      ...changes,
    };
    await panels.getCasePanel(engine, request).open(engine, request);
  }

  async function prepareStudy(input: unknown, isHeldOut: boolean): Promise<void> {
    const uri = await findFile(input, "Run study", /\.study\.yaml$/);
    if (uri) await panels.getStudyPanel(host.getEngineFor(uri), uri.fsPath).prepare({ isHeldOut });
  }

  function requirePanel<P>(panel: P | undefined): P {
    if (panel) return panel;
    throw new UserError("badOption", "No image or study is open.", 'Right-click an image and choose "Diagnose image".');
  }

  return {
    diagnose: (input, selection) => openImage(input, { arms: UNCONSTRAINED }, selection),
    diagnoseSample: () =>
      openImage(vscode.Uri.file(getAssetPath("media", "sample-chest.png")), { arms: UNCONSTRAINED, task: "pneumonia" }),
    compareDictated(input, selection) {
      const panel = input instanceof vscode.Uri ? undefined : panels.latestCase;
      return panel?.state.request.task
        ? panel.compareDictated()
        : openImage(input, { arms: { ...UNCONSTRAINED, ...DICTATED } }, selection);
    },
    compare: () => requirePanel(panels.latestCase).compare(),
    ask: (input, selection) => openImage(input, { arms: getDefaultArms(QUESTION_TASK), question: "" }, selection),
    async trainSpecialist(input) {
      const uri = await findFile(input, "Train specialist", /\.(json|txt|csv|tsv|xlsx|study\.yaml)$/i);
      const training = uri && (await askTraining(uri.fsPath));
      if (training) await panels.getStudyPanel(host.getEngineFor(uri), uri.fsPath).prepare({ training });
    },
    async forgetImage(input) {
      if (input instanceof SubjectItem) return forgetImage(host, panels, input.engine, input.file);
      const panel = input instanceof vscode.Uri ? undefined : panels.latestCase;
      const uri = await findFile(
        panel?.panel.active ? vscode.Uri.file(panel.state.request.path) : input,
        "Forget this image",
        IMAGE_FILE_PATTERN,
      );
      if (uri) await forgetImage(host, panels, host.getEngineFor(uri), uri.fsPath);
    },
    clearStore: () => clearWorkspace(host, panels),
    rerun() {
      const panel = requirePanel(panels.latest);
      panel.panel.reveal(undefined, true);
      return panel.rerun();
    },
    cancel: () => panels.latest?.cancel(),
    async editPrompt() {
      const { library } = panels.latest?.engine ?? host.getEngineFor();
      const items = (["prompt", "pipeline", "optimizer"] as const).flatMap((fileKind) =>
        library.listNames(fileKind).map((label) => ({ label, description: fileKind, fileKind })),
      );
      const choice = await choose(items, { title: "Edit prompt" });
      if (choice) await openBeside(library.ensureEditable(choice.fileKind, choice.label));
    },
    previewPrompt: (input) =>
      showPreview(host, input instanceof vscode.Uri ? input : vscode.window.activeTextEditor?.document.uri),
    async improvePrompt(input) {
      const uri = await findFile(input, "Improve this prompt", /\.prompt$/);
      if (!uri) return;
      const engine = host.getEngineFor(uri);
      const choice = await askOptimization(host, await findPromptUses(engine, path.basename(uri.fsPath, ".prompt")));
      if (choice) await panels.getStudyPanel(engine, choice.file).optimize(choice.request);
    },
    chooseModel: () => chooseDefaultModel(host, host.getEngineFor()),
    async setApiKey() {
      const prompt = "Sent only to the server that you name in secondRead.host. Leave it empty to remove the key.";
      const key = await askText({ title: "API key", prompt, password: true });
      if (key !== undefined) await host.saveApiKey(key.trim());
    },
    async evaluate(input) {
      const uri = await findFile(input, "Evaluate", /\.(csv|tsv|xlsx|npz|json|txt|pkl)$/i);
      if (uri) await createStudyFile(host.getEngineFor(uri), uri.fsPath);
    },
    runStudy: (input) => prepareStudy(input, false),
    scoreHeldOut: (input) => prepareStudy(input, true),
    openRun: (item) => item instanceof RunItem && panels.showRun(item.engine, item.run),
    restorePrompts: async (item) => item instanceof RunItem && restoreFiles(await item.engine.openResults(item.run)),
    refreshHistory: () => host.runsChanged.fire(),
  };
}
