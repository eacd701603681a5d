import { open } from "node:fs/promises";
import { constants, gunzipSync } from "node:zlib";

export type Format = "dicom" | "nifti" | "png" | "jpeg" | "tiff" | "webp" | "gif" | "bmp";

const DICOMDIR_CLASS = "1.2.840.10008.1.3.10";

export async function readHead(path: string, length = 4096): Promise<Buffer> {
  const file = await open(path);
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(length), 0, length, 0);
    return buffer.subarray(0, bytesRead);
  } finally {
    await file.close();
  }
}

function hasMagic(head: Buffer, text: string, offset = 0): boolean {
  return head.toString("latin1", offset, offset + text.length) === text;
}

export const isGzip = (head: Buffer): boolean => hasMagic(head, "\x1f\x8b");
export const hasDicomPreamble = (head: Buffer): boolean => hasMagic(head, "DICM", 128);

/** Whether the DICOM element at `offset` has the two capitals of an explicit value representation. */
export function hasExplicitVr(bytes: Buffer, offset: number): boolean {
  return /^[A-Z]{2}$/.test(bytes.toString("latin1", offset + 4, offset + 6));
}

/** With no preamble, a data set starts with a short element of the meta group or of group 0008. */
function isBareDicom(head: Buffer): boolean {
  if (head.length < 16) return false;
  if (hasExplicitVr(head, 0)) return ["\x02\0", "\x08\0", "\0\x08"].some((group) => hasMagic(head, group));
  return hasMagic(head, "\x08\0") && head.readUInt16LE(2) <= 0x100 && head.readUInt32LE(4) <= 256;
}

function isNifti(head: Buffer): boolean {
  return (
    ["n+1\0", "ni1\0"].some((magic) => hasMagic(head, magic, 344)) ||
    hasMagic(head, "n+2\0", 4) ||
    hasMagic(head, "ni2\0", 4)
  );
}

function isGzippedNifti(head: Buffer): boolean {
  try {
    return isNifti(gunzipSync(head, { finishFlush: constants.Z_SYNC_FLUSH }));
  } catch {
    return false;
  }
}

export function detectFormat(head: Buffer): Format | undefined {
  // First, since the preamble of a DICOM file may be a TIFF header.
  if (hasDicomPreamble(head)) return "dicom";
  if (hasMagic(head, "\x89PNG")) return "png";
  if (hasMagic(head, "\xff\xd8\xff")) return "jpeg";
  if (["II*\0", "MM\0*", "II+\0", "MM\0+"].some((magic) => hasMagic(head, magic))) return "tiff";
  if (hasMagic(head, "RIFF") && hasMagic(head, "WEBP", 8)) return "webp";
  if (hasMagic(head, "GIF87a") || hasMagic(head, "GIF89a")) return "gif";
  if (hasMagic(head, "BM") && hasMagic(head, "\0\0\0", 15)) return "bmp";
  if (isGzip(head) ? isGzippedNifti(head) : isNifti(head)) return "nifti";
  return isBareDicom(head) ? "dicom" : undefined;
}

/** Detects the format from the file's first bytes. False for a DICOMDIR index, and for anything that cannot be read. */
export async function looksLikeImage(path: string): Promise<boolean> {
  const head = await readHead(path).catch(() => undefined);
  return head !== undefined && detectFormat(head) !== undefined && !head.includes(DICOMDIR_CLASS);
}
