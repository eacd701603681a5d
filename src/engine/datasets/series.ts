import path from "node:path";
import { readHead } from "../images/sniff";

/** Enough for the tags before the pixels, with a scanner's private ones. */
const HEADER_BYTES = 1 << 18;

/** The study that a file belongs to, if it is a DICOM slice: an image with a position in the patient. */
async function readSliceStudyUid(file: string): Promise<string | undefined> {
  const { default: dicomParser } = await import("dicom-parser");
  const tags = dicomParser.parseDicom(await readHead(file, HEADER_BYTES), { untilTag: "x00200032" });
  return tags.elements.x00200032 && (tags.string("x0020000d") ?? "");
}

/**
 * Whether a directory's images are slices of one examination, and so one case. Radiographs, which have no position, and
 * slices of different examinations are a case each. Three files are sampled.
 */
export async function isSeries(directory: string, images: string[]): Promise<boolean> {
  const slices = images.filter((name) => !/\.(png|jpe?g|tiff?|bmp|gif|webp|nii|gz)$/i.test(name));
  if (slices.length < 2) return false;
  const sample = new Set([slices[0]!, slices[slices.length >> 1]!, slices.at(-1)!]);
  // A file that cannot be parsed is not a slice; as a separate case it gets a specific error.
  const studies = await Promise.all(
    [...sample].map((name) => readSliceStudyUid(path.join(directory, name)).catch(() => undefined)),
  );
  return studies.every((study) => study !== undefined && study === studies[0]);
}
