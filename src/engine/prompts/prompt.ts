import { PromptSettings } from "../../core/files";
import type { Sampling } from "../../core/model";
import { hasVerdict, listReferences, type Stage } from "../../core/pipeline";
import type { Task } from "../../core/task";
import { createDiseasePattern } from "../../core/words";
import { suggestName } from "../files/suggest";
import { type Checked, createProblem, normalize, type Problem } from "../files/text";
import { checkYaml } from "../files/yaml";
import { TASK_TYPES } from "../tasks/task-types";
import { inspectTemplate, RESERVED_VARIABLES, type Usage } from "./template";

/** The stage of a prompt that is called outside a pipeline. No pipeline's stage can have this id. */
export const TEXT_CALL_STAGE_ID = "text call";

export interface Prompt {
  name: string;
  /** The stage that it was checked for. */
  stage: Stage;
  /** The whole file. */
  text: string;
  body: string;
  model?: string;
  sampling: Sampling;
  /** The values of the prompt's own variables. */
  defaults: Record<string, string>;
  /** The variables that the body uses. */
  variables: string[];
  /** The images that it names. */
  imageNames: string[];
  hasImage: boolean;
  warnings: string[];
}

/** All options are stated in each request, so a model's own defaults never change a result. */
function resolveSampling(stage: Stage, hasImage: boolean, config: Partial<Sampling>): Sampling {
  const { maxOutputTokens = stage.output === "text" ? 512 : 1024 } = config;
  return {
    temperature: hasImage ? 0.7 : 0,
    topK: 40,
    topP: 0.9,
    minP: 0,
    maxOutputTokens,
    // Every slot of a server reserves this much, so it is no larger than an image or a description needs.
    contextTokens: Math.max(2048, 1024 + maxOutputTokens),
    think: false,
    ...config,
  };
}

interface Parts {
  yaml: string;
  yamlAfter: number;
  body: string;
  bodyAfter: number;
}

function splitFrontMatter(text: string): Parts | Problem {
  const lines = text.split("\n");
  const isFence = (line: string) => line.trim() === "---";
  const open = lines.findIndex((line) => line.trim() !== "" && !line.trimStart().startsWith("#"));
  if (open < 0 || !isFence(lines[open]!)) {
    const setting = lines.findIndex((line) => /^config:/.test(line));
    if (setting >= 0)
      return createProblem(setting + 1, "Settings go at the top of the file, between two lines of ---.");
    return { yaml: "", yamlAfter: 0, body: text, bodyAfter: 0 };
  }
  const comment = lines.slice(0, open).findIndex((line) => line.trim() !== "");
  if (comment >= 0)
    return createProblem(comment + 1, "Nothing may stand before the first ---. Move this comment below it.");
  const close = lines.findIndex((line, index) => index > open && isFence(line));
  if (close < 0) return createProblem(open + 1, "The settings that begin here have no closing ---.");
  return {
    yaml: lines.slice(open + 1, close).join("\n"),
    yamlAfter: open + 1,
    body: lines.slice(close + 1).join("\n"),
    bodyAfter: close + 1,
  };
}

/** The variables that a stage's prompt can use, with their meanings. */
export function listVariables({ inputs, forEach }: Stage, task: Task): Record<string, string> {
  const taskVariables = Object.entries(TASK_TYPES[task.kind].variables).filter(
    ([name]) => name !== "class" || forEach === "class",
  );
  const inputVariables = Object.entries(inputs).map(
    ([name, input]) => [name, `The text of ${listReferences(input).join(" or ") || "no stage"}.`] as const,
  );
  const fields = (task.fields ?? []).map((name) => [name, "A column that the study names under fields."] as const);
  return Object.fromEntries([...taskVariables, ...fields, ...inputVariables]);
}

