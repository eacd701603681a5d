import { open } from "node:fs/promises";
import { pipeline } from "node:stream";
import { createInflateRaw } from "node:zlib";
import { getErrorMessage, UserError } from "../../core/errors";

/** One `.npy` member of an `.npz` archive: its byte range, and whether they are deflated. */
interface Member {
  path: string;
  start: number;
  storedBytes: number;
  deflated: boolean;
}

export interface NpyArray extends Member {
  name: string;
  /** NumPy's type string, such as `|u1` or `<i8`. */
  dtype: string;
  shape: number[];
  fortranOrder: boolean;
  headerBytes: number;
}

const CHUNK_BYTES = 1 << 20;

/** NumPy's own limit. */
const MAX_HEADER_BYTES = 10_000;
const MAX_ARRAYS = 1000;

export function createArchiveError(path: string, cause: unknown): UserError {
  if (cause instanceof UserError) return cause;
  const message = `${path} cannot be read as a NumPy archive: ${getErrorMessage(cause)}.`;
  return new UserError("badData", message, "Check the path, or download or save the file again.", { cause });
}

export async function readRange(path: string, position: number, length: number): Promise<Buffer> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, position);
    if (bytesRead < length) throw new Error("it ends early");
    return buffer;
  } finally {
    await file.close();
  }
}

/** The file is open only during each read, so an idle or discarded cursor holds no file descriptor. */
async function* readStoredChunks({ path, start, storedBytes }: Member): AsyncGenerator<Buffer> {
  for (let offset = 0; offset < storedBytes; offset += CHUNK_BYTES)
    yield await readRange(path, start + offset, Math.min(CHUNK_BYTES, storedBytes - offset));
}

/** Reads forwards through a member's bytes, inflating them as it goes. */
export class Cursor {
  position = 0;
  private chunk: Buffer = Buffer.alloc(0);
  private readonly chunks: AsyncIterator<Buffer, unknown>;

  constructor(member: Member) {
    const stored = readStoredChunks(member);
    // A failure destroys the inflater, which propagates it to the reader.
    this.chunks = member.deflated
      ? pipeline(stored, createInflateRaw({ chunkSize: CHUNK_BYTES / 4 }), () => {})[Symbol.asyncIterator]()
      : stored;
  }

  async read(length: number): Promise<Buffer> {
    const bytes = Buffer.alloc(length);
    await this.advance(length, bytes);
    return bytes;
  }

  async advance(length: number, into?: Buffer): Promise<void> {
    for (let done = 0; done < length;) {
      if (this.chunk.length === 0) {
        const next = await this.chunks.next();
        if (next.done) throw new Error("an array ends early");
        this.chunk = next.value;
      }
      const step = Math.min(length - done, this.chunk.length);
      into?.set(this.chunk.subarray(0, step), done);
      this.chunk = this.chunk.subarray(step);
      this.position += step;
      done += step;
    }
  }
}

async function listMembers(path: string): Promise<Map<string, Member>> {
  const { openPromise } = await import("yauzl");
  const zip = await openPromise(path, { autoClose: false });
  try {
    const members = new Map<string, Member>();
    for await (const entry of zip.eachEntry()) {
      if (!entry.fileName.endsWith(".npy")) continue;
      if (members.size === MAX_ARRAYS) throw new Error(`it holds more than the limit of ${MAX_ARRAYS} arrays`);
      if (!entry.canDecodeFileData())
        throw new Error("it is encrypted, or compressed in a way that NumPy does not use");
      const { fileDataStart: start } = await zip.readLocalFileHeaderPromise(entry, { minimal: true });
      const member = { path, start, storedBytes: entry.compressedSize, deflated: entry.compressionMethod !== 0 };
      members.set(entry.fileName.slice(0, -".npy".length), member);
    }
    return members;
  } finally {
    zip.close();
  }
}

