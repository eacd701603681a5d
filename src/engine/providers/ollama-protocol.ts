// The bodies of Ollama's requests and responses.
import type { ChatRequest as OllamaRequest } from "ollama/browser";
import * as z from "zod";
import { isInterleaved, splitMessage } from "./messages";
import { Token } from "./reply";
import type { ChatRequest, Message } from "./server";
import { isAtLeast } from "./versions";

export const Tags = z.object({
  models: z.array(
    z.object({ name: z.string(), digest: z.string(), size: z.number().default(0), remote_host: z.string().optional() }),
  ),
});
export const Shown = z.object({
  capabilities: z.array(z.string()).default([]),
  details: z.object({ families: z.array(z.string()).nullish() }).optional(),
  model_info: z.record(z.string(), z.unknown()).nullish(),
  projector_info: z.record(z.string(), z.unknown()).nullish(),
  modelfile: z.string().default(""),
});
export const Running = z.object({
  models: z.array(
    z.object({ name: z.string(), digest: z.string(), size: z.number(), size_vram: z.number().default(0) }),
  ),
});
export const Rendered = z.object({ _debug_info: z.object({ rendered_template: z.string() }).optional() });
/** There is one for each token, and compiling halves the time to check it. */
export const Chunk = z.compile(
  z.object({
    message: z.object({ content: z.string().default(""), thinking: z.string().default("") }).prefault({}),
    /** `/api/generate` has its text here. */
    response: z.string().optional(),
    logprobs: z.array(Token).nullish(),
    done: z.boolean().default(false),
    done_reason: z.string().optional(),
    prompt_eval_count: z.number().optional(),
    eval_count: z.number().optional(),
  }),
);

/** A cut prompt has fewer tokens than the real one has words; a full context ends a reply before its limit. */
export function ranOutOfContext(request: ChatRequest, last: z.infer<typeof Chunk>, version: string): boolean {
  const { contextTokens, maxOutputTokens } = request.sampling;
  const { prompt_eval_count: read = Infinity, eval_count: written = Infinity } = last;
  if (last.done_reason === "length" && written < maxOutputTokens && read + written > contextTokens / 2) return true;
  const wordCount = request.messages.reduce((sum, { text }) => sum + text.split(/\s+/).length, 0);
  return version !== "0.30.0" && wordCount > Math.max(read, contextTokens / 2);
}

/** Ollama replaces a message's placeholders by its images, in order. Without placeholders, the images come first. */
export const IMAGE_PLACEHOLDER = "[img]";

function toOllamaMessage(message: Message, images: string[]) {
  const parts = splitMessage(message);
  const placeholder = isInterleaved(message) ? IMAGE_PLACEHOLDER : "";
  const attached = parts.filter((part) => typeof part === "number").map((index) => images[index]!);
  return {
    role: message.role,
    content: parts.map((part) => (typeof part === "string" ? part : placeholder)).join(""),
    images: attached.length > 0 ? attached : undefined,
  };
}

/** Replaces each image by the tag that a raw prompt has for it. Tags count images through all messages. */
export function inlineImageTags(request: ChatRequest): ChatRequest {
  let imageCount = 0;
  const toText = (part: string | number) => (typeof part === "string" ? part : `[img-${imageCount++}]`);
  const messages = request.messages.map((message) => ({
    role: message.role,
    text: splitMessage(message).map(toText).join(""),
    images: [],
  }));
  return { ...request, messages };
}

export function createChatBody({ model, messages, images, sampling, seed, schema }: ChatRequest, version: string) {
  return {
    // With this suffix, a name that has become a stub for a remote model fails and is not forwarded.
    model: isAtLeast(version, "0.18") ? `${model.name}:local` : model.name,
    messages: messages.map((message) => toOllamaMessage(message, images)),
    format: schema,
    think: sampling.think,
    keep_alive: "30m",
    truncate: false,
    // In 0.30.0 to 0.30.7 this field also turns the prompt cache off.
    shift: /^0\.30\.[0-7]\b/.test(version) ? undefined : false,
    options: {
      num_ctx: sampling.contextTokens,
      num_predict: sampling.maxOutputTokens,
      temperature: sampling.temperature,
      top_k: sampling.topK,
      top_p: sampling.topP,
      min_p: sampling.minP,
      repeat_penalty: 1,
      presence_penalty: 0,
      frequency_penalty: 0,
      seed,
    },
  } satisfies OllamaRequest & { truncate: boolean; shift?: boolean };
}
