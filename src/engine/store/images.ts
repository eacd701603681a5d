import { createHash } from "node:crypto";
import { readdirSync, statSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import type { Case } from "../../core/case";
import { UserError } from "../../core/errors";
import { ImageInfo, type ImageSource, type RenderView } from "../../core/image";
import { mapSourcePath } from "../files/paths";
import { computeHash } from "../hash";
import type { Renderer } from "../images/renderer";
import type { Store } from "./store";

/** Enters run ids and this cache's keys. Raise it with any change to the pixels that a source and a view give. */
export const RENDER_REVISION = 2;

/** An image whose hash is known, and whose pixels are decoded only if they are needed. */
export interface ImageRef {
  /** The name of its source in the case. The slices of a volume share one. */
  name: string;
  info: ImageInfo;
  png: () => Promise<Uint8Array>;
}

/** All that a model gets of one case in one view. */
export interface ImageSet {
  /** The set's hash, under which its calls are stored; then, if there are several sources, each one's. */
  hashes: string[];
  images: ImageRef[];
}

/** Changes whenever the source's bytes may have. The change time catches a copy that keeps size and date. */
export function getFileFingerprint(source: ImageSource): string {
  if (source.kind === "blank") return "";
  const getFingerprint = (file: string, isRoot: boolean): string => {
    const stats = statSync(file);
    if (isRoot && stats.isDirectory())
      return computeHash(readdirSync(file).map((name) => getFingerprint(path.join(file, name), false)));
    return `${stats.size}/${stats.mtimeMs}/${stats.ctimeMs}`;
  };
  try {
    return getFingerprint(source.path, true);
  } catch {
    // The renderer says what is wrong with it.
    return "unreadable";
  }
}

/** One hash stays as it is, so that a case of one image keeps the calls and seeds that it has in store format 1. */
export const combineHashes = (hashes: readonly string[]) =>
  hashes.length === 1 ? hashes[0]! : createHash("sha256").update(hashes.join()).digest("hex");

function createImageSet(imagesBySource: ImageRef[][]): ImageSet {
  const hashes = imagesBySource.map((images) => combineHashes(images.map(({ info }) => info.hash)));
  return { hashes: hashes.length === 1 ? hashes : [combineHashes(hashes), ...hashes], images: imagesBySource.flat() };
}

const IndexEntry = z.object({ infos: z.array(ImageInfo) });
const KeptInfo = ImageInfo.extend({ name: z.string().default("image") });

/** Remembers which images a source and a view give, so that a rerun decodes nothing. */
export class ImageCache {
  constructor(
    private readonly store: Store,
    private readonly renderer: Renderer,
  ) {}

  private getIndexFile(source: ImageSource, view: RenderView): string {
    const key = computeHash([
      RENDER_REVISION,
      mapSourcePath(source, (file) => this.store.toStoredPath(file)),
      getFileFingerprint(source),
      view,
    ]);
    return this.store.getPath("sources", key.slice(0, 2), `${key}.json`);
  }

  /** Marks an image's entries, so that it can be forgotten after it has been changed or deleted. */
  getFileTag(file: string): string {
    return computeHash(this.store.toStoredPath(file));
  }

  /** Marks the entries of every image below `directory`, for the same purpose. */
  getDirectoryTag(directory: string): string {
    return computeHash(this.store.toStoredPath(directory)).slice(0, 16);
  }

  private readonly directoryTags = new Map<string, string[]>();

  private listAncestorTags(file: string): string[] {
    const directory = path.dirname(file);
    if (directory === file) return [];
    if (!this.directoryTags.has(directory))
      this.directoryTags.set(directory, [this.getDirectoryTag(directory), ...this.listAncestorTags(directory)]);
    return this.directoryTags.get(directory)!;
  }

  getTags(source: ImageSource) {
    return source.kind === "blank"
      ? {}
      : { of: this.getFileTag(source.path), directoryTags: this.listAncestorTags(source.path) };
  }

  private async render(name: string, source: ImageSource, { ctWindow, ...view }: RenderView): Promise<ImageRef[]> {
    const images = await this.renderer.renderAll(source, view, { ctWindow });
    return images.map(({ info, png }) => ({ name, info, png: () => Promise.resolve(png) }));
  }

  private findSourceImages(
    name: string,
    source: ImageSource,
    view: RenderView,
    indexFile = this.getIndexFile(source, view),
  ): ImageRef[] | undefined {
    let rendering: Promise<ImageRef[]> | undefined;
    const getPng = async (hash: string) => {
      const image = (await (rendering ??= this.render(name, source, view))).find(({ info }) => info.hash === hash);
      if (!image) throw createChangedError();
      return image.png();
    };
    return this.store
      .readJson(indexFile, IndexEntry)
      ?.infos.map((info) => ({ name, info, png: () => getPng(info.hash) }));
  }

  /** A case's images, if all have been rendered before. */
  find(sources: Case["images"], view: RenderView): ImageSet | undefined {
    const images = Object.entries(sources).map(([name, source]) => this.findSourceImages(name, source, view));
    return images.every((each) => each !== undefined) ? createImageSet(images) : undefined;
  }

  async get(sources: Case["images"], view: RenderView): Promise<ImageSet> {
    const getSourceImages = async ([name, source]: [string, ImageSource]) => {
      const indexFile = this.getIndexFile(source, view);
      const known = this.findSourceImages(name, source, view, indexFile);
      if (known) return known;
      const images = await this.render(name, source, view);
      const infos = images.map(({ info }) => info);
      const entry = { hash: combineHashes(infos.map(({ hash }) => hash)), infos, ...this.getTags(source) };
      this.store.tryWrite(() => this.store.write(indexFile, JSON.stringify(entry)));
      return images;
    };
    return createImageSet(await Promise.all(Object.entries(sources).map(getSourceImages)));
  }

  /** Today's images, without a word of them in the store. */
  async preview(sources: Case["images"], view: RenderView): Promise<ImageSet> {
    return createImageSet(
      await Promise.all(Object.entries(sources).map(([name, source]) => this.render(name, source, view))),
    );
  }

  private getKeptFile(hash: string, index: number, extension: "png" | "json"): string {
    return path.join(this.store.getImageDirectory(hash), `picture${index === 0 ? "" : `-${index + 1}`}.${extension}`);
  }

  /** A run on one case keeps its images, so that it opens even after the files have moved. */
  async keep({ hashes: [hash = ""], images }: ImageSet): Promise<void> {
    if (this.store.read(this.getKeptFile(hash, 0, "json"))) return;
    // The first is written last, and so marks a set as whole.
    for (const [index, { name, info, png }] of [...images.entries()].reverse()) {
      const bytes = await png();
      this.store.tryWrite(() => {
        this.store.write(this.getKeptFile(hash, index, "png"), bytes);
        this.store.write(this.getKeptFile(hash, index, "json"), JSON.stringify({ ...info, name }));
      });
    }
  }

  private findKept(hash: string): ImageRef[] {
    const images: ImageRef[] = [];
    for (;;) {
      const kept = this.store.readJson(this.getKeptFile(hash, images.length, "json"), KeptInfo);
      const png = kept && this.store.read(this.getKeptFile(hash, images.length, "png"));
      if (!png) return images;
      const { name, ...info } = kept;
      images.push({ name, info, png: () => Promise.resolve(png) });
    }
  }

  /** The set with this hash, or an error if the sources no longer give it. With no hash, today's. */
  async getAsSent(hash: string | undefined, sources: Case["images"], view: RenderView): Promise<ImageSet> {
    const kept = hash ? this.findKept(hash) : [];
    if (kept.length > 0) {
      // Other files may give the same pixels, so the info of these files goes first.
      const own = this.find(sources, view);
      return {
        hashes: [hash!],
        images: own?.hashes[0] === hash ? kept.map(({ png }, index) => ({ ...own!.images[index]!, png })) : kept,
      };
    }
    const set = await this.preview(sources, view);
    if (hash === undefined || set.hashes[0] === hash) return set;
    // A run of format 1 read one slice of a volume.
    const [source] = Object.values(sources);
    const { info, png } = await this.renderer.render(source!, view);
    if (info.hash !== hash) throw createChangedError();
    return { hashes: [hash], images: [{ name: "image", info, png: () => Promise.resolve(png) }] };
  }
}

const createChangedError = () =>
  new UserError("badImage", "The image has changed since it was read.", "Run again to read the new one.");
