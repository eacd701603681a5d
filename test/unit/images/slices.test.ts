import fc from "fast-check";
import { expect, test } from "vitest";
import { MAX_SLICES } from "../../../src/core/image";
import { MAX_SLAB_IMAGES, MAX_SLABS, selectSlabs, selectSlices } from "../../../src/engine/images/slices";

fc.configureGlobal({ seed: 24, numRuns: 100 });
const frameCounts = fc.integer({ min: 1, max: 1200 });
const sliceCounts = fc.integer({ min: 1, max: MAX_SLICES });

test("selectSlices returns the centres of equal bins", () => {
  expect(selectSlices(12, 4)).toEqual([1, 4, 7, 10]);
  expect(selectSlices(40, 1)).toEqual([20]);
  expect(selectSlices(3, 16)).toEqual([0, 1, 2]);
});

test("selectSlices returns increasing indices with no gap wider than a bin", () => {
  fc.assert(
    fc.property(frameCounts, sliceCounts, (frameCount, sliceCount) => {
      const indices = selectSlices(frameCount, sliceCount);
      expect(indices).toHaveLength(Math.min(frameCount, sliceCount));
      const gaps = [...indices, frameCount].map((index, position) => index - (indices[position - 1] ?? -1));
      expect(Math.min(...gaps)).toBeGreaterThan(0);
      expect(Math.max(...gaps)).toBeLessThanOrEqual(Math.ceil(frameCount / sliceCount));
    }),
  );
});

test("selectSlabs returns full slabs that cover as many frames as the limits allow", () => {
  fc.assert(
    fc.property(frameCounts, sliceCounts, (frameCount, sliceCount) => {
      const slabs = selectSlabs(frameCount, sliceCount);
      const capacity = Math.min(MAX_SLABS, Math.floor(MAX_SLAB_IMAGES / sliceCount)) * sliceCount;
      expect(new Set(slabs.map((slab) => slab.length))).toEqual(new Set([Math.min(frameCount, sliceCount)]));
      expect(slabs.flat().length).toBeLessThanOrEqual(capacity);
      expect([...new Set(slabs.flat())]).toEqual(selectSlices(frameCount, capacity));
    }),
  );
});
