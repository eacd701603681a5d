import { getFindingVotes } from "../../core/binary-votes";
import type { Case } from "../../core/case";
import { listComparators } from "../../core/evaluation";
import type { ThresholdRule } from "../../core/metrics";
import type { Vote, Votes } from "../../core/read";
import type { MultilabelAnalysis } from "../../core/results";
import type { CaseResult, RunRecord } from "../../core/run";
import { tallyVotes } from "../../core/tally";
import type { Task } from "../../core/task";
import { computeCalibration } from "../stats/calibration";
import { computeCountRange, countFailureReasons } from "../stats/completeness";
import { decideCases } from "../stats/decisions";
import { analyzeFindingSubgroups, selectFinding } from "../stats/finding-decisions";
import { getThreshold } from "../stats/fitting";
import { createGroupings } from "../stats/grouping";
import { compareMultilabelAuc, computeMultilabelMetrics, UNKNOWN_LABEL } from "../stats/multilabel";
import { compareDecisions, computeOperatingPoint, selectThreshold } from "../stats/operating-point";
import { createSample, sum } from "../stats/sample";
import type { RunArm } from "./evaluator";

export const getLabels = ({ target }: Pick<Case, "target">) => (target ?? []) as (0 | 1 | null)[];
export const tallyFindings = ({ classes }: Task, votes: Votes<Vote>) =>
  classes.map((_, index) => tallyVotes(getFindingVotes(votes, index), 2));

export function createFindings({ classes }: Task, results: readonly CaseResult[]) {
  const sample = createSample(
    results.map(({ groupId }) => ({ label: 0, patient: groupId })),
    1,
  );
  const findings = classes.map((name, index) => ({
    name,
    labels: Int32Array.from(results, (result) => getLabels(result)[index] ?? UNKNOWN_LABEL),
  }));
  return { sample, findings };
}

/** For each finding, every case's counted and soft score. */
export function scoreArm({ record: { task }, results, armIndex }: RunArm) {
  const createColumns = () => task.classes.map(() => new Float64Array(results.length));
  const scores = { counted: createColumns(), soft: createColumns() };
  results.forEach(({ arms, comparators }, caseIndex) => {
    const tallies = arms[armIndex] && tallyFindings(task, arms[armIndex]);
    const values = comparators?.[armIndex - arms.length];
    task.classes.forEach((_, index) => {
      scores.counted[index]![caseIndex] = (tallies ? tallies[index]!.shares?.[1] : values?.[index]) ?? NaN;
      scores.soft[index]![caseIndex] = tallies?.[index]!.soft?.[1] ?? NaN;
    });
  });
  return scores;
}

export function fitArm(arm: RunArm, rule: ThresholdRule | undefined) {
  const { sample, findings } = createFindings(arm.record.task, arm.results);
  const { counted } = scoreArm(arm);
  const findingSelections = findings.map((finding, index) => {
    const binary = selectFinding(sample, finding, counted[index]!);
    return rule === undefined ? null : selectThreshold(binary.sample, binary.scores, rule);
  });
  return { caseCount: arm.results.length, selection: null, scaling: null, findingSelections };
}

/** One arm's decisions on one finding. A reader's score is its decision. */
function decideFinding(
  record: RunRecord,
  armIndex: number,
  findingIndex: number,
  { sample, scores }: ReturnType<typeof selectFinding>,
) {
  const isReader = listComparators(record)[armIndex - record.arms.length]?.source === "decisions";
  const frozen = record.evaluation?.fits?.[armIndex]?.findingSelections?.[findingIndex];
  const selection = isReader ? null : getThreshold(record, frozen, sample, scores);
  const decisions = decideCases({ sample, scores, threshold: isReader ? 1 : (selection?.threshold ?? null) });
  const { scored, confusion, ...rates } = computeOperatingPoint(sample, decisions);
  const metrics = {
    threshold: selection?.threshold ?? null,
    isThresholdDegenerate: selection?.isDegenerate ?? false,
    ...rates,
    calibration: isReader ? null : computeCalibration(sample, scores),
  };
  return { sample, decisions, metrics };
}

