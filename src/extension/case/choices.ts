// The questions by which the user changes an arm.

import * as vscode from "vscode";
import {
  type ArmSpec,
  type CaseRequest,
  type Engine,
  formatCount,
  getArmKey,
  getCaseImages,
  isStudyFile,
  listMethods,
  listSuitablePrompts,
  loadArm,
  PRESETS,
  type Stage,
  type Task,
  type TrainRequest,
} from "../../index";
import { askText, choose } from "../dialogs";
import { askNewName, openBeside } from "../files";
import type { Host } from "../host";
import { pickModel } from "../models";

/** Another prompt for a stage: an existing one, or a new copy of its own, which is opened for editing. */
async function pickPrompt(engine: Engine, stage: Stage, task: Task): Promise<string | undefined> {
  const { library } = engine;
  const current = stage.prompt!;
  const copy = `New copy of ${current}…`;
  const choice = await choose([...listSuitablePrompts(library, stage, task).filter((name) => name !== current), copy], {
    title: `Choose a ${stage.id} prompt`,
  });
  if (choice !== copy) return choice;
  const name = await askNewName(engine, "prompt", `${current}.mine`);
  if (name) await openBeside(library.createFile("prompt", name, library.readFile("prompt", current).text));
  return name;
}

/** Asks how a new arm should differ from `base`, and returns it with a name that says so. */
export async function pickComparisonArm(
  host: Host,
  engine: Engine,
  base: ArmSpec,
  task: Task,
): Promise<[string, ArmSpec] | undefined> {
  const { pipeline, prompts } = loadArm(engine, base, task);
  const methods = listMethods(engine.library, task).flatMap(({ name, description }) =>
    name === pipeline.name ? [] : { label: name, detail: description },
  );
  const choices = [
    ...prompts.map(({ stage }) => ({
      label: `Another ${stage.id} prompt…`,
      key: getArmKey(stage),
      pick: () => pickPrompt(engine, stage, task),
    })),
    { label: "Another vision model…", key: "model", pick: () => pickModel(host, engine, true) },
    ...(prompts.every(({ hasImage }) => hasImage)
      ? []
      : [{ label: "Another second-stage model…", key: "diagnoseModel", pick: () => pickModel(host, engine, false) }]),
    {
      label: "Another method…",
      key: "method",
      pick: async () => (await choose(methods, { title: "Choose a pipeline" }))?.label,
    },
    { label: "A blank picture, as a control", key: "blank", pick: () => Promise.resolve("blank") },
  ];
  const choice = await choose(choices, { title: "Compare with" });
  const value = await choice?.pick();
  if (!choice || value === undefined) return undefined;
  const { key } = choice;
  return [
    key === "diagnoseModel" ? `judge ${value}` : value,
    key === "method" ? { model: base.model, method: value } : { ...base, [key]: key === "blank" || value },
  ];
}

/** The arm with another last stage; undefined if the user backs out, or goes to train one. */
export async function pickSpecialist(
  { specialists }: Engine,
  { method, model, rationale, import: table }: ArmSpec,
): Promise<ArmSpec | undefined> {
  const trained = specialists.listNamed().map(({ name, recipe: trainingConfig, rationale, train }) => ({
    label: name,
    description: `${trainingConfig.textModel}, ${formatCount(train, "question")}${rationale ? `, rationale: ${rationale}` : ""}`,
    specialist: name,
  }));
  const untrained = { label: "The Ollama model", description: "no trained specialist", specialist: undefined };
  const another = { label: "Train specialist…", description: "", specialist: undefined };
  const choice = await choose([...trained, untrained, another], { title: "Who gives the final answer?" });
  if (choice === another) await vscode.commands.executeCommand("secondRead.trainSpecialist");
  return choice && choice !== another
    ? { method, model, rationale, import: table, specialist: choice.specialist }
    : undefined;
}

const RATIONALE_SOURCES = [
  { label: "Follow-up", description: "the initial rationale, judged and if need be rewritten", rationale: "follow-up" },
  { label: "Initial", description: "the Initial Specialist's alone", rationale: "initial" },
  { label: "None", description: "the question alone", rationale: "none" },
  { label: "From a table…", description: "rationales and captions made elsewhere", rationale: undefined },
] as const;

export async function pickRationale({ specialist, model }: ArmSpec): Promise<ArmSpec | undefined> {
  const choice = await choose(RATIONALE_SOURCES, { title: "Whose rationale does the last stage get?" });
  if (!choice) return undefined;
  if (choice.rationale) return { specialist, model, rationale: choice.rationale };
  const [table] =
    (await vscode.window.showOpenDialog({ title: "Import rationales", filters: { Tables: ["csv", "tsv", "xlsx"] } })) ??
    [];
  return table && { specialist, model, import: table.fsPath };
}

/** Asks what to train on a file. A study file says so itself. */
export async function askTraining(file: string): Promise<TrainRequest | undefined> {
  if (isStudyFile(file)) return { data: {}, arm: {} };
  const presets = [
    { label: "quick", description: `the fusion layers over ${PRESETS.quick.textModel}; suits a CPU` },
    { label: "paper", description: `all weights of ${PRESETS.paper.textModel}, for 100 epochs; needs a GPU` },
  ] as const;
  const preset = await choose(presets, { title: "Train specialist: which preset?" });
  const types = (["all", "closed", "open"] as const).map((questions) => ({
    label: `${questions} questions`,
    questions,
  }));
  const type = preset && (await choose(types, { title: "Train specialist: on which questions?" }));
  const source = type && (await pickRationale({}));
  return source && { data: { questions: type.questions }, arm: { ...source, train: { preset: preset.label } } };
}

const DEFAULT_MARKS = ["made-up finding", "missed finding", "verdict contradicts description", "good read"];

/** An empty text removes the mark. */
export async function pickMark(usedMarks: string[], readIndex: number): Promise<string | undefined> {
  const choice = await choose([...new Set([...DEFAULT_MARKS, ...usedMarks]), "Other…", "No mark"], {
    title: `Mark read ${readIndex + 1}`,
  });
  return choice === "Other…" ? askText({ title: "Name the mark" }) : choice === "No mark" ? "" : choice;
}

/** Asks which series of a directory to read; undefined if it does not have several. */
export async function pickSeries(
  { renderer }: Engine,
  request: CaseRequest,
  signal: AbortSignal,
): Promise<number | undefined> {
  const image = await renderer.render(Object.values(getCaseImages(request))[0]!, { series: 1 }).catch(() => undefined);
  const items = image?.info.series?.names.map((label, index) => ({ label, number: index + 1 }));
  return items && (await choose(items, { title: "Which series?" }, signal))?.number;
}
