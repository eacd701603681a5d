import { realpathSync, statSync } from "node:fs";
import path from "node:path";
import { walk } from "../datasets/files";
import { listImageNames, removeExtension } from "../datasets/images";
import { isSeries } from "../datasets/series";

const normalizePath = (file: string) => file.normalize("NFC").replaceAll("\\", "/");

/** The images at or below `target`. A DICOM series is listed both as its directory and as its files. */
export async function listImages(target: string): Promise<string[]> {
  if (!statSync(target, { throwIfNoEntry: false })?.isDirectory()) return [target];
  const images: string[] = [];
  for (const listing of await walk(target)) {
    const names = await listImageNames(listing);
    if (await isSeries(listing.directory, names)) images.push(listing.directory);
    for (const name of names) images.push(path.join(listing.directory, name));
  }
  return images;
}

/** The parts of a message that may be a path: each quoted span, and each word with an extension. */
export function extractFileNames(text: string): string[] {
  const spans = [...text.matchAll(/"([^"]+)(?:"|$)|“([^”]+)”/gu)].map((match) => match[1] ?? match[2]!);
  const words = text.match(/[^\s"“”(),;]+\.[\p{L}\p{N}]+/gu) ?? [];
  return [...spans.filter((span) => /[./\\]/.test(span)), ...words];
}

/** The files and directories to forget, and the tests for whether a stored path or text refers to one of them. */
export class ForgetTarget {
  private readonly paths = new Set<string>();
  /** The lower-case paths, with and without their extensions, by last segment. */
  private readonly pathsByName = new Map<string, string[]>();

  constructor(target: string, images: readonly string[]) {
    for (const file of [target, ...images]) this.add(file);
    if (statSync(target, { throwIfNoEntry: false })) this.add(realpathSync(target));
  }

  add(file: string): void {
    const normalized = normalizePath(file);
    if (this.paths.has(normalized)) return;
    this.paths.add(normalized);
    for (const spelling of new Set([normalized, removeExtension(normalized)].map((each) => each.toLowerCase()))) {
      const name = path.posix.basename(spelling);
      if (!this.pathsByName.has(name)) this.pathsByName.set(name, []);
      this.pathsByName.get(name)!.push(spelling);
    }
  }

  /** Whether the absolute path `file` is one of the targets, or lies below one. */
  contains(file: string): boolean {
    for (let current = normalizePath(file); !this.paths.has(current); current = path.posix.dirname(current))
      if (path.posix.dirname(current) === current) return false;
    return true;
  }

  /** Whether a target's path ends with `name`, ignoring case and a missing extension as a label table does. */
  hasSuffix(name: string): boolean {
    const suffix = normalizePath(name)
      .toLowerCase()
      .replace(/^(\.*\/)+/, "");
    const candidates = this.pathsByName.get(path.posix.basename(suffix)) ?? [];
    return candidates.some((file) => `/${file}`.endsWith(`/${suffix}`));
  }

  /** Whether free text, such as a message or a truncated record, names a target. */
  isMentionedIn(text: string): boolean {
    return extractFileNames(text.replaceAll("\\\\", "\\")).some((name) =>
      path.isAbsolute(name) ? this.contains(name) : this.hasSuffix(name),
    );
  }

  /**
   * Whether a skipped entry's `where` names a target. It is a path relative to `dataDirectory` or a row's location,
   * optionally followed by a note in parentheses, such as the image's name.
   */
  matchesLocation(where: string, dataDirectory: string | undefined): boolean {
    const separators = where.endsWith(")") ? [...where.matchAll(/ \(/g)] : [];
    const names = [where, ...separators.flatMap(({ index }) => [where.slice(0, index), where.slice(index + 2, -1)])];
    const isTarget = (name: string) =>
      this.hasSuffix(name) || (dataDirectory !== undefined && this.contains(path.resolve(dataDirectory, name)));
    return names.some(isTarget) || this.isMentionedIn(where);
  }
}