export function analyzeMultilabel(record: RunRecord, unordered: readonly CaseResult[]): MultilabelAnalysis {
  const results = unordered.toSorted((a, b) => a.index - b.index);
  const { sample, findings } = createFindings(record.task, results);
  const allArms = [
    ...record.arms.map(({ name, samples }) => ({ name, samples, source: "model" as const })),
    ...listComparators(record).map(({ name, source }) => ({ name, samples: 0, source })),
  ];
  const isReader = (armIndex: number) => allArms[armIndex]!.source === "decisions";
  const scores = allArms.map((_, armIndex) => scoreArm({ record, results, armIndex }));
  const decided = scores.map(({ counted }, armIndex) =>
    findings.map((finding, index) =>
      decideFinding(record, armIndex, index, selectFinding(sample, finding, counted[index]!)),
    ),
  );
  const groupings = createGroupings(record, results);
  const patients = results.map(({ groupId }) => groupId);
  const arms = allArms.map(({ name, source, samples }, armIndex) => {
    const { counted, soft } = scores[armIndex]!;
    const metrics = computeMultilabelMetrics(sample, findings, counted);
    // Decisions rank no cases.
    const noRanking = isReader(armIndex) && { auc: null, aucInterval: null, ap: null, apInterval: null };
    // A read is valid if it has a verdict on some finding.
    const tallies = results.map(({ arms }) =>
      tallyVotes(
        { votes: arms[armIndex]?.votes.map((vote) => (typeof vote === "number" ? vote : 0)) ?? [], soft: [] },
        1,
      ),
    );
    const count = (key: "valid" | "invalid" | "failed") => sum(tallies.map((tally) => tally[key]));
    const reads = { valid: count("valid"), invalid: count("invalid"), failed: count("failed") };
    return {
      name,
      source,
      samples,
      cases: record.cases,
      ...metrics.mean,
      ...noRanking,
      scored: source === "model" ? tallies.filter(({ valid }) => valid > 0).length : metrics.mean.scored,
      classes: metrics.findings.map((finding, index) => ({
        ...finding,
        ...noRanking,
        ...decided[armIndex]![index]!.metrics,
      })),
      tuningCaseCount: record.evaluation?.fits?.[armIndex]?.caseCount ?? null,
      subgroups: isReader(armIndex)
        ? []
        : groupings.map((grouping) => analyzeFindingSubgroups(patients, findings, counted, grouping)),
      soft: soft.some((column) => column.some((score) => score >= 0))
        ? computeMultilabelMetrics(sample, findings, soft).mean
        : null,
      reads: { ...reads, pending: record.cases * samples - sum(Object.values(reads)) },
      validVotes: computeCountRange(tallies.flatMap(({ valid }) => valid || [])),
    };
  });
  const pairs = allArms.flatMap((_, a) => allArms.slice(a + 1).map((_, offset) => ({ a, b: a + 1 + offset })));
  const comparisons = pairs
    .filter(({ a, b }) => !isReader(a) && !isReader(b))
    .map(({ a, b }) => ({ a, b, ...compareMultilabelAuc(sample, findings, scores[a]!.counted, scores[b]!.counted) }));
  const readerComparisons = pairs
    .filter(({ a, b }) => isReader(a) || isReader(b))
    .flatMap(({ a, b }) =>
      findings.map(({ name }, index) => {
        const first = decided[a]![index]!;
        return {
          a,
          b,
          finding: name,
          ...compareDecisions(first.sample, first.decisions, decided[b]![index]!.decisions),
        };
      }),
    );
  return {
    kind: "multilabel",
    threshold: record.evaluation?.thresholdRule ?? record.threshold,
    split: record.split,
    arms,
    comparisons,
    readerComparisons,
    failureReasons: countFailureReasons(results),
  };
}
