import { ImageDecodeError, runForFile } from "../errors";
import type { FileReader } from "../files";
import type { Image, StackSelection } from "../image";
import type { FileHeader } from "./header";
import { openDicom, openStoredFrames } from "./open";
import { selectStack, splitIntoStacks } from "./stacks";

/** The files of one series. It is never empty. */
export type Series = FileHeader[];

/** Groups `headers` by series, in order of Series Number. Scout views are dropped unless there is nothing else. */
export function groupBySeries(headers: FileHeader[]): Series[] {
  const hasOnlyLocalizers = headers.every(({ isLocalizer }) => isLocalizer);
  const groups = new Map<string, Series>();
  for (const header of headers.filter(({ isLocalizer }) => hasOnlyLocalizers || !isLocalizer)) {
    if (!groups.get(header.seriesUid)?.push(header)) groups.set(header.seriesUid, [header]);
  }
  return [...groups.keys()]
    .sort()
    .map((uid) => groups.get(uid)!)
    .sort(([first], [second]) => first!.seriesNumber - second!.seriesNumber);
}

/** Such as "Chest 1.0 (CT, 300 files)". */
export function getSeriesName(series: Series): string {
  const { seriesDescription, modality } = series[0]!;
  const fileCount = series.length === 1 ? "1 file" : `${series.length} files`;
  return `${seriesDescription || "No description"} (${modality ? `${modality}, ` : ""}${fileCount})`;
}

/** The indices of the series whose description is `text`, or else contains it, in any case. */
function matchDescription(allSeries: Series[], text: string): number[] {
  const query = text.toLowerCase();
  const descriptions = allSeries.map(([header]) => header!.seriesDescription.toLowerCase());
  const hasExactMatch = descriptions.includes(query);
  return descriptions.flatMap((description, index) =>
    (hasExactMatch ? description === query : description.includes(query)) ? [index] : [],
  );
}

/** The index in `allSeries` that `selection` names. The error for any other outcome lists the series. */
export function findSeriesIndex(allSeries: Series[], { series, isForIdentity }: StackSelection): number {
  const createError = (reason: string) => {
    const list = allSeries.map((files, index) => `${index + 1}. ${getSeriesName(files)}`).join("; ");
    return new ImageDecodeError(
      `${reason}: ${list}`,
      "Set series to one of these numbers, or to text that only one description contains.",
    );
  };
  if (series === undefined) {
    if (allSeries.length > 1 && !isForIdentity)
      throw createError(`the directory holds ${allSeries.length} DICOM series`);
    const fileCounts = allSeries.map((files) => files.length);
    return fileCounts.indexOf(Math.max(...fileCounts));
  }
  const matches =
    typeof series === "string"
      ? matchDescription(allSeries, series)
      : [series - 1].filter((index) => index in allSeries);
  if (matches.length === 1) return matches[0]!;
  const quoted = JSON.stringify(series);
  throw createError(
    matches.length === 0 ? `it has no series ${quoted}, only` : `${quoted} matches ${matches.length} of its series`,
  );
}

/** The frames of all files, or undefined if a multi-frame file gives no positions. */
function listFrames(series: Series) {
  if (!series.every(({ descriptors }) => descriptors)) return undefined;
  return series.flatMap(({ file, descriptors }) => descriptors!.map((descriptor) => ({ ...descriptor, file })));
}

/** The file of each frame of each stack, in display order. */
export function listFilesInFrameOrder(series: Series): string[] {
  const frames = listFrames(series);
  return (frames ? splitIntoStacks(frames).flat() : series).map(({ file }) => file);
}

/** Opens one stack of `series` as a volume. A file is read only when its slice is requested. */
export async function openSeries(
  series: Series,
  selection: StackSelection,
  readFile: FileReader,
): Promise<Omit<Image, "computeContentHash">> {
  if (series.length === 1) {
    const { file } = series[0]!;
    const image = await runForFile(file, async () => openDicom(await readFile(file), selection));
    return { ...image, defaultIndex: Math.floor(image.frameCount / 2) };
  }
  const frames = listFrames(series);
  if (!frames) {
    throw new ImageDecodeError(
      "the directory holds several files that have frames of their own",
      "Choose one of the files.",
    );
  }
  const { stack, properties } = selectStack(frames, selection);
  // Consecutive frames of a multi-frame file share one read.
  let last: { file: string; image: Image } | undefined;
  return {
    format: "dicom-series",
    ...properties,
    byteCount: Math.max(...series.map(({ fileSize }) => fileSize)),
    readFrame(index) {
      const { file, frameIndex } = stack[index]!;
      return runForFile(file, async () => {
        if (last?.file !== file) last = { file, image: openStoredFrames(await readFile(file)).image };
        return last.image.readFrame(frameIndex);
      });
    },
  };
}
