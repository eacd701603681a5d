import { mkdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import path from "node:path";
import { getErrorMessage, UserError } from "../../core/errors";
import { decodeText, requireValidText } from "./decode";

const MAX_BYTES = 256 * 1024;

/** A finding about a file that a user wrote. Lines count from 1. */
export interface Problem {
  line: number;
  severity: "error" | "warning";
  message: string;
}

export const createProblem = (line: number, message: string): Problem => ({ line, severity: "error", message });

/** What a check made of a file: a value unless there is an error among the problems. */
export interface Checked<T> {
  value?: T;
  problems: Problem[];
}

/** Reads a prompt, task or study file. */
export function readUserFile(file: string): string {
  let bytes: Buffer;
  try {
    const stats = statSync(file);
    // A pipe or a device has no size, and may never end.
    if (!stats.isFile()) throw new Error("it is not a regular file");
    if (stats.size > MAX_BYTES) throw new Error("it is larger than the limit of 256 kB");
    bytes = readFileSync(file);
  } catch (cause) {
    const remedy = "Check the path, and that the file is saved as UTF-8 text.";
    throw new UserError("badFile", `Cannot read ${file}: ${getErrorMessage(cause)}.`, remedy, { cause, subject: file });
  }
  return requireValidText(decodeText(bytes), "badFile", file);
}

/** One spelling for each text, whichever editor saved it, so that all spellings make the same calls. */
export function normalize(text: string): string {
  const lines = text
    .replace(/^\uFEFF/, "")
    .replaceAll("\u00A0", " ")
    .normalize("NFC")
    .split(/\r\n?|\n/);
  return lines.map((line) => line.trimEnd()).join("\n");
}

export function requireValue<T>({ value, problems }: Checked<T>, file: string): T {
  if (value !== undefined) return value;
  const errors = problems.filter(({ severity }) => severity === "error");
  const message = errors.map(({ line, message }) => `${file}:${line}: ${message}`).join("\n");
  throw new UserError("badFile", message, "Correct the file and run again.", { subject: file, line: errors[0]?.line });
}

export function applyEdits(edits: readonly { file: string; text: string }[]): void {
  for (const { file, text } of edits) {
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, text);
  }
}
