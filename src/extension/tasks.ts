import path from "node:path";
import { stringify } from "yaml";
import { checkTask, type Engine } from "../index";
import { askText, choose } from "./dialogs";
import { askNewName } from "./files";
import type { Host } from "./host";

const getStateKey = (image: string) => `task:${path.dirname(image)}`;

const splitClasses = (text: string) =>
  text
    .split(",")
    .map((name) => name.trim())
    .filter(Boolean);

async function createTask(engine: Engine): Promise<string | undefined> {
  const ask = (
    step: number,
    prompt: string,
    placeHolder: string,
    validateInput: (text: string) => string | undefined,
  ) =>
    askText({
      title: `New task (${step} of 3)`,
      prompt,
      placeHolder,
      validateInput,
    });
  const image = await ask(1, "What kind of image is it?", "adult chest X-ray", (text) =>
    text.trim() ? undefined : "Name the kind of image.",
  );
  if (!image) return undefined;
  const listed = await ask(2, "The possible answers, with commas between", "normal, pneumothorax", (text) => {
    const classes = splitClasses(text);
    if (classes.length < 2) return "List at least two classes.";
    return checkTask("new", stringify({ image, classes, positive: classes[0] })).problems[0]?.message;
  });
  if (!listed) return undefined;
  const classes = splitClasses(listed);
  const none = "No single class is the disease";
  const title = "New task (3 of 3): which class is the disease?";
  const choice = await choose([...classes, ...(classes.length > 2 ? [none] : [])], {
    title,
  });
  if (!choice) return undefined;
  const positive = choice === none ? undefined : choice;
  const name = await askNewName(engine, "task", (positive ?? image).toLowerCase().replace(/[^\p{L}\p{N}]+/gu, "-"));
  if (name) engine.library.createFile("task", name, stringify({ image, classes, positive }));
  return name;
}

export async function pickTask(engine: Engine, signal?: AbortSignal): Promise<string | undefined> {
  const { library } = engine;
  const items = library.listNames("task").map((name) => {
    const task = checkTask(name, library.readFile("task", name).text).value;
    const detail = task ? `${task.image}: ${task.classes.join(", ")}` : "This file has errors.";
    return { label: name.replaceAll("-", " "), detail, name };
  });
  const choice = await choose(
    [...items, { label: "New task…", name: undefined }],
    {
      title: "What is the question?",
      matchOnDetail: true,
    },
    signal,
  );
  return choice && (choice.name ?? createTask(engine));
}

/** Asks for an image's task, and remembers the answer for its folder. */
export async function chooseTask(
  host: Host,
  engine: Engine,
  image: string,
  signal?: AbortSignal,
): Promise<string | undefined> {
  const name = await pickTask(engine, signal);
  if (name) void host.context.workspaceState.update(getStateKey(image), name);
  return name;
}

export function getRememberedTask(host: Host, engine: Engine, image: string): string | undefined {
  const name = host.context.workspaceState.get<string>(getStateKey(image));
  return name && engine.library.listNames("task").includes(name) ? name : undefined;
}
