import type { Verdict } from "./labels";
import { NO_IMAGE_NAME } from "./locate";
import { getCaseId, type Row } from "./source";

const DISAGREEMENT = "rows disagree about the case's class";
const DOUBT = "another row for the case is uncertain or malformed";

/** Returns the class that the rows of one case give it, a skip reason, or undefined if none of them has a class. */
function mergeVerdicts(verdicts: Verdict[], positive: number | null): number | string | undefined {
  if (verdicts.length === 1 && typeof verdicts[0]!.outcome === "number") return verdicts[0]!.outcome;
  const hasExplicitClass = verdicts.some(({ evidence }) => evidence === "explicit");
  // A row for another finding does not deny the disease, so a fallback class yields to an explicit one.
  const decisive = verdicts.filter(
    ({ evidence, outcome }) => evidence === "explicit" || !hasExplicitClass || outcome === positive,
  );
  const classes = new Set(decisive.flatMap(({ outcome }) => (typeof outcome === "number" ? outcome : [])));
  const [classIndex] = classes;
  if (classIndex === undefined) return undefined;
  if (classes.size > 1 || verdicts.some(({ evidence }) => evidence === "contradictory")) return DISAGREEMENT;
  return classIndex !== positive && verdicts.some(({ evidence }) => evidence === "doubtful") ? DOUBT : classIndex;
}

/** Maps each case id to its class, or to the reason that its rows give it none. */
export function mergeRows(
  rows: Row[],
  getVerdict: (row: Row) => Verdict,
  positive: number | null,
): Map<string, number | string | undefined> {
  const verdictsByCase = new Map<string, Verdict[]>();
  let previousVerdicts: Verdict[] | undefined;
  for (const row of rows) {
    const verdict = getVerdict(row);
    if ("id" in row.image) {
      const caseId = getCaseId(row)!;
      previousVerdicts = verdictsByCase.get(caseId) ?? [];
      previousVerdicts.push(verdict);
      verdictsByCase.set(caseId, previousVerdicts);
    } else if (row.image.reason !== NO_IMAGE_NAME) previousVerdicts = undefined;
    // An empty image cell may be merged with the one above, whose image then has this finding too.
    else if (verdict.outcome === positive && !previousVerdicts?.some(({ evidence }) => evidence === "explicit"))
      previousVerdicts?.push({ outcome: NO_IMAGE_NAME, evidence: "doubtful" });
  }
  return new Map([...verdictsByCase].map(([id, verdicts]) => [id, mergeVerdicts(verdicts, positive)]));
}
