// Operating points and subgroups of a multilabel task. `scores` has one array for each finding.
import jStat from "jstat";
import { Z95 } from "../../core/binomial";
import { MIN_SUBGROUP_CLASS_SIZE, type SubgroupAnalysis } from "../../core/metrics";
import type { Grouping } from "./grouping";
import { computeMultilabelMetrics, type Finding, UNKNOWN_LABEL } from "./multilabel";
import { createSample, type Sample, sum } from "./sample";

/** One finding as a binary sample with its scores, which are NaN where the label is unknown. */
export function selectFinding(sample: Sample, { labels }: Finding, scores: Float64Array) {
  return {
    sample: { ...sample, classes: 2, labels: labels.map((label) => Math.max(0, label)) },
    scores: scores.map((score, index) => (labels[index] === UNKNOWN_LABEL ? NaN : score)),
  };
}

const computeLogit = (value: number) => Math.log(value / (1 - value));

/** Cochran's Q on the logit AUCs, whose standard errors are recovered from their intervals. */
function testEqualAucs(groups: SubgroupAnalysis["groups"]): SubgroupAnalysis["test"] {
  const estimates = groups.flatMap(({ aucInterval, isTooSmall }) => {
    if (isTooSmall || !aucInterval) return [];
    const [low, high] = aucInterval.map(computeLogit) as [number, number];
    return Number.isFinite(high - low) ? { value: (low + high) / 2, weight: ((2 * Z95) / (high - low)) ** 2 } : [];
  });
  if (estimates.length < 2) return null;
  const mean = sum(estimates.map(({ value, weight }) => value * weight)) / sum(estimates.map(({ weight }) => weight));
  const chiSquare = sum(estimates.map(({ value, weight }) => weight * (value - mean) ** 2));
  const degreesOfFreedom = estimates.length - 1;
  return { chiSquare, degreesOfFreedom, p: Math.max(0, 1 - jStat.chisquare.cdf(chiSquare, degreesOfFreedom)) };
}

/** The mean AUC over the findings in each group. `patients` has each case's patient. */
export function analyzeFindingSubgroups(
  patients: readonly (string | null)[],
  findings: readonly Finding[],
  scores: readonly Float64Array[],
  { column, values, groupIndices }: Grouping,
): SubgroupAnalysis {
  const members = values.map((): number[] => []);
  groupIndices.forEach((group, index) => {
    if (scores.some((each) => !Number.isNaN(each[index]))) members[group]!.push(index);
  });
  // As in the overall mean, a finding that has only one label is omitted.
  const rankable = [...findings.keys()].filter((index) =>
    [0, 1].every((label) => findings[index]!.labels.includes(label)),
  );
  const groups = members.map((indices, group) => {
    const sample = createSample(
      indices.map((index) => ({ label: 0, patient: patients[index]! })),
      1,
    );
    const { mean } = computeMultilabelMetrics(
      sample,
      findings.map(({ name, labels }) => ({ name, labels: new Int32Array(indices.map((index) => labels[index]!)) })),
      scores.map((each) => new Float64Array(indices.map((index) => each[index]!))),
    );
    const countPatients = (finding: number, label: number) =>
      new Set(
        indices.filter((index) => findings[finding]!.labels[index] === label).map((index) => patients[index] ?? index),
      ).size;
    return {
      value: values[group]!,
      cases: indices.length,
      patients: sample.patientEnds.length,
      positiveCount: null,
      auc: mean.auc,
      aucInterval: mean.aucInterval,
      isTooSmall:
        mean.auc === null ||
        rankable.some(
          (finding) => Math.min(countPatients(finding, 0), countPatients(finding, 1)) < MIN_SUBGROUP_CLASS_SIZE,
        ),
    };
  });
  return { column, groups, test: testEqualAucs(groups) };
}
