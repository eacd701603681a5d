import type * as z from "zod";
import type { TrainingConfig } from "./specialist";

/** What went wrong, as far as a front end must know it to offer the right button. */
export type ErrorCode =
  | "badImage"
  | "badData"
  | "badFile"
  | "badOption"
  | "ollamaMissing"
  | "serverDown"
  | "modelMissing"
  | "modelUnsuitable"
  | "outOfMemory"
  | "callFailed"
  | "downloadNeeded"
  | "store";

/** A failure that the user can correct. Front ends show `message` and `remedy`, and log `cause`. */
export class UserError extends Error {
  override readonly name = "UserError";

  constructor(
    readonly code: ErrorCode,
    message: string,
    readonly remedy: string,
    /** `subject` is what a button acts on: the model to pull, or the file to open at `line` (from 1). */
    readonly details: { cause?: unknown; subject?: string; line?: number } = {},
  ) {
    super(message, { cause: details.cause });
  }
}

export function getErrorMessage(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}

/** The cause and, where there is one, the remedy. */
export function formatError(error: unknown): string {
  return error instanceof UserError ? `${error.message} ${error.remedy}` : getErrorMessage(error);
}

/** A front end asks the user, fetches what `config` needs, and tries again. */
export class DownloadsNeeded extends UserError {
  constructor(
    readonly config: TrainingConfig,
    description: string,
  ) {
    super("downloadNeeded", `The Diagnostic Specialist needs ${description}.`, "Add --download to fetch it once.");
  }
}

/** Checks options that come from code or flags, not from a file. */
export function parseOptions<T>(schema: z.ZodType<T>, options: unknown): T {
  const { data, error } = schema.safeParse(options);
  if (!error) return data;
  const { path, message } = error.issues[0]!;
  throw new UserError("badOption", `Invalid option "${path.join(".")}".`, message);
}
