import type { AnatomicalPlane } from "../../core/image";

export interface AxisGeometry {
  length: number;
  spacing: number;
  /** The header's `dim_info` names this axis as the slice direction. */
  isSliceDimension: boolean;
}

type AxisTest = (normal: AxisGeometry, first: AxisGeometry, second: AxisGeometry) => boolean;

const areSpacingsEqual = (first: AxisGeometry, second: AxisGeometry) =>
  Math.abs(first.spacing / second.spacing - 1) < 0.03;

/** Evidence that `normal` is the slice direction and the other two axes lie in the plane, strongest first. */
const SLICE_AXIS_TESTS: AxisTest[] = [
  // The file holds one slice.
  (normal) => normal.length === 1,
  // The slices are thick.
  (normal, first, second) => normal.spacing >= 1.5 * Math.max(first.spacing, second.spacing),
  // The pixels are square, and the slices are thicker than a pixel, or thinner with a square matrix.
  (normal, first, second) =>
    areSpacingsEqual(first, second) &&
    !areSpacingsEqual(normal, first) &&
    (normal.spacing > first.spacing || first.length === second.length),
  // Tools that reorient a volume can leave `dim_info` stale, so it ranks below the voxel size.
  (normal) => normal.isSliceDimension,
  // The volume is a thin slab.
  (normal, first, second) => normal.length * 3 < Math.min(first.length, second.length),
];

/** The plane in which a volume was acquired, from its patient axes. It is axial if nothing indicates another. */
export function inferAcquiredPlane([right, front, top]: [AxisGeometry, AxisGeometry, AxisGeometry]): AnatomicalPlane {
  for (const isSliceAxis of SLICE_AXIS_TESTS) {
    if (isSliceAxis(top, right, front)) return "axial";
    if (isSliceAxis(front, right, top)) return "coronal";
    if (isSliceAxis(right, front, top)) return "sagittal";
  }
  return "axial";
}
