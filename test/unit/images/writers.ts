import { deflateRawSync } from "node:zlib";

/** Stated apart from the reader's own table, so that a wrong tag there fails a test. */
const DICTIONARY = {
  TransferSyntaxUID: [0x00020010, "UI"],
  ImageType: [0x00080008, "CS"],
  SOPClassUID: [0x00080016, "UI"],
  Modality: [0x00080060, "CS"],
  SeriesDescription: [0x0008103e, "LO"],
  PatientName: [0x00100010, "PN"],
  PatientID: [0x00100020, "LO"],
  EchoTime: [0x00180081, "DS"],
  TriggerTime: [0x00181060, "DS"],
  ImagerPixelSpacing: [0x00181164, "DS"],
  EffectiveEchoTime: [0x00189082, "FD"],
  MREchoSequence: [0x00189114, "SQ"],
  SeriesInstanceUID: [0x0020000e, "UI"],
  SeriesNumber: [0x00200011, "IS"],
  AcquisitionNumber: [0x00200012, "IS"],
  InstanceNumber: [0x00200013, "IS"],
  ImagePositionPatient: [0x00200032, "DS"],
  ImageOrientationPatient: [0x00200037, "DS"],
  TemporalPositionIdentifier: [0x00200100, "IS"],
  PlanePositionSequence: [0x00209113, "SQ"],
  PlaneOrientationSequence: [0x00209116, "SQ"],
  SamplesPerPixel: [0x00280002, "US"],
  PhotometricInterpretation: [0x00280004, "CS"],
  PlanarConfiguration: [0x00280006, "US"],
  NumberOfFrames: [0x00280008, "IS"],
  Rows: [0x00280010, "US"],
  Columns: [0x00280011, "US"],
  PixelSpacing: [0x00280030, "DS"],
  PixelAspectRatio: [0x00280034, "IS"],
  BitsAllocated: [0x00280100, "US"],
  BitsStored: [0x00280101, "US"],
  HighBit: [0x00280102, "US"],
  PixelRepresentation: [0x00280103, "US"],
  PixelPaddingValue: [0x00280120, "US"],
  PixelPaddingRangeLimit: [0x00280121, "US"],
  FloatPixelPaddingValue: [0x00280122, "FL"],
  BurnedInAnnotation: [0x00280301, "CS"],
  WindowCenter: [0x00281050, "DS"],
  WindowWidth: [0x00281051, "DS"],
  RescaleIntercept: [0x00281052, "DS"],
  RescaleSlope: [0x00281053, "DS"],
  RescaleType: [0x00281054, "LO"],
  VOILUTFunction: [0x00281056, "CS"],
  RedDescriptor: [0x00281101, "US"],
  GreenDescriptor: [0x00281102, "US"],
  BlueDescriptor: [0x00281103, "US"],
  RedData: [0x00281201, "OW"],
  GreenData: [0x00281202, "OW"],
  BlueData: [0x00281203, "OW"],
  SegmentedRed: [0x00281221, "OW"],
  SegmentedGreen: [0x00281222, "OW"],
  SegmentedBlue: [0x00281223, "OW"],
  LUTDescriptor: [0x00283002, "US"],
  LUTData: [0x00283006, "OW"],
  VOILUTSequence: [0x00283010, "SQ"],
  RepresentativeFrameNumber: [0x00286010, "US"],
  FrameVOILUTSequence: [0x00289132, "SQ"],
  PixelValueTransformationSequence: [0x00289145, "SQ"],
  SliceVector: [0x00540080, "US"],
  PresentationLUTShape: [0x20500020, "CS"],
  SharedFunctionalGroupsSequence: [0x52009229, "SQ"],
  PerFrameFunctionalGroupsSequence: [0x52009230, "SQ"],
  ExtendedOffsetTable: [0x7fe00001, "OV"],
  FloatPixelData: [0x7fe00008, "OF"],
  DoubleFloatPixelData: [0x7fe00009, "OD"],
  PixelData: [0x7fe00010, "OW"],
  /** Encapsulated pixel data: the offset table, then the fragments. */
  Fragments: [0x7fe00010, "OB"],
} as const;

type Value = string | number[] | ArrayBufferView | Tags[] | Uint8Array[];
export type Tags = { [name in keyof typeof DICTIONARY]?: Value };

export const IMPLICIT = "1.2.840.10008.1.2";
export const EXPLICIT = "1.2.840.10008.1.2.1";
export const DEFLATED = "1.2.840.10008.1.2.1.99";

