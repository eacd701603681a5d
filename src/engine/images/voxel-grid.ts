import type { AnatomicalPlane } from "../../core/image";
import { createDamagedError, ImageDecodeError } from "./errors";
import { mergeFrames, readFrames } from "./frames";
import type { AxisSteps, Image } from "./image";
import type { AxisGeometry } from "./nifti-plane";
import { allocateSamples, type Samples } from "./samples";

/** One patient axis, as a stride through the stored voxels. */
interface Axis extends AxisGeometry {
  /** Negative if the stored order is reversed. */
  stride: number;
}

/** The stored axes that lie closest to the patient's right, front and top, in that order. */
export function findPatientAxes(shape: number[], axisSteps: AxisSteps, sliceAxis = -1): [Axis, Axis, Axis] {
  const pairs = shape.flatMap((length, stored) => {
    const direction = axisSteps[stored]!;
    const spacing = Math.hypot(...direction);
    if (length > 1 && !(spacing > 0 && spacing < Infinity))
      throw createDamagedError("its orientation matrix is not valid");
    const stride = shape.slice(0, stored).reduce((product, side) => product * side, 1);
    return direction.map((part, patient) => ({
      stored,
      patient,
      closeness: Math.abs(part / spacing) || 0,
      axis: {
        length,
        spacing: spacing || 1,
        stride: part < 0 ? -stride : stride,
        isSliceDimension: stored === sliceAxis,
      },
    }));
  });
  const assignedPairs: typeof pairs = [];
  for (const pair of pairs.sort((a, b) => b.closeness - a.closeness)) {
    if (assignedPairs.every(({ stored, patient }) => stored !== pair.stored && patient !== pair.patient))
      assignedPairs.push(pair);
  }
  return assignedPairs.sort((a, b) => a.patient - b.patient).map(({ axis }) => axis) as [Axis, Axis, Axis];
}

export function getViewingAxes(
  [right, front, top]: [Axis, Axis, Axis],
  plane: AnatomicalPlane,
): [across: Axis, up: Axis, through: Axis] {
  if (plane === "coronal") return [right, top, front];
  if (plane === "sagittal") return [front, top, right];
  return [right, front, top];
}

function getAxisOffset({ length, stride }: Axis, index: number): number {
  return stride < 0 ? (length - 1 - index) * -stride : index * stride;
}

/** Both image axes are reversed: anterior is at the top, and the patient's right is on the viewer's left. */
export function extractSlice(
  voxels: Samples,
  channels: number,
  [across, up, through]: [Axis, Axis, Axis],
  index: number,
): Samples {
  const slice = allocateSamples(voxels, across.length * up.length * channels);
  const corner = getAxisOffset(through, index) + getAxisOffset(across, across.length - 1);
  for (let row = 0, to = 0; row < up.length; row++) {
    let voxel = corner + getAxisOffset(up, up.length - 1 - row);
    if (channels === 1 && Math.abs(across.stride) === 1) {
      // The row is contiguous, as in the stored plane of most files.
      const start = across.stride > 0 ? voxel - across.length + 1 : voxel;
      slice.set(voxels.subarray(start, start + across.length), to);
      if (across.stride > 0) slice.subarray(to, to + across.length).reverse();
      to += across.length;
      continue;
    }
    for (let column = 0; column < across.length; column++, voxel -= across.stride) {
      for (let c = 0; c < channels; c++) slice[to++] = voxels[voxel * channels + c]!;
    }
  }
  return slice;
}

/** Decodes every frame of `image`, and slices the resulting grid in `plane` without resampling. */
export async function resliceImage(image: Image, plane: AnatomicalPlane): Promise<Image> {
  const reason = `it has no ${plane} slices${image.plane ? `, only ${image.plane} ones` : ""}`;
  const remedy =
    "Leave the plane out. Only NIfTI, and evenly spaced grey DICOM slices of one size, can be sliced in another plane.";
  if (!image.axisSteps) throw new ImageDecodeError(reason, remedy);
  const frames = await readFrames(image, [...Array(image.frameCount).keys()]);
  const { width, height } = frames[0]!;
  const volume = frames.every((frame) => frame.width === width && frame.height === height) && mergeFrames(frames);
  if (!volume) throw new ImageDecodeError(reason, remedy);
  const axes = getViewingAxes(findPatientAxes([width, height, frames.length], image.axisSteps), plane);
  const [across, up, through] = axes;
  return {
    ...image,
    plane,
    frameCount: through.length,
    defaultIndex: Math.floor(through.length / 2),
    byteCount: image.byteCount + volume.values.byteLength,
    readFrame: (index) => ({
      ...volume,
      width: across.length,
      height: up.length,
      aspect: up.spacing / across.spacing,
      values: extractSlice(volume.values, 1, axes, index),
    }),
  };
}
