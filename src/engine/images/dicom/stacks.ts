import { AnatomicalPlane } from "../../../core/image";
import { checkSelection } from "../errors";
import type { AxisSteps, Image, StackSelection } from "../image";

/** The attributes that can tell the stacks of one series apart, in the order in which they are tried. */
const DIMENSIONS = ["component", "echo", "timePoint", "bValue", "triggerTime", "acquisition"] as const;

export interface FrameDescriptor {
  /** The index of the frame in its file. */
  frameIndex: number;
  instanceNumber: number;
  /** Image Position (Patient) and Image Orientation (Patient). Each is empty if absent. */
  position: number[];
  orientation: number[];
  /** The distance in mm between rows, then between columns. It is empty if absent. */
  pixelSpacing: number[];
  dimensions: Record<(typeof DIMENSIONS)[number], number | undefined>;
}

/** A frame with its distance along the normal in mm, and the index of that distance among the distinct ones. */
interface LocatedFrame<T> {
  frame: T;
  depth: number;
  locationIndex: number;
}

const ORIENTATION_TOLERANCE = 0.01;
/** In mm. It is below the slice spacing of micro-CT. */
const DEPTH_TOLERANCE = 0.002;

const hasGeometry = ({ position, orientation }: FrameDescriptor) => position.length === 3 && orientation.length === 6;

function isParallel(first: FrameDescriptor, second: FrameDescriptor): boolean {
  return first.orientation.every((part, index) => Math.abs(part - second.orientation[index]!) < ORIENTATION_TOLERANCE);
}

function computeNormal({ orientation: [a = 0, b = 0, c = 0, d = 0, e = 0, f = 0] }: FrameDescriptor): number[] {
  return [b * f - c * e, c * d - a * f, a * e - b * d];
}

/** Groups `items` in ascending order of key, and keeps their order within each group. */
function groupByNumber<T>(items: T[], getKey: (item: T) => number): T[][] {
  const groups = new Map<number, T[]>();
  for (const item of items) {
    const key = getKey(item);
    if (!groups.get(key)?.push(item)) groups.set(key, [item]);
  }
  return [...groups].sort(([first], [second]) => first - second).map(([, group]) => group);
}

function groupByOrientation<T extends FrameDescriptor>(frames: T[]): T[][] {
  const groups: T[][] = [];
  for (const frame of frames) {
    if (!groups.findLast(([first]) => isParallel(first!, frame))?.push(frame)) groups.push([frame]);
  }
  return groups;
}

/** Sorts parallel `frames` along their normal. Frames at one location keep their order. */
function locateFrames<T extends FrameDescriptor>(frames: T[]): LocatedFrame<T>[] {
  const normal = computeNormal(frames[0]!);
  const located = frames.map((frame) => {
    const depth = frame.position.reduce((sum, part, axis) => sum + part * normal[axis]!, 0);
    return { frame, depth, locationIndex: 0 };
  });
  let previous: LocatedFrame<T> | undefined;
  for (const current of located.toSorted((first, second) => first.depth - second.depth)) {
    if (previous)
      current.locationIndex = previous.locationIndex + Number(current.depth - previous.depth > DEPTH_TOLERANCE);
    previous = current;
  }
  return located.sort((first, second) => first.locationIndex - second.locationIndex);
}

const countLocations = <T>(frames: LocatedFrame<T>[]) => new Set(frames.map(({ locationIndex }) => locationIndex)).size;

function isEvenlySpaced<T>(frames: LocatedFrame<T>[]): boolean {
  const gaps = frames.slice(1).map(({ depth }, index) => depth - frames[index]!.depth);
  return gaps.length >= 2 && gaps.every((gap) => Math.abs(gap - gaps[0]!) < 0.1 * gaps[0]!);
}

/** Whether `groups`, a partition of `frames`, are repeated passes over one region, and not parts of one pass. */
function areSeparatePasses<T>(frames: LocatedFrame<T>[], groups: LocatedFrame<T>[][]): boolean {
  if (groups.length < 2) return false;
  const locationCount = countLocations(frames);
  const groupLocationCounts = groups.map(countLocations).sort((first, second) => second - first);
  const sharedLocationCount = groupLocationCounts.reduce((sum, count) => sum + count) - locationCount;
  if (sharedLocationCount > 0) {
    const coversRegion = groupLocationCounts[0]! > locationCount * 0.75;
    return coversRegion && sharedLocationCount >= groupLocationCounts[1]! / 2;
  }
  // Passes at offset positions interleave. The interleaved parts of one pass do too, but are evenly spaced together.
  const groupIndices = new Map(groups.flatMap((group, index) => group.map((frame) => [frame, index] as const)));
  const switchCount = frames
    .slice(1)
    .filter((frame, index) => groupIndices.get(frame) !== groupIndices.get(frames[index]!)).length;
  return switchCount >= frames.length / 2 && groups.every(isEvenlySpaced) && !isEvenlySpaced(frames);
}

