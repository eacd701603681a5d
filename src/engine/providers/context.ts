import { DEFAULT_THINKING_TOKENS, type Sampling } from "../../core/model";
import { isOfFamily } from "./families";
import type { ModelInfo } from "./server";

type ModelShape = Pick<ModelInfo, "families" | "modelInfo" | "projectorInfo">;

/** Encoders whose token count follows the image's size: the side of one token in pixels, and the runner's limits. */
const DYNAMIC_ENCODERS = [
  { family: /^qwen25?vl$/, tokenSide: 28, min: 1024, max: 4096 },
  { family: /^qwen3vl(moe)?$/, tokenSide: 32, min: 1024, max: 4096 },
  { family: /^qwen35(moe)?$/, tokenSide: 32, min: 8, max: 4096 },
  { family: /^gemma4$/, tokenSide: 48, min: 70, max: 1120 },
  { family: /^mistral3$/, tokenSide: 28, min: 8, max: 3025 },
];
const GEMMA3_IMAGE_TOKENS = 256;
const UNKNOWN_IMAGE_TOKENS = 1024;
/** The allowance for a prompt's text. */
const PROMPT_TOKENS = 512;
/** llama.cpp pads each slot's context to a multiple of this. */
const CONTEXT_ALIGNMENT = 256;

/** The tokens that a square image of `imageSide` pixels takes in this model's context. */
export function estimateImageTokens(model: ModelShape, imageSide: number): number {
  const encoder = DYNAMIC_ENCODERS.find(({ family }) => isOfFamily(model, family));
  if (encoder) return Math.min(encoder.max, Math.max(encoder.min, Math.ceil(imageSide / encoder.tokenSide) ** 2));
  if (isOfFamily(model, /^gemma3n?$/)) return GEMMA3_IMAGE_TOKENS;
  const getSize = (key: string) => Number(model.projectorInfo?.[`clip.vision.${key}`]);
  const tokensPerSide = getSize("image_size") / getSize("patch_size") / (getSize("projector.scale_factor") || 1);
  return Math.ceil(tokensPerSide) ** 2 || UNKNOWN_IMAGE_TOKENS;
}

/** The context for one request: `sampling.contextTokens`, or more if the image, reasoning and reply need it. */
export function computeContextTokens(sampling: Sampling, imageTokens: number, mayThink: boolean): number {
  const thinkingTokens = mayThink ? (sampling.thinkingTokens ?? DEFAULT_THINKING_TOKENS) : 0;
  const required = imageTokens + PROMPT_TOKENS + thinkingTokens + sampling.maxOutputTokens;
  return Math.max(sampling.contextTokens, CONTEXT_ALIGNMENT * Math.ceil(required / CONTEXT_ALIGNMENT));
}
