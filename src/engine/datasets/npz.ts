import { stat } from "node:fs/promises";
import { LRUCache } from "lru-cache";
import { UserError } from "../../core/errors";
import { MAX_PIXELS } from "../images/errors";
import { createArchiveError, Cursor, getArray, listArrays, type NpyArray, readRange } from "./npy";

interface ImageShape {
  width: number;
  height: number;
  channels: 1 | 3;
}

const MAX_SIDE = 16_384;

/** Of each deflated array, this many bytes of recent images are kept. */
const RECENT_BYTES = 32 << 20;

/** A request that goes backwards starts a new cursor, so that the study's sequential pass keeps its position. */
const MAX_CURSORS = 4;

export function getImageShape({ name, path, shape, dtype, fortranOrder }: NpyArray): ImageShape {
  const createError = (problem: string, remedy: string) =>
    new UserError("badData", `${name} in ${path} ${problem}.`, remedy);
  const [, height = 0, width = 0, channels = 1] = shape;
  const sized = [height, width].every((side) => side > 0 && side <= MAX_SIDE);
  if (!sized || shape.length > 4 || (channels !== 1 && channels !== 3))
    throw createError(
      `has shape (${shape.join(", ")}), which is not a stack of 2D images`,
      `Save it as (images, height, width) or (images, height, width, 3), with sides up to ${MAX_SIDE}.`,
    );
  if (width * height > MAX_PIXELS)
    throw createError(`has images over the limit of ${MAX_PIXELS / 1e6} megapixels`, "Save them at a smaller size.");
  if (dtype.slice(1) !== "u1")
    throw createError(`has type ${dtype}`, "Scale the values to 0-255 and save them as uint8.");
  if (fortranOrder) throw createError("is in Fortran order", "Save np.ascontiguousarray(images) instead.");
  return { width, height, channels };
}

class ImageStack {
  readonly shape: ImageShape;
  private readonly imageBytes: number;
  private readonly recent = new LRUCache<number, Buffer>({
    maxSize: RECENT_BYTES,
    sizeCalculation: (image) => image.length,
  });
  /** The most recently used comes first. */
  private cursors: Cursor[] = [];
  private readonly waiting: { index: number; resolve: (image: Promise<Buffer>) => void }[] = [];
  private serving = false;

  constructor(private readonly array: NpyArray) {
    this.shape = getImageShape(array);
    this.imageBytes = this.shape.width * this.shape.height * this.shape.channels;
  }

  async read(index: number): Promise<Buffer> {
    const { name, path, shape, deflated, start, storedBytes } = this.array;
    if (index >= shape[0]!) {
      const message = `${name} in ${path} holds ${shape[0]} images, so it has none at index ${index}.`;
      throw new UserError("badData", message, "If the archive has changed, run the study again.");
    }
    if (!deflated) {
      if (this.getOffset(index + 1) > storedBytes) throw new Error("an array ends early");
      return readRange(path, start + this.getOffset(index), this.imageBytes);
    }
    return (
      this.recent.get(index) ??
      new Promise((resolve) => {
        this.waiting.push({ index, resolve });
        if (!this.serving) void this.serve();
      })
    );
  }

  private getOffset(index: number): number {
    return this.array.headerBytes + index * this.imageBytes;
  }

  /** Requests that wait together are served in ascending order, and so share one pass. */
  private async serve(): Promise<void> {
    this.serving = true;
    while (this.waiting.length > 0)
      for (const { index, resolve } of this.waiting.splice(0).sort((a, b) => a.index - b.index)) {
        const image = this.inflate(index);
        resolve(image);
        await Promise.allSettled([image]);
      }
    this.serving = false;
  }

  private async inflate(index: number): Promise<Buffer> {
    let image = this.recent.get(index);
    if (image) return image;
    const behind = this.cursors.filter(({ position }) => position <= this.getOffset(index));
    const cursor = behind.sort((a, b) => b.position - a.position)[0] ?? new Cursor(this.array);
    // It returns to the pool only after a successful read.
    this.cursors = this.cursors.filter((other) => other !== cursor);
    // The images just before this one are kept, for requests that arrive slightly out of order.
    const lead = Math.floor(RECENT_BYTES / 2 / this.imageBytes);
    await cursor.advance(Math.max(0, this.getOffset(Math.max(0, index - lead)) - cursor.position));
    for (
      let nextIndex = (cursor.position - this.array.headerBytes) / this.imageBytes;
      nextIndex <= index;
      nextIndex++
    ) {
      image = await cursor.read(this.imageBytes);
      this.recent.set(nextIndex, image);
    }
    this.cursors = [cursor, ...this.cursors].slice(0, MAX_CURSORS);
    return image!;
  }
}

const stacks = new LRUCache<string, ImageStack, { path: string; array: string }>({
  max: 4,
  ignoreFetchAbort: true,
  fetchMethod: async (_key, _stale, { context: { path, array } }) =>
    new ImageStack(getArray(await listArrays(path), array, path)),
});

/** One image of an archive's array, as interleaved 8-bit rows that the caller owns. */
export async function readNpzImage(
  path: string,
  array: string,
  index: number,
): Promise<ImageShape & { data: Uint8Array }> {
  try {
    const { size, mtimeMs, ctimeMs, ino } = await stat(path);
    const key = JSON.stringify([path, array, size, mtimeMs, ctimeMs, ino]);
    const stack = await stacks.forceFetch(key, { context: { path, array } });
    return { ...stack.shape, data: new Uint8Array(await stack.read(index)) };
  } catch (error) {
    throw createArchiveError(path, error);
  }
}
