import { existsSync, readdirSync } from "node:fs";

/** The names of a directory's subdirectories, without files such as a log or the Finder's .DS_Store. */
export function listSubdirectories(directory: string): string[] {
  const entries = existsSync(directory) ? readdirSync(directory, { withFileTypes: true }) : [];
  return entries.flatMap((entry) => (entry.isFile() ? [] : entry.name)).sort();
}
