import type { DataSet } from "dicom-parser";
import { inferColourMaximum, scaleRgbToBytes } from "../bit-depth";
import { lookUpEntry } from "../curves";
import { createUnsupportedError } from "../errors";
import { computeFiniteRange, type Samples, toByte, toBytes } from "../samples";
import { readPalette } from "./luts";
import type { StoredFrame } from "./pixel-data";

function applyPalette(tags: DataSet, indices: Samples, signed: boolean): Uint8Array {
  const rgb = new Uint8Array(indices.length * 3);
  const palette = readPalette(tags, signed);
  // The three tables share one scale, or a dim channel would change the hue.
  const maxEntry = Math.max(...palette.map(({ entries }) => computeFiniteRange(entries)[1]));
  palette.forEach(({ first, bits, entries }, channel) => {
    const max = inferColourMaximum(maxEntry, 2 ** bits - 1);
    const table = { first, bits: 8, entries: toBytes(entries, max) };
    for (let i = 0; i < indices.length; i++) rgb[i * 3 + channel] = lookUpEntry(table, indices[i]!);
  });
  return rgb;
}

/** The inverse of the equations in PS3.3 C.7.6.3.1.2. Partial range has luminance 16..235 and chroma 16..240. */
function ybrToRgb(ybr: Samples, bits: number, isPartial: boolean): Uint8Array {
  const scale = 255 / (2 ** bits - 1);
  const middle = 2 ** (bits - 1);
  const [black, lumaGain, chromaGain] = isPartial ? [16, 255 / 219, 255 / 224] : [0, 1, 1];
  const rgb = new Uint8Array(ybr.length);
  for (let i = 0; i < ybr.length; i += 3) {
    const y = (ybr[i]! * scale - black) * lumaGain;
    const blue = (ybr[i + 1]! - middle) * scale * chromaGain;
    const red = (ybr[i + 2]! - middle) * scale * chromaGain;
    rgb[i] = toByte(y + 1.402 * red);
    rgb[i + 1] = toByte(y - 0.344136 * blue - 0.714136 * red);
    rgb[i + 2] = toByte(y + 1.772 * blue);
  }
  return rgb;
}

export function toRgb(tags: DataSet, { samples, format }: StoredFrame): Uint8Array {
  const { photometric, channels, bitsStored, signed } = format;
  if (channels === 1 && photometric === "PALETTE COLOR") return applyPalette(tags, samples, signed);
  if (channels === 3) {
    // The JPEG 2000 decoder has undone its own colour transforms.
    if (["RGB", "YBR_RCT", "YBR_ICT"].includes(photometric)) return scaleRgbToBytes(samples, 2 ** bitsStored - 1);
    if (/^YBR_(FULL|PARTIAL)/.test(photometric)) return ybrToRgb(samples, bitsStored, photometric.includes("PARTIAL"));
  }
  throw createUnsupportedError("its photometric interpretation");
}
