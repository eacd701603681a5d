import type { Analysis, Interval, IntervalEstimate, Paired } from "../core/analysis";
import { formatCount, formatInteger } from "../core/format";
import type { ArmComparison } from "../core/results";

export const NOT_DEFINED = "not defined";
export const TOO_SMALL = "too small to judge";

/** Replaces control characters, bidirectional controls and code points that XML forbids with U+FFFD. */
export function sanitizeText(text: string): string {
  return text.replace(/[\p{Cc}\p{Cs}\p{Bidi_Control}\uFFFE\uFFFF]/gu, "\uFFFD");
}

/** The same, for text that keeps its lines and tabs. */
export const sanitizeLines = (text: string) => text.replace(/[^\t\r\n]+/g, sanitizeText);

export function formatNumber(value: number | null, digits = 3): string {
  if (value === null) return NOT_DEFINED;
  const size = Math.abs(value).toFixed(digits);
  return value < 0 && Number(size) > 0 ? `−${size}` : size;
}

export const formatPercentTick = (share: number) => String(Math.round(share * 1000) / 10);

export function formatEstimate(value: number | null, interval: Interval | null, format = formatNumber): string {
  return value === null || !interval ? NOT_DEFINED : `${format(value)} (${format(interval[0])}–${format(interval[1])})`;
}

export function formatMetric(metric: IntervalEstimate | null | undefined): string {
  if (!metric) return NOT_DEFINED;
  // A dash between the bounds would be confused with a minus sign.
  const [low, high] = metric.interval;
  if (low < 0) return `${formatNumber(metric.value)} (${formatNumber(low)} to ${formatNumber(high)})`;
  return formatEstimate(metric.value, metric.interval);
}

export function formatDifference(paired: Pick<Paired, "difference" | "interval">, format = formatNumber): string {
  if (paired.difference === null || !paired.interval) return NOT_DEFINED;
  const formatSigned = (value: number) => (value >= 0.0005 ? "+" : "") + format(value);
  return `${formatSigned(paired.difference)} (${paired.interval.map(formatSigned).join(" to ")})`;
}

/** A "+" marks a `caseCount` that may still grow, as `pendingCount` cases are not loaded yet. */
export function formatScoredCount(scoredCount: number, caseCount: number, pendingCount = 0): string {
  return `${scoredCount} of ${caseCount}${pendingCount > 0 ? "+" : ""} scored`;
}

export function formatP(p: number | null): string {
  if (p !== null && p < 0.001) return "< 0.001";
  // "0.050" beside an interval that excludes 0 would look like a contradiction.
  return p !== null && p >= 0.0495 && p < 0.05 ? formatNumber(Math.min(p, 0.0499), 4) : formatNumber(p);
}

/** "p = 0.012" or "p < 0.001". */
export const formatPStatement = (p: number | null) => `p ${p !== null && p >= 0.001 ? "= " : ""}${formatP(p)}`;

export function formatGroupSize(caseCount: number, positiveCount: number | null): string {
  return formatInteger(caseCount) + (positiveCount === null ? "" : ` (${formatInteger(positiveCount)})`);
}

export function getDiseaseName({ classes, positive }: Pick<Analysis, "classes" | "positive">): string | null {
  return positive === null ? null : classes[positive]!;
}

export function getTestName({ patients }: Pick<Analysis, "patients">): string {
  return patients === null ? "DeLong's test" : "Obuchowski's clustered form of DeLong's test";
}

export function describeComparison(metric: string, comparison: Omit<ArmComparison, "rows">): string {
  const { cases, valueA, valueB, p } = comparison;
  const change = `${metric} goes from ${formatNumber(valueA)} to ${formatNumber(valueB)}: ${formatDifference(comparison)}, p ${formatP(p)}`;
  return `On the ${formatCount(cases, "case")} that both scored, ${change}.`;
}