export const toBuffer = (view: ArrayBufferView) => Buffer.from(view.buffer, view.byteOffset, view.byteLength);
const encodeWords = (...values: number[]) => toBuffer(Uint16Array.from(values));
const encodeLong = (value: number) => toBuffer(Uint32Array.of(value));
const padToEvenLength = (bytes: Uint8Array, pad = 0) => Buffer.concat([bytes, Buffer.alloc(bytes.length % 2, pad)]);
const encodeItem = (body: Uint8Array) =>
  Buffer.concat([encodeWords(0xfffe, 0xe000), encodeLong(padToEvenLength(body).length), padToEvenLength(body)]);

function encodeValue(vr: string, value: Value, explicit: boolean): Buffer {
  if (ArrayBuffer.isView(value)) return padToEvenLength(toBuffer(value));
  if (vr === "SQ") return Buffer.concat((value as Tags[]).map((tags) => encodeItem(encodeDataSet(tags, explicit))));
  if (vr === "OB")
    return Buffer.concat([...(value as Uint8Array[]).map(encodeItem), encodeWords(0xfffe, 0xe0dd), encodeLong(0)]);
  if (vr === "US") return encodeWords(...(value as number[]));
  return padToEvenLength(Buffer.from([value].flat().join("\\")), vr === "UI" ? 0 : 32);
}

export function encodeDataSet(tags: Tags, explicit = true): Buffer {
  const elements = Object.entries(DICTIONARY).flatMap(([name, [tag, vr]]) => {
    const value = tags[name as keyof Tags];
    if (value === undefined) return [];
    const body = encodeValue(vr, value, explicit);
    const length = encodeLong(vr === "OB" ? 0xffffffff : body.length);
    const typed = [Buffer.from(vr), ...(/O.|SQ/.test(vr) ? [encodeWords(0), length] : [encodeWords(body.length)])];
    return [encodeWords(tag >>> 16, tag & 0xffff), ...(explicit ? typed : [length]), body];
  });
  return Buffer.concat(elements);
}

export function createDicomFile(tags: Tags, syntax = EXPLICIT): Buffer {
  const body = encodeDataSet(tags, syntax !== IMPLICIT);
  const meta = [Buffer.alloc(128), Buffer.from("DICM"), encodeDataSet({ TransferSyntaxUID: syntax })];
  return Buffer.concat([...meta, syntax === DEFLATED ? deflateRawSync(body) : body]);
}

export function createGreyImage(width: number, height: number, values: Uint8Array | Uint16Array | Int16Array): Tags {
  const bits = values.BYTES_PER_ELEMENT * 8;
  return {
    SOPClassUID: "1.2.840.10008.5.1.4.1.1.7",
    SamplesPerPixel: [1],
    PhotometricInterpretation: "MONOCHROME2",
    Rows: [height],
    Columns: [width],
    BitsAllocated: [bits],
    BitsStored: [bits],
    HighBit: [bits - 1],
    PixelRepresentation: [Number(values instanceof Int16Array)],
    PixelData: values,
  };
}

/** A NIfTI-1 file whose sform has the given rows. */
export function createNiftiFile(
  shape: number[],
  voxels: Int16Array,
  sform = [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0],
): Buffer {
  const header = Buffer.alloc(352);
  header.writeInt32LE(348);
  header.set(encodeWords(shape.length, ...shape), 40);
  header.set(encodeWords(4, 16), 70);
  header.set(toBuffer(Float32Array.of(1, 1, 1, 1, 1, 1, 1, 1, 352)), 76);
  header.writeInt16LE(1, 254);
  header.set(toBuffer(Float32Array.from(sform)), 280);
  header.write("n+1\0", 344);
  return Buffer.concat([header, toBuffer(voxels)]);
}

/** An uncompressed grey TIFF of one row. */
export function createTiffFile(values: Int16Array | Int32Array | Float32Array | Float64Array): Buffer {
  const sampleFormat = values instanceof Float32Array || values instanceof Float64Array ? 3 : 2;
  const fields = {
    256: values.length,
    257: 1,
    258: values.BYTES_PER_ELEMENT * 8,
    259: 1,
    262: 1,
    273: 8,
    277: 1,
    278: 1,
    279: values.byteLength,
    339: sampleFormat,
  };
  const entries = Object.entries(fields).map(([tag, value]) => encodeWords(Number(tag), 3, 1, 0, value, 0));
  const header = [Buffer.from("II*\0"), encodeLong(8 + values.byteLength)];
  return Buffer.concat([...header, toBuffer(values), encodeWords(entries.length), ...entries, encodeLong(0)]);
}
