import type { GreyFrame, Rescale } from "./image";
import type { Samples } from "./samples";

/** CT spans more than this even if it is clipped to a brain window. Data scaled to 0..1 or to z-scores spans less. */
const MIN_HOUNSFIELD_SPAN = 50;
/** Air and aerated lung, in Hounsfield units. MR magnitudes are never negative, and phase maps have under 5% here. */
const AIR_RANGE = { low: -1100, high: -800 };
const MIN_AIR_SHARE = 0.05;
const MAX_AIR_SAMPLES = 10_007;

/** Whether `values` times `slope`, in a format that states no units, span enough to be Hounsfield units. */
function mayBeHounsfield(values: Samples, slope: number): boolean {
  let low = Infinity;
  let high = -Infinity;
  for (let index = 0; index < values.length; index++) {
    const value = values[index]!;
    if (value < low) low = value;
    if (value > high) high = value;
    if ((high - low) * Math.abs(slope) >= MIN_HOUNSFIELD_SPAN && high > low) return true;
  }
  return false;
}

function containsAir(values: Samples, { slope, intercept }: Rescale): boolean {
  const sampleCount = Math.min(values.length, MAX_AIR_SAMPLES);
  let airCount = 0;
  for (let sample = 0; sample < sampleCount; sample++) {
    const value = values[Math.floor((sample * values.length) / sampleCount)]! * slope + intercept;
    if (value >= AIR_RANGE.low && value <= AIR_RANGE.high) airCount++;
  }
  return airCount >= sampleCount * MIN_AIR_SHARE;
}

/** Infers the units of `values` in a format that does not state them. */
export function inferUnits(
  values: Samples,
  rescale: Rescale = { slope: 1, intercept: 0 },
): Pick<GreyFrame, "hounsfield" | "isCt"> {
  const hounsfield = mayBeHounsfield(values, rescale.slope);
  return { hounsfield, isCt: hounsfield && containsAir(values, rescale) };
}
