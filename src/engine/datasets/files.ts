import { readdir, realpath, stat } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { getErrorMessage, UserError } from "../../core/errors";
import { compareText } from "./text";

/** Files are read or listed this many at a time. */
export const FILE_CONCURRENCY = 32;

const MAX_FILES = 2_000_000;

export const IGNORED_NAME = /^(\.|~\$|(__MACOSX|__pycache__|node_modules|@eaDir|Thumbs\.db|desktop\.ini|DICOMDIR)$)/i;

/** Resolves a path from a study file, which may have been written on another platform. */
export function resolvePath(directory: string, inputPath: string): string {
  const slashed = inputPath.replaceAll("\\", "/");
  return /^~(\/|$)/.test(slashed) ? path.join(homedir(), slashed.slice(1)) : path.resolve(directory, slashed);
}

/** Returns a relative path with forward slashes. */
export function toPortablePath(from: string, to: string): string {
  return path.relative(from, to).split(path.sep).join("/");
}

export function throwUnreadable(file: string, cause: unknown): never {
  const isMissing = (cause as NodeJS.ErrnoException).code === "ENOENT";
  const message = isMissing ? `${file} does not exist.` : `${file} cannot be read: ${getErrorMessage(cause)}.`;
  const remedy = "Check the path. A relative one starts at the study file's directory.";
  throw new UserError("badData", message, remedy, { cause });
}

export const statPath = (file: string) => stat(file).catch((error: unknown) => throwUnreadable(file, error));

export interface Listing {
  directory: string;
  /** The path segments from the root. */
  parts: string[];
  files: string[];
  /** A directory that could not be listed has no files. */
  failed?: true;
}

/** Lists every directory under `root` in a fixed order, following links, without hidden and system files. */
export async function walk(root: string): Promise<Listing[]> {
  const listings: Listing[] = [];
  let total = 0;
  async function visit(directory: string, parts: string[], realPaths: string[]): Promise<void> {
    const listing: Listing = { directory, parts, files: [] };
    listings.push(listing);
    const entries = await readdir(directory, { withFileTypes: true }).catch((error: unknown) => {
      if (directory === root) throwUnreadable(root, error);
      listing.failed = true;
      return [];
    });
    if ((total += entries.length) > MAX_FILES)
      throw new UserError(
        "badData",
        `${root} contains over two million files.`,
        "Name the directory that contains only the images.",
      );
    const real = realPaths.at(-1)!;
    if (realPaths.indexOf(real) < realPaths.length - 1) return;
    const named = entries.map((entry) => ({ entry, name: entry.name.normalize("NFC") }));
    for (const { entry, name } of named.sort((a, b) => compareText(a.name, b.name))) {
      if (IGNORED_NAME.test(name)) continue;
      const inner = path.join(directory, entry.name);
      const kind = entry.isSymbolicLink() ? await stat(inner).catch(() => entry) : entry;
      if (kind.isDirectory()) {
        const innerReal = entry.isSymbolicLink() ? await realpath(inner) : path.join(real, entry.name);
        await visit(inner, [...parts, name], [...realPaths, innerReal]);
      }
      // A broken link is listed, so that its image is reported as unreadable.
      else if (kind.isFile() || kind.isSymbolicLink()) listing.files.push(entry.name);
    }
  }
  await visit(root, [], [await realpath(root).catch(() => root)]);
  return listings;
}
