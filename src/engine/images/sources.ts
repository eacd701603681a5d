import { stat } from "node:fs/promises";
import { LRUCache } from "lru-cache";
import type { ImageSource, View } from "../../core/image";
import { readNpzImage } from "../datasets/npz";
import { openDirectory } from "./directory";
import { checkSelection, ImageDecodeError, MIB } from "./errors";
import { getSourceFingerprint, readFileBytes } from "./files";
import { readFrames } from "./frames";
import {
  createFrame,
  createSingleFrameImage,
  type Frame,
  getFrameSamples,
  type Image,
  isUniformFrame,
  type StackSelection,
} from "./image";
import { SMALLEST_DEFAULT_SIDE } from "./layout";
import { openNifti } from "./nifti";
import { openFileBytes } from "./open-file";
import { detectFormat, readHead } from "./sniff";
import { resliceImage } from "./voxel-grid";

type StoredSource = Exclude<ImageSource, { kind: "blank" }>;

const CACHE_BYTES = 512 * MIB;
const cache = new LRUCache<string, { fingerprint: string; image: Image }>({ max: 16, maxSize: CACHE_BYTES });
const defaultIndices = new WeakMap<Image, number>();

export function openBlankImage(size?: View["size"]): Image {
  const side = typeof size === "number" ? size : SMALLEST_DEFAULT_SIDE;
  const values = new Uint8Array(side * side).fill(128);
  return createSingleFrameImage("blank", { width: side, height: side, values, asIs: true });
}

async function openPath(file: string, selection: StackSelection): Promise<Image> {
  const stats = await stat(file);
  if (stats.isDirectory()) return openDirectory(file, selection);
  if (!stats.isFile()) throw new ImageDecodeError("it is not a regular file", "Save the image to a file first.");
  if (stats.size === 0) throw new ImageDecodeError("the file is empty", "Copy or download it again.");
  const format = detectFormat(await readHead(file));
  if (!format) {
    throw new ImageDecodeError(
      "it is not an image in a known format",
      "Choose a DICOM, NIfTI, PNG, JPEG, TIFF, BMP, WebP or GIF file.",
    );
  }
  return format === "nifti" ? openNifti(file, selection) : openFileBytes(format, await readFileBytes(file), selection);
}

/** Opens the stack of `source` that `selection` names, without the cache. */
export async function openSource(source: StoredSource, selection: StackSelection): Promise<Image> {
  const image =
    source.kind === "file"
      ? await openPath(source.path, selection)
      : createSingleFrameImage("npz", createFrame(await readNpzImage(source.path, source.array, source.index)));
  const { series = 1, stack, plane } = selection;
  if (!image.series && series !== 1) {
    throw new ImageDecodeError(
      `it has no series ${JSON.stringify(series)}`,
      "It is not a directory of DICOM series, so leave the series out.",
    );
  }
  checkSelection("stack", stack, image.stackCount);
  return plane && plane !== image.plane ? resliceImage(image, plane) : image;
}

/** Opens `source`, or returns it from the cache. It keeps its last frame, so that a new window or crop decodes nothing. */
export async function openCachedSource(source: StoredSource, { plane, stack, series }: View): Promise<Image> {
  const key = JSON.stringify([source, plane, stack, series]);
  const fingerprint = getSourceFingerprint(source.path);
  const cached = cache.get(key);
  if (cached?.fingerprint === fingerprint) return cached.image;
  const uncached = await openSource(source, { plane, stack, series });
  let last: { index: number; frame: Frame } | undefined;
  const image: Image = {
    ...uncached,
    async readFrame(index) {
      if (last?.index !== index) last = { index, frame: await uncached.readFrame(index) };
      // A source larger than the cache still stays open, alone.
      const size = Math.min(image.byteCount + getFrameSamples(last.frame).byteLength, CACHE_BYTES);
      cache.set(key, { fingerprint, image }, { size });
      return last.frame;
    },
  };
  return image;
}

async function findNearestNonUniformIndex(image: Image): Promise<number | undefined> {
  const { defaultIndex, frameCount } = image;
  for (let distance = 0; distance < frameCount; distance++) {
    for (const index of new Set([defaultIndex + distance, defaultIndex - distance])) {
      if (index >= 0 && index < frameCount && !(await readFrames(image, [index])).every(isUniformFrame)) return index;
    }
  }
  return undefined;
}

/** The index of the default frame of `image` or, if that is uniform, of the nearest frame that is not. */
export async function findDefaultIndex(image: Image): Promise<number> {
  const index = defaultIndices.get(image) ?? (await findNearestNonUniformIndex(image)) ?? image.defaultIndex;
  defaultIndices.set(image, index);
  return index;
}
