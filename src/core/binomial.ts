/** The standard normal quantile of a two-sided 95% interval. */
export const Z95 = 1.959963984540054;

/** Wilson's 95% score interval for a proportion. */
export function computeWilsonInterval(successes: number, trials: number): [number, number] {
  const proportion = successes / trials;
  const spread = (Z95 * Z95) / trials;
  const center = (proportion + spread / 2) / (1 + spread);
  const halfWidth = Math.sqrt(spread * (proportion * (1 - proportion) + spread / 4)) / (1 + spread);
  return [successes === 0 ? 0 : center - halfWidth, successes === trials ? 1 : center + halfWidth];
}

/** The exact two-sided p-value of a sign test (McNemar's, when the counts are the two kinds of discordant pair). */
export function runSignTest(up: number, down: number): number {
  const discordantCount = up + down;
  let logTerm = -discordantCount * Math.LN2;
  let tail = 0;
  for (let k = 0; k <= Math.min(up, down); k++) {
    tail += Math.exp(logTerm);
    logTerm += Math.log((discordantCount - k) / (k + 1));
  }
  return Math.min(1, 2 * tail);
}
