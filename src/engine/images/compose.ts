import { PNG } from "pngjs";
import type { Pixels } from "./image";
import type { Layout } from "./layout";
import type { RenderJob } from "./messages";
import { loadSharp } from "./sharp";

const THUMBNAIL_SIDE = 96;

/** RGB in and out, unfiltered, at zlib's fastest level and default strategy. */
const FAST_PNG_OPTIONS = {
  inputColorType: 2,
  colorType: 2,
  filterType: 0,
  deflateLevel: 1,
  deflateStrategy: 0,
} as const;

async function createSharpImage({ data, ...raw }: Pixels) {
  return (await loadSharp())(data, { raw });
}

export interface Tile {
  pixels: Pixels;
  layout: Layout;
}

/** Extracts `region`, scales it, and writes it to `placed` in the RGB image `rgb`. */
async function drawTile(rgb: Uint8Array, { pixels, layout: { width, region, placed } }: Tile): Promise<void> {
  const { channels } = pixels;
  let { data, width: stride } = pixels;
  let start = region.y * stride + region.x;
  if (placed.width !== region.width || placed.height !== region.height) {
    const image = await createSharpImage(pixels);
    data = await image
      .extract({ left: region.x, top: region.y, width: region.width, height: region.height })
      .resize(placed.width, placed.height, { fit: "fill", kernel: "cubic" })
      .toColourspace(channels === 1 ? "b-w" : "srgb")
      .raw()
      .toBuffer();
    stride = placed.width;
    start = 0;
  }
  for (let row = 0; row < placed.height; row++) {
    const from = (start + row * stride) * channels;
    const line = data.subarray(from, from + placed.width * channels);
    const to = ((placed.y + row) * width + placed.x) * 3;
    if (channels === 3) rgb.set(line, to);
    else for (let x = 0, i = to; x < line.length; x++, i += 3) rgb[i] = rgb[i + 1] = rgb[i + 2] = line[x]!;
  }
}

/** Draws `tiles`, whose layouts have one size, on a black RGB image of that size. */
export async function composeImage(tiles: Tile[]): Promise<Pixels> {
  const { width, height } = tiles[0]!.layout;
  const data = new Uint8Array(width * height * 3);
  for (const tile of tiles) await drawTile(data, tile);
  return { width, height, channels: 3, data };
}

const encodePng = ({ width, height, data }: Pixels) => PNG.sync.write({ width, height, data } as PNG, FAST_PNG_OPTIONS);

async function encodeThumbnail(pixels: Pixels): Promise<Buffer> {
  const image = await createSharpImage(pixels);
  return image.resize(THUMBNAIL_SIDE, THUMBNAIL_SIDE, { fit: "inside", withoutEnlargement: true }).jpeg().toBuffer();
}

export async function encodeImage(pixels: Pixels, encoding: RenderJob["encoding"]): Promise<Uint8Array> {
  // Either buffer may be a view of a pooled allocation, which must not be shared with the other thread.
  return new Uint8Array(encoding === "png" ? encodePng(pixels) : await encodeThumbnail(pixels));
}
