import { readdir, statSync } from "node:fs";
import { stat } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import { LRUCache } from "lru-cache";
import { IMAGE_EXTENSIONS } from "../../core/image";
import type { ImageFilter } from "./exclude";
import { IGNORED_NAME, resolvePath } from "./files";
import { createImage, listImageNames, removeExtension } from "./images";
import { isSeries } from "./series";
import type { Image, MissingImage } from "./source";
import { nameImages } from "./views";

type EntryKind = "file" | "directory" | "link";

/** This many directory listings are cached. Tables are mostly sorted by directory. */
const CACHED_LISTINGS = 2000;

/** Takes two thirds of the CPU time of the one in fs/promises, and MIMIC-CXR has a directory for every study. */
const readEntries = promisify(readdir);

/** After this many directories of a few entries, one `stat` for each file is several times faster than listing them. */
const MAX_SMALL_LISTINGS = 100;
const SMALL_LISTING_SIZE = 8;

/** On other platforms `stat` ignores letter case, and so would not give the file's own name. */
function isLinuxFile(file: string): boolean {
  try {
    return process.platform === "linux" && statSync(file, { throwIfNoEntry: false })?.isFile() === true;
  } catch {
    return false;
  }
}

async function getLinkKind(link: string): Promise<EntryKind | undefined> {
  const stats = await stat(link).catch(() => undefined);
  return stats && (stats.isDirectory() ? "directory" : "file");
}

/** Finds paths under `root` in directory listings, which, unlike `stat`, are case-sensitive on every file system. */
export class ExactFinder {
  private readonly listings = new LRUCache<string, Promise<Map<string, EntryKind>>>({ max: CACHED_LISTINGS });
  private hasMissingDirectory = false;
  private smallListingCount = 0;

  constructor(
    private readonly root: string,
    private readonly filter?: ImageFilter,
  ) {}

  /** `name` may lack its extension, and may start with the root's own name, as CheXpert's paths do. */
  async find(name: string): Promise<Image | MissingImage | undefined> {
    const rootName = path.basename(this.root);
    const hasRootPrefix = name.startsWith(`${rootName}/`) && !(await this.list(this.root)).has(rootName);
    const file = resolvePath(this.root, hasRootPrefix ? name.slice(rootName.length + 1) : name);
    if (this.smallListingCount > MAX_SMALL_LISTINGS && isLinuxFile(file)) return createImage(this.root, file);
    const listing = await this.list(path.dirname(file));
    const baseName = path.basename(file);
    const kind = listing.get(baseName) === "link" ? await getLinkKind(file) : listing.get(baseName);
    if (kind === "file") return createImage(this.root, file);
    if (removeExtension(baseName) === baseName) {
      const [extension, another] = IMAGE_EXTENSIONS.filter((ending) => listing.has(baseName + ending));
      if (extension) return another ? undefined : createImage(this.root, file + extension);
    }
    return kind && this.readDirectory(file);
  }

  /** A DICOM series is one image. Any other directory gives each image directly in it. */
  async readDirectory(directory: string): Promise<Image | MissingImage> {
    const entries = [...(await this.list(directory))];
    const files = entries.flatMap(([name, kind]) => (kind === "directory" || IGNORED_NAME.test(name) ? [] : name));
    const names = await listImageNames({ directory, files: files.sort() });
    const image = createImage(this.root, directory);
    if (await isSeries(directory, names)) return image;
    const images = names.map((name) => createImage(this.root, path.join(directory, name)));
    const skipReasons = this.filter?.getSkipReasons(images.map(({ id }) => id));
    const views = images.flatMap(({ id, sources }) => (skipReasons?.has(id) ? [] : { id, source: sources.image! }));
    return views.length > 0
      ? { id: image.id, sources: nameImages(views) }
      : { reason: "row names a directory without images" };
  }

  private list(directory: string): Promise<Map<string, EntryKind>> {
    const listing = this.listings.get(directory) ?? this.readListing(directory);
    this.listings.set(directory, listing);
    return listing;
  }

  private async readListing(directory: string): Promise<Map<string, EntryKind>> {
    // In a partial download most directories are missing, and the parent's listing is cheaper than a failing call.
    if (this.hasMissingDirectory && directory.startsWith(this.root + path.sep)) {
      const siblings = await this.list(path.dirname(directory));
      if (!siblings.has(path.basename(directory))) return new Map();
    }
    const entries = await readEntries(directory, { withFileTypes: true }).catch(() => {
      this.hasMissingDirectory = true;
      return [];
    });
    if (entries.length <= SMALL_LISTING_SIZE) this.smallListingCount++;
    return new Map(
      entries.map((entry) => [
        entry.name,
        entry.isDirectory() ? "directory" : entry.isSymbolicLink() ? "link" : "file",
      ]),
    );
  }
}
