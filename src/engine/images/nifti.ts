import { createHash } from "node:crypto";
import { createReadStream, existsSync } from "node:fs";
import { pipeline, type Readable } from "node:stream";
import { createGunzip } from "node:zlib";
import { NIFTI1, NIFTI2 } from "nifti-reader-js";
import {
  checkBytes,
  checkPixels,
  checkSelection,
  createDamagedError,
  createTruncatedError,
  createUnsupportedError,
  MIB,
} from "./errors";
import { readInto } from "./files";
import { inferUnits } from "./hounsfield";
import { createFrame, type Frame, type Image, type StackSelection } from "./image";
import { extractRgb, type Samples, swapBytes } from "./samples";
import { inferAcquiredPlane } from "./nifti-plane";
import { isGzip, readHead } from "./sniff";
import { extractSlice, findPatientAxes, getViewingAxes } from "./voxel-grid";

interface VoxelType {
  size: number;
  /** Samples per voxel, for the colour types. */
  channels?: number;
  view(buffer: ArrayBuffer): Samples;
}

/** By the datatype codes of nifti1.h. */
const VOXEL_TYPES: Partial<Record<number, VoxelType>> = {
  2: { size: 1, view: (buffer) => new Uint8Array(buffer) },
  4: { size: 2, view: (buffer) => new Int16Array(buffer) },
  8: { size: 4, view: (buffer) => new Int32Array(buffer) },
  16: { size: 4, view: (buffer) => new Float32Array(buffer) },
  64: { size: 8, view: (buffer) => new Float64Array(buffer) },
  128: { size: 1, channels: 3, view: (buffer) => new Uint8Array(buffer) },
  256: { size: 1, view: (buffer) => new Int8Array(buffer) },
  512: { size: 2, view: (buffer) => new Uint16Array(buffer) },
  768: { size: 4, view: (buffer) => new Uint32Array(buffer) },
  1024: { size: 8, view: (buffer) => convertToFloats(new BigInt64Array(buffer)) },
  1280: { size: 8, view: (buffer) => convertToFloats(new BigUint64Array(buffer)) },
  2304: { size: 1, channels: 4, view: (buffer) => new Uint8Array(buffer) },
};

const NIFTI1_BYTES = 348;
const NIFTI2_BYTES = 540;

/** Converts in place, since a volume can be large. */
function convertToFloats(integers: BigInt64Array | BigUint64Array): Float64Array {
  const floats = new Float64Array(integers.buffer);
  for (let i = 0; i < floats.length; i++) floats[i] = Number(integers[i]);
  return floats;
}

/** Yields at most `length` uncompressed bytes from offset `start`. It inflates no further, which bounds a gzip bomb. */
async function* streamRange(file: string, gzipped: boolean, start: number, length: number): AsyncGenerator<Buffer> {
  const chunkSize = Math.min(Math.max(length, 4096), 4 * MIB);
  const stored = createReadStream(file, { highWaterMark: chunkSize, start: gzipped ? 0 : start });
  // An error in either stream reaches the loop below through the last one.
  const stream: Readable = gzipped ? pipeline(stored, createGunzip({ chunkSize }), () => undefined) : stored;
  let position = gzipped ? -start : 0;
  try {
    for await (const chunk of stream as AsyncIterable<Buffer>) {
      yield chunk.subarray(Math.max(-position, 0), length - position);
      position += chunk.length;
      if (position >= length) return;
    }
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "Z_BUF_ERROR") throw error;
  }
}

async function readRange(file: string, gzipped: boolean, start: number, length: number): Promise<Buffer<ArrayBuffer>> {
  const bytes = Buffer.from(new ArrayBuffer(length));
  let byteCount = 0;
  if (gzipped)
    for await (const chunk of streamRange(file, true, start, length)) byteCount += chunk.copy(bytes, byteCount);
  else byteCount = readInto(bytes, file, start);
  if (byteCount < length) throw createTruncatedError("it ends before the last voxel of the volume");
  return bytes;
}

