import type { StudyAnalysis } from "../index";

type ArmAnalysis = StudyAnalysis["arms"][number];
type Decided = Pick<
  Extract<ArmAnalysis, { ppv: unknown }>,
  "sensitivity" | "specificity" | "ppv" | "npv" | "f1" | "calibration"
>;

function flattenMetrics({ sensitivity, specificity, ppv, npv, f1, calibration }: Decided) {
  const metrics = { sensitivity, specificity, ppv, npv, f1, brier: calibration?.brier };
  const entries = Object.entries(metrics).flatMap(([name, metric]): [string, unknown][] => [
    [name, metric?.value ?? null],
    [`${name}Interval`, metric?.interval ?? null],
  ]);
  return { ...Object.fromEntries(entries), expectedCalibrationError: calibration?.expectedCalibrationError ?? null };
}

/** An arm as `--json` gives it: each metric is a number with its interval beside it, and subgroups are one list. */
export function formatArmJson(arm: ArmAnalysis) {
  return {
    ...arm,
    ...("classes" in arm
      ? { classes: arm.classes.map((finding) => ({ ...finding, ...flattenMetrics(finding) })) }
      : "ppv" in arm && flattenMetrics(arm)),
    subgroups: arm.subgroups.flatMap<object>(({ column, groups }) => groups.map((group) => ({ column, ...group }))),
    subgroupTests: arm.subgroups.flatMap(({ column, test }) => (test ? { column, ...test } : [])),
  };
}
