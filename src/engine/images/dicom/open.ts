import type { DataSet } from "dicom-parser";
import type { Window } from "../../../core/image";
import { createTruncatedError, ImageDecodeError } from "../errors";
import type { Frame, GreyFrame, Image, Lut, Rescale, StackSelection } from "../image";
import { computeSha256, type ValueRange } from "../samples";
import type { PixelFormat } from "./codecs";
import { toRgb } from "./colour";
import { describeFrames, getFunctionalGroup, readBinaryNumber, readFrameCount } from "./frames";
import { readSequenceLut } from "./luts";
import { findPixelData, parseDicom, readNumbers } from "./parse";
import { createFrameReader, type StoredFrame } from "./pixel-data";
import { isVolume, selectStack } from "./stacks";
import { TAG } from "./tags";

const TOMOGRAPHIC_MODALITIES = ["CT", "MR", "PT", "NM"];

/** Each of these attributes gives the vertical measure first. */
function readAspect(tags: DataSet, index: number): number {
  const fallbacks = [TAG.ImagerPixelSpacing, TAG.NominalScannedPixelSpacing, TAG.ImagePlanePixelSpacing];
  const ratios = [
    readNumbers(getFunctionalGroup(tags, index, TAG.PixelMeasuresSequence), TAG.PixelSpacing),
    ...[TAG.PixelSpacing, ...fallbacks, TAG.PixelAspectRatio].map((tag) => readNumbers(tags, tag)),
  ].map(([vertical = 0, horizontal = 0]) => vertical / horizontal);
  return ratios.find((ratio) => ratio > 0 && ratio < Infinity) ?? 1;
}

function readRescale(tags: DataSet): Rescale {
  return {
    slope: readNumbers(tags, TAG.RescaleSlope)[0] || 1,
    intercept: readNumbers(tags, TAG.RescaleIntercept)[0] ?? 0,
  };
}

function readWindows(tags: DataSet): Window[] {
  const widths = readNumbers(tags, TAG.WindowWidth);
  return readNumbers(tags, TAG.WindowCenter)
    .map((center, index) => ({ center, width: widths[index] ?? 0 }))
    .filter(({ width }) => width > 0);
}

/** Decides the sign of the VOI LUT's first input (PS3.3 C.11.2.1.1). */
function canBeNegative(modality: Rescale | Lut, { signed, bitsStored }: PixelFormat): boolean {
  if ("entries" in modality) return false;
  const ends = signed ? [-(2 ** (bitsStored - 1)), 2 ** (bitsStored - 1) - 1] : [0, 2 ** bitsStored - 1];
  return ends.some((end) => end * modality.slope + modality.intercept < 0);
}

/** CT is in Hounsfield units unless its Rescale Type names others (PS3.3 C.8.2.1); "US" means unspecified. */
function isHounsfield(tags: DataSet, transform: DataSet, signed: boolean): boolean {
  const units = transform.string(TAG.RescaleType) ?? "US";
  if (/^(HU|HOUNSFIELD)/i.test(units)) return true;
  // A screen capture of a CT has that modality too, but plain grey levels.
  const hasScale = signed || transform.elements[TAG.RescaleIntercept] !== undefined;
  return tags.string(TAG.Modality) === "CT" && units === "US" && hasScale;
}

/** The padding attributes have the type of the samples, whatever VR the file states (PS3.3 C.7.5.1.1.2, C.7.6.24). */
function readPadding(tags: DataSet, { samples, format }: StoredFrame): ValueRange | undefined {
  const readRange = (valueTag: string, limitTag: string, type: Parameters<typeof readBinaryNumber>[2]) => {
    const value = readBinaryNumber(tags, valueTag, type);
    if (value === undefined) return undefined;
    const limit = readBinaryNumber(tags, limitTag, type) ?? value;
    return [Math.min(value, limit), Math.max(value, limit)] as ValueRange;
  };
  if (samples instanceof Float32Array)
    return readRange(TAG.FloatPixelPaddingValue, TAG.FloatPixelPaddingRangeLimit, "float");
  if (samples instanceof Float64Array)
    return readRange(TAG.DoubleFloatPixelPaddingValue, TAG.DoubleFloatPixelPaddingRangeLimit, "double");
  return readRange(TAG.PixelPaddingValue, TAG.PixelPaddingRangeLimit, format.signed ? "int16" : "uint16");
}

