import type { Point, ScalingCurve } from "../../core/analysis";
import { sum } from "./sample";

/** Subsets of each size, at most and as cases × subsets: the more cases, the less one subset's AUC varies. */
const MAX_SUBSET_COUNT = 16;
const CASE_BUDGET = 4096;

/** 1, 2, 3, 4, 6, 8, 12, … and N: about even steps on a logarithmic axis. */
function listSubsetSizes(samples: number): number[] {
  const sizes = [];
  for (let size = 1; size < samples; size += Math.max(1, 2 ** (Math.floor(Math.log2(size)) - 1))) sizes.push(size);
  return [...sizes, samples];
}

/** For each size, subsets of the reads, cut from random permutations so that all reads are used about equally. */
export function drawReadSubsets(samples: number, cases: number, seed: number): number[][][] {
  let state = seed | 0;
  const drawRandom = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  const permutation = Array.from({ length: samples }, (_, read) => read);
  return listSubsetSizes(samples).map((size) => {
    if (size === samples) return [permutation.toSorted((a, b) => a - b)];
    const subsetCount = size === 1 ? 1 : Math.min(MAX_SUBSET_COUNT, CASE_BUDGET / cases);
    const subsets: number[][] = [];
    while (subsets.length < subsetCount) {
      for (let i = samples - 1; i > 0; i--) {
        const j = Math.floor(drawRandom() * (i + 1));
        [permutation[i], permutation[j]] = [permutation[j]!, permutation[i]!];
      }
      const cycle = [...permutation, ...permutation];
      for (let index = 0; index < samples; index += size)
        subsets.push(cycle.slice(index, index + size).sort((a, b) => a - b));
    }
    return subsets;
  });
}

const computeMean = (values: readonly number[]) => sum(values) / values.length;

/** Least squares of log(1 − AUC) on log N. */
export function fitPowerLaw(points: readonly Point[]): ScalingCurve["fit"] {
  const below = points.filter(([, auc]) => auc < 1);
  if (below.length < 3) return null;
  const xs = below.map(([size]) => Math.log(size));
  const ys = below.map(([, auc]) => Math.log(1 - auc));
  const x0 = computeMean(xs);
  const y0 = computeMean(ys);
  const slope = computeMean(xs.map((x, i) => (x - x0) * (ys[i]! - y0))) / computeMean(xs.map((x) => (x - x0) ** 2));
  return { scale: Math.exp(y0 - slope * x0), exponent: 0 - slope };
}

/** `aucGetters` holds, for each target class, a function that gives its AUC by a subset of the reads. */
export function computeScalingCurve(
  subsets: readonly number[][][],
  aucGetters: readonly ((reads: readonly number[]) => number | null)[],
): ScalingCurve {
  const points = subsets.flatMap((sameSizeSubsets): Point[] => {
    const aucs = sameSizeSubsets.flatMap((reads) => aucGetters.flatMap((getAuc) => getAuc(reads) ?? []));
    return aucs.length > 0 ? [[sameSizeSubsets[0]!.length, computeMean(aucs)]] : [];
  });
  return { points, fit: fitPowerLaw(points) };
}
