// What is fitted to labels: an arm's threshold and its recalibration.
import type { TuningFit } from "../../core/evaluation";
import type { SelectedThreshold, ThresholdRule } from "../../core/metrics";
import type { RunRecord } from "../../core/run";
import { fitPlattScaling } from "./calibration";
import { type ClassifiedCase, tallyArm } from "./cases";
import { selectThreshold } from "./operating-point";
import { binarizeSample, createSample, isLabelled, type Sample } from "./sample";
import { getScoreColumn } from "./scores";

/** Fits an arm on the `results` of a tuning run. Without a `rule`, no threshold is selected. */
export function fitClassifier(
  run: RunRecord,
  results: readonly ClassifiedCase[],
  armIndex: number,
  rule: ThresholdRule | undefined,
): Omit<TuningFit, "run"> {
  const { task } = run;
  if (task.positive === null) return { caseCount: 0, selection: null, scaling: null };
  const labelled = results.filter(isLabelled);
  const sample = binarizeSample(createSample(labelled, task.classes.length), [task.positive]);
  const scores = getScoreColumn(
    labelled.map((result) => tallyArm(result, armIndex, task.classes.length)),
    "shares",
    task.positive,
  );
  return {
    caseCount: scores.filter((score) => !Number.isNaN(score)).length,
    selection: rule === undefined ? null : selectThreshold(sample, scores, rule),
    scaling: fitPlattScaling(sample, scores),
  };
}

/** An arm's threshold in `run`. A held-out run has only the `frozen` one, from its tuning run. */
export function getThreshold(
  { threshold, evaluation, split }: RunRecord,
  frozen: SelectedThreshold | null | undefined,
  binarySample: Sample,
  scores: Float64Array,
): SelectedThreshold | null {
  const rule = evaluation?.thresholdRule;
  if (rule !== undefined && split === "held-out") return frozen ?? null;
  return selectThreshold(binarySample, scores, rule ?? threshold);
}
