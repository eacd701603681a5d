import { createModalityCurve } from "./curves";
import type { GreyFrame } from "./image";
import { allocateSamples, computeFiniteRange, type Samples, type ValueRange } from "./samples";

/** Padding is excluded from min-max if the image alone spans less than this share of the whole range. */
const MAX_UNPADDED_SHARE = 0.9;
/** The share of pixels at each end that the percentile range leaves out. */
const OUTLIER_SHARE = 0.001;
const MAX_PERCENTILE_SAMPLES = 2 ** 18;

/** The elements of `samples`, one for each pixel of `frame`, whose pixels are not padding. */
export function removePadding<T extends Samples>({ values, padding }: GreyFrame, samples: T): T {
  if (!padding) return samples;
  const [low, high] = padding;
  const kept = allocateSamples(samples, samples.length);
  let count = 0;
  for (let index = 0; index < values.length; index++) {
    const value = values[index]!;
    if (!(value >= low && value <= high)) kept[count++] = samples[index]!;
  }
  return kept.subarray(0, count) as T;
}

/** The range of `storedValues` after the modality transform of `frame`. */
function computeModalityRange(frame: GreyFrame, storedValues: Samples): ValueRange {
  // A table need not be monotonic, so its extremes can lie anywhere.
  const isTable = frame.modality && "entries" in frame.modality;
  const stored = isTable ? new Float64Array(storedValues) : Float64Array.from(computeFiniteRange(storedValues));
  return computeFiniteRange(stored.map(createModalityCurve(frame)));
}

/** The range for min-max, without the padding if that would take a material part of the grey scale. */
export function computeMinMaxRange(frame: GreyFrame): { range: ValueRange; excludesPadding: boolean } {
  const fullRange = computeModalityRange(frame, frame.values);
  if (frame.padding) {
    const range = computeModalityRange(frame, removePadding(frame, frame.values));
    const share = (range[1] - range[0]) / (fullRange[1] - fullRange[0]);
    if (share > 0 && share < MAX_UNPADDED_SHARE) return { range, excludesPadding: true };
  }
  return { range: fullRange, excludesPadding: false };
}

/**
 * The range without outliers, such as hot pixels. The two extreme values are dropped first, however many pixels hold
 * them, because undeclared padding and burned-in markers have one value each.
 */
export function computePercentileRange(frame: GreyFrame): ValueRange {
  const values = removePadding(frame, frame.values);
  const [lowest, highest] = computeFiniteRange(values);
  const step = Math.ceil(values.length / MAX_PERCENTILE_SAMPLES);
  const interior: number[] = [];
  for (let index = 0; index < values.length; index += step) {
    const value = values[index]!;
    if (value > lowest && value < highest) interior.push(value);
  }
  const outlierCount = Math.floor(interior.length * OUTLIER_SHARE);
  const sorted = Float64Array.from(interior).sort();
  return computeModalityRange(frame, sorted.subarray(outlierCount, sorted.length - outlierCount));
}
