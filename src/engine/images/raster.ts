import { decode as decodeBmp } from "bmp-ts";
import type { Metadata, SharpOptions } from "sharp";
import { getErrorMessage } from "../../core/errors";
import { scaleRgbToBytes } from "./bit-depth";
import { checkPixels, createDamagedError, createTruncatedError, createUnsupportedError } from "./errors";
import { inferUnits } from "./hounsfield";
import { createFrame, createSingleFrameImage, type Frame, type Image } from "./image";
import { computeSha256, copySamples, extractChannel, extractRgb, type Samples, toBytes } from "./samples";
import { loadSharp } from "./sharp";

const OPTIONS: SharpOptions = { autoOrient: true, ignoreIcc: true, limitInputPixels: false, failOn: "error" };

const SAMPLE_TYPES = {
  uchar: Uint8Array,
  char: Int8Array,
  ushort: Uint16Array,
  short: Int16Array,
  uint: Uint32Array,
  int: Int32Array,
  float: Float32Array,
  double: Float64Array,
};

function throwDecodeError(error: unknown): never {
  const detail = getErrorMessage(error).trim().split("\n")[0] ?? "";
  if (detail.includes("samples out of range")) throw createUnsupportedError("TIFF with over 32 bits a sample");
  const isTruncated = /premature end|truncated|too short|end of (file|stream)|read error|not enough data/i.test(detail);
  throw (isTruncated ? createTruncatedError : createDamagedError)(detail, error);
}

function cmykToRgb(cmyk: Uint8Array, channels: number): Uint8Array {
  const black = extractChannel(cmyk, channels, 3);
  return extractRgb(cmyk, channels).map((ink, i) => ((255 - ink) * (255 - black[Math.floor(i / 3)]!) + 127) / 255);
}

/** Requests the stored colour space and depth, so that sharp applies no conversion. */
async function readSamples(bytes: Buffer, page: number, { depth, space, hasAlpha }: Metadata) {
  if (depth === "complex" || depth === "dpcomplex") throw createUnsupportedError("an image of complex numbers");
  if (depth === "float" && space.endsWith("16")) throw createUnsupportedError("16-bit floating-point TIFF");
  // sharp drops the alpha of raw "b-w" output, and clips 16-bit samples at zero unless they are first shifted up.
  const output = space === "b-w" && depth === "uchar" && hasAlpha ? "srgb" : space;
  const shift = depth === "short" ? 32768 : 0;
  const sharp = await loadSharp();
  const image = sharp(bytes, { ...OPTIONS, page });
  if (shift) image.linear(1, shift);
  const type = shift ? "ushort" : depth;
  image.pipelineColourspace(space).toColourspace(output).raw({ depth: type });
  const { data, info } = await image.toBuffer({ resolveWithObject: true }).catch(throwDecodeError);
  return { ...info, shift, samples: copySamples<Samples>(data, SAMPLE_TYPES[type]) };
}

async function readMetadata(bytes: Buffer, page: number): Promise<Metadata> {
  const sharp = await loadSharp();
  return sharp(bytes, { ...OPTIONS, page })
    .metadata()
    .catch(throwDecodeError);
}

async function readPage(bytes: Buffer, page: number, metadata: Metadata): Promise<Frame> {
  const { depth, space, hasAlpha } = metadata;
  checkPixels(metadata.width, metadata.height);
  const { samples, shift, width, height, channels } = await readSamples(bytes, page, metadata);
  const max = depth === "float" || depth === "double" ? 1 : 256 ** samples.BYTES_PER_ELEMENT - 1;
  const alpha = hasAlpha && channels > 1 ? toBytes(extractChannel(samples, channels, channels - 1), max) : undefined;
  if (channels < 3) {
    const shifted = extractChannel(samples, channels, 0);
    const values = shift ? new Int16Array(shifted).map((value) => value - shift) : shifted;
    // Hounsfield units run below zero, so unsigned samples can hold them only with an offset that we cannot know.
    const units = depth.startsWith("u") ? {} : inferUnits(values);
    return { width, height, alpha, values, asIs: depth === "uchar", ...units };
  }
  const rgb = space === "cmyk" ? cmykToRgb(toBytes(samples, max), channels) : extractRgb(samples, channels);
  if (rgb instanceof Uint8Array) return { ...createFrame({ width, height, channels: 3, data: rgb }), alpha };
  return { ...createFrame({ width, height, channels: 3, data: scaleRgbToBytes(rgb, max) }), alpha, storedRgb: rgb };
}

/** Opens PNG, JPEG, TIFF, WebP or GIF. */
export async function openRaster(format: string, bytes: Buffer): Promise<Image> {
  const firstPageMetadata = await readMetadata(bytes, 0);
  const readFrame = async (page: number) =>
    readPage(bytes, page, page === 0 ? firstPageMetadata : await readMetadata(bytes, page));
  return {
    format,
    frameCount: firstPageMetadata.pages ?? 1,
    defaultIndex: 0,
    byteCount: bytes.length,
    readFrame,
    computeContentHash: () => computeSha256(bytes),
  };
}

export function openBmp(bytes: Buffer): Image {
  try {
    const { width, height, data, bitPP, headerSize } = decodeBmp(bytes, { toRGBA: true });
    // Only the longer headers can declare an alpha mask. Without one, the fourth byte is padding.
    const hasAlpha = bitPP >= 16 && bitPP !== 24 && headerSize >= 56 && bytes.readUInt32LE(66) !== 0;
    const frame = createFrame({ width, height, channels: 3, data: extractRgb(data, 4) });
    return createSingleFrameImage("bmp", { ...frame, alpha: hasAlpha ? extractChannel(data, 4, 3) : undefined });
  } catch (error) {
    throwDecodeError(error);
  }
}
