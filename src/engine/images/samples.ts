import { createHash } from "node:crypto";

export type Samples =
  Uint8Array | Int8Array | Uint16Array | Int16Array | Uint32Array | Int32Array | Float32Array | Float64Array;

export type ValueRange = [low: number, high: number];

/** A zero-filled array of the same type as `samples`. */
export function allocateSamples<T extends Samples>(samples: T, length: number): T {
  return new (samples.constructor as new (length: number) => T)(length);
}

export function extractChannel<T extends Samples>(samples: T, channels: number, channel: number): T {
  if (channels === 1) return samples;
  const plane = allocateSamples(samples, samples.length / channels);
  for (let i = 0; i < plane.length; i++) plane[i] = samples[i * channels + channel]!;
  return plane;
}

export function extractRgb<T extends Samples>(samples: T, channels: number): T {
  if (channels === 3) return samples;
  const rgb = allocateSamples(samples, (samples.length / channels) * 3);
  for (let from = 0, to = 0; to < rgb.length; from += channels, to += 3) {
    rgb[to] = samples[from]!;
    rgb[to + 1] = samples[from + 1]!;
    rgb[to + 2] = samples[from + 2]!;
  }
  return rgb;
}

/** Rounds halves up and clamps to 0..255. NaN becomes 0. */
export function toByte(level: number): number {
  return level >= 255 ? 255 : level > 0 ? Math.floor(level + 0.5) : 0;
}

/** Scales samples that run from 0 to `max` to 0..255. */
export function toBytes(samples: Samples, max: number): Uint8Array {
  if (max === 255 && samples instanceof Uint8Array) return samples;
  const bytes = new Uint8Array(samples.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = toByte((samples[i]! * 255) / max);
  return bytes;
}

/** The lowest and highest finite values, or [0, 0] if there are none. */
export function computeFiniteRange(values: Samples): ValueRange {
  let low = Infinity;
  let high = -Infinity;
  for (let i = 0; i < values.length; i++) {
    const value = values[i]!;
    if (value < low && value !== -Infinity) low = value;
    if (value > high && value !== Infinity) high = value;
  }
  return low <= high ? [low, high] : [0, 0];
}

/** Whether every pixel of the interleaved `samples` equals the first. NaN equals NaN. */
export function isUniform(samples: Samples, channelCount: number): boolean {
  for (let index = channelCount; index < samples.length; index++) {
    const previous = samples[index - channelCount];
    if (samples[index] !== previous && !Object.is(samples[index], previous)) return false;
  }
  return true;
}

export function isGrey(rgb: Samples): boolean {
  for (let i = 0; i < rgb.length; i += 3) if (rgb[i] !== rgb[i + 1] || rgb[i] !== rgb[i + 2]) return false;
  return true;
}

/** The SHA-256, in hex, of the concatenated `parts`. */
export function computeSha256(...parts: (string | Samples)[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");
}

/** A copy of `bytes` as samples of the given type. */
export function copySamples<T>(
  bytes: Uint8Array,
  Type: { new (buffer: ArrayBuffer): T; BYTES_PER_ELEMENT: number },
  bigEndian = false,
): T {
  const size = Type.BYTES_PER_ELEMENT;
  const { buffer } = new Uint8Array(bytes.subarray(0, bytes.length - (bytes.length % size)));
  if (bigEndian) swapBytes(Buffer.from(buffer), size);
  return new Type(buffer);
}

export function swapBytes(bytes: Buffer, sampleSize: number): void {
  if (sampleSize === 2) bytes.swap16();
  if (sampleSize === 4) bytes.swap32();
  if (sampleSize === 8) bytes.swap64();
}
