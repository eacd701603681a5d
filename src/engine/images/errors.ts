import path from "node:path";
import { getErrorMessage } from "../../core/errors";

/** A source cannot be decoded or rendered. `reason` is a clause, which the worker appends to the source's path. */
export class ImageDecodeError extends Error {
  constructor(
    reason: string,
    readonly remedy: string,
    cause?: unknown,
  ) {
    super(reason, { cause });
  }
}

export const MIB = 2 ** 20;
export const MAX_BYTES = 2000 * MIB;
export const MAX_PIXELS = 100_000_000;

export function createTruncatedError(detail: string, cause?: unknown): ImageDecodeError {
  return new ImageDecodeError(`the file is truncated (${detail})`, "Copy or download it again.", cause);
}

export function createDamagedError(detail: string, cause?: unknown): ImageDecodeError {
  return new ImageDecodeError(`the file is damaged (${detail})`, "Copy or export it again.", cause);
}

export function createUnsupportedError(subject: string): ImageDecodeError {
  return new ImageDecodeError(
    `${subject} is not supported`,
    "Export the image as PNG, TIFF, NIfTI or uncompressed DICOM.",
  );
}

export function createLimitError(subject: string, limit: string): ImageDecodeError {
  return new ImageDecodeError(`${subject} is over the limit of ${limit}`, "Export a smaller part of it.");
}

export function checkBytes(subject: string, bytes: number): void {
  if (bytes > MAX_BYTES) throw createLimitError(`${subject} (${Math.ceil(bytes / MIB)} MiB)`, `${MAX_BYTES / MIB} MiB`);
}

/** Returns `number`, the 1-based value of the view's `key`, if it does not exceed `count`. */
export function checkSelection(key: "frame" | "stack", number = 1, count = 1): number {
  if (number >= 1 && number <= count) return number;
  const remedy = count === 1 ? `It has only one, so leave the ${key} out.` : `Choose one from 1 to ${count}.`;
  throw new ImageDecodeError(`it has no ${key} ${number}`, remedy);
}

export function checkPixels(width: number, height: number): void {
  if (!(width >= 1 && height >= 1)) throw createDamagedError(`its size is given as ${width} × ${height}`);
  if (width * height > MAX_PIXELS)
    throw createLimitError(`its size (${width} × ${height})`, `${MAX_PIXELS / 1e6} megapixels`);
}

/** Classifies an exception from the file system or from a decoding library. */
export function toDecodeError(error: unknown): ImageDecodeError {
  if (error instanceof ImageDecodeError) return error;
  if (!(error instanceof Error && "syscall" in error && "code" in error))
    return createDamagedError(getErrorMessage(error), error);
  return error.code === "ENOENT"
    ? new ImageDecodeError("it does not exist", "Check the path.", error)
    : new ImageDecodeError(`it cannot be read (${error.message})`, "Check the path and its permissions.", error);
}

/** `error`, with the name of `file` in its message. It is for one file of a directory. */
export function createFileError(file: string, error: unknown): ImageDecodeError {
  const { message, remedy, cause } = toDecodeError(error);
  return new ImageDecodeError(`in ${path.basename(file)}, ${message}`, remedy, cause);
}

/** Runs `action`, and names `file` in any error that it throws. */
export async function runForFile<T>(file: string, action: () => Promise<T>): Promise<T> {
  return action().catch((error: unknown) => {
    throw createFileError(file, error);
  });
}
