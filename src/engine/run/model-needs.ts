// What a plan needs of each model: vision, and a context that holds its largest request.

import type { Case } from "../../core/case";
import { UserError } from "../../core/errors";
import { formatCount, formatInteger } from "../../core/format";
import { DEFAULT_MAX_SIDE, DEFAULT_SLICES, MAX_SIDE, type View } from "../../core/image";
import { getStageId, isGathered, listReferences } from "../../core/pipeline";
import { type Arm, getArmView } from "../../core/run";
import { MAX_SLABS } from "../images/slices";
import { BOX_FORMAT } from "../pipeline/verdict";
import { computeContextTokens, estimateImageTokens } from "../providers/context";
import type { ModelNeed } from "../providers/servers";
import type { Services } from "../services";
import { takesExamples } from "./examples";
import type { Plan } from "./plan";
import type { PlannedArm } from "./planned-arm";

/** The default context has room for this much text from earlier stages. */
const DEFAULT_INPUT_TOKENS = 1024;
/** The markers around an image, and the text of an example. */
const TOKENS_PER_IMAGE = 8;
const TOKENS_PER_EXAMPLE = 64;

/** The most tokens that earlier stages can hand to a stage, with a margin for another model's tokenizer. */
function countExtraInputTokens({ pipeline, stages, gatherCount = 1 }: Arm, stageId: string): number {
  const getLimit = (reference: string) =>
    stages.find(({ stage }) => stage === getStageId(reference))?.sampling.maxOutputTokens ?? 0;
  const inputs = Object.values(pipeline.stages.find(({ id }) => id === stageId)!.inputs);
  const total = inputs.reduce(
    (sum, input) => sum + Math.max(0, ...listReferences(input).map(getLimit)) * (isGathered(input) ? gatherCount : 1),
    0,
  );
  return 1.25 * Math.max(0, total - DEFAULT_INPUT_TOKENS);
}

/** At most how many images one request has for a case, and how many such requests cover it. */
export function countImages({ images, frameCounts }: Case, { frame, layout, plane, slices = DEFAULT_SLICES }: View) {
  const counts = frameCounts ?? Object.keys(images).map(() => 1);
  const countSource = (frameCount: number) =>
    frame || layout === "montage" || frameCount === 1 ? 1 : plane ? slices : Math.min(frameCount, slices);
  const slabCount = layout === "slabs" && !frame ? Math.min(MAX_SLABS, Math.ceil(Math.max(...counts) / slices)) : 1;
  return { imageCount: counts.reduce((sum, count) => sum + countSource(count), 0), slabCount };
}

export const findLargest = (cases: readonly Case[], getValue: (item: Case) => number) =>
  cases.reduce((largest, item) => Math.max(largest, getValue(item)), 1);

function createTooLargeError(
  arm: PlannedArm,
  imageCount: number,
  required: number,
  modelName: string,
  limit: number,
): UserError {
  const remedies = [
    imageCount > 1 && "lower view.slices or view.size, or use view.layout: montage",
    arm.examples && "lower examples.perClass",
    arm.gatherCount && "lower samples or the gathered prompt's maxOutputTokens",
  ];
  const request = `A request of the arm "${arm.name}" with ${formatCount(imageCount, "image")} needs about ${formatInteger(required)} tokens`;
  return new UserError(
    "badOption",
    `${request}, and ${modelName} holds ${formatInteger(limit)}.`,
    `To make it fit, ${remedies.filter(Boolean).join("; or ")}.`,
  );
}

/** By digest. It throws if a model does not suit its stage, or cannot hold a request. */
export async function findModelNeeds({ servers }: Services, { study, arms }: Plan): Promise<Map<string, ModelNeed>> {
  const needs = new Map<string, ModelNeed>();
  for (const arm of arms) {
    const view = getArmView(study, arm);
    const maxSide = view.size === "native" ? MAX_SIDE : (view.size ?? DEFAULT_MAX_SIDE);
    const countLargest = (cases: readonly Case[]) => findLargest(cases, (item) => countImages(item, view).imageCount);
    const caseImageCount = countLargest(study.cases);
    const { candidates = [], perClass = 0 } = arm.examples ?? {};
    for (const [index, { stage, model, sampling, text, hasImage }] of arm.stages.entries()) {
      const modelDetails = await servers.getModelInfo(model);
      if (hasImage && !modelDetails.vision)
        throw new UserError(
          "modelUnsuitable",
          `"${model.name}" has no vision: it would answer without seeing the picture.`,
          "Choose a vision model. A text model can still be the second stage's.",
        );
      const exampleCount = takesExamples(arm.prompts[index]!)
        ? candidates.reduce((sum, { length }) => sum + Math.min(length, perClass), 0)
        : 0;
      const imageCount = hasImage ? caseImageCount + exampleCount * countLargest(candidates.flat()) : 0;
      const extraTokens =
        countExtraInputTokens(arm, stage) +
        exampleCount * TOKENS_PER_EXAMPLE +
        Math.max(0, imageCount - 1) * TOKENS_PER_IMAGE;
      const inputTokens = imageCount * estimateImageTokens(modelDetails, maxSide) + extraTokens;
      // A reply that starts inside a box has no reasoning, unless `think` replaces that prefill.
      const mayThink = sampling.think || !text.trimEnd().endsWith(BOX_FORMAT.opening);
      const limit = Number(
        Object.entries(modelDetails.modelInfo).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1] ?? Infinity,
      );
      const required = computeContextTokens({ ...sampling, contextTokens: 0 }, inputTokens, sampling.think);
      if (extraTokens > 0 && required > limit) throw createTooLargeError(arm, imageCount, required, model.name, limit);
      // One size for each model, since a change of size reloads it.
      const contextTokens = Math.max(
        computeContextTokens(sampling, inputTokens, mayThink),
        needs.get(model.digest)?.contextTokens ?? 0,
      );
      needs.set(model.digest, { modelDetails, contextTokens });
    }
  }
  return needs;
}
