import { inflateRawSync } from "node:zlib";
import * as parser from "dicom-parser";
import type { DataSet, Element } from "dicom-parser";
import { getErrorMessage } from "../../../core/errors";
import { createDamagedError, createLimitError, createTruncatedError, MIB } from "../errors";
import { hasDicomPreamble, hasExplicitVr } from "../sniff";
import { TAG } from "./tags";

declare module "dicom-parser" {
  // The library exports this constructor, but its typings leave it out.
  export const DataSet: new (parser: ByteArrayParser, bytes: ByteArray, elements: DataSet["elements"]) => DataSet;
}

export interface Dicom {
  tags: DataSet;
  transferSyntax: string;
}

const BIG_ENDIAN = "1.2.840.10008.1.2.2";
const DEFLATED = "1.2.840.10008.1.2.1.99";
const MAX_INFLATED_BYTES = 512 * MIB;

function createByteStream(bytes: Buffer, position: number, bigEndian: boolean): parser.ByteStream {
  const order = bigEndian ? parser.bigEndianByteArrayParser : parser.littleEndianByteArrayParser;
  const stream = new parser.ByteStream(order, bytes, position);
  // dicom-parser predates the 64-bit value representations and misreads their lengths. OB is laid out as they are.
  const read = stream.readFixedString.bind(stream);
  stream.readFixedString = (length) => read(length).replace(/^[OSU]V$/, "OB");
  return stream;
}

export function inflateData(bytes: Uint8Array): Buffer {
  try {
    return inflateRawSync(bytes, { maxOutputLength: MAX_INFLATED_BYTES, chunkSize: MIB });
  } catch (error) {
    const { code } = error as NodeJS.ErrnoException;
    if (code === "ERR_BUFFER_TOO_LARGE") throw createLimitError("its deflated data", `${MAX_INFLATED_BYTES / MIB} MiB`);
    throw (code === "Z_BUF_ERROR" ? createTruncatedError : createDamagedError)(
      "its deflated data cannot be unpacked",
      error,
    );
  }
}

function readMetaGroup(bytes: Buffer): { transferSyntax: string; end: number } {
  let end = hasDicomPreamble(bytes) ? 132 : 0;
  let transferSyntax = "";
  while (end + 12 <= bytes.length && bytes.readUInt16LE(end) === 2) {
    const read = hasExplicitVr(bytes, end) ? parser.readDicomElementExplicit : parser.readDicomElementImplicit;
    const { tag, dataOffset, length } = read(createByteStream(bytes, end, false));
    end = dataOffset + length;
    if (tag === TAG.TransferSyntaxUID) transferSyntax = bytes.toString("latin1", dataOffset, end).replace(/[\0 ]/g, "");
  }
  if (end + 8 > bytes.length) throw createTruncatedError("it ends inside its header");
  return { transferSyntax, end };
}

export function findPixelData({ elements }: DataSet): Element | undefined {
  return elements[TAG.PixelData] ?? elements[TAG.FloatPixelData] ?? elements[TAG.DoubleFloatPixelData];
}

/** Parses a file with or without its preamble and meta group, as far as its pixel data. */
export function parseDicom(file: Buffer): Dicom {
  const { transferSyntax, end } = readMetaGroup(file);
  const [bytes, start] = transferSyntax === DEFLATED ? [inflateData(file.subarray(end)), 0] : [file, end];
  const bigEndian = transferSyntax ? transferSyntax === BIG_ENDIAN : bytes[start] === 0 && bytes[start + 1] === 8;
  const stream = createByteStream(bytes, start, bigEndian);
  const tags = new parser.DataSet(stream.byteArrayParser, bytes, {});
  tags.warnings = stream.warnings;
  try {
    // The first element tells how the data set is written, also where the meta group is missing or wrong.
    const read = hasExplicitVr(bytes, start) ? parser.parseDicomDataSetExplicit : parser.parseDicomDataSetImplicit;
    read(tags, stream, bytes.length, { untilTag: TAG.PixelData });
    const pixelData = tags.elements[TAG.PixelData];
    if (pixelData?.hadUndefinedLength) parser.findEndOfEncapsulatedElement(stream, pixelData);
  } catch (error) {
    // From the pixel data on, the frame reader detects truncation.
    if (findPixelData(tags)) return { tags, transferSyntax };
    const isTruncated = /overrun|past end|maxP ?osition/.test(getErrorMessage(error));
    throw isTruncated
      ? createTruncatedError("it ends inside an element", error)
      : createDamagedError("its header cannot be parsed", error);
  }
  if (stream.position > bytes.length && !findPixelData(tags)) throw createTruncatedError("it ends inside an element");
  return { tags, transferSyntax };
}

export function isBigEndian(tags: DataSet): boolean {
  return tags.byteArrayParser === parser.bigEndianByteArrayParser;
}

export function getElementBytes({ byteArray }: DataSet, { dataOffset, length }: Element): Uint8Array {
  return byteArray.subarray(dataOffset, dataOffset + length);
}

/** The values of a decimal or integer string; none if any of them is not a number. */
export function readNumbers(tags: DataSet, tag: string): number[] {
  const values = tags.string(tag)?.split("\\").map(parseFloat) ?? [];
  return values.every(Number.isFinite) ? values : [];
}

export function readSequenceItem(tags: DataSet | undefined, tag: string, index = 0): DataSet | undefined {
  const element = tags?.elements[tag];
  // A sequence that passed through software which did not know it is marked UN, and is implicit little endian inside.
  if (tags && element?.vr === "UN" && !element.items && element.length > 0) {
    parser.readSequenceItemsImplicit(createByteStream(tags.byteArray as Buffer, element.dataOffset, false), element);
  }
  return element?.items?.[index]?.dataSet;
}
