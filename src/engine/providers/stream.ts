import { getErrorMessage, UserError } from "../../core/errors";
import { HttpError } from "./http";
import { type ModelReply, TransientError } from "./server";

/** Runs one streamed chat, and aborts its request if it fails. `classifyError` gets only errors of unknown type. */
export async function runStream(
  signal: AbortSignal,
  readStream: (signal: AbortSignal) => Promise<ModelReply>,
  classifyError: (error: unknown) => ModelReply | Error,
): Promise<ModelReply> {
  signal.throwIfAborted();
  const controller = new AbortController();
  const abortRequest = () => controller.abort();
  signal.addEventListener("abort", abortRequest);
  try {
    return await readStream(controller.signal);
  } catch (error) {
    abortRequest();
    signal.throwIfAborted();
    const outcome = error instanceof UserError || error instanceof TransientError ? error : classifyError(error);
    if (outcome instanceof Error) throw outcome;
    return outcome;
  } finally {
    signal.removeEventListener("abort", abortRequest);
  }
}

/** HTTP 429, 502 and 503 are retried several times; other server errors once, unless `isPermanent`. */
export function createCallError(error: unknown, url: string, isPermanent = false): Error {
  const status = error instanceof HttpError ? error.status : undefined;
  const failed = new UserError(
    "callFailed",
    `The server at ${url} failed (${status ? `HTTP ${status}: ` : ""}${getErrorMessage(error).replace(/\.$/, "")}).`,
    "Run again to make the missing reads; if it persists, see the server's log.",
    { cause: error },
  );
  if (status === 503 || status === 429) return new TransientError(failed, 6);
  // A gateway returns 502 for a server that is down, so the request may fail over to another server.
  if (status === 502)
    return new TransientError(new UserError("serverDown", failed.message, failed.remedy, { cause: error }), 3);
  return isPermanent || (status ?? 500) < 500 ? failed : new TransientError(failed, 1);
}
