import { readFileSync, statSync } from "node:fs";
import { PNG } from "pngjs";
import { MAX_SIDE } from "../../core/image";

/** The renderer's encoder settings. `picture` writes the bytes that a model gets, so it can add no marker to them. */
const ENCODING = { inputColorType: 6, colorType: 2, filterType: 0, deflateLevel: 1, deflateStrategy: 0 } as const;
const HEADER_BYTES = 24;
const MAX_FILE_BYTES = 4 * MAX_SIDE ** 2;

/** Whether `bytes` is exactly what the renderer's encoder gives for the same pixels. */
function isRendererOutput(bytes: Buffer): boolean {
  if (bytes.length < HEADER_BYTES || bytes.readUInt32BE(16) * bytes.readUInt32BE(20) > MAX_SIDE ** 2) return false;
  try {
    const { width, height, data } = PNG.sync.read(bytes);
    return PNG.sync.write({ width, height, data } as PNG, { ...ENCODING }).equals(bytes);
  } catch {
    return false;
  }
}

/** Whether writing to `file` would destroy content that the `picture` command did not write. */
export function hasForeignContent(file: string): boolean {
  const stats = statSync(file, { throwIfNoEntry: false });
  if (!stats?.isFile() || stats.size === 0) return false;
  return stats.size > MAX_FILE_BYTES || !isRendererOutput(readFileSync(file));
}