/** Splits `frames`, which are in spatial order, into stacks that have one frame at each location. */
function splitPasses<T extends FrameDescriptor>(frames: LocatedFrame<T>[]): LocatedFrame<T>[][] {
  for (const dimension of DIMENSIONS) {
    const groups = groupByNumber(frames, ({ frame }) => frame.dimensions[dimension] ?? 0);
    if (areSeparatePasses(frames, groups)) return groups.flatMap(splitPasses);
  }
  // No attribute separates the passes, so the n-th frame at each location belongs to the n-th stack.
  const stacks: LocatedFrame<T>[][] = [];
  for (const repeats of groupByNumber(frames, ({ locationIndex }) => locationIndex)) {
    repeats.forEach((frame, stackIndex) => (stacks[stackIndex] ??= []).push(frame));
  }
  return stacks;
}

/** Splits parallel `frames` into stacks. Frames at a single location are a cine loop, and stay together. */
function splitParallelFrames<T extends FrameDescriptor>(frames: T[]): T[][] {
  const located = locateFrames(frames);
  return countLocations(located) === 1
    ? [frames]
    : splitPasses(located).map((stack) => stack.map(({ frame }) => frame));
}

/** Splits the frames of one series into stacks, each of one phase or echo and in spatial order. The default is first. */
export function splitIntoStacks<T extends FrameDescriptor>(unsorted: T[]): T[][] {
  const frames = unsorted.toSorted((first, second) => first.instanceNumber - second.instanceNumber);
  const orientationGroups = groupByOrientation(frames.filter(hasGeometry));
  const mainGroup = orientationGroups.find((group) => group.length >= (frames.length * 2) / 3);
  let stacks: T[][];
  if (mainGroup) {
    // The others are reference images or reports that were filed with the series.
    const mainFrames = new Set(mainGroup);
    stacks = [...splitParallelFrames(mainGroup), frames.filter((frame) => !mainFrames.has(frame))];
  } else {
    // Radial or multi-angle slices have no common normal, so each pass keeps the order of its instance numbers.
    const passIndices = new Map(
      orientationGroups
        .flatMap((group) => [...splitParallelFrames(group).entries()])
        .flatMap(([passIndex, pass]) => pass.map((frame) => [frame, passIndex] as const)),
    );
    stacks = groupByNumber(frames, (frame) => passIndices.get(frame) ?? 0);
  }
  // A fragment, such as a bolus-tracking slice, is never the default.
  const maxLength = stacks.reduce((max, stack) => Math.max(max, stack.length), 0);
  const nonEmpty = stacks.filter((stack) => stack.length > 0);
  return groupByNumber(nonEmpty, (stack) => Number(stack.length < maxLength / 2)).flat();
}

/** Whether `stack` has frames at more than one position. */
export function isVolume(stack: FrameDescriptor[]): boolean {
  return new Set(stack.map(({ position }) => position.join())).size > 1;
}

function getNearestPlane(frame: FrameDescriptor): AnatomicalPlane | undefined {
  if (frame.orientation.length !== 6) return undefined;
  // The normals of the axial, coronal and sagittal planes are the z, y and x axes.
  const magnitudes = computeNormal(frame).map(Math.abs).reverse();
  return AnatomicalPlane.options[magnitudes.indexOf(Math.max(...magnitudes))];
}

/** The axis steps of `stack`, or undefined unless its frames are parallel, evenly spaced and have a pixel spacing. */
function computeAxisSteps(stack: FrameDescriptor[]): AxisSteps | undefined {
  const first = stack[0]!;
  const [rowSpacing = 0, columnSpacing = 0] = first.pixelSpacing;
  const isParallelStack = stack.every((frame) => hasGeometry(frame) && isParallel(first, frame));
  if (!(rowSpacing > 0 && columnSpacing > 0 && isParallelStack && isEvenlySpaced(locateFrames(stack))))
    return undefined;
  const lpsSteps = [
    first.orientation.slice(0, 3).map((part) => part * columnSpacing),
    first.orientation.slice(3).map((part) => part * rowSpacing),
    stack.at(-1)!.position.map((part, axis) => (part - first.position[axis]!) / (stack.length - 1)),
  ];
  return lpsSteps.map((step) => step.map((part, axis) => (axis < 2 ? -part : part)));
}

/** The stack of `frames` that `selection` names, and the properties of its `Image`. */
export function selectStack<T extends FrameDescriptor>(frames: T[], selection: StackSelection) {
  const stacks = splitIntoStacks(frames);
  const stack = stacks[checkSelection("stack", selection.stack, stacks.length) - 1]!;
  const defaultIndex = Math.floor(stack.length / 2);
  const properties = {
    frameCount: stack.length,
    defaultIndex,
    stackCount: stacks.length,
    plane: getNearestPlane(stack[defaultIndex]!),
    axisSteps: computeAxisSteps(stack),
  } satisfies Partial<Image>;
  return { stack, properties };
}
