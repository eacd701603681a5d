import type { DataSpec } from "../../core/data";
import { type Finding, type FindingVerdict, mergeFindings } from "./findings";
import { isBlank } from "./label-cell";
import { isNegative } from "./labels";
import { getCaseId, type Row, type Source } from "./source";
import { groupBy, normalizeKey } from "./text";

const DISAGREEMENT = "rows disagree about a finding";
const DOUBT = "another row for the case is malformed";
const ALL_UNKNOWN = "every finding is blank or uncertain";

/** Combines several values of one finding. Returns undefined if they contradict each other. */
type Combine = (values: Finding[]) => Finding | undefined;

const requireAgreement: Combine = (values) =>
  values.includes(0) && values.includes(1) ? undefined : mergeFindings(values);

/** Combines readers. A finding is unknown where their opinions reach no result. */
const CONSENSUS_RULES: Record<NonNullable<DataSpec["consensus"]>, Combine> = {
  any: mergeFindings,
  unanimous: (values) => (values.every((value) => value === values[0]) ? (values[0] ?? null) : null),
  majority: (values) => {
    const margin = values.filter((value) => value === 1).length - values.filter((value) => value === 0).length;
    return margin === 0 ? null : margin > 0 ? 1 : 0;
  },
};

/** Applies `combine` to each finding. A contradiction, which is undefined, propagates. */
function combineVectors(vectors: (Finding[] | undefined)[], combine: Combine): Finding[] | undefined {
  if (vectors.length === 1) return vectors[0];
  if (!vectors.every((vector) => vector !== undefined)) return undefined;
  const combined = vectors[0]!.map((_, index) => combine(vectors.map((vector) => vector[index] ?? null)));
  return combined.every((value) => value !== undefined) ? combined : undefined;
}

/**
 * Maps each case id to its findings, or to the reason that its rows give it none. One reader's lists for an image are
 * united, the image's readers vote, and the case's images must agree.
 */
export function mergeFindingRows(
  source: Source,
  getVerdict: (row: Row) => FindingVerdict,
  { consensus = "majority" }: DataSpec,
) {
  const getVector = (row: Row) => getVerdict(row).outcome as Finding[];
  const mergeReader = (rows: Row[]) => {
    const areLists = !source.columnClasses && rows.length > 1 && !rows.some(({ label }) => isNegative(label));
    return combineVectors(rows.map(getVector), areLists ? mergeFindings : requireAgreement);
  };
  const mergeImage = (rows: Row[]) => {
    const rowsByReader = groupBy(rows, ({ reader }) => reader && normalizeKey(reader));
    return combineVectors([...rowsByReader.values()].map(mergeReader), CONSENSUS_RULES[consensus]);
  };
  const mergeImages = (rows: Row[]) => {
    if (rows.every(({ label }) => label === rows[0]!.label)) return getVector(rows[0]!);
    // A table may give the label in only one of a case's rows.
    const labelledRows = rows.filter(({ label }) => !isBlank(label));
    const rowsByImage = groupBy(
      labelledRows.length > 0 ? labelledRows : rows,
      ({ image }) => "id" in image && image.id,
    );
    return combineVectors([...rowsByImage.values()].map(mergeImage), requireAgreement);
  };
  const mergeCase = (rows: Row[]): Finding[] | string => {
    if (rows.some((row) => typeof getVerdict(row).outcome === "string")) return DOUBT;
    const findings = mergeImages(rows);
    if (!findings) return DISAGREEMENT;
    return findings.every((value) => value === null) ? ALL_UNKNOWN : findings;
  };
  const outcomes = new Map<string, Finding[] | string>();
  for (const [id, rows] of groupBy(source.rows, getCaseId)) if (id !== undefined) outcomes.set(id, mergeCase(rows));
  return outcomes;
}
