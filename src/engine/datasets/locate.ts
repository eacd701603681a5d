import path from "node:path";
import pMap from "p-map";
import { createIdDiagnoser } from "./altered-ids";
import { ExactFinder } from "./exact-finder";
import type { ImageFilter } from "./exclude";
import { FILE_CONCURRENCY, statPath, walk } from "./files";
import { createImage, removeExtension } from "./images";
import type { Image, MissingImage } from "./source";
import { memoize } from "./text";

export const IMAGE_NOT_FOUND = "image not found";
export const NO_IMAGE_NAME = "no image name";

/** The index value of a key that several files share. */
const SEVERAL = Symbol("several");
type Index = Map<string, string | typeof SEVERAL>;

/** A file or directory under the root. `id` is its relative path, with forward slashes. */
interface PathEntry {
  id: string;
  absolutePath: string;
}

export const splitNormalizedPath = (inputPath: string) =>
  inputPath
    .normalize("NFKC")
    .toLowerCase()
    .split(/[\\/]/)
    .filter((part) => part !== "" && part !== ".");

async function listPaths(root: string): Promise<{ files: PathEntry[]; directories: PathEntry[] }> {
  const listings = await walk(root);
  const createEntry = (parts: string[], absolutePath: string) => ({
    id: parts.join("/").normalize("NFC"),
    absolutePath,
  });
  return {
    files: listings.flatMap(({ directory, parts, files }) =>
      files.map((name) => createEntry([...parts, name], directory + path.sep + name)),
    ),
    directories: listings.slice(1).map(({ directory, parts }) => createEntry(parts, directory)),
  };
}

/**
 * Returns a lookup for `names` that ignores letter case and extensions, and accepts the ending of a path. Only the keys
 * that those names need are indexed.
 */
function createLooseFinder(entries: PathEntry[], names: string[], sharedDirectoryCount: number) {
  // A table made elsewhere starts its paths with directories that are not here. Only those that all rows share may be
  // dropped: any other could be what distinguishes one patient's "view1.jpg" from another's.
  const listKeys = (name: string) => {
    const parts = splitNormalizedPath(name);
    const keys = [parts.join("/")];
    for (let droppedCount = 1; droppedCount <= sharedDirectoryCount; droppedCount++)
      keys.push(parts.slice(droppedCount).join("/"));
    return keys;
  };
  const requestedKeys = new Set<string>();
  for (const name of names) for (const key of listKeys(name)) requestedKeys.add(key);
  const whole: Index = new Map();
  const endings: Index = new Map();
  for (const { id, absolutePath } of entries) {
    const normalizedId = id.normalize("NFKC").toLowerCase();
    const stem = removeExtension(normalizedId);
    for (const spelling of stem === normalizedId ? [stem] : [normalizedId, stem]) {
      let start = 0;
      do {
        const index = start === 0 ? whole : endings;
        const key = spelling.slice(start);
        if (requestedKeys.has(key)) index.set(key, index.has(key) ? SEVERAL : absolutePath);
        start = spelling.indexOf("/", start) + 1;
      } while (start > 0);
    }
  }
  return (name: string) => {
    const [key = "", ...shorterKeys] = listKeys(name);
    return whole.get(key) ?? endings.get(key) ?? shorterKeys.map((shorterKey) => whole.get(shorterKey)).find(Boolean);
  };
}

/** Counts the leading directories that all paths share. */
export function countSharedDirectories(paths: string[]): number {
  const first = splitNormalizedPath(paths[0] ?? "");
  let count = first.length;
  for (const inputPath of paths) {
    const parts = splitNormalizedPath(inputPath);
    count = Math.min(
      count,
      parts.findIndex((part, index) => index === parts.length - 1 || part !== first[index]),
    );
  }
  return Math.max(count, 0);
}

/**
 * The image that each cell of a table's image column names, or the reason that there is none. Of several files with one
 * name, those that `filter` skips are not candidates.
 */
export async function locateImages(
  root: string,
  names: string[],
  filter?: ImageFilter,
): Promise<(Image | MissingImage)[]> {
  await statPath(root);
  const finder = new ExactFinder(root, filter);
  const findExact = async (name: string) => (name ? finder.find(name) : { reason: NO_IMAGE_NAME });
  const exact = await pMap(names, findExact, { concurrency: FILE_CONCURRENCY });
  const searchedNames = names.filter((name, row) => name && !(exact[row] && "id" in exact[row]));
  if (searchedNames.length === 0) return exact as (Image | MissingImage)[];

  const { files, directories } = await listPaths(root);
  const sharedCount = countSharedDirectories(names.filter((name) => /[\\/]/.test(name)));
  const createFinder = (entries: PathEntry[]) => createLooseFinder(entries, searchedNames, sharedCount);
  const findFile = createFinder(files);
  const getFilteredFinder = memoize(() => {
    const skipReasons = filter?.getSkipReasons(files.map(({ id }) => id));
    return skipReasons?.size ? createFinder(files.filter(({ id }) => !skipReasons.has(id))) : findFile;
  });
  const getDirectoryFinder = memoize(() => createFinder(directories));
  const getIdDiagnoser = memoize(() => createIdDiagnoser([...files, ...directories].map(({ id }) => id)));

  async function locateImage(name: string, exactMatch?: Image | MissingImage): Promise<Image | MissingImage> {
    if (exactMatch && (name === "" || "id" in exactMatch)) return exactMatch;
    let file = findFile(name);
    if (file === SEVERAL) file = getFilteredFinder()(name) ?? SEVERAL;
    if (file === SEVERAL) return { reason: "several images have this name", detail: name };
    if (file !== undefined) return createImage(root, file);
    const directory = exactMatch ? undefined : getDirectoryFinder()(name);
    if (directory === SEVERAL) return { reason: "several directories have this name", detail: name };
    const match = directory === undefined ? exactMatch : await finder.readDirectory(directory);
    if (match) return "id" in match ? match : { ...match, detail: name };
    const { reason = IMAGE_NOT_FOUND, similarName } = getIdDiagnoser()(name) ?? {};
    return { reason, detail: similarName ? `${name}, but there is ${similarName}` : name };
  }
  return pMap(names, (name, row) => locateImage(name, exact[row]), { concurrency: FILE_CONCURRENCY });
}
