/** With `layout: slabs`, a volume that needs more slabs or images than this is sampled evenly. */
export const MAX_SLABS = 32;
export const MAX_SLAB_IMAGES = 512;

/** The centre indices of `sliceCount` equal bins over `frameCount` frames, or every index if there are no more frames. */
export function selectSlices(frameCount: number, sliceCount: number): number[] {
  const length = Math.min(frameCount, sliceCount);
  return Array.from({ length }, (_, bin) => Math.floor(((bin + 0.5) * frameCount) / length));
}

/** Covers `frameCount` frames with consecutive slabs of `sliceCount` indices. Slabs overlap where the counts do not divide. */
export function selectSlabs(frameCount: number, sliceCount: number): number[][] {
  const slabCount = Math.min(Math.ceil(frameCount / sliceCount), MAX_SLABS, Math.floor(MAX_SLAB_IMAGES / sliceCount));
  const indices = selectSlices(frameCount, slabCount * sliceCount);
  if (slabCount === 1) return [indices];
  return Array.from({ length: slabCount }, (_, slabIndex) => {
    const start = Math.round((slabIndex * (indices.length - sliceCount)) / (slabCount - 1));
    return indices.slice(start, start + sliceCount);
  });
}
