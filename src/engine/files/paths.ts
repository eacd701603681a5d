import path from "node:path";
import type { Case } from "../../core/case";
import type { ImageSource } from "../../core/image";

/** The editor spells a drive's letter in lower case, and stored paths are compared as text. */
export const toAbsolutePath = (file: string) => path.resolve(file).replace(/^[A-Z]:/, (drive) => drive.toLowerCase());

/** Whether a result of `path.relative` stays inside the directory that it starts at. */
export const isInside = (relativePath: string) =>
  !/^\.\.($|[\\/])/.test(relativePath) && !path.isAbsolute(relativePath);

/** The deepest directory that holds all `files`; undefined if there are none. */
export function findCommonDirectory(files: readonly string[]): string | undefined {
  let directory = files[0] && path.dirname(files[0]);
  for (const file of files)
    while (directory !== path.dirname(directory!) && !file.startsWith(directory + path.sep))
      directory = path.dirname(directory!);
  return directory;
}

/** The same source with another path. */
export const mapSourcePath = (source: ImageSource, map: (file: string) => string): ImageSource =>
  source.kind === "blank" ? source : { ...source, path: map(source.path) };

export const mapImagePaths = (images: Case["images"], map: (file: string) => string) =>
  Object.fromEntries(Object.entries(images).map(([name, source]) => [name, mapSourcePath(source, map)]));
