import { createDamagedError, createTruncatedError } from "../errors";

const HEADER_BYTES = 64;

/** Unpacks one PackBits segment into every `step`th byte of `out`, from `start`. */
function unpackSegment(segment: Uint8Array, out: Uint8Array, start: number, step: number): void {
  let from = 0;
  for (let to = start; to < out.length;) {
    if (from + 1 >= segment.length) throw createTruncatedError("an RLE segment ends early");
    const code = segment[from++]!;
    if (code < 128) {
      const end = Math.min(from + code + 1, segment.length);
      for (; from < end && to < out.length; to += step) out[to] = segment[from++]!;
    } else if (code > 128) {
      const value = segment[from++]!;
      for (let run = 257 - code; run > 0 && to < out.length; run--, to += step) out[to] = value;
    }
  }
}

/** Decodes a frame of DICOM PS3.5 Annex G into interleaved little-endian samples. */
export function decodeRle(frame: Buffer, pixels: number, channels: number, sampleBytes: number): Uint8Array {
  if (frame.length < HEADER_BYTES) throw createTruncatedError("an RLE frame ends inside its header");
  const count = frame.readUInt32LE(0);
  if (count !== channels * sampleBytes || count > 15) {
    throw createDamagedError(`an RLE frame has ${count} segments where ${channels * sampleBytes} belong`);
  }
  const out = new Uint8Array(pixels * count);
  for (let index = 0; index < count; index++) {
    const end = index + 1 < count ? frame.readUInt32LE(8 + index * 4) : frame.length;
    // Each sample's segments run from its most significant byte to its least.
    const start = Math.floor(index / sampleBytes) * sampleBytes + (sampleBytes - 1 - (index % sampleBytes));
    unpackSegment(frame.subarray(frame.readUInt32LE(4 + index * 4), end), out, start, count);
  }
  return out;
}
