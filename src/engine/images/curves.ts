import type { Window } from "../../core/image";
import type { GreyFrame, Lut, WindowFunction } from "./image";
import { type Samples, toByte } from "./samples";

export type Curve = (value: number) => number;

export function lookUpEntry({ first, entries }: Lut, value: number): number {
  return entries[Math.min(Math.max(Math.round(value) - first, 0), entries.length - 1)] ?? NaN;
}

export function createWindowCurve({ center, width }: Window, shape: WindowFunction): Curve {
  if (shape === "SIGMOID") return (x) => 255 / (1 + Math.exp((-4 * (x - center)) / width));
  // LINEAR is not defined for widths under 1.
  if (shape === "LINEAR_EXACT" || width < 1) return (x) => ((x - center) / width + 0.5) * 255;
  if (width === 1) return (x) => (x > center - 0.5 ? 255 : 0);
  return (x) => ((x - (center - 0.5)) / (width - 1) + 0.5) * 255;
}

/** The window that maps `low` to black and `high` to white. */
export function createRangeWindow(low: number, high: number, shape: WindowFunction): Window {
  return shape === "LINEAR"
    ? { center: (low + high + 1) / 2, width: high - low + 1 }
    : { center: (low + high) / 2, width: high - low || 1 };
}

const isFloat = (values: Samples): boolean => values instanceof Float32Array || values instanceof Float64Array;

/** LINEAR widens a window by one unit, which is correct for integers but distorts fractional values such as 0..1. */
export function getWindowFunction({ windowFunction, values, modality }: GreyFrame): WindowFunction {
  const fractional = isFloat(values) || (modality && "slope" in modality && Math.abs(modality.slope) < 1);
  return windowFunction ?? (fractional ? "LINEAR_EXACT" : "LINEAR");
}

export function createModalityCurve({ modality = { slope: 1, intercept: 0 } }: GreyFrame): Curve {
  return "slope" in modality ? (x) => x * modality.slope + modality.intercept : (x) => lookUpEntry(modality, x);
}

export function computeGreyLevels(frame: GreyFrame, curve: Curve): Uint8Array {
  const { values, inverted } = frame;
  const modality = createModalityCurve(frame);
  const toLevel: Curve = (stored) => toByte(inverted ? 255 - curve(modality(stored)) : curve(modality(stored)));
  const levels = new Uint8Array(values.length);
  if (values.BYTES_PER_ELEMENT > 2) {
    for (let i = 0; i < values.length; i++) levels[i] = toLevel(values[i]!);
    return levels;
  }
  // A lookup table evaluates the curve once for each possible value instead of once for each pixel.
  const table = new Uint8Array(256 ** values.BYTES_PER_ELEMENT);
  const lowest = values instanceof Int16Array || values instanceof Int8Array ? -table.length / 2 : 0;
  for (let i = 0; i < table.length; i++) table[i] = toLevel(lowest + i);
  for (let i = 0; i < values.length; i++) levels[i] = table[values[i]! - lowest]!;
  return levels;
}
