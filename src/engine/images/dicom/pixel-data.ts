import type { DataSet, Element, Fragment } from "dicom-parser";
import { checkPixels, createDamagedError, createTruncatedError, createUnsupportedError } from "../errors";
import { allocateSamples, copySamples, type Samples } from "../samples";
import { type DecodedFrame, getDecoder, type PixelFormat } from "./codecs";
import { type Dicom, getElementBytes, isBigEndian } from "./parse";
import { TAG } from "./tags";

/** One frame's samples, interleaved, with every pixel holding all its channels. */
export interface StoredFrame {
  samples: Samples;
  format: PixelFormat;
}

type FrameReader = (index: number) => DecodedFrame | Promise<DecodedFrame>;

function readFormat(tags: DataSet, element: Element): PixelFormat {
  const width = tags.uint16(TAG.Columns) ?? 0;
  const height = tags.uint16(TAG.Rows) ?? 0;
  checkPixels(width, height);
  const channels = tags.uint16(TAG.SamplesPerPixel) ?? 1;
  if (channels !== 1 && channels !== 3) throw createUnsupportedError(`DICOM with ${channels} samples a pixel`);
  const bitsAllocated = tags.uint16(TAG.BitsAllocated) ?? 0;
  const bitsStored = Math.min(tags.uint16(TAG.BitsStored) || bitsAllocated, bitsAllocated);
  const highBit = tags.uint16(TAG.HighBit) ?? -1;
  return {
    width,
    height,
    channels,
    bitsAllocated,
    bitsStored,
    highBit: highBit >= bitsStored && highBit < bitsAllocated ? highBit : bitsStored - 1,
    signed: element.tag !== TAG.PixelData || tags.uint16(TAG.PixelRepresentation) === 1,
    planar: tags.uint16(TAG.PlanarConfiguration) === 1,
    photometric: tags.string(TAG.PhotometricInterpretation) ?? (channels === 1 ? "MONOCHROME2" : "RGB"),
  };
}

/** Bits run on from frame to frame with no padding, least significant first. */
function unpackBits(bytes: Uint8Array, first: number, count: number): Uint8Array {
  const bits = new Uint8Array(count);
  for (let i = 0, bit = first; i < count; i++, bit++) bits[i] = (bytes[Math.floor(bit / 8)]! >> (bit % 8)) & 1;
  return bits;
}

function createNativeReader(tags: DataSet, element: Element, format: PixelFormat, frames: number): FrameReader {
  const { width, height, channels, bitsAllocated, photometric } = format;
  if (![1, 8, 16, 32, 64].includes(bitsAllocated))
    throw createUnsupportedError(`DICOM with ${bitsAllocated} bits allocated`);
  let bytes = getElementBytes(tags, element);
  // Files that were decompressed often keep the name YBR_FULL_422, though their chroma is not subsampled.
  const hasFullChroma = bytes.length * 8 >= width * height * channels * bitsAllocated * frames;
  const frameBits = width * height * (photometric.endsWith("_422") && !hasFullChroma ? 2 : channels) * bitsAllocated;
  const missing = Math.ceil((frameBits * frames) / 8) - bytes.length;
  if (missing > 0) throw createTruncatedError(`its pixel data is ${missing} bytes short`);
  if (isBigEndian(tags)) {
    const wordBits = element.vr === "OW" ? Math.max(bitsAllocated, 16) : bitsAllocated;
    const Word = wordBits === 64 ? BigUint64Array : wordBits === 32 ? Uint32Array : Uint16Array;
    if (wordBits > 8) bytes = new Uint8Array(copySamples<ArrayBufferView>(bytes, Word, true).buffer);
  }
  return (index) =>
    bitsAllocated === 1
      ? { bytes: unpackBits(bytes, index * frameBits, frameBits), format: { ...format, bitsAllocated: 8 } }
      : { bytes: bytes.subarray((index * frameBits) / 8, ((index + 1) * frameBits) / 8), format };
}

