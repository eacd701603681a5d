// Tables of the results in core/metrics. Each function takes one entry for each arm or pair of arms.
import type { OrdinalMetrics, Ranking } from "../core/analysis";
import { adjustHolm } from "../core/holm";
import {
  type CalibrationMetrics,
  type DecisionComparison,
  MIN_SUBGROUP_CLASS_SIZE,
  type MultilabelMetrics,
  type SubgroupAnalysis,
} from "../core/metrics";
import {
  formatDifference,
  formatEstimate,
  formatGroupSize,
  formatMetric,
  formatNumber,
  formatP,
  NOT_DEFINED,
  TOO_SMALL,
} from "./format";
import { createSubgroupRows } from "./subgroup-rows";
import { groupRows, type TableData } from "./table-data";

const INTERVAL_NOTE = "Brackets hold 95% intervals, with patients as the independent units.";

export function createOrdinalTable(arms: { name: string; metrics: OrdinalMetrics }[]): TableData {
  return {
    id: "grades",
    title: "Agreement with the reference grades",
    caption: `A case's predicted grade is its expected grade, rounded. ${INTERVAL_NOTE}`,
    head: ["Arm", "Quadratic weighted kappa", "Mean absolute error", "Cases"],
    rows: arms.map(({ name, metrics }) => [
      name,
      formatMetric(metrics.kappa),
      formatMetric(metrics.meanAbsoluteError),
      String(metrics.scored),
    ]),
  };
}

export function createFindingsTable(arms: { name: string; metrics: MultilabelMetrics }[]): TableData {
  const formatRanking = ({ auc, aucInterval, ap, apInterval }: Ranking) => [
    formatEstimate(auc, aucInterval),
    formatEstimate(ap, apInterval),
  ];
  return {
    id: "findings",
    title: "AUC and average precision by finding",
    caption: `A case with an uncertain or blank label is excluded from that finding only. The mean is over the findings with both positive and negative cases. ${INTERVAL_NOTE}`,
    head: ["Arm", "Finding", "AUC", "AP", "Cases (positive)"],
    rows: arms.flatMap(({ name, metrics: { findings, mean } }) =>
      groupRows(name, [
        ...findings.map((finding) => [
          finding.name,
          ...formatRanking(finding),
          formatGroupSize(finding.scored, finding.positiveCount),
        ]),
        ["Mean", ...formatRanking(mean), formatGroupSize(mean.scored, null)],
      ]),
    ),
  };
}

const COMPARED_METRICS = ["sensitivity", "specificity", "accuracy"] as const;

export function createDecisionComparisonTable(
  pairs: { nameA: string; nameB: string; comparison: DecisionComparison }[],
): TableData {
  const metrics = COMPARED_METRICS.filter(
    (key) => key === "accuracy" || pairs.some(({ comparison }) => comparison[key]),
  );
  const adjusted = adjustHolm(pairs.flatMap(({ comparison }) => metrics.map((key) => comparison[key]?.p ?? null)));
  return {
    id: "decision-comparisons",
    title: "Paired comparisons of decisions",
    caption: `The first arm minus the second, on the cases that both decided. Interval and p are from McNemar's exact test, clustered by patient. Holm's adjustment is over all tests in this table. ${INTERVAL_NOTE}`,
    head: ["Arms", "Cohen's kappa", "Metric", "Difference", "p", "p (Holm)", "Cases"],
    rows: pairs.flatMap(({ nameA, nameB, comparison }, pairIndex) =>
      groupRows(
        `${nameB} vs ${nameA}`,
        metrics.map((key, index) => {
          const paired = comparison[key];
          return [
            index === 0 ? formatMetric(comparison.kappa) : "",
            key,
            paired ? formatDifference(paired) : NOT_DEFINED,
            formatP(paired && paired.p),
            formatP(adjusted[pairIndex * metrics.length + index]!),
            String(paired?.cases ?? 0),
          ];
        }),
      ),
    ),
  };
}

export function createSubgroupTable(arms: { name: string; subgroups: SubgroupAnalysis[] }[]): TableData {
  return {
    id: "subgroups",
    title: "AUC by subgroup",
    caption: `p is from a Wald test that a column's groups have equal AUCs. Holm's adjustment is over all tests in this table. A group with fewer than ${MIN_SUBGROUP_CLASS_SIZE} patients in a class is ${TOO_SMALL}, and is excluded from the test. ${INTERVAL_NOTE}`,
    head: ["Arm", "Column", "Group", "Cases (positive)", "Patients", "AUC", "p", "p (Holm)"],
    rows: createSubgroupRows(arms, (group) => [
      group.value,
      formatGroupSize(group.cases, group.positiveCount),
      formatGroupSize(group.patients, null),
      group.isTooSmall ? TOO_SMALL : formatEstimate(group.auc, group.aucInterval),
    ]),
  };
}

interface CalibratedArm {
  name: string;
  raw: CalibrationMetrics | null;
  /** After Platt scaling that was fitted on the tuning split; null without one. */
  recalibrated: CalibrationMetrics | null;
}

export function createCalibrationTable(arms: CalibratedArm[]): TableData {
  const createRow = (score: string, metrics: CalibrationMetrics | null) =>
    metrics
      ? [[score, formatMetric(metrics.brier), formatNumber(metrics.expectedCalibrationError), String(metrics.scored)]]
      : [];
  const recalibrationNote = arms.some(({ recalibrated }) => recalibrated)
    ? " Recalibration is Platt scaling, fitted on the tuning split."
    : "";
  return {
    id: "calibration-metrics",
    title: "Calibration",
    caption: `The expected calibration error uses ten bins of equal width.${recalibrationNote} ${INTERVAL_NOTE}`,
    head: ["Arm", "Score", "Brier score", "Expected calibration error", "Cases"],
    rows: arms.flatMap(({ name, raw, recalibrated }) =>
      groupRows(name, [...createRow("raw", raw), ...createRow("recalibrated", recalibrated)]),
    ),
  };
}
