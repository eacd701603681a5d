import type { ImageInfo, View } from "./image";
import type { Progress } from "./progress";

export const formatPercent = (share: number) => `${Math.round(share * 100)}%`;

export function formatPoints(change: number): string {
  const rounded = Math.round(change * 100);
  return `${rounded > 0 ? "+" : rounded < 0 ? "−" : ""}${Math.abs(rounded)} points`;
}

/** With commas between thousands. `toLocaleString` would first spend over 10 ms on loading its locales. */
export const formatInteger = (count: number) => `${count}`.replace(/\B(?=(\d{3})+$)/g, ",");

export const formatCount = (count: number, noun: string) => `${formatInteger(count)} ${noun}${count === 1 ? "" : "s"}`;

export function formatDuration(seconds: number): string {
  if (seconds < 90) return `${Math.ceil(seconds)} s`;
  return seconds < 5400 ? `${Math.round(seconds / 60)} min` : `${(seconds / 3600).toFixed(1)} h`;
}

export function formatBytes(bytes: number): string {
  return bytes < 1e9 ? `${Math.round(bytes / 1e6)} MB` : `${(bytes / 1e9).toFixed(1)} GB`;
}

export function describeReadProgress({ reads, totalReads, described }: Progress): string {
  const waiting = described > 0 ? ` and ${formatInteger(described)} more described` : "";
  return `${formatInteger(reads)} of ${formatInteger(totalReads)} reads${waiting}`;
}

export function describeRate({ readsPerMinute, secondsLeft }: Progress, unit = "reads "): string {
  if (readsPerMinute === null || secondsLeft === null) return "";
  return `${readsPerMinute.toFixed(readsPerMinute < 10 ? 1 : 0)} ${unit}a minute, ${formatDuration(secondsLeft)} left`;
}

export function describeCallCounts({ calls, reused }: Progress): string {
  return calls + reused === 0 ? "Up to date: no call made" : `${formatCount(calls, "call")} made, ${reused} reused`;
}

export function describeDevice(gpuShare: number): string {
  return gpuShare >= 0.995
    ? "on the GPU"
    : gpuShare === 0
      ? "on the CPU"
      : `only ${formatPercent(gpuShare)} on the GPU`;
}

export const SKIPPED_RULE_NAMES: Record<NonNullable<ImageInfo["skippedRule"]>, string> = {
  "voi-lut": "the file's VOI LUT",
  window: "the file's window",
  "min-max": "min-max",
  transparency: "blending onto black",
};

export function describeImage(info: ImageInfo): string {
  const { width, height, stored, format, frame, frames, plane, stack, window, display, skippedRule } = info;
  const roundValue = (value: number) => Number(value.toPrecision(5));
  const windowed =
    window && !info.channelWindows && (display === "window" || display === "min-max" || display === "percentile");
  const description = [
    `${width} × ${height} from ${stored.width} × ${stored.height} ${format.toUpperCase()}`,
    ...(info.series ? [`series ${info.series.names[info.series.number - 1]}`] : []),
    ...(info.montage
      ? [`${info.montage.frames.length} of ${frames} slices in ${formatCount(info.montage.columns, "column")}`]
      : []),
    ...(frames > 1 && !info.montage ? [`${info.isImageSet ? "picture" : "slice"} ${frame} of ${frames}`] : []),
    ...(info.slab ? [`slab ${info.slab.number} of ${info.slab.count}`] : []),
    ...(info.channelWindows
      ? [
          `red, green and blue: ${info.channelWindows.map(({ center, width }) => `C ${roundValue(center)} W ${roundValue(width)}`).join(", ")}`,
        ]
      : []),
    ...(plane ? [plane] : []),
    ...(stack ? [`stack ${stack.number} of ${stack.count}`] : []),
    ...(windowed ? [`${display} C ${roundValue(window.center)} W ${roundValue(window.width)}`] : []),
    ...(display === "voi-lut" ? ["the file's VOI LUT"] : []),
  ].join(", ");
  return [
    description,
    ...(skippedRule ? [`${SKIPPED_RULE_NAMES[skippedRule]} would hide the image`] : []),
    ...(info.isFlat ? ["this window gives one flat grey"] : []),
    ...(info.hasBurnedInText ? ["marked as having burned-in text"] : []),
  ].join("; ");
}

export const NOT_A_DEVICE = "Second Read is a research tool, not a medical device.";

export const STORE_CONTENTS = "holds every stored reply, run, note and trained specialist of this workspace.";

/** The choices of a view, in a fixed order; empty for the default one. */
export function describeView(view: View): string {
  const formatValue = (value: unknown): string =>
    typeof value === "object" && value ? `(${formatEntries(Object.entries(value))})` : String(value);
  const formatEntries = (entries: [string, unknown][]) =>
    entries.flatMap(([key, value]) => (value === undefined ? [] : `${key} ${formatValue(value)}`)).join(", ");
  return formatEntries(Object.entries(view).sort(([a], [b]) => (a < b ? -1 : 1)));
}

export const describeIdentifying = (done: number, total: number) =>
  `Reading images: ${formatInteger(done)} of ${formatInteger(total)}`;

/** What a model gets of a case with several images. */
export function describeImageSet(infos: readonly ImageInfo[]): string {
  const { slab, frames, isImageSet } = infos[0]!;
  if (slab)
    return `${infos.length} of ${frames} slices are sent, in ${formatCount(slab.count, "slab")}. The highest score counts.`;
  return frames > 1 && !isImageSet && infos.length <= frames
    ? `${infos.length} of ${frames} slices are sent together.`
    : `${infos.length} pictures are sent together.`;
}
