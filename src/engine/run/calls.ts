import type { Case } from "../../core/case";
import { UserError } from "../../core/errors";
import { getSchema, hasVerdict, type Stage } from "../../core/pipeline";
import type { Vote } from "../../core/read";
import type { ArmStage } from "../../core/run";
import { getVoteName } from "../../core/summary";
import { formatList, groupBy } from "../datasets/text";
import { computeHash } from "../hash";
import type { StageRequest } from "../pipeline/interpreter";
import type { Prompt } from "../prompts/prompt";
import type { RenderPrompt, TemplateMessage } from "../prompts/render";
import type { Message } from "../providers/server";
import type { ImageRef } from "../store/images";
import { TASK_TYPES, type Values } from "../tasks/task-types";
import { takesExamples } from "./examples";
import type { Plan } from "./plan";
import type { PlannedArm } from "./planned-arm";

/** One request to a model, named by all that decides its reply. */
export interface Call {
  key: string;
  /** The key without the seed. */
  promptKey: string;
  stage: Stage;
  armStage: ArmStage;
  messages: Message[];
  /** What the messages' indices refer to. */
  images: ImageRef[];
  seed: number;
}

/** What one arm shows of one case. */
export interface ArmImages {
  /** The hash of the case's own images, which decides its seeds. */
  hash: string;
  /** Blank ones in a control, and one slab's in a view of slabs. */
  images: ImageRef[];
  examples: { item: Case; images: ImageRef[] }[];
}

export type CallFactory = (arm: PlannedArm, item: Case, request: StageRequest, shown: ArmImages) => Promise<Call>;

/** No arm enters the seed, so arms are paired; a case's reads count up from one start, so no two share a seed. */
export function deriveSeed(studySeed: number, subject: string, stageId: string, readIndex: number): number {
  return (Number.parseInt(computeHash([studySeed, subject, stageId]).slice(0, 8), 16) + readIndex) % 2 ** 31;
}

/** Stored calls are found by this key, so its layout must never change. */
export function createCall(
  stage: Stage,
  armStage: ArmStage,
  messages: Message[],
  images: ImageRef[],
  readSeed: number,
): Call {
  // The context's size is left out: a reply that it would have changed is a failure, and is never stored.
  const { temperature, topK, topP, minP, maxOutputTokens, think, thinkingTokens } = armStage.sampling;
  const hasSeveral = images.length > 1;
  const promptKey = computeHash([
    armStage.model.digest,
    messages.map(({ role, text, images }) => [
      role,
      text,
      hasSeveral ? images.map(({ offset }) => offset) : images.length > 0,
    ]),
    hasSeveral ? images.map(({ info }) => info.hash) : (images[0]?.info.hash ?? null),
    [temperature, topK, topP, minP, maxOutputTokens, think, hasVerdict(stage)],
    ...[thinkingTokens, getSchema(stage)].filter(Boolean),
  ]);
  const seed = temperature === 0 ? 0 : readSeed;
  return { key: computeHash([promptKey, seed]), promptKey, stage, armStage, messages, images, seed };
}

/** Replaces the names in `templates` by `available` images, which it appends to `attached`. */
function attachImages(
  templates: TemplateMessage[],
  available: ImageRef[],
  attached: ImageRef[],
  promptName: string,
): Message[] {
  return templates.map(({ role, text, media }) => {
    const images = media.flatMap(({ name, offset }) => {
      const selected = available.filter((image) => name === undefined || image.name === name);
      if (selected.length > 0) return selected.map((image) => ({ index: attached.push(image) - 1, offset }));
      const names = formatList([...new Set(available.map((image) => image.name))]);
      throw new UserError(
        "badImage",
        `${promptName}.prompt attaches an image that this case lacks; it has ${names}.`,
        "Put that {{media}} inside {{#if images.NAME}}.",
      );
    });
    return { role, text, images };
  });
}

export async function createCallFactory({ arms, study: { task, seed } }: Plan): Promise<CallFactory> {
  const { compilePrompt } = await import("../prompts/render");
  const renderers = new Map<Prompt, RenderPrompt>();
  for (const prompt of arms.flatMap(({ prompts, examples }) => [...prompts, ...(examples ? [examples.prompt] : [])]))
    renderers.set(prompt, await compilePrompt(prompt));
  return async (arm, item, { stage, values, readIndex }, shown) => {
    const index = arm.stages.findIndex((each) => each.stage === stage.id);
    const prompt = arm.prompts[index]!;
    const attached: ImageRef[] = [];
    const templates = await renderers.get(prompt)!(values, Object.keys(item.images));
    // The examples follow only a system message, so that every case's request starts alike and a server computes them once.
    const systemCount = templates.findIndex(({ role }) => role !== "system");
    const messages = attachImages(templates.slice(0, systemCount), shown.images, attached, prompt.name);
    for (const { item: example, images } of takesExamples(prompt) ? shown.examples : []) {
      const exampleValues = {
        ...TASK_TYPES[task.kind].getValues(task, example, task.classes),
        ...example.fields,
        target: getVoteName(task, example.target as Vote),
      };
      messages.push(
        ...attachImages(
          await renderers.get(arm.examples!.prompt)!(exampleValues, Object.keys(example.images)),
          images,
          attached,
          arm.examples!.prompt.name,
        ),
      );
    }
    messages.push(...attachImages(templates.slice(systemCount), shown.images, attached, prompt.name));
    // A lone image goes before its message's text, wherever the template has it.
    if (attached.length === 1) for (const image of messages.flatMap(({ images }) => images)) image.offset = 0;
    // Each question has seeds of its own, but all those on an image share a stage that does not show the question.
    const subject =
      item.fields.question !== undefined && prompt.variables.includes("question")
        ? `${shown.hash} ${item.fields.question}`
        : shown.hash;
    return createCall(stage, arm.stages[index]!, messages, attached, deriveSeed(seed, subject, stage.id, readIndex));
  };
}

/** What a trained specialist is given. */
export function getSpecialistInput({ fields, details }: Case, { rationale, caption }: Values) {
  return {
    question: fields.question!,
    options: details!.options,
    caption: caption || null,
    rationale: rationale || null,
  };
}

/** A specialist takes one image: of a volume, the middle slice. */
export const getMiddleImage = (images: ImageRef[]) => images[images.length >> 1]!;

/** The texts that an arm's table has for a case. */
export function getImportedValues({ imported }: PlannedArm, { id }: Case): Values | undefined {
  const { rationale, caption } = imported?.[id] ?? {};
  return rationale === undefined ? undefined : { rationale, ...(caption && { caption }) };
}

/** Cases go image by image, since encoding an image costs more than a read. */
export const groupByImage = <T extends { item: Case }>(entries: readonly T[]): T[][] => [
  ...groupBy(entries, ({ item }) => JSON.stringify(item.images)).values(),
];
