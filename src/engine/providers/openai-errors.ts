import { getErrorMessage, UserError } from "../../core/errors";
import { HttpError } from "./http";
import { type ChatRequest, TransientError } from "./server";
import { createCallError } from "./stream";

export function createNotServedError(name: string, url: string, served?: string[]): UserError {
  return new UserError(
    "modelUnsuitable",
    `The server at ${url} does not serve "${name}".`,
    served?.length ? `Name one that it does: ${served.join(", ")}.` : "Start it with that model.",
  );
}

export function createServerContextError(url: string, cause?: unknown): UserError {
  return new UserError(
    "callFailed",
    `The prompt and its reply do not fit the context of the server at ${url}.`,
    "Shorten the prompt, or start the server with more: --max-model-len, --ctx-size or --context-length.",
    { cause },
  );
}

/** Classifies a failed chat as fatal to the run, fatal to the call, or retryable. */
export function classifyChatError(error: unknown, { model }: ChatRequest, url: string): Error {
  const text = getErrorMessage(error);
  if (error instanceof HttpError && error.status === 404) return createNotServedError(model.name, url);
  if (/exceeds the available context|context size has been exceeded|context length|maximum model length/i.test(text))
    return createServerContextError(url, error);
  if (/image input is not supported|not a multimodal model|At most 0 image/i.test(text))
    return new UserError(
      "modelUnsuitable",
      `"${model.name}" at ${url} does not accept images.`,
      "Serve a vision model; llama-server also needs its --mmproj file.",
      { cause: error },
    );
  if (/EngineCore encountered an issue|EngineDeadError/.test(text))
    return new TransientError(
      new UserError("serverDown", `vLLM at ${url} has crashed.`, "Start it and run again. Finished reads are kept."),
      1,
    );
  return createCallError(error, url);
}
