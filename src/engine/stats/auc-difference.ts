import jStat from "jstat";
import type { Interval } from "../../core/analysis";
import { Z95 } from "../../core/binomial";
import { getCriticalValue, type Spread } from "./sample";

/** Calibrated by simulation of binormal scores, for 95% coverage at AUCs up to 0.98. */
const VARIANCE_SLOPE = 0.15;

/** The standard error of the difference between two independent, uninformative scores' AUCs (Mann and Whitney). */
export function computeNullError(positiveCount: number, negativeCount: number): number {
  return Math.sqrt((positiveCount + negativeCount + 1) / (6 * positiveCount * negativeCount));
}

/**
 * DeLong's test of a `difference` in AUC, and the interval of the differences that the same test accepts.
 * It is normal for independent cases, and uses Student's t for clustered ones, which may have few patients.
 *
 * Near an AUC of 1 the estimated variance shrinks with the observed difference d, and a Wald interval is too short on
 * the side away from zero. A hypothesised difference δ with |δ| > |d| therefore has its variance increased by
 * `VARIANCE_SLOPE` · (|δ| − |d|) / `minorityCount`, the patients in the smaller class. This never applies to δ = 0.
 */
export function testAucDifference(difference: number, spread: Spread, minorityCount: number) {
  const { error, freedom, clustered } = spread;
  const quantile = clustered ? getCriticalValue(spread) : Z95;
  const waldMargin = quantile * error;
  const slope = (quantile ** 2 * VARIANCE_SLOPE) / minorityCount;
  const computeUpperBound = (estimate: number) => {
    const distanceToMagnitude = Math.abs(estimate) - estimate;
    if (waldMargin <= distanceToMagnitude) return estimate + waldMargin;
    // The larger root of margin² = waldMargin² + slope · (margin − distanceToMagnitude).
    const margin = slope / 2 + Math.sqrt(slope ** 2 / 4 + waldMargin ** 2 - slope * distanceToMagnitude);
    return Math.min(1, estimate + margin);
  };
  const interval: Interval = [-computeUpperBound(-difference), computeUpperBound(difference)];
  const statistic = -Math.abs(difference / error);
  const p = 2 * (clustered ? jStat.studentt.cdf(statistic, freedom) : jStat.normal.cdf(statistic, 0, 1));
  return { difference, interval, p };
}
