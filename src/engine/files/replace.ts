import { randomBytes } from "node:crypto";
import { renameSync, rmSync, writeFileSync } from "node:fs";
import { mkdir, rm } from "node:fs/promises";
import path from "node:path";

const RETRY_DELAYS_MS = [10, 20, 40, 80, 160, 320, 640];

/** Windows refuses a rename while either file is open elsewhere: in another window, an indexer or a virus scanner. */
export function renameWithRetry(from: string, to: string): void {
  for (const delayMs of process.platform === "win32" ? RETRY_DELAYS_MS : []) {
    try {
      return renameSync(from, to);
    } catch (error) {
      if (!["EPERM", "EACCES", "EBUSY"].includes((error as NodeJS.ErrnoException).code ?? "")) throw error;
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, delayMs);
    }
  }
  renameSync(from, to);
}

/** The write-file-atomic package uses the process id here, which the nodes of a cluster share. */
const createTemporaryPath = (target: string) => `${target}.${randomBytes(6).toString("hex")}.tmp`;

/** Replaces `file` atomically. A symbolic link is replaced, not followed. */
export function replaceFile(file: string, content: string | Uint8Array, mode?: number): void {
  const temporaryPath = createTemporaryPath(file);
  try {
    writeFileSync(temporaryPath, content, { flag: "wx", mode });
    renameWithRetry(temporaryPath, file);
  } catch (error) {
    rmSync(temporaryPath, { force: true });
    throw error;
  }
}

/** As `replaceFile`, for a file or directory that `write` creates asynchronously. Parent directories are created. */
export async function replacePath(target: string, write: (temporaryPath: string) => Promise<unknown>): Promise<void> {
  const temporaryPath = createTemporaryPath(target);
  try {
    await mkdir(path.dirname(target), { recursive: true });
    await write(temporaryPath);
    renameWithRetry(temporaryPath, target);
  } catch (error) {
    await Promise.allSettled([rm(temporaryPath, { recursive: true, force: true })]);
    throw error;
  }
}
