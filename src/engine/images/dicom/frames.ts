import type { DataSet } from "dicom-parser";
import { readSequenceItem, readNumbers } from "./parse";
import type { FrameDescriptor } from "./stacks";
import { TAG } from "./tags";

/** Where a frame's attributes of one kind are: its own functional group, the shared one, or the top level. */
export function getFunctionalGroup(tags: DataSet, index: number, sequenceTag: string): DataSet {
  return (
    readSequenceItem(readSequenceItem(tags, TAG.PerFrameFunctionalGroupsSequence, index), sequenceTag) ??
    readSequenceItem(readSequenceItem(tags, TAG.SharedFunctionalGroupsSequence), sequenceTag) ??
    tags
  );
}

export function readFrameCount(tags: DataSet): number {
  return Math.max(Math.floor(readNumbers(tags, TAG.NumberOfFrames)[0] ?? 1), 1);
}

/** A binary number, or undefined if the element is absent or is not of the size of `type`. */
export function readBinaryNumber(
  tags: DataSet,
  tag: string,
  type: "uint16" | "int16" | "uint32" | "float" | "double",
): number | undefined {
  const byteCount = { uint16: 2, int16: 2, uint32: 4, float: 4, double: 8 }[type];
  return tags.elements[tag]?.length === byteCount ? tags[type](tag) : undefined;
}

/** 0 for a magnitude image, and a higher rank for each other component of complex MR data. */
function readComponentRank(tags: DataSet, frameType: DataSet): number {
  const component = frameType.string(TAG.ComplexImageComponent);
  const terms = component ? [component] : (tags.string(TAG.ImageType)?.split("\\").slice(2) ?? []);
  return (
    [/^(P|PHASE)$/, /^(R|REAL)$/, /^(I|IMAGINARY)$/].findIndex((name) => terms.some((term) => name.test(term))) + 1
  );
}

/** Reads a frame's geometry and phase, from its functional groups (PS3.3 C.7.6.16) or else from the top level. */
function describeFrame(tags: DataSet, frameIndex: number): FrameDescriptor {
  const getGroup = (sequenceTag: string) => getFunctionalGroup(tags, frameIndex, sequenceTag);
  const readDouble = (sequenceTag: string, tag: string) => readBinaryNumber(getGroup(sequenceTag), tag, "double");
  const readDecimal = (tag: string) => readNumbers(tags, tag)[0];
  const content = getGroup(TAG.FrameContentSequence);
  return {
    frameIndex,
    instanceNumber: readDecimal(TAG.InstanceNumber) ?? 0,
    position: readNumbers(getGroup(TAG.PlanePositionSequence), TAG.ImagePositionPatient),
    orientation: readNumbers(getGroup(TAG.PlaneOrientationSequence), TAG.ImageOrientationPatient),
    pixelSpacing: readNumbers(getGroup(TAG.PixelMeasuresSequence), TAG.PixelSpacing),
    dimensions: {
      component: readComponentRank(tags, getGroup(TAG.MRImageFrameTypeSequence)),
      echo:
        readDouble(TAG.MREchoSequence, TAG.EffectiveEchoTime) ??
        readDecimal(TAG.EchoTime) ??
        readDecimal(TAG.EchoNumbers),
      timePoint:
        readBinaryNumber(content, TAG.TemporalPositionIndex, "uint32") ?? readDecimal(TAG.TemporalPositionIdentifier),
      bValue: readDouble(TAG.MRDiffusionSequence, TAG.DiffusionBValue),
      triggerTime:
        readDouble(TAG.CardiacSynchronizationSequence, TAG.NominalCardiacTriggerDelayTime) ??
        readDecimal(TAG.TriggerTime),
      acquisition:
        readBinaryNumber(content, TAG.FrameAcquisitionNumber, "uint16") ?? readDecimal(TAG.AcquisitionNumber),
    },
  };
}

/** One descriptor for each frame, or undefined for a multi-frame file that does not give each frame's position. */
export function describeFrames(tags: DataSet): FrameDescriptor[] | undefined {
  const frameCount = readFrameCount(tags);
  const lastGroup = readSequenceItem(tags, TAG.PerFrameFunctionalGroupsSequence, frameCount - 1);
  if (frameCount > 1 && !readSequenceItem(lastGroup, TAG.PlanePositionSequence)) return undefined;
  return Array.from({ length: frameCount }, (_, frameIndex) => describeFrame(tags, frameIndex));
}