async function readHeader(file: string, gzipped: boolean) {
  const head = await readRange(file, gzipped, 0, NIFTI1_BYTES);
  const isNifti1 = head.readInt32LE() === NIFTI1_BYTES || head.readInt32BE() === NIFTI1_BYTES;
  // Four appended zeros declare that no extensions follow, so the library does not read past the header.
  const padded = Buffer.concat([isNifti1 ? head : await readRange(file, gzipped, 0, NIFTI2_BYTES), Buffer.alloc(4)]);
  const view = new DataView(new Uint8Array(padded).buffer);
  const header = isNifti1 ? new NIFTI1() : new NIFTI2();
  header.readHeader(view.buffer);
  // The library's own affine can prefer the qform, so the sform is read here.
  const readSform = (row: number, column: number) =>
    isNifti1
      ? view.getFloat32(280 + (row * 4 + column) * 4, header.littleEndian)
      : view.getFloat64(400 + (row * 4 + column) * 8, header.littleEndian);
  const getAffineEntry = (row: number, column: number) => {
    if (header.sform_code > 0) return readSform(row, column);
    if (header.qform_code > 0) return header.getQformMat()[row]![column]!;
    // With no orientation given, Analyze's convention holds, as in nibabel: the first axis runs to the left.
    return row === column ? Math.abs(header.pixDims[row + 1] || 1) * (row === 0 ? -1 : 1) : 0;
  };
  const axisSteps = [0, 1, 2].map((column) => [0, 1, 2].map((row) => getAffineEntry(row, column)));
  const isPair = padded[isNifti1 ? 345 : 5] === "i".charCodeAt(0);
  // Bits 4 and 5 of dim_info hold the slice axis, counted from 1, or 0 if it is unknown.
  const sliceAxis = ((padded[isNifti1 ? 39 : 524]! >> 4) & 3) - 1;
  return { header, axisSteps, sliceAxis, isPair, headerBytes: padded };
}

/** The voxels of a `.hdr` lie in the `.img` beside it. */
function findVoxelFile(headerFile: string): string {
  const file = headerFile.replace(/\.hdr(\.gz)?$/i, ".img");
  const found = [file, `${file}.gz`].find((name) => name !== headerFile && existsSync(name));
  if (!found) throw createDamagedError("it is a NIfTI header with no .img file beside it");
  return found;
}

/** Opens one volume of a NIfTI-1 or NIfTI-2 file, as slices in one plane. */
export async function openNifti(file: string, selection: StackSelection): Promise<Image> {
  const gzipped = isGzip(await readHead(file));
  const { header, axisSteps, sliceAxis, isPair, headerBytes } = await readHeader(file, gzipped);
  const type = VOXEL_TYPES[header.datatypeCode];
  if (!type) throw createUnsupportedError(`NIfTI datatype ${header.datatypeCode}`);
  const { size, channels = 1 } = type;
  const shape = [1, 2, 3].map((axis) => (axis <= header.dims[0]! ? header.dims[axis]! : 1));
  if (!shape.every((side) => side >= 1)) throw createDamagedError(`its size is given as ${shape.join(" × ")}`);
  const anatomicalAxes = findPatientAxes(shape, axisSteps, sliceAxis);
  const plane = selection.plane ?? inferAcquiredPlane(anatomicalAxes);
  const axes = getViewingAxes(anatomicalAxes, plane);
  const [{ length: width, spacing: pixelWidth }, { length: height, spacing: pixelHeight }, { length: frameCount }] =
    axes;
  checkPixels(width, height);

  const start = Math.max(Math.floor(header.vox_offset) || 0, isPair ? 0 : headerBytes.length);
  const length = width * height * frameCount * channels * size;
  checkBytes("the volume", start + length);
  const stackCount = header.dims.slice(4, header.dims[0]! + 1).reduce((count, side) => count * Math.max(side, 1), 1);
  const volumeStart = start + (checkSelection("stack", selection.stack, stackCount) - 1) * length;
  const voxelFile = isPair ? findVoxelFile(file) : file;
  const isVoxelFileGzipped = isPair ? voxelFile.endsWith(".gz") : gzipped;
  const bytes = await readRange(voxelFile, isVoxelFileGzipped, volumeStart, length);
  if (!header.littleEndian) swapBytes(bytes, size);
  const voxels = type.view(bytes.buffer);

  const { scl_slope: slope, scl_inter: intercept } = header;
  const modality = slope !== 0 && Number.isFinite(slope) ? { slope, intercept: intercept || 0 } : undefined;
  const units = inferUnits(voxels, modality);
  const aspect = pixelHeight / pixelWidth;
  const readFrame = (index: number): Frame => {
    const values = extractSlice(voxels, channels, axes, index);
    if (channels === 1) return { width, height, aspect, values, modality, ...units };
    return {
      ...createFrame({ width, height, channels: 3, data: extractRgb(values as Uint8Array, channels) }),
      aspect,
    };
  };
  const computeContentHash = async () => {
    const hash = createHash("sha256").update(headerBytes).update(bytes);
    if (stackCount > 1) {
      const laterStacks = streamRange(voxelFile, isVoxelFileGzipped, start + length, (stackCount - 1) * length);
      for await (const chunk of laterStacks) hash.update(chunk);
    }
    return hash.digest("hex");
  };
  const defaultIndex = Math.floor(frameCount / 2);
  return {
    format: "nifti",
    frameCount,
    defaultIndex,
    plane,
    axisSteps,
    stackCount,
    byteCount: length,
    readFrame,
    computeContentHash,
  };
}
