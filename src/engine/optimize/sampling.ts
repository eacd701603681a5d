/** `label` is the stratum: a class index, or 0 for every case of a task without classes. */
export interface TuningCase {
  label: number;
  patient: string | null;
}

/** A generator of numbers in (0, 1) that depend only on `seed` (Mulberry32). */
export function createRandom(seed: number): () => number {
  let state = Math.imul(seed, 0x9e3779b1);
  return () => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), 1 | state);
    mixed = (mixed + Math.imul(mixed ^ (mixed >>> 7), 61 | mixed)) ^ mixed;
    return (((mixed ^ (mixed >>> 14)) >>> 0) + 0.5) / 2 ** 32;
  };
}

export function shuffleItems<T>(items: readonly T[], random: () => number): T[] {
  return items
    .map((item) => ({ item, key: random() }))
    .sort((a, b) => a.key - b.key)
    .map(({ item }) => item);
}

function groupItems<T>(items: Iterable<T>, getKey: (item: T) => unknown): T[][] {
  const groups = new Map<unknown, T[]>();
  for (const item of items) {
    const group = groups.get(getKey(item));
    if (group) group.push(item);
    else groups.set(getKey(item), [item]);
  }
  return [...groups.values()];
}

/** A random permutation of `caseIndices` in which every prefix has the labels in proportion. */
export function orderStratified(
  cases: readonly TuningCase[],
  caseIndices: readonly number[],
  random: () => number,
): number[] {
  return groupItems(shuffleItems(caseIndices, random), (index) => cases[index]!.label)
    .flatMap((stratum) => stratum.map((index, rank) => ({ index, quantile: (rank + 0.5) / stratum.length })))
    .sort((a, b) => a.quantile - b.quantile)
    .map(({ index }) => index);
}

/** Splits the case indices into halves that share no patient, stratified by each patient's highest label. */
export function splitByPatient(cases: readonly TuningCase[], random: () => number) {
  const patients = groupItems(cases.keys(), (index) => cases[index]!.patient ?? index);
  const getLabel = (indices: number[]) => indices.reduce((label, index) => Math.max(label, cases[index]!.label), 0);
  const ordered = groupItems(shuffleItems(patients, random), getLabel).flat();
  return {
    selection: ordered.filter((_, rank) => rank % 2 === 0).flat(),
    confirmation: ordered.filter((_, rank) => rank % 2 === 1).flat(),
  };
}
