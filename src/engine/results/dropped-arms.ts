import type { StudyAnalysis } from "../../core/results";
import { isArmStarted, type StoredRun } from "../store/runs";

/** Marks the arms that a race dropped. Their cases are those that they reached, and the other reads are not pending. */
export function markDroppedArms(analysis: StudyAnalysis, run: StoredRun): StudyAnalysis {
  run.listDroppedArms().forEach((dropped, armIndex) => {
    if (!dropped) return;
    const arm = analysis.arms[armIndex]!;
    const caseCount = run.listResults().filter(({ arms }) => isArmStarted(arms[armIndex]!)).length;
    arm.dropped = dropped;
    arm.cases = caseCount;
    arm.reads.pending = 0;
  });
  return analysis;
}
