import { UserError } from "../../core/errors";
import type { SubgroupColumn } from "../../core/evaluation";
import type { RunRecord } from "../../core/run";
import { compareText, countEach } from "../datasets/text";

/** A partition of the cases by one metadata column. */
export interface Grouping {
  column: string;
  /** The name of each group, in display order. */
  values: string[];
  /** Each case's index in `values`. */
  groupIndices: Int32Array;
}

/** A column of identifiers or free text has thousands of values. The less frequent ones are pooled. */
const MAX_GROUP_COUNT = 30;
const OTHER_GROUP = "(other)";
const MISSING_GROUP = "(missing)";
/** What pandas, R and spreadsheets write for a missing number. */
const MISSING_NUMBER = /^(na|nan|#?n\/a|null|none)$/i;
/** A decimal number, or a DICOM age in years such as "058Y". */
const NUMBER = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+|y)?$/i;

function createGrouping(column: string, orderedValues: string[], caseValues: string[]): Grouping {
  const usedValues = new Set(caseValues);
  const values = [...new Set([...orderedValues, OTHER_GROUP, MISSING_GROUP])].filter((value) => usedValues.has(value));
  const indexByValue = new Map(values.map((value, index) => [value, index]));
  return { column, values, groupIndices: Int32Array.from(caseValues, (value) => indexByValue.get(value)!) };
}

/** One group for each distinct cell. */
export function groupByValue(column: string, cells: readonly (string | undefined)[]): Grouping {
  const texts = cells.map((cell) => cell?.trim() ?? "");
  const frequentValues = [...countEach(texts.filter(Boolean))]
    .sort((a, b) => b[1] - a[1] || compareText(a[0], b[0]))
    .slice(0, MAX_GROUP_COUNT)
    .map(([value]) => value)
    .sort(compareText);
  if (frequentValues.every((value) => NUMBER.test(value))) frequentValues.sort((a, b) => parseFloat(a) - parseFloat(b));
  const retainedValues = new Set(frequentValues);
  const caseValues = texts.map((text) => (text === "" ? MISSING_GROUP : retainedValues.has(text) ? text : OTHER_GROUP));
  return createGrouping(column, frequentValues, caseValues);
}

/** Bins numbers. A cut point belongs to the bin above it: [40, 65] gives "< 40", "40 to < 65" and "≥ 65". */
export function groupByCutPoints(
  column: string,
  cells: readonly (string | undefined)[],
  cutPoints: readonly number[],
): Grouping {
  const isIncreasing = cutPoints.every(
    (cut, index) => Number.isFinite(cut) && cut > (cutPoints[index - 1] ?? -Infinity),
  );
  if (cutPoints.length === 0 || !isIncreasing) {
    const message = `Invalid cut points for subgroup column "${column}": expected increasing numbers, got [${cutPoints.join(", ")}].`;
    throw new UserError("badOption", message, "List each cut point once, in increasing order.");
  }
  const binNames = cutPoints.map((cut, index) => (index === 0 ? `< ${cut}` : `${cutPoints[index - 1]} to < ${cut}`));
  binNames.push(`≥ ${cutPoints.at(-1)}`);
  const caseValues = cells.map((cell) => {
    const text = cell?.trim() ?? "";
    if (text === "" || MISSING_NUMBER.test(text)) return MISSING_GROUP;
    if (!NUMBER.test(text)) {
      const message = `Invalid value in subgroup column "${column}": expected a number, got "${text}".`;
      throw new UserError("badData", message, "Correct the cell, or remove the cut points to group by value.");
    }
    const number = parseFloat(text);
    return binNames[cutPoints.findLastIndex((cut) => cut <= number) + 1]!;
  });
  return createGrouping(column, binNames, caseValues);
}

interface GroupedCase {
  metadata?: Record<string, string>;
}

export function groupCasesByColumn(cases: readonly GroupedCase[], { column, cutPoints }: SubgroupColumn): Grouping {
  const cells = cases.map(({ metadata }) => metadata?.[column]);
  return cutPoints ? groupByCutPoints(column, cells, cutPoints) : groupByValue(column, cells);
}

export function createGroupings(
  { evaluation }: Pick<RunRecord, "evaluation">,
  cases: readonly GroupedCase[],
): Grouping[] {
  return (evaluation?.subgroups ?? []).map((column) => groupCasesByColumn(cases, column));
}

/** Each case's group in each of the run's subgroup columns; empty if it has none. */
export function listCaseSubgroups(run: Pick<RunRecord, "evaluation">, cases: readonly GroupedCase[]): string[][] {
  const groupings = createGroupings(run, cases);
  if (groupings.length === 0) return [];
  return cases.map((_, position) => groupings.map(({ values, groupIndices }) => values[groupIndices[position]!]!));
}
