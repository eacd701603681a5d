// What an editor needs to know of the files that users write: their problems, and which prompts suit a stage.

import { isSameName } from "../../core/files";
import { EXAMPLE_STAGE, getStageId, hasVerdict, listReferences, type Pipeline, type Stage } from "../../core/pipeline";
import { QUESTION_TASK, type Task } from "../../core/task";
import { suggestName } from "../files/suggest";
import type { Checked } from "../files/text";
import { getDefaultMethod, loadPrompts, resolveArm } from "../pipeline/arm";
import { checkPipeline } from "../pipeline/pipeline-file";
import { createQuestionCase } from "../tasks/question-case";
import { TASK_TYPES, type Values } from "../tasks/task-types";
import { type Library, readDefaultFile, tryLoad } from "./library";
import { checkPrompt, type Prompt } from "./prompt";

export const listTasks = (library: Library) =>
  library.listNames("task").flatMap((name) => tryLoad(() => library.loadTask(name)));
export const listPipelines = (library: Library) =>
  library.listNames("pipeline").flatMap((name) => tryLoad(() => library.loadPipeline(name)));

/** The pipelines that can run `task` with their default prompts. */
export function listMethods(library: Library, task: Task): Pipeline[] {
  return listPipelines(library).filter(
    ({ name: method }) =>
      tryLoad(() => loadPrompts(library, resolveArm(library, { method }, task), {}, task)).length > 0,
  );
}

/** A prompt suits a stage if it is valid there, and is like the stage's own in seeing the image and in asking for a box. */
export function listSuitablePrompts(library: Library, stage: Stage, task: Task): string[] {
  const load = (name = "") => tryLoad(() => library.loadPrompt(name, stage, task))[0];
  const getSignature = (prompt?: Prompt) =>
    prompt &&
    `${prompt.hasImage} ${prompt.body.includes("\\boxed")} ${prompt.variables.includes("question")} ${Object.keys(
      stage.inputs,
    )
      .slice(0, 1)
      .some((name) => prompt.variables.includes(name))}`;
  const expected = getSignature(load(stage.prompt));
  // Nothing but its name says that a caption's prompt is for questions.
  const isOtherTask = (name: string) =>
    name.startsWith(`${getDefaultMethod(QUESTION_TASK)}.`) !==
      (stage.prompt?.startsWith(`${getDefaultMethod(QUESTION_TASK)}.`) ?? false) &&
    readDefaultFile("prompt", name) !== undefined;
  return library.listNames("prompt").filter((name) => {
    const signature = getSignature(load(name));
    return signature !== undefined && signature === (expected ?? signature) && !isOtherTask(name);
  });
}

/**
 * Checks a prompt that no arm has named, as the stage that it fits best: preferably one whose own prompt's name starts
 * this one's, as `describe` starts `describe.short`.
 */
export function checkPromptFile(library: Library, name: string, text: string, preferredTask?: string) {
  const tasks = listTasks(library);
  const words = tasks.flatMap((task) => task.words);
  const classTasks = [tasks.find((task) => task.name === preferredTask) ?? tasks[0] ?? []]
    .flat()
    .map((task) => ({ ...task, words, fields: library.listFieldNames() }));
  const stages = [...listPipelines(library).flatMap((pipeline) => pipeline.stages), EXAMPLE_STAGE];
  const getPrefixLength = ({ prompt = "" }: Stage) => (`${name}.`.startsWith(`${prompt}.`) ? prompt.length : 0);
  const longest = Math.max(...stages.map(getPrefixLength));
  const candidates = stages
    .filter((stage) => getPrefixLength(stage) === longest)
    .flatMap((stage) =>
      [...classTasks, QUESTION_TASK].map((task) => ({ stage, task, ...checkPrompt(name, text, stage, task) })),
    );
  const getPenalty = ({ stage, problems }: (typeof candidates)[number]) =>
    10 * problems.filter(({ severity }) => severity === "error").length +
    Number(hasVerdict(stage) !== text.includes("\\boxed")) +
    Object.keys(stage.inputs).filter((input) => !text.includes(input)).length;
  return candidates.sort((a, b) => getPenalty(a) - getPenalty(b))[0]!;
}

export function checkPipelineFile(library: Library, name: string, text: string): Checked<Pipeline> {
  const names = library.listNames("prompt");
  return checkPipeline(name, text, ({ prompt }, report) => {
    if (prompt && !names.some((known) => isSameName(known, prompt)))
      report(`There is no prompt named "${prompt}". ${suggestName(prompt, names)}`, "prompt");
  });
}

/** A prompt's settings and messages as the model gets them. Inputs that `samples` lacks get a stand-in text. */
export async function previewPrompt(
  library: Library,
  name: string,
  text: string,
  preferredTask?: string,
  samples: Values = {},
): Promise<string> {
  const { value: prompt, problems, stage, task } = checkPromptFile(library, name, text, preferredTask);
  if (!prompt) return problems.map(({ line, message }) => `Line ${line}: ${message}`).join("\n");
  const inputs = Object.entries(stage.inputs).map(
    ([variable, input]) =>
      [
        variable,
        samples[getStageId(listReferences(input)[0] ?? "")] ?? `(the ${variable} from an earlier stage)`,
      ] as const,
  );
  const item = createQuestionCase({
    id: "",
    source: { kind: "blank" },
    image: "",
    question: "Is there a pleural effusion?",
    closed: true,
    options: ["yes", "no"],
    answers: [],
    organ: null,
  });
  const render = await (await import("./render")).compilePrompt(prompt);
  const messages = await render({
    ...TASK_TYPES[task.kind].getValues(task, item, task.classes),
    ...item.fields,
    ...Object.fromEntries(inputs),
  });
  const settings = Object.entries(prompt.sampling).map(([key, value]) => `${key}: ${value}`);
  const turns = messages.map(
    ({ role, text, media }) => `── ${role}${media.length > 0 ? ", with the picture" : ""} ──\n${text}`,
  );
  return [`Task: ${task.name}\n${settings.join("\n")}`, ...turns].join("\n\n");
}
