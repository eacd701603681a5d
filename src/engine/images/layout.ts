import { DEFAULT_MAX_SIDE, type ImageInfo, type Rectangle, type View } from "../../core/image";
import { checkPixels, ImageDecodeError } from "./errors";
import type { Frame } from "./image";

type FrameSize = Pick<Frame, "width" | "height" | "aspect">;
export type Layout = Pick<ImageInfo, "width" | "height" | "region" | "placed">;

export const SMALLEST_DEFAULT_SIDE = 224;

function centerRectangle(outer: Rectangle, exactWidth: number, exactHeight: number): Rectangle {
  const width = Math.max(1, Math.round(exactWidth));
  const height = Math.max(1, Math.round(exactHeight));
  const x = outer.x + Math.floor((outer.width - width) / 2);
  const y = outer.y + Math.floor((outer.height - height) / 2);
  return { x, y, width, height };
}

/** Computes the output size, the source region of `frame`, and its destination rectangle. */
export function computeLayout(frame: FrameSize, view: View): Layout {
  const crop = view.crop ?? { x: 0, y: 0, width: frame.width, height: frame.height };
  if (crop.x + crop.width > frame.width || crop.y + crop.height > frame.height) {
    throw new ImageDecodeError(
      `the crop ${crop.x},${crop.y},${crop.width},${crop.height} reaches outside the image`,
      `Keep it within ${frame.width} × ${frame.height} pixels.`,
    );
  }
  if (view.size === "native") {
    return { width: crop.width, height: crop.height, region: crop, placed: { ...crop, x: 0, y: 0 } };
  }

  // Physical lengths are in units of the pixel's shorter side, so that no detail is lost in making pixels square.
  const { aspect = 1 } = frame;
  const pixelWidth = Math.max(1 / aspect, 1);
  const pixelHeight = Math.max(aspect, 1);
  const width = crop.width * pixelWidth;
  const height = crop.height * pixelHeight;
  const isCenterCrop = view.fit === "center-crop";
  const extent = isCenterCrop ? Math.min(width, height) : Math.max(width, height);
  const side = view.size ?? Math.min(Math.max(Math.round(extent), SMALLEST_DEFAULT_SIDE), DEFAULT_MAX_SIDE);
  const square = { x: 0, y: 0, width: side, height: side };
  return {
    width: side,
    height: side,
    region: isCenterCrop ? centerRectangle(crop, extent / pixelWidth, extent / pixelHeight) : crop,
    placed: isCenterCrop ? square : centerRectangle(square, (width * side) / extent, (height * side) / extent),
  };
}

/** Lays out `frames` as the tiles of one grid, in reading order. Every layout has the size of the whole montage. */
export function computeMontageLayouts(frames: FrameSize[], view: View): { layouts: Layout[]; columns: number } {
  const columns = Math.ceil(Math.sqrt(frames.length));
  const side = view.size ?? Math.min(columns * computeLayout(frames[0]!, view).width, DEFAULT_MAX_SIDE);
  const tileSize = side === "native" ? side : Math.floor(side / columns);
  const tiles = frames.map((frame) => computeLayout(frame, { ...view, size: tileSize }));
  const tileWidth = Math.max(...tiles.map(({ width }) => width));
  const tileHeight = Math.max(...tiles.map(({ height }) => height));
  const width = side === "native" ? columns * tileWidth : side;
  const height = side === "native" ? Math.ceil(frames.length / columns) * tileHeight : side;
  checkPixels(width, height);
  const layouts = tiles.map(({ region, placed }, index) => {
    const x = placed.x + (index % columns) * tileWidth;
    const y = placed.y + Math.floor(index / columns) * tileHeight;
    return { width, height, region, placed: { ...placed, x, y } };
  });
  return { layouts, columns };
}
