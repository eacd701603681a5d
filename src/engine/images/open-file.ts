import { openDicom } from "./dicom/open";
import type { Image, StackSelection } from "./image";
import { openBmp, openRaster } from "./raster";
import type { Format } from "./sniff";

/** Opens the `bytes` of a file in any format but NIfTI, which is streamed. */
export async function openFileBytes(
  format: Exclude<Format, "nifti">,
  bytes: Buffer,
  selection: StackSelection,
): Promise<Image> {
  if (format === "dicom") return openDicom(bytes, selection);
  return format === "bmp" ? openBmp(bytes) : openRaster(format, bytes);
}
