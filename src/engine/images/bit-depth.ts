import type { Lut } from "./image";
import { computeFiniteRange, isUniform, toBytes, type Samples } from "./samples";

// Writers often declare the size of the container, or a wrong size, in place of the depth of the data.

/** Entries up to this multiple of the declared maximum are a writer's rounding error, and are clamped. */
const MAX_OVERSHOOT = 1.25;

/** The entry of a VOI LUT that maps to white: the declared maximum, unless the entries have another depth. */
export function inferLutMaximum({ bits, entries }: Lut): number {
  const declaredMax = 2 ** bits - 1;
  const [, actualMax] = computeFiniteRange(entries);
  const hasOtherDepth = actualMax < declaredMax / 2 || actualMax > declaredMax * MAX_OVERSHOOT;
  return hasOtherDepth && actualMax > 0 ? actualMax : declaredMax;
}

/**
 * The colour sample that maps to 255: `declaredMax`, unless `actualMax` exceeds it or leaves two or more of its bits
 * unused. The result is then the maximum of the smallest depth, of at least 8 bits, that holds `actualMax`.
 */
export function inferColourMaximum(actualMax: number, declaredMax: number): number {
  const inferredMax = 2 ** Math.max(8, Math.ceil(Math.log2(Math.max(actualMax, 0) + 1))) - 1;
  if (actualMax > declaredMax * MAX_OVERSHOOT) return inferredMax;
  return actualMax < declaredMax / 4 ? Math.min(inferredMax, declaredMax) : declaredMax;
}

/** Scales interleaved RGB samples to 8 bits by the depth that they really have. A uniform image keeps its colour. */
export function scaleRgbToBytes(rgb: Samples, declaredMax: number): Uint8Array {
  if (declaredMax === 255 || isUniform(rgb, 3)) return toBytes(rgb, declaredMax);
  const [, actualMax] = computeFiniteRange(rgb);
  // Floats run from 0 to 1 by convention, and HDR highlights exceed 1 by a small factor.
  const isUnitRange = declaredMax === 1 && actualMax < 16;
  return toBytes(rgb, isUnitRange ? 1 : inferColourMaximum(actualMax, declaredMax));
}
