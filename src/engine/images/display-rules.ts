import type { ImageInfo, Window } from "../../core/image";
import { inferLutMaximum } from "./bit-depth";
import { getWindowFunction, computeGreyLevels, lookUpEntry, createWindowCurve, createRangeWindow } from "./curves";
import type { GreyFrame, Lut } from "./image";
import { isUniform, type ValueRange } from "./samples";
import { computeMinMaxRange, computePercentileRange, removePadding } from "./value-range";

/** The 8-bit levels that one rule gives a frame. With `channelWindows`, they are interleaved RGB. */
export interface RuleOutput extends Pick<ImageInfo, "skippedRule" | "channelWindows"> {
  display: Exclude<ImageInfo["display"], "colour">;
  window: Window;
  levels: Uint8Array;
}

/** An output is nearly flat if `coverage` of its pixels fit in `maxLevelCount` levels. */
interface FlatnessLimit {
  coverage: number;
  maxLevelCount: number;
}

/** 12-bit data on a 16-bit scale has 17 levels. */
const DEFAULT_LIMIT: FlatnessLimit = { coverage: 0.99, maxLevelCount: 17 };
/** The window of a series shows little on its outer slices, so only a black-and-white silhouette counts. */
const SLICE_WINDOW_LIMIT: FlatnessLimit = { coverage: 1, maxLevelCount: 2 };
/** A nearly flat output is replaced only if the frame's own range gives this many times as many levels. */
const MIN_LEVEL_GAIN = 4;

export function applyWindow(frame: GreyFrame, window: Window, shape = getWindowFunction(frame)): RuleOutput {
  return { display: "window", window, levels: computeGreyLevels(frame, createWindowCurve(window, shape)) };
}

function applyVoiLut(frame: GreyFrame, lut: Lut): RuleOutput {
  const scale = 255 / inferLutMaximum(lut);
  const window = createRangeWindow(lut.first, lut.first + lut.entries.length - 1, getWindowFunction(frame));
  return { display: "voi-lut", window, levels: computeGreyLevels(frame, (value) => lookUpEntry(lut, value) * scale) };
}

function applyRange(frame: GreyFrame, [low, high]: ValueRange, excludesPadding: boolean) {
  const levels = computeGreyLevels(frame, (value) => (high > low ? ((value - low) / (high - low)) * 255 : 0));
  if (excludesPadding && frame.padding) {
    const [paddingLow, paddingHigh] = frame.padding;
    frame.values.forEach((value, index) => {
      if (value >= paddingLow && value <= paddingHigh) levels[index] = 0;
    });
  }
  return { window: createRangeWindow(low, high, getWindowFunction(frame)), levels };
}

export function applyMinMax(frame: GreyFrame): RuleOutput {
  const { range, excludesPadding } = computeMinMaxRange(frame);
  return { display: "min-max", ...applyRange(frame, range, excludesPadding) };
}

function applyPercentiles(frame: GreyFrame): RuleOutput {
  return { display: "percentile", ...applyRange(frame, computePercentileRange(frame), true) };
}

/** The fewest grey levels that hold `coverage` of the pixels that are not padding. */
function countLevels(frame: GreyFrame, output: RuleOutput, coverage: number): number {
  const levels = removePadding(frame, output.levels);
  const histogram = new Uint32Array(256);
  for (let index = 0; index < levels.length; index++) histogram[levels[index]!]!++;
  histogram.sort().reverse();
  let levelCount = 0;
  for (let covered = 0; covered < levels.length * coverage; levelCount++) covered += histogram[levelCount]!;
  return levelCount;
}

function getFlatnessLimit(frame: GreyFrame, { display, window }: RuleOutput): FlatnessLimit {
  // A window over all 16-bit values is a writer's placeholder, and was not chosen for the series.
  const isPlaceholder = window.width === 65535 || window.width === 65536;
  return frame.isSlice && display !== "min-max" && !isPlaceholder ? SLICE_WINDOW_LIMIT : DEFAULT_LIMIT;
}

/** Applies the first of the VOI LUT, the windows, min-max and the percentile range that does not hide the image. */
export function applyDefaultRule(frame: GreyFrame): RuleOutput {
  if (frame.asIs) {
    return {
      display: "as-is",
      window: createRangeWindow(0, 255, getWindowFunction(frame)),
      levels: computeGreyLevels(frame, (x) => x),
    };
  }
  let minMax: RuleOutput | undefined;
  let percentile: RuleOutput | undefined;
  const getMinMax = () => (minMax ??= applyMinMax(frame));
  const getPercentile = () => (percentile ??= applyPercentiles(frame));

  const hidesImage = (output: RuleOutput): boolean => {
    if (isUniform(output.levels, 1) && !isUniform(getMinMax().levels, 1)) return true;
    const { coverage, maxLevelCount } = getFlatnessLimit(frame, output);
    const levelCount = countLevels(frame, output, coverage);
    if (levelCount > maxLevelCount || levelCount === 0) return false;
    // Padding is no contrast: the pixels inside it must have more than one level too.
    if (countLevels(frame, output, 1) === 1 && countLevels(frame, getMinMax(), 1) > 1) return true;
    return [getMinMax, getPercentile].some(
      (getOutput) => countLevels(frame, getOutput(), coverage) >= levelCount * MIN_LEVEL_GAIN,
    );
  };

  const { voiLut, windows = [] } = frame;
  const rules = [
    ...(voiLut ? [{ name: "voi-lut" as const, apply: () => applyVoiLut(frame, voiLut) }] : []),
    ...windows.map((window) => ({ name: "window" as const, apply: () => applyWindow(frame, window) })),
    { name: "min-max" as const, apply: getMinMax },
  ];
  const skippedRule = rules[0]!.name;
  for (const [index, rule] of rules.entries()) {
    const output = rule.apply();
    if (!hidesImage(output)) return index === 0 ? output : { ...output, skippedRule };
  }
  return { ...getPercentile(), skippedRule };
}