function checkUsage(
  { variables, media }: Usage,
  stage: Stage,
  task: Task,
  known: string[],
  { body, bodyAfter }: Parts,
): Problem[] {
  const problems = [...variables]
    .filter(([name]) => !known.includes(name))
    .map(([name, line]) =>
      createProblem(line, `The stage "${stage.id}" has no variable "${name}". ${suggestName(name, known)}`),
    );
  if (problems.length > 0) return problems;
  const inputs = Object.keys(stage.inputs).filter((name) => listReferences(stage.inputs[name]!).length > 0);
  const isText = stage.output === "text";
  const required = [
    ...(hasVerdict(stage) ? TASK_TYPES[task.kind].requiredVariables : []),
    ...(isText && media.length > 0 ? [] : inputs.slice(0, 1)),
  ];
  for (const name of new Set([...required, ...inputs].filter((each) => !variables.has(each)))) {
    const message = `This prompt never shows the ${name}. Add {{${name}}}, in double braces.`;
    problems.push({ line: bodyAfter + 1, severity: required.includes(name) ? "error" : "warning", message });
  }
  if (inputs.length === 0 && media.length === 0 && stage.id !== TEXT_CALL_STAGE_ID)
    problems.push(createProblem(bodyAfter + 1, "This prompt never shows the picture. Add {{media url=image}}."));
  const isRepeated = ({ url }: Usage["media"][number], index: number) =>
    media.slice(0, index).some((earlier) => earlier.url === url || [url, earlier.url].includes("image"));
  for (const { line } of media.filter(isRepeated))
    problems.push(createProblem(line, "The picture is already attached. Remove this {{media}}."));
  body.split("\n").forEach((text, index) => {
    const name = [...text.matchAll(/(?<!\{|\\\w+)\{(\w+)\}(?!\})/g)].find((match) => known.includes(match[1]!))?.[1];
    if (name)
      problems.push({
        line: bodyAfter + index + 1,
        severity: "warning",
        message: `{${name}} is sent as it stands. Write {{${name}}}, in double braces, to fill it in.`,
      });
  });
  return problems;
}

export function findDiseaseMentions(
  { body, bodyAfter }: Pick<Parts, "body" | "bodyAfter">,
  { words }: Task,
): Problem[] {
  const pattern = createDiseasePattern(words);
  const sent = body.replace(/\{\{!--[^]*?--\}\}|\{\{![^]*?\}\}/g, (comment) => comment.replace(/[^\n]/g, ""));
  return sent.split("\n").flatMap((text, index) => {
    const found = /\{\{~?\s*(?:disease|classes)\s*~?\}\}/.exec(text)?.[0] ?? text.match(pattern)?.[0];
    if (!found) return [];
    const message =
      `"${found}" names the disease, so this prompt is no longer unconstrained: models that are told what to ` +
      `look for tend to report it. If that is intended, put "dictated" in the file's name.`;
    return [{ line: bodyAfter + index + 1, severity: "warning", message }];
  });
}

/** Checks a prompt file, as the prompt of `stage`, for all that dotprompt would let through. */
export function checkPrompt(name: string, source: string, stage: Stage, task: Task): Checked<Prompt> {
  const text = normalize(source);
  const parts = splitFrontMatter(text);
  if ("severity" in parts) return { problems: [parts] };
  const { body, bodyAfter, yamlAfter } = parts;
  const { value: settings, problems } = checkYaml(parts.yaml, PromptSettings, yamlAfter);
  if (!settings) return { problems };
  if (body.trim() === "") return { problems: [createProblem(Math.max(1, bodyAfter), "The prompt has no text.")] };

  const defaults = Object.fromEntries(
    Object.entries(settings.input?.default ?? {}).map(([key, value]) => [key, String(value)]),
  );
  const supplied = Object.keys(listVariables(stage, task));
  for (const key of Object.keys(defaults))
    if (RESERVED_VARIABLES.includes(key) || supplied.includes(key))
      problems.push(createProblem(yamlAfter + 1, `The name "${key}" is taken. Give this variable another.`));

  const usage = inspectTemplate(body, bodyAfter);
  problems.push(...usage.problems);
  const hasError = () => problems.some(({ severity }) => severity === "error");
  if (!hasError()) problems.push(...checkUsage(usage, stage, task, [...supplied, ...Object.keys(defaults)], parts));
  if (hasError()) return { problems };
  const isDescription = stage.output === "text" && !stage.forEach && Object.keys(stage.inputs).length === 0;
  if (isDescription && !/dictated/i.test(name)) problems.push(...findDiseaseMentions(parts, task));

  const hasImage = usage.media.length > 0;
  const sampling = resolveSampling(stage, hasImage, settings.config ?? {});
  const warnings = problems.map(({ line, message }) => `${name}.prompt:${line}: ${message}`);
  const variables = [...usage.variables.keys()];
  return {
    value: {
      name,
      stage,
      text,
      body,
      model: settings.model,
      sampling,
      defaults,
      variables,
      imageNames: [...usage.imageNames],
      hasImage,
      warnings,
    },
    problems,
  };
}
