// An image as DETR takes it. The features are sensitive to single grey levels, so this is Pillow's resize, bit for bit.
import sharp from "sharp";
import { getErrorMessage, UserError } from "../../../core/errors";
import { type Floats, createZeros } from "../safetensors";

const SHORT_SIDE = 224;
const MAX_LONG_SIDE = 1333;
const MEAN = [0.485, 0.456, 0.406];
const DEVIATION = [0.229, 0.224, 0.225];
const ONE = 2 ** 22;

/** The sides that Hugging Face's DetrImageProcessor gives. */
function computeResizedSize(width: number, height: number): [number, number] {
  const short = Math.min(width, height);
  const long = Math.max(width, height);
  const exact = (long / short) * SHORT_SIDE > MAX_LONG_SIDE ? (MAX_LONG_SIDE * short) / long : SHORT_SIDE;
  const newShort = Math.max(1, Math.round(exact));
  const newLong = newShort === short && long <= MAX_LONG_SIDE ? long : Math.floor((exact * long) / short);
  return width <= height ? [newShort, newLong] : [newLong, newShort];
}

/** Resizes the rows of an RGB image with a triangle filter, and transposes it, so that two calls do both axes. */
function resizeRows(pixels: Uint8Array, width: number, height: number, newWidth: number): Uint8Array {
  const result = new Uint8Array(newWidth * height * 3);
  const scale = width / newWidth;
  const support = Math.max(1, scale);
  for (let x = 0; x < newWidth; x++) {
    const centre = (x + 0.5) * scale;
    const first = Math.max(0, Math.trunc(centre - support + 0.5));
    const length = Math.min(width, Math.trunc(centre + support + 0.5)) - first;
    const shares = Array.from({ length }, (_, i) => Math.max(0, 1 - Math.abs((first + i - centre + 0.5) / support)));
    const total = shares.reduce((sum, share) => sum + share, 0);
    const weights = Int32Array.from(shares, (share) => 0.5 + (share / total) * ONE);
    for (let y = 0; y < height; y++) {
      for (let channel = 0; channel < 3; channel++) {
        const start = (y * width + first) * 3 + channel;
        let sum = ONE / 2;
        for (let i = 0; i < length; i++) sum += pixels[start + 3 * i]! * weights[i]!;
        result[(x * height + y) * 3 + channel] = Math.min(255, sum >> 22);
      }
    }
  }
  return result;
}

async function decode(png: Uint8Array) {
  try {
    return await sharp(png, { ignoreIcc: true }).removeAlpha().raw().toBuffer({ resolveWithObject: true });
  } catch (cause) {
    throw new UserError("badImage", `The image cannot be read: ${getErrorMessage(cause)}.`, "Give a PNG.", { cause });
  }
}

/** [1, 3, height, width], standardised as ImageNet's images are. */
export async function preprocessImage(png: Uint8Array): Promise<Floats> {
  const { data, info } = await decode(png);
  const [width, height] = computeResizedSize(info.width, info.height);
  const resized = resizeRows(resizeRows(data, info.width, info.height, width), info.height, width, height);
  const pixels = createZeros(1, 3, height, width);
  for (const [index, level] of resized.entries()) {
    const channel = index % 3;
    pixels.data[channel * width * height + (index - channel) / 3] =
      (level / 255 - MEAN[channel]!) / DEVIATION[channel]!;
  }
  return pixels;
}