/** Sorts fragments into frames (PS3.5 A.4): by count, by the offset table, or else by the codec's start marker. */
function groupFragments(file: Buffer, { fragments = [], basicOffsetTable = [] }: Element, frames: number) {
  if (frames === 1) return [fragments];
  if (frames === fragments.length) return fragments.map((fragment) => [fragment]);
  const offsets = new Set(basicOffsetTable);
  const readStartMarker = ({ position }: Fragment) => file.toString("hex", position, position + 3);
  const groups: Fragment[][] = [];
  for (const fragment of fragments) {
    const startsFrame =
      offsets.size === frames
        ? offsets.has(fragment.offset)
        : readStartMarker(fragment) === readStartMarker(fragments[0]!);
    if (startsFrame) groups.push([]);
    groups.at(-1)?.push(fragment);
  }
  return groups;
}

function createEncapsulatedReader(dicom: Dicom, element: Element, format: PixelFormat, frames: number): FrameReader {
  const decode = getDecoder(dicom.transferSyntax);
  const file = dicom.tags.byteArray as Buffer;
  const groups = groupFragments(file, element, frames);
  if (groups.length < frames) throw createTruncatedError(`it holds ${groups.length} of its ${frames} frames`);
  return async (index) => {
    const parts = groups[index]!.map(({ position, length }) => file.subarray(position, position + length));
    const decoded = await decode(Buffer.concat(parts), format);
    if (decoded.format.bitsAllocated !== 1) return decoded;
    const count = Math.min(format.width * format.height, decoded.bytes.length * 8);
    return { bytes: unpackBits(decoded.bytes, 0, count), format: { ...format, bitsAllocated: 8 } };
  };
}

/** Keeps only the stored bits, since the others may hold an overlay or anything else, and extends the sign. */
function readIntegerSamples({ bytes, format: { bitsAllocated, bitsStored, highBit, signed } }: DecodedFrame): Samples {
  const types = signed ? [Int8Array, Int16Array, Int32Array] : [Uint8Array, Uint16Array, Uint32Array];
  const Type = types.find((type) => type.BYTES_PER_ELEMENT * 8 === bitsAllocated);
  if (!Type) throw createUnsupportedError(`DICOM with ${bitsAllocated}-bit integers`);
  const samples = copySamples<Samples>(bytes, Type);
  if (bitsStored === bitsAllocated) return samples;
  const leftShift = 31 - highBit;
  const rightShift = 32 - bitsStored;
  for (let i = 0; i < samples.length; i++) {
    samples[i] = signed ? (samples[i]! << leftShift) >> rightShift : (samples[i]! << leftShift) >>> rightShift;
  }
  return samples;
}

function interleaveSamples(samples: Samples, { width, height, channels, planar, photometric }: PixelFormat): Samples {
  const pixels = width * height;
  const isSubsampled = photometric.endsWith("_422") && samples.length === pixels * 2;
  if (!isSubsampled && samples.length < pixels * channels)
    throw createDamagedError("a frame decodes to too few pixels");
  if (channels === 1 || !(planar || isSubsampled)) return samples.subarray(0, pixels * channels);
  const interleaved = allocateSamples(samples, pixels * 3);
  for (let pixel = 0; pixel < pixels; pixel++) {
    // Two neighbours share their chroma, stored as Y Y Cb Cr.
    const pair = (pixel - (pixel % 2)) * 2;
    interleaved[pixel * 3] = samples[isSubsampled ? pair + (pixel % 2) : pixel]!;
    interleaved[pixel * 3 + 1] = samples[isSubsampled ? pair + 2 : pixels + pixel]!;
    interleaved[pixel * 3 + 2] = samples[isSubsampled ? pair + 3 : 2 * pixels + pixel]!;
  }
  return interleaved;
}

/** Checks that the pixel data is all there, and returns a function that decodes one frame of it. */
export function createFrameReader(
  dicom: Dicom,
  element: Element,
  frames: number,
): (index: number) => Promise<StoredFrame> {
  const format = readFormat(dicom.tags, element);
  const last = element.fragments?.at(-1);
  if (last && last.position + last.length > dicom.tags.byteArray.length)
    throw createTruncatedError("it ends inside a frame");
  const read = element.fragments
    ? createEncapsulatedReader(dicom, element, format, frames)
    : createNativeReader(dicom.tags, element, format, frames);
  return async (index) => {
    const decoded = await read(index);
    const samples =
      element.tag === TAG.PixelData
        ? readIntegerSamples(decoded)
        : copySamples<Samples>(decoded.bytes, element.tag === TAG.FloatPixelData ? Float32Array : Float64Array);
    return { samples: interleaveSamples(samples, decoded.format), format: decoded.format };
  };
}