async function readHeader(name: string, member: Member): Promise<NpyArray> {
  const cursor = new Cursor(member);
  const magic = await cursor.read(8);
  if (magic.toString("latin1", 0, 6) !== "\x93NUMPY") throw new Error(`${name} is not an array`);
  const lengthBytes = magic[6] === 1 ? 2 : 4;
  const length = (await cursor.read(lengthBytes)).readUIntLE(0, lengthBytes);
  const header = length > MAX_HEADER_BYTES ? "" : (await cursor.read(length)).toString("latin1");
  const shape = /'shape':\s*\(([\d\s,L]*)\)/.exec(header)?.[1];
  if (shape === undefined) throw new Error(`the header of ${name} is damaged`);
  return {
    ...member,
    name,
    dtype: /'descr':\s*'([^']*)'/.exec(header)?.[1] ?? "records",
    shape: (shape.match(/\d+/g) ?? []).map(Number),
    fortranOrder: /'fortran_order':\s*True/.test(header),
    headerBytes: cursor.position,
  };
}

/** The arrays of an archive by name. Only their headers are read. */
export async function listArrays(path: string): Promise<Map<string, NpyArray>> {
  try {
    const arrays = new Map<string, NpyArray>();
    for (const [name, member] of await listMembers(path)) arrays.set(name, await readHeader(name, member));
    return arrays;
  } catch (error) {
    throw createArchiveError(path, error);
  }
}

export function getArray(arrays: Map<string, NpyArray>, name: string, path: string): NpyArray {
  const array = arrays.get(name);
  if (array) return array;
  throw new UserError(
    "badData",
    `${path} has no array named ${name}. It has: ${[...arrays.keys()].join(", ") || "none"}.`,
    'Choose another part with "split:", or save it as np.savez(file, test_images=..., test_labels=...).',
  );
}

const NUMBER_READERS: Record<string, (view: DataView, index: number, little: boolean) => number> = {
  b1: (view, index) => view.getUint8(index),
  u1: (view, index) => view.getUint8(index),
  i1: (view, index) => view.getInt8(index),
  u2: (view, index, little) => view.getUint16(index, little),
  i2: (view, index, little) => view.getInt16(index, little),
  u4: (view, index, little) => view.getUint32(index, little),
  i4: (view, index, little) => view.getInt32(index, little),
  u8: (view, index, little) => Number(view.getBigUint64(index, little)),
  i8: (view, index, little) => Number(view.getBigInt64(index, little)),
  f4: (view, index, little) => view.getFloat32(index, little),
  f8: (view, index, little) => view.getFloat64(index, little),
};

const MAX_ROWS = 2_000_000;
const MAX_NUMBERS = 40_000_000;

/** Reads a whole array of one or two dimensions, such as labels, as rows. */
export async function readRows(array: NpyArray): Promise<number[][]> {
  const read = /^.[a-z]\d$/.test(array.dtype) && NUMBER_READERS[array.dtype.slice(1)];
  const [rows = 0, columns = 1, ...further] = array.shape;
  const message = `${array.name} in ${array.path} has type ${array.dtype} and shape (${array.shape.join(", ")}).`;
  if (!read || further.length > 0 || columns === 0)
    throw new UserError("badData", message, "Save the labels as integers, one row for each image.");
  if (rows > MAX_ROWS || rows * columns > MAX_NUMBERS)
    throw new UserError("badData", message, `Keep to the limit of ${MAX_ROWS} rows and ${MAX_NUMBERS} labels.`);
  const size = Number(array.dtype.slice(2));
  const bytes = await new Cursor(array).read(array.headerBytes + rows * columns * size).catch((error: unknown) => {
    throw createArchiveError(array.path, error);
  });
  const view = new DataView(bytes.buffer, bytes.byteOffset + array.headerBytes);
  return Array.from({ length: rows }, (_, row) =>
    Array.from({ length: columns }, (_, column) => {
      const index = array.fortranOrder ? column * rows + row : row * columns + column;
      return read(view, index * size, !array.dtype.startsWith(">"));
    }),
  );
}
