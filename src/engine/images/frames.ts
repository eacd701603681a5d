import { isDeepStrictEqual } from "node:util";
import { createModalityCurve, getWindowFunction } from "./curves";
import { checkBytes, ImageDecodeError, toDecodeError } from "./errors";
import { type Frame, getFrameSamples, type GreyFrame, type Image } from "./image";
import { allocateSamples } from "./samples";

/** Decodes the frames at `indices`. An error in a slice of a volume names that slice. */
export async function readFrames(image: Image, indices: number[]): Promise<Frame[]> {
  const frames: Frame[] = [];
  let byteCount = 0;
  for (const index of indices) {
    try {
      frames.push(await image.readFrame(index));
    } catch (error) {
      if (image.frameCount === 1 || image.imageSetIndices) throw error;
      const { message, remedy, cause } = toDecodeError(error);
      throw new ImageDecodeError(`slice ${index + 1} cannot be read: ${message}`, remedy, cause);
    }
    byteCount += getFrameSamples(frames.at(-1)!).byteLength;
    checkBytes("the decoded size of its slices", byteCount);
  }
  return frames;
}

/** The values of `frame` after its modality transform, with NaN for padding. */
function computeModalityValues(frame: GreyFrame): Float32Array {
  const applyModality = createModalityCurve(frame);
  const [paddingLow, paddingHigh] = frame.padding ?? [Infinity, Infinity];
  return new Float32Array(frame.values.length).map((_, index) => {
    const value = frame.values[index]!;
    return value >= paddingLow && value <= paddingHigh ? NaN : applyModality(value);
  });
}

/**
 * Concatenates `frames` into one row with the display attributes of the middle frame, so that one rule covers them all.
 * Returns undefined if a frame is colour, or if their polarities differ.
 */
export function mergeFrames(frames: Frame[]): GreyFrame | undefined {
  if (!frames.every((frame) => "values" in frame)) return undefined;
  const middle = frames[Math.floor(frames.length / 2)]!;
  if (frames.length === 1) return middle;
  if (frames.some(({ inverted }) => inverted !== middle.inverted)) return undefined;
  // PET, and some MR, has a different rescale slope in each slice, so stored values are not comparable.
  const hasOneEncoding = frames.every(
    ({ values, modality, padding }) =>
      values.constructor === middle.values.constructor &&
      isDeepStrictEqual(modality, middle.modality) &&
      isDeepStrictEqual(padding, middle.padding),
  );
  const width = frames.reduce((sum, { values }) => sum + values.length, 0);
  const values = hasOneEncoding ? allocateSamples(middle.values, width) : new Float32Array(width);
  let offset = 0;
  for (const frame of frames) {
    values.set(hasOneEncoding ? frame.values : computeModalityValues(frame), offset);
    offset += frame.values.length;
  }
  return {
    ...middle,
    ...(!hasOneEncoding && { modality: undefined, padding: undefined, windowFunction: getWindowFunction(middle) }),
    width,
    height: 1,
    values,
    asIs: frames.every(({ asIs }) => asIs),
    hounsfield: frames.some(({ hounsfield }) => hounsfield),
    isCt: frames.some(({ isCt }) => isCt),
  };
}
