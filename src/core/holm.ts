/** Holm's step-down adjustment, in the order of `pValues`. A null is not a test, and stays null. */
export function adjustHolm(pValues: readonly (number | null)[]): (number | null)[] {
  const tests = pValues.flatMap((p, index) => (p === null ? [] : { p, index })).sort((a, b) => a.p - b.p);
  const adjusted = [...pValues];
  let runningMaximum = 0;
  tests.forEach(({ p, index }, rank) => {
    runningMaximum = Math.max(runningMaximum, (tests.length - rank) * p);
    adjusted[index] = Math.min(1, runningMaximum);
  });
  return adjusted;
}
