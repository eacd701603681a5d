import type { AnatomicalPlane, ImageInfo, View, Window } from "../../core/image";
import type { ImageDecodeError } from "./errors";
import { computeSha256, extractChannel, isGrey, isUniform, type Samples, type ValueRange } from "./samples";

/** A table for the inputs from `first` on. Inputs beyond it take the nearest end entry. */
export interface Lut {
  first: number;
  bits: number;
  entries: Uint8Array | Uint16Array;
}

export interface Rescale {
  slope: number;
  intercept: number;
}

/** The VOI LUT Functions of DICOM PS3.3 C.11.2. */
export type WindowFunction = "LINEAR" | "LINEAR_EXACT" | "SIGMOID";

interface Plane {
  width: number;
  height: number;
  /** A pixel's physical height divided by its width; 1 if absent. */
  aspect?: number;
  alpha?: Uint8Array;
  /** The interleaved RGB samples, if they were scaled to 8 bits. */
  storedRgb?: Samples;
}

export interface GreyFrame extends Plane {
  values: Samples;
  /** From stored values to those that windows refer to. */
  modality?: Rescale | Lut;
  voiLut?: Lut;
  windows?: Window[];
  windowFunction?: WindowFunction;
  /** The values are grey levels already. */
  asIs?: boolean;
  inverted?: boolean;
  /** The inclusive range of stored values that are padding and not image (PS3.3 C.7.5.1.1.2). */
  padding?: ValueRange;
  /** A tomographic slice, which its series' window may correctly show as nearly empty. */
  isSlice?: boolean;
  /** The values are Hounsfield units, or the format states no units and they may be. */
  hounsfield?: boolean;
  /** The file declares Hounsfield units, or its values include air at about -1000. */
  isCt?: boolean;
}

export interface ColourFrame extends Plane {
  rgb: Uint8Array;
}

/** One upright frame, page or slice. */
export type Frame = GreyFrame | ColourFrame;

/** The keys of a view that select one stack of frames from a source. */
export interface StackSelection extends Pick<View, "plane" | "stack" | "series"> {
  /** The caller will call `computeContentHash`. A directory of several series then opens at its largest one. */
  isForIdentity?: boolean;
}

/** The displacement in mm, in RAS coordinates, of one step along each stored axis: column, row and frame. */
export type AxisSteps = number[][];

/** An opened file or series, whose frames are decoded on demand. Indices count from 0. */
export interface Image {
  format: string;
  frameCount: number;
  defaultIndex: number;
  /** The plane of the frames, if the file gives their orientation. */
  plane?: AnatomicalPlane;
  /** Present if the frames form a regular grid, which can be sliced in another plane. */
  axisSteps?: AxisSteps;
  series?: ImageInfo["series"];
  /** Present if the frames are independent 2-D images: their indices, in file name order. */
  imageSetIndices?: number[];
  /** The error for a file that is known to be unreadable. A job that covers the whole source throws it. */
  fileError?: ImageDecodeError;
  /** The number of phases, echoes or time points in the source; 1 if absent. */
  stackCount?: number;
  /** The memory that it retains, in bytes. */
  byteCount: number;
  /** DICOM Patient ID. It leaves the worker only in an `ImageIdentity`. */
  patientId?: string;
  hasBurnedInText?: boolean;
  readFrame(index: number): Frame | Promise<Frame>;
  /** See `ImageIdentity.contentHash`. The image must have been opened with `isForIdentity`. */
  computeContentHash(): string | Promise<string>;
}

/** 8-bit pixels, row by row. */
export interface Pixels {
  width: number;
  height: number;
  channels: 1 | 3;
  data: Uint8Array;
}

export function isUniformFrame(frame: Frame): boolean {
  return "rgb" in frame ? isUniform(frame.rgb, 3) : isUniform(frame.values, 1);
}

/** Data sets often store radiographs with three equal channels. Those count as grey, so that they take a window. */
export function createFrame({ width, height, channels, data }: Pixels): Frame {
  return channels === 1 || isGrey(data)
    ? { width, height, values: extractChannel(data, channels, 0), asIs: true }
    : { width, height, rgb: data };
}

export function getFrameSamples(frame: Frame): Samples {
  return "rgb" in frame ? frame.rgb : frame.values;
}

/** `frame` must have 8-bit samples and square pixels. */
export function createSingleFrameImage(format: string, frame: Frame): Image {
  const samples = getFrameSamples(frame);
  return {
    format,
    frameCount: 1,
    defaultIndex: 0,
    byteCount: samples.byteLength,
    readFrame: () => frame,
    computeContentHash: () => computeSha256(`${frame.width}x${frame.height}\n`, samples, frame.alpha ?? ""),
  };
}
