import { DEFAULT_SLICES, type ImageInfo, type View } from "../../core/image";
import { composeImage, encodeImage } from "./compose";
import { MAX_IMAGE_SET_SIZE } from "./directory";
import { type DisplayedFrame, displayFrames } from "./display";
import { checkSelection, ImageDecodeError } from "./errors";
import { readFrames } from "./frames";
import type { Frame, Image, Pixels } from "./image";
import { computeLayout, computeMontageLayouts, type Layout } from "./layout";
import type { EncodedImage, RenderJob } from "./messages";
import { computeSha256 } from "./samples";
import { selectSlabs, selectSlices } from "./slices";
import { findDefaultIndex, openBlankImage, openCachedSource } from "./sources";

/** The frames of a job, and how they are combined. */
interface FrameSelection {
  /** The frame indices of each slab, or one list if `layout` is not "slabs". */
  groups: number[][];
  layout: View["layout"];
  /** The frames are independent images, so each gets its own window. */
  isImageSet: boolean;
}

interface PreparedFrame {
  index: number;
  frame: Frame;
  displayed: DisplayedFrame;
}

async function selectFrames(image: Image, view: View, coversSource: boolean): Promise<FrameSelection> {
  const { frameCount, imageSetIndices, fileError } = image;
  const { frame, layout, slices = DEFAULT_SLICES } = view;
  const isImageSet = imageSetIndices !== undefined && frameCount <= MAX_IMAGE_SET_SIZE;
  if (frame !== undefined || !(coversSource || layout === "montage")) {
    const index = frame === undefined ? await findDefaultIndex(image) : checkSelection("frame", frame, frameCount) - 1;
    return { groups: [[index]], layout: "separate", isImageSet };
  }
  if (fileError) throw fileError;
  if (frameCount === 1) return { groups: [[0]], layout: "separate", isImageSet };
  if (isImageSet) return { groups: [imageSetIndices], layout: layout === "montage" ? layout : "separate", isImageSet };
  if (imageSetIndices && view.slices === undefined) {
    throw new ImageDecodeError(
      `the directory holds ${frameCount} 2-D images, and one case can have ${MAX_IMAGE_SET_SIZE}`,
      "Choose one of the files. If they are the slices of one volume, set slices.",
    );
  }
  const groups = layout === "slabs" ? selectSlabs(frameCount, slices) : [selectSlices(frameCount, slices)];
  return { groups, layout, isImageSet };
}

function createInfo(
  image: Image,
  view: View,
  { index, displayed }: PreparedFrame,
  layout: Layout,
  output: Pixels,
): ImageInfo {
  const { pixels, ...mapping } = displayed;
  const { format, frameCount, stackCount = 1, series } = image;
  const info: ImageInfo = {
    hash: computeSha256(`${output.width}x${output.height}\n`, output.data),
    ...layout,
    format,
    stored: { width: pixels.width, height: pixels.height },
    frames: frameCount,
    frame: index + 1,
    ...mapping,
  };
  if (image.axisSteps) info.plane = image.plane;
  if (stackCount > 1) info.stack = { number: view.stack ?? 1, count: stackCount };
  if (series && series.count > 1) info.series = series;
  if (image.imageSetIndices && frameCount <= MAX_IMAGE_SET_SIZE) info.isImageSet = true;
  if (image.hasBurnedInText) info.hasBurnedInText = true;
  return info;
}

/** Renders the frames that `job` selects. It opens the source once, and decodes each of those frames once. */
export async function renderSource(job: RenderJob): Promise<EncodedImage[]> {
  const { source, ctWindow } = job;
  const view: View = source.kind === "blank" ? { size: "native" } : job.view;
  const image = source.kind === "blank" ? openBlankImage(job.view.size) : await openCachedSource(source, view);
  const { groups, layout, isImageSet } = await selectFrames(image, view, job.coversSource);
  const indices = [...new Set(groups.flat())];
  const frames = await readFrames(image, indices);
  const windowGroups = isImageSet ? frames.map((frame) => [frame]) : [frames];
  const preparedFrames = windowGroups
    .flatMap((group) => displayFrames(group, view.window, ctWindow))
    .map((displayed, position) => ({ index: indices[position]!, frame: frames[position]!, displayed }));

  const renderTiles = async (tileFrames: PreparedFrame[], layouts: Layout[]): Promise<EncodedImage> => {
    const output = await composeImage(
      tileFrames.map(({ displayed }, position) => ({ pixels: displayed.pixels, layout: layouts[position]! })),
    );
    const info = createInfo(image, view, tileFrames[0]!, layouts[0]!, output);
    return { info, bytes: await encodeImage(output, job.encoding) };
  };

  if (layout === "montage") {
    const { layouts, columns } = computeMontageLayouts(frames, view);
    const { info, bytes } = await renderTiles(preparedFrames, layouts);
    return [{ info: { ...info, montage: { frames: indices.map((index) => index + 1), columns } }, bytes }];
  }
  const images = new Map<number, EncodedImage>();
  for (const prepared of preparedFrames) {
    images.set(prepared.index, await renderTiles([prepared], [computeLayout(prepared.frame, view)]));
  }
  if (layout !== "slabs") return [...images.values()];
  return groups.flatMap((group, slabIndex) =>
    group.map((index) => {
      const { info, bytes } = images.get(index)!;
      return { info: { ...info, slab: { number: slabIndex + 1, count: groups.length } }, bytes };
    }),
  );
}
