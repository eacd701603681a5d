import { isAtLeast, usesLlamaServer } from "./versions";

interface Model {
  families: string[];
}

export const isOfFamily = (model: Model, pattern: RegExp) => model.families.some((family) => pattern.test(family));

/** Overlapping requests share one position table in the runner and silently corrupt each other. */
export const corruptsConcurrentRequests = (model: Model, version: string) =>
  !usesLlamaServer(version) && isOfFamily(model, /^(qwen25vl|glmocr)$/);

/** Ollama gives these one slot, whatever `OLLAMA_NUM_PARALLEL` says. */
export const isLimitedToOneSlot = (model: Model, version: string) =>
  !isAtLeast(version, "0.40.15") &&
  isOfFamily(model, /^(mllama|qwen3vl(moe)?|qwen35(moe)?|qwen3next|lfm2(moe)?|nemotron_h.*)$/);

/** The runner crashes if a request with an image shares prompt processing with another request. */
export const needsPacing = (model: Model, version: string) =>
  !usesLlamaServer(version) && isOfFamily(model, /^gemma3$/);

export const runsOnGoEngine = (model: Model & { projectorInfo?: unknown }, version: string) =>
  !usesLlamaServer(version) &&
  !model.projectorInfo &&
  isOfFamily(model, /^(gemma3n?|gemma4|mistral3|llama4|deepseekocr|qwen3(moe)?|gpt-?oss|olmo3)$/);
