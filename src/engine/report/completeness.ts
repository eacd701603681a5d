import type { FailureReason } from "../../core/analysis";
import { formatCount, formatInteger } from "../../core/format";
import { stripDirectories } from "./input";

interface ReadCounts {
  arms: { reads: { failed: number; pending: number } }[];
  failureReasons: FailureReason[];
}

/** One sentence if any read failed or was not made. */
export function describeMissingReads({ arms }: Pick<ReadCounts, "arms">): string | undefined {
  const failedCount = arms.reduce((sum, { reads }) => sum + reads.failed, 0);
  const pendingCount = arms.reduce((sum, { reads }) => sum + reads.pending, 0);
  const parts = [
    failedCount > 0 && `${formatCount(failedCount, "read")} failed`,
    pendingCount > 0 && `${formatCount(pendingCount, "read")} ${pendingCount === 1 ? "was" : "were"} not made`,
  ].filter((part) => part !== false);
  return parts.length > 0 ? `This run is incomplete: ${parts.join(" and ")}.` : undefined;
}

/** The same with the reasons. `stopReason` is the last error that ended the run early. */
export function describeIncompleteRun(analysis: ReadCounts, stopReason?: string): string | undefined {
  const summary = describeMissingReads(analysis);
  if (summary === undefined) return undefined;
  const hasPendingReads = analysis.arms.some(({ reads }) => reads.pending > 0);
  const reasons = analysis.failureReasons.map(
    ({ reason, caseCount }) => `Error in ${formatInteger(caseCount)} of the cases: ${stripDirectories(reason)}`,
  );
  if (hasPendingReads && stopReason) reasons.push(`The last error that stopped it: ${stripDirectories(stopReason)}`);
  return [summary, "The figures cover only the reads that were made.", ...reasons].join(" ");
}
