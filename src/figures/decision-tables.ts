// The tables of an analysis at its operating point.
import type { Analysis, ArmAnalysis } from "../core/analysis";
import { formatCount } from "../core/format";
import type { ThresholdRule } from "../core/metrics";
import type { MultilabelAnalysis } from "../core/results";
import { formatMetric, formatNumber, formatScoredCount, getDiseaseName } from "./format";
import { groupRows, type TableData } from "./table-data";
import { createVoteColumn } from "./vote-counts";

function describeRule(rule: Exclude<ThresholdRule, number>): string {
  if (rule === "youden") return "the largest Youden index";
  return "specificity" in rule
    ? `the highest sensitivity at a specificity of at least ${rule.specificity}`
    : `the highest specificity at a sensitivity of at least ${rule.sensitivity}`;
}

function describeSelectionCases({ split, arms }: Analysis | MultilabelAnalysis): string {
  if (split === "all")
    return "on the same cases that are reported here, so these figures are optimistic. A split avoids that.";
  if (split === "tuning")
    return "on the tuning cases that are reported here, so these figures are optimistic. The held-out split gets the same thresholds.";
  const counts = [...new Set(arms.flatMap(({ tuningCaseCount }) => tuningCaseCount ?? []))].sort((a, b) => a - b);
  const cases = (counts.length > 1 ? `${counts[0]} to ` : "") + formatCount(counts.at(-1) ?? 0, "case");
  return `on the tuning split (${cases}), and then frozen for these held-out cases.`;
}

/** How cases were decided, and on which cases a threshold was selected; undefined if no arm has a threshold. */
export function describeThreshold(analysis: Analysis): string | undefined {
  const { threshold, arms } = analysis;
  const disease = getDiseaseName(analysis);
  if (disease === null || arms.every(({ source }) => source === "decisions")) return undefined;
  const score = arms.every(({ source }) => source === "model") ? "counted score" : "score";
  if (typeof threshold === "number") return `A case is called ${disease} when its ${score} is at least ${threshold}.`;
  const degenerateNames = arms.flatMap(({ name, isThresholdDegenerate }) => (isThresholdDegenerate ? name : []));
  return (
    `A case is called ${disease} when its ${score} is at least its arm's threshold. That was selected for ` +
    `${describeRule(threshold)} ${describeSelectionCases(analysis)}` +
    (degenerateNames.length > 0
      ? ` For ${degenerateNames.join(", ")}, it predicts one class for every case that it was selected on.`
      : "")
  );
}

const formatThreshold = ({ source, threshold }: Pick<ArmAnalysis, "source" | "threshold">) =>
  source === "decisions" ? "" : formatNumber(threshold);

export function createDecisionsTable(analysis: Analysis): TableData {
  const hasDisease = getDiseaseName(analysis) !== null;
  const hasRule = hasDisease && typeof analysis.threshold !== "number";
  const rules = [
    describeThreshold(analysis),
    analysis.classes.length > 2 && "Accuracy goes by the class with the most votes; tied classes share the credit.",
    "Brackets hold 95% intervals.",
  ];
  const voteColumn = createVoteColumn(analysis.arms);
  const rateHead = hasDisease ? ["Sensitivity", "Specificity", "Accuracy"] : ["Accuracy"];
  return {
    id: "decisions",
    title: "Decisions",
    caption: rules.filter(Boolean).join(" "),
    head: ["Arm", ...(hasRule ? ["Threshold"] : []), ...rateHead, "Cases", ...voteColumn.head],
    rows: analysis.arms.map((arm) => [
      arm.name,
      ...(hasRule ? [formatThreshold(arm)] : []),
      ...(hasDisease ? [arm.sensitivity, arm.specificity, arm.accuracy] : [arm.accuracy]).map(formatMetric),
      formatScoredCount(arm.scored, arm.cases),
      ...voteColumn.getCells(arm.source === "model" ? arm.validVotes : undefined),
    ]),
  };
}

export function createPredictiveValuesTable(analysis: Analysis): TableData {
  return {
    id: "predictive-values",
    title: "Predictive values",
    caption: [
      describeThreshold(analysis),
      "PPV, NPV and F1 hold at this study's prevalence, with 95% intervals.",
      "The counts are of true and false positives and negatives.",
    ]
      .filter(Boolean)
      .join(" "),
    head: ["Arm", "PPV", "NPV", "F1", "TP", "FP", "FN", "TN"],
    rows: analysis.arms.flatMap(({ name, ppv, npv, f1, binaryConfusion }) => {
      if (!binaryConfusion) return [];
      const [[trueNegatives, falsePositives] = [], [falseNegatives, truePositives] = []] = binaryConfusion;
      const counts = [truePositives, falsePositives, falseNegatives, trueNegatives];
      return [[name, ...[ppv, npv, f1].map(formatMetric), ...counts.map(String)]];
    }),
  };
}

export function describeFindingThresholds(analysis: MultilabelAnalysis): string {
  const { threshold, arms } = analysis;
  if (typeof threshold === "number") return `A finding is called present when its score is at least ${threshold}.`;
  const isDegenerate = arms.some(({ classes }) => classes.some((finding) => finding.isThresholdDegenerate));
  return (
    "A finding is called present when its score is at least its own threshold. That was selected for " +
    `${describeRule(threshold)} ${describeSelectionCases(analysis)}` +
    (isDegenerate ? " A threshold in parentheses predicts one class for every case that it was selected on." : "")
  );
}

export function createFindingDecisionsTable(analysis: MultilabelAnalysis): TableData {
  return {
    id: "finding-decisions",
    title: "Decisions by finding",
    caption: `${describeFindingThresholds(analysis)} Brackets hold 95% intervals.`,
    head: ["Arm", "Finding", "Threshold", "Sensitivity", "Specificity", "PPV", "NPV", "Brier score"],
    rows: analysis.arms.flatMap(({ name, source, classes }) =>
      groupRows(
        name,
        classes.map((finding) => {
          const { sensitivity, specificity, ppv, npv, calibration } = finding;
          const threshold = formatThreshold({ source, ...finding });
          return [
            finding.name,
            finding.isThresholdDegenerate ? `(${threshold})` : threshold,
            ...[sensitivity, specificity, ppv, npv].map(formatMetric),
            calibration ? formatNumber(calibration.brier.value) : "",
          ];
        }),
      ),
    ),
  };
}
