import { createHash } from "node:crypto";
import { readFileSync, statSync } from "node:fs";
import type { Question } from "./entry";
import { groupBy, memoize } from "../text";

/** Caches `measure` for each path. The result is undefined for a directory or an unreadable file. */
function memoizeMeasure<Value>(measure: (file: string) => Value): (file: string) => Value | undefined {
  return memoize((file: string) => {
    try {
      return measure(file);
    } catch {
      return undefined;
    }
  });
}

const listFiles = ({ source }: Question) => (source.kind === "file" ? [source.path] : []);

/** Returns a test for whether a question's image occurs in training, by name or as a copy. Only files of equal size are read. */
export function createSeenTest(training: readonly Question[]): (question: Question) => boolean {
  const getSize = memoizeMeasure((file) => statSync(file).size);
  const computeHash = memoizeMeasure((file) => createHash("sha256").update(readFileSync(file)).digest("hex"));
  const names = new Set(training.map(({ image }) => image));
  const files = new Set(training.flatMap(listFiles));
  const bySize = groupBy(files, getSize);
  const hashes = new Set<string | undefined>();
  const isCopy = (file: string) => {
    const sameSizeFiles = bySize.get(getSize(file));
    for (const duplicate of sameSizeFiles?.splice(0) ?? []) hashes.add(computeHash(duplicate));
    return sameSizeFiles !== undefined && computeHash(file) !== undefined && hashes.has(computeHash(file));
  };
  return (question) => names.has(question.image) || listFiles(question).some((file) => files.has(file) || isCopy(file));
}
