import { CT_PRESETS, MEDGEMMA_WINDOWS } from "../../core/ct-presets";
import type { ImageInfo, View, Window } from "../../core/image";
import { applyDefaultRule, applyMinMax, applyWindow, type RuleOutput } from "./display-rules";
import { ImageDecodeError } from "./errors";
import { mergeFrames } from "./frames";
import type { ColourFrame, Frame, GreyFrame, Pixels } from "./image";
import { isUniform } from "./samples";

type DisplayKey = "display" | "window" | "channelWindows" | "skippedRule" | "isFlat" | "fileWindows" | "hounsfield";

export interface DisplayedFrame extends Pick<ImageInfo, DisplayKey> {
  pixels: Pixels;
}

function checkHounsfield(frame: GreyFrame, presetName: string): void {
  if (frame.hounsfield) return;
  throw new ImageDecodeError(
    `the ${presetName} window is for CT, and these values are not Hounsfield units`,
    "Give the window as a center and a width, or leave it out.",
  );
}

function applySingleWindow(frame: GreyFrame, window: keyof typeof CT_PRESETS | Window): RuleOutput {
  if (typeof window === "object") return applyWindow(frame, window);
  checkHounsfield(frame, window);
  return applyWindow(frame, CT_PRESETS[window], "LINEAR");
}

/** Interleaves the outputs of three windows as RGB. */
function interleaveChannels(outputs: RuleOutput[]): RuleOutput {
  const levels = new Uint8Array(outputs[0]!.levels.length * 3);
  for (const [channel, { levels: plane }] of outputs.entries()) {
    for (let pixel = 0; pixel < plane.length; pixel++) levels[pixel * 3 + channel] = plane[pixel]!;
  }
  const channelWindows = outputs.map(({ window }) => window);
  return { display: "window", window: channelWindows[1]!, channelWindows, levels };
}

function applyViewWindow(frame: GreyFrame, viewWindow: View["window"]): RuleOutput {
  if (viewWindow === undefined) return applyDefaultRule(frame);
  if (viewWindow === "min-max") return applyMinMax(frame);
  if (Array.isArray(viewWindow))
    return interleaveChannels(viewWindow.map((window) => applySingleWindow(frame, window)));
  if (viewWindow !== "medgemma") return applySingleWindow(frame, viewWindow);
  checkHounsfield(frame, viewWindow);
  return interleaveChannels(MEDGEMMA_WINDOWS.map((window) => applyWindow(frame, window, "LINEAR_EXACT")));
}

function blendAlpha(levels: Uint8Array, channels: number, alpha: Uint8Array, background: number): Uint8Array {
  const data = new Uint8Array(levels.length);
  for (let pixel = 0, i = 0; pixel < alpha.length; pixel++) {
    const opacity = alpha[pixel]!;
    for (let c = 0; c < channels; c++, i++) data[i] = (levels[i]! * opacity + background * (255 - opacity) + 127) / 255;
  }
  return data;
}

/** Blends `levels` onto black. If that is flat, it ignores an empty alpha channel, or blends black content onto white. */
function applyAlpha(frame: Frame, channels: 1 | 3, levels: Uint8Array): Pick<DisplayedFrame, "pixels" | "skippedRule"> {
  const { width, height, alpha } = frame;
  const data = alpha ? blendAlpha(levels, channels, alpha, 0) : levels;
  if (alpha && isUniform(data, channels)) {
    const repaired = isUniform(alpha, 1) ? levels : blendAlpha(levels, channels, alpha, 255);
    if (!isUniform(repaired, channels)) {
      return { pixels: { width, height, channels, data: repaired }, skippedRule: "transparency" };
    }
  }
  return { pixels: { width, height, channels, data } };
}

function displayColourFrame(frame: ColourFrame, viewWindow: View["window"]): DisplayedFrame {
  if (viewWindow) throw new ImageDecodeError("it is a colour image, which takes no window", "Leave the window out.");
  return { ...applyAlpha(frame, 3, frame.rgb), display: "colour", window: null, fileWindows: [], hounsfield: false };
}

/**
 * Maps the values of `frames` to 8-bit levels with one window for all of them: `viewWindow`, or else `ctWindow` if they
 * are CT, or else the default rule.
 */
export function displayFrames(frames: Frame[], viewWindow: View["window"], ctWindow: View["window"]): DisplayedFrame[] {
  const merged = mergeFrames(frames);
  if (!merged) {
    return frames.flatMap((frame) =>
      "rgb" in frame ? displayColourFrame(frame, viewWindow) : displayFrames([frame], viewWindow, ctWindow),
    );
  }
  const window = viewWindow ?? (merged.isCt ? ctWindow : undefined);
  const { levels, ...mapping } = applyViewWindow(merged, window);
  const channels = mapping.channelWindows ? 3 : 1;
  const isFlat = window !== undefined && isUniform(levels, channels) && !isUniform(merged.values, 1);
  let end = 0;
  return frames.map((frame) => {
    const start = end;
    end += frame.width * frame.height * channels;
    return {
      ...mapping,
      ...applyAlpha(frame, channels, levels.subarray(start, end)),
      ...(isFlat && { isFlat }),
      fileWindows: merged.windows ?? [],
      hounsfield: merged.hounsfield ?? false,
    };
  });
}
