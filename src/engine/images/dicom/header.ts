import type { DataSet } from "dicom-parser";
import { readFileBytes } from "../files";
import type { Image } from "../image";
import { describeFrames } from "./frames";
import { readPrivacyTags } from "./open";
import { findPixelData, parseDicom, readNumbers } from "./parse";
import type { FrameDescriptor } from "./stacks";
import { TAG } from "./tags";

/** The attributes of one DICOM file of a directory. */
export interface FileHeader extends Pick<Image, "patientId" | "hasBurnedInText"> {
  file: string;
  fileSize: number;
  seriesUid: string;
  seriesNumber: number;
  seriesDescription: string;
  modality: string;
  isLocalizer: boolean;
  /** The file ends before its pixel data does. */
  isTruncated: boolean;
  descriptors: FrameDescriptor[] | undefined;
}

async function readTags(file: string, head: Buffer): Promise<DataSet> {
  try {
    const { tags } = parseDicom(head);
    if (findPixelData(tags)) return tags;
  } catch {
    // The header may extend past `head`. If the error is real, parsing the whole file repeats it.
  }
  return parseDicom(await readFileBytes(file)).tags;
}

/** A text attribute without control characters. Bytes that are not valid UTF-8 are read as Latin-1. */
function readText(tags: DataSet, tag: string): string {
  const latin1 = tags.string(tag) ?? "";
  const utf8 = Buffer.from(latin1, "latin1").toString();
  return (utf8.includes("\ufffd") ? latin1 : utf8).replace(/\p{C}/gu, "").slice(0, 64);
}

/** Reads the header of `file`, which has `fileSize` bytes and starts with `head`. Undefined if it describes no image. */
export async function readFileHeader(file: string, head: Buffer, fileSize: number): Promise<FileHeader | undefined> {
  const tags = await readTags(file, head);
  if (!tags.elements[TAG.BitsAllocated]) return undefined;
  const pixelData = findPixelData(tags);
  // The offsets of a deflated file refer to its inflated bytes.
  const byteCount = Math.max(fileSize, tags.byteArray.length);
  return {
    file,
    fileSize,
    seriesUid: tags.string(TAG.SeriesInstanceUID) ?? "",
    seriesNumber: readNumbers(tags, TAG.SeriesNumber)[0] ?? 0,
    seriesDescription: readText(tags, TAG.SeriesDescription),
    modality: readText(tags, TAG.Modality),
    isLocalizer: tags.string(TAG.ImageType)?.includes("LOCALIZER") ?? false,
    isTruncated: !pixelData || (!pixelData.hadUndefinedLength && pixelData.dataOffset + pixelData.length > byteCount),
    descriptors: describeFrames(tags),
    ...readPrivacyTags(tags),
  };
}
