import { existsSync, mkdirSync, readdirSync, realpathSync, writeFileSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { UserError } from "../../core/errors";
import { FileName, isSameName, TaskFile } from "../../core/files";
import type { Pipeline, Stage } from "../../core/pipeline";
import type { Task } from "../../core/task";
import { getAssetPath } from "../assets";
import { suggestName } from "../files/suggest";
import { type Checked, normalize, readUserFile, requireValue } from "../files/text";
import { checkYaml } from "../files/yaml";
import { checkPipeline } from "../pipeline/pipeline-file";
import { checkPrompt, type Prompt } from "./prompt";

const KINDS = {
  prompt: { directory: "prompts", suffix: ".prompt" },
  task: { directory: path.join("prompts", "tasks"), suffix: ".task.yaml" },
  pipeline: { directory: path.join("prompts", "pipelines"), suffix: ".pipeline.yaml" },
  optimizer: { directory: path.join("prompts", "optimizer"), suffix: ".prompt" },
};
export type FileKind = keyof typeof KINDS;

/** The result in a list, which is empty if `load` throws: a file's own problems are shown when it is opened or used. */
export function tryLoad<T>(load: () => T): T[] {
  try {
    return [load()];
  } catch {
    return [];
  }
}

export function checkTask(name: string, text: string): Checked<Task> {
  const { value, problems } = checkYaml(text, TaskFile);
  if (!value) return { problems };
  const { image, classes, kind = "classification", words = [] } = value;
  const named = [...classes.keys()].filter((index) =>
    [value.positive ?? []].flat().some((each) => isSameName(each, classes[index]!)),
  );
  const indices = kind === "ordinal" ? [...classes.keys()].slice(named[0] ?? 1) : named;
  const disease =
    kind !== "ordinal" && indices.length < 2
      ? { positive: indices[0] ?? null }
      : { positive: null, positives: indices };
  const diseases =
    indices.length > 0
      ? indices.map((index) => classes[index]!)
      : classes.filter((each) => !/^(normal|no)\b/i.test(each));
  return { value: { kind, name, image, classes, ...disease, words: [...diseases, ...words] }, problems };
}

/** The text of a file that ships with Second Read; undefined if none has this name. */
export function readDefaultFile(kind: FileKind, name: string): string | undefined {
  const file = getAssetPath(KINDS[kind].directory, name + KINDS[kind].suffix);
  return existsSync(file) ? normalize(readUserFile(file)) : undefined;
}

/** A workspace's prompts, tasks and pipelines. Its files replace the defaults of the same name. */
export class Library {
  constructor(
    private readonly workspaceDirectory: string,
    private readonly promptTexts = new Map<string, string>(),
  ) {}

  /** A library that also has the prompts of `texts`, by name, in place of any files. */
  withPrompts(texts: Record<string, string> = {}): Library {
    return new Library(this.workspaceDirectory, new Map(Object.entries(texts)));
  }

  listNames(kind: FileKind): string[] {
    const { directory, suffix } = KINDS[kind];
    const files = [getAssetPath(directory), path.join(this.workspaceDirectory, directory)].flatMap((each) =>
      existsSync(each) ? readdirSync(each) : [],
    );
    const names = files.filter((file) => file.endsWith(suffix)).map((file) => file.slice(0, -suffix.length));
    return [...new Set(names)].filter((name) => FileName.safeParse(name).success).sort();
  }

  /** Where the workspace's file of this name is, or would be. */
  getWorkspacePath(kind: FileKind, name: string): string {
    if (!FileName.safeParse(name).success)
      throw new UserError(
        "badOption",
        `"${name}" is not the name of a ${kind}.`,
        suggestName(name, this.listNames(kind)),
      );
    return path.join(this.workspaceDirectory, KINDS[kind].directory, name + KINDS[kind].suffix);
  }

  /** The file that a name stands for now. Letter case matters on no system. */
  readFile(kind: FileKind, typedName: string): { name: string; file: string; text: string } {
    const text = kind === "prompt" ? this.promptTexts.get(typedName) : undefined;
    if (text !== undefined) return { name: typedName, file: `${typedName}.prompt`, text };
    const names = this.listNames(kind);
    const name = names.includes(typedName)
      ? typedName
      : (names.find((known) => isSameName(known, typedName)) ?? typedName);
    const workspaceFile = this.getWorkspacePath(kind, name);
    const file = [workspaceFile, getAssetPath(KINDS[kind].directory, path.basename(workspaceFile))].find(existsSync);
    if (!file) throw new UserError("badOption", `There is no ${kind} named "${name}".`, suggestName(name, names));
    if (!realpathSync(file).endsWith(KINDS[kind].suffix))
      throw new UserError("badFile", `${file} is a link to a file that is no ${kind}.`, "Replace it with a real file.");
    return { name, file, text: readUserFile(file) };
  }

  /** The workspace's file of this name, copied from the default if need be. */
  ensureEditable(kind: FileKind, name: string): string {
    const file = this.getWorkspacePath(kind, name);
    return existsSync(file) ? file : this.createFile(kind, name, this.readFile(kind, name).text);
  }

  /** Writes a new file; it never replaces one. */
  createFile(kind: FileKind, name: string, text: string): string {
    const file = this.getWorkspacePath(kind, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text, { flag: "wx" });
    return file;
  }

  loadTask(typedName: string): Task {
    const { name, file, text } = this.readFile("task", typedName);
    return requireValue(checkTask(name, text), file);
  }

  /** The names under `fields:` in the workspace's study files, for prompts that are used or checked outside a study. */
  listFieldNames(): string[] {
    const Data = z.object({ data: z.object({ fields: z.record(z.string(), z.unknown()) }) });
    const files = existsSync(this.workspaceDirectory)
      ? readdirSync(this.workspaceDirectory, { withFileTypes: true })
      : [];
    const listNames = (name: string) => {
      const study = checkYaml(
        readUserFile(path.join(this.workspaceDirectory, name)),
        z.looseObject({ sets: z.array(z.unknown()).default([]) }),
      ).value;
      return [study, ...(study?.sets ?? [])].flatMap((set) => Object.keys(Data.safeParse(set).data?.data.fields ?? {}));
    };
    return [
      ...new Set(
        files.flatMap((file) =>
          file.isFile() && file.name.endsWith(".study.yaml") ? tryLoad(() => listNames(file.name)).flat() : [],
        ),
      ),
    ];
  }

  loadPipeline(typedName: string): Pipeline {
    const { name, file, text } = this.readFile("pipeline", typedName);
    return requireValue(checkPipeline(name, text), file);
  }

  loadPrompt(typedName: string, stage: Stage, task: Task): Prompt {
    const { name, file, text } = this.readFile("prompt", typedName);
    return requireValue(checkPrompt(name, text, stage, task), file);
  }
}