function createGreyFrame(tags: DataSet, index: number, stored: StoredFrame): Omit<GreyFrame, "width" | "height"> {
  const { samples, format } = stored;
  const transform = getFunctionalGroup(tags, index, TAG.PixelValueTransformationSequence);
  const voi = getFunctionalGroup(tags, index, TAG.FrameVOILUTSequence);
  const modality = readSequenceLut(transform, TAG.ModalityLUTSequence, format.signed) ?? readRescale(transform);
  const windows = readWindows(voi);
  const shape = voi.string(TAG.VOILUTFunction);
  const hounsfield = isHounsfield(tags, transform, format.signed);
  return {
    values: samples,
    modality,
    voiLut: readSequenceLut(voi, TAG.VOILUTSequence, canBeNegative(modality, format)),
    windows,
    windowFunction: shape === "SIGMOID" || shape === "LINEAR_EXACT" ? shape : windows[0] && "LINEAR",
    // INVERSE restates MONOCHROME1 (PS3.3 C.8.11.3), so the two together invert once.
    inverted: format.photometric === "MONOCHROME1" || tags.string(TAG.PresentationLUTShape) === "INVERSE",
    padding: readPadding(tags, stored),
    isSlice: TOMOGRAPHIC_MODALITIES.includes(tags.string(TAG.Modality) ?? ""),
    hounsfield,
    isCt: hounsfield,
  };
}

export function readPrivacyTags(tags: DataSet): Pick<Image, "patientId" | "hasBurnedInText"> {
  return {
    patientId: tags.string(TAG.PatientID),
    hasBurnedInText: tags.string(TAG.BurnedInAnnotation)?.toUpperCase() === "YES",
  };
}

/** The middle slice of a SPECT volume, the Representative Frame Number of a cine loop, or else the first frame. */
function readDefaultIndex(tags: DataSet, frameCount: number): number {
  if (tags.elements[TAG.SliceVector]) return Math.floor(frameCount / 2);
  const frameNumber = readBinaryNumber(tags, TAG.RepresentativeFrameNumber, "uint16") ?? 1;
  return frameNumber >= 1 && frameNumber <= frameCount ? frameNumber - 1 : 0;
}

/** Opens a file with its frames in stored order. */
export function openStoredFrames(bytes: Buffer): { image: Image; tags: DataSet } {
  const dicom = parseDicom(bytes);
  const { tags } = dicom;
  const element = findPixelData(tags);
  if (!element) {
    if (tags.elements[TAG.BitsAllocated])
      throw createTruncatedError("it describes an image, but the pixel data is missing");
    throw new ImageDecodeError(
      "it is a DICOM file with no image in it",
      "Reports, plans, waveforms and DICOMDIR indexes hold no pixels. Choose an image of the same study.",
    );
  }
  const frameCount = readFrameCount(tags);
  const read = createFrameReader(dicom, element, frameCount);
  const readFrame = async (index: number): Promise<Frame> => {
    const stored = await read(index);
    const { width, height, channels, photometric } = stored.format;
    const isGrey = channels === 1 && photometric.startsWith("MONOCHROME");
    const storedRgb = photometric === "RGB" && stored.format.bitsStored > 8 ? stored.samples : undefined;
    const content = isGrey ? createGreyFrame(tags, index, stored) : { rgb: toRgb(tags, stored), storedRgb };
    return { width, height, aspect: readAspect(tags, index), ...content };
  };
  const image = {
    format: "dicom",
    frameCount,
    defaultIndex: readDefaultIndex(tags, frameCount),
    byteCount: tags.byteArray.length,
    ...readPrivacyTags(tags),
    readFrame,
    computeContentHash: () => computeSha256(bytes),
  };
  return { image, tags };
}

/** Opens a file. Of an enhanced multi-frame volume it opens one stack, in spatial order. */
export function openDicom(bytes: Buffer, selection: StackSelection): Image {
  const { image, tags } = openStoredFrames(bytes);
  const descriptors = describeFrames(tags);
  if (!descriptors) return image;
  const { stack, properties } = selectStack(descriptors, selection);
  const defaultIndex =
    stack.length === image.frameCount && !isVolume(stack) ? image.defaultIndex : properties.defaultIndex;
  return { ...image, ...properties, defaultIndex, readFrame: (index) => image.readFrame(stack[index]!.frameIndex) };
}
