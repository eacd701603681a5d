import type { DataSet } from "dicom-parser";
import { createDamagedError } from "../errors";
import type { Lut } from "../image";
import { copySamples } from "../samples";
import { getElementBytes, isBigEndian, readSequenceItem } from "./parse";
import { PALETTE_TAGS, TAG } from "./tags";

/** `signed` says whether the table's inputs can be negative, which implicit VR leaves to the reader. */
function readDescriptor(tags: DataSet, tag: string, signed: boolean) {
  const element = tags.elements[tag];
  const bits = element?.length === 6 ? tags.uint16(tag, 2) : undefined;
  if (!bits || bits > 16) throw createDamagedError("a lookup table has no valid descriptor");
  const first = signed || element?.vr === "SS" ? tags.int16(tag, 1)! : tags.uint16(tag, 1)!;
  return { count: tags.uint16(tag, 0) || 65536, first, bits };
}

function readWords(tags: DataSet, tag: string): Uint16Array {
  const element = tags.elements[tag];
  if (!element) throw createDamagedError("a lookup table has no data");
  return copySamples(getElementBytes(tags, element), Uint16Array, isBigEndian(tags));
}

function readLut(tags: DataSet, descriptorTag: string, dataTag: string, signed: boolean): Lut {
  const { count, first, bits } = readDescriptor(tags, descriptorTag, signed);
  const words = readWords(tags, dataTag);
  // 8-bit entries should be packed two to a word, but PS3.3 C.11.1.1.1 notes that some writers give each its own.
  // Others pack them and declare 16 bits.
  const isPacked = words.length < count && (bits <= 8 || words.length === Math.ceil(count / 2));
  const entries = isPacked ? new Uint8Array(words.buffer) : words;
  if (entries.length < count) throw createDamagedError("a lookup table is shorter than its descriptor says");
  return { first, bits, entries: entries.subarray(0, count) };
}

/** The first table of a Modality or VOI LUT Sequence. */
export function readSequenceLut(tags: DataSet, sequenceTag: string, signed: boolean): Lut | undefined {
  const item = readSequenceItem(tags, sequenceTag);
  return item?.elements[TAG.LUTData] ? readLut(item, TAG.LUTDescriptor, TAG.LUTData, signed) : undefined;
}

/** Expands the discrete, linear and indirect segments of PS3.3 C.7.9.2 into `count` entries. */
export function expandSegments(data: Uint8Array | Uint16Array, count: number): Uint16Array {
  const createInvalidError = () => createDamagedError("its segmented palette is not valid");
  const entries: number[] = [];
  const read = (position: number) => {
    if (position >= data.length) throw createInvalidError();
    return data[position]!;
  };
  /** Returns where the next segment starts. */
  const expandSegment = (index: number, isCopy: boolean): number => {
    const opcode = read(index);
    const length = read(index + 1);
    // Copies of empty segments would cost time without ever filling the table.
    if (isCopy && length === 0) throw createInvalidError();
    if (opcode === 0) {
      for (let i = 0; i < length; i++) entries.push(read(index + 2 + i));
      return index + 2 + length;
    }
    const from = entries.at(-1);
    if (opcode === 1 && from !== undefined) {
      const to = read(index + 2);
      for (let i = 1; i <= length; i++) entries.push(Math.round(from + ((to - from) * i) / length));
      return index + 3;
    }
    if (opcode !== 2 || isCopy) throw createInvalidError();
    // The 32-bit offset counts bytes, and has its least significant part first.
    const size = data.BYTES_PER_ELEMENT;
    let offset = 0;
    for (let part = 0; part < 4 / size; part++) offset += read(index + 2 + part) * 256 ** (size * part);
    let next = Math.floor(offset / size);
    for (let i = 0; i < length && entries.length < count; i++) next = expandSegment(next, true);
    return index + 2 + 4 / size;
  };
  for (let index = 0; entries.length < count;) index = expandSegment(index, false);
  return Uint16Array.from(entries.slice(0, count));
}

/** The red, green and blue tables. */
export function readPalette(tags: DataSet, signed: boolean): Lut[] {
  return PALETTE_TAGS.map(({ descriptor, data, segmented }) => {
    if (tags.elements[data] ?? !tags.elements[segmented]) return readLut(tags, descriptor, data, signed);
    const { count, first, bits } = readDescriptor(tags, descriptor, signed);
    const words = readWords(tags, segmented);
    return { first, bits, entries: expandSegments(bits <= 8 ? new Uint8Array(words.buffer) : words, count) };
  });
}
