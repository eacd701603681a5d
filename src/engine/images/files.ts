import { closeSync, openSync, readdirSync, readFileSync, readSync, type Stats, statSync } from "node:fs";
import { stat } from "node:fs/promises";
import path from "node:path";
import { checkBytes } from "./errors";

export async function readFileBytes(file: string): Promise<Buffer> {
  checkBytes("the file", (await stat(file)).size);
  // The asynchronous call reads 512 KiB at a time, which is slower for a volume.
  return readFileSync(file);
}

/** Fills `target` from offset `start` of `file`, with no intermediate copy. Returns the number of bytes read. */
export function readInto(target: Uint8Array, file: string, start: number): number {
  const descriptor = openSync(file, "r");
  try {
    let byteCount = 0;
    while (byteCount < target.length) {
      const chunkSize = readSync(descriptor, target, byteCount, target.length - byteCount, start + byteCount);
      if (chunkSize === 0) break;
      byteCount += chunkSize;
    }
    return byteCount;
  } finally {
    closeSync(descriptor);
  }
}

export type FileReader = (file: string) => Promise<Buffer>;

const nameCollator = new Intl.Collator("en", { numeric: true });

/** Orders file names as a file manager does: "2.png" before "10.png". */
export const compareNames = (first: string, second: string): number => nameCollator.compare(first, second);

/** The regular files directly in `directory`. Synchronous calls are faster, and block only the worker thread. */
export function listFiles(directory: string): { file: string; stats: Stats }[] {
  return readdirSync(directory).flatMap((name) => {
    const file = path.join(directory, name);
    const stats = statSync(file, { throwIfNoEntry: false });
    return stats?.isFile() ? [{ file, stats }] : [];
  });
}

/** Changes whenever the file does, or any file directly in the directory. */
export function getSourceFingerprint(sourcePath: string): string {
  const sourceStats = statSync(sourcePath);
  const all = sourceStats.isDirectory()
    ? [sourceStats, ...listFiles(sourcePath).map(({ stats }) => stats)]
    : [sourceStats];
  return all.map(({ ino, size, mtimeMs, ctimeMs }) => `${ino} ${size} ${mtimeMs} ${ctimeMs}`).join();
}
