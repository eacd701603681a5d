import { getErrorMessage, UserError } from "../../core/errors";
import { HttpError } from "./http";
import { createContextError } from "./reply";
import type { ChatRequest } from "./server";
import { createCallError } from "./stream";

/** The messages that Ollama itself treats as memory exhaustion, and a runner that the kernel has killed. */
const OUT_OF_MEMORY =
  /out.?of.?(device.)?memory|(cuda|hip)Malloc failed|failed to (allocate|reserve graph)|allocation failed|(not enough|insufficient|requires more system) memory|signal: killed/i;

export function createModelMissingError(name: string, url: string): UserError {
  return new UserError(
    "modelMissing",
    `The Ollama server at ${url} has no model named "${name}".`,
    `Download it with "second-read doctor --pull --model ${name}", or choose another model.`,
    { subject: name },
  );
}

export function createModelChangedError(name: string, url: string): UserError {
  return new UserError(
    "modelUnsuitable",
    `"${name}" has changed on ${url}, so the run stopped. No reply that may be the new model's was kept.`,
    "Run again to use the new model.",
  );
}

export function createCloudModelError(name: string): UserError {
  return new UserError(
    "modelUnsuitable",
    `"${name}" is a cloud model: Ollama would send your images to another machine.`,
    "Choose a model that runs on the server itself.",
  );
}

/** Classifies a failed chat as fatal to the run, fatal to the call, or retryable. */
export function classifyChatError(error: unknown, request: ChatRequest, url: string): Error {
  const text = getErrorMessage(error);
  const { name } = request.model;
  if (error instanceof HttpError && error.status === 404) return createModelMissingError(name, url);
  if (/exceeds the (available )?context|longer than the context length/.test(text))
    return createContextError(request, error);
  if (OUT_OF_MEMORY.test(text))
    return new UserError(
      "outOfMemory",
      `The server at ${url} ran out of memory for "${name}" with a context of ${request.sampling.contextTokens} tokens.`,
      "Close other programs that use the GPU or main memory, lower config.contextTokens, or choose a smaller model.",
      { cause: error },
    );
  if (/unable to load model|unknown model architecture|missing data required/.test(text))
    return new UserError("modelUnsuitable", `Ollama cannot run "${name}": ${text}.`, "Choose another model.", {
      cause: error,
    });
  if (/does not support thinking/.test(text))
    return new UserError(
      "modelUnsuitable",
      `"${name}" does not support config.think.`,
      "Remove config.think from the prompt.",
    );
  return createCallError(error, url, /unknown format|invalid image index|must be of type|invalid format/.test(text));
}
