import jStat from "jstat";
import type { Interval } from "../../core/analysis";
import { Z95 } from "../../core/binomial";
import { MIN_SUBGROUP_CLASS_SIZE, type SubgroupAnalysis } from "../../core/metrics";
import type { AccuracySubgroups } from "../../core/question-analysis";
import type { Grouping } from "./grouping";
import { computeAucInterval, computeRate, estimateMeanAuc } from "./intervals";
import { computeLevels } from "./ranking";
import { computeSpread, type Estimate, estimateMean, type Sample, sum } from "./sample";

/** The scores for one class against the rest. A binary task has one; more are macro-averaged. */
export interface ClassScores {
  target: number;
  scores: Float64Array;
}

interface Member {
  index: number;
  patient: number;
}

interface LogitEstimate {
  value: number;
  error: number;
  /** The sum of each patient's influences. */
  patientInfluences: Map<number, number>;
}

/** The sample of `members`, in which the cases of each patient are consecutive. */
function createGroupSample({ classes, labels }: Sample, members: Member[]): Sample {
  const patientEnds: number[] = [];
  members.forEach(({ patient }, offset) => {
    if (members[offset + 1]?.patient !== patient) patientEnds.push(offset + 1);
  });
  return {
    classes,
    labels: new Int32Array(members.map(({ index }) => labels[index]!)),
    byPatient: new Int32Array(members.map((_, offset) => offset)),
    patientEnds: new Int32Array(patientEnds),
  };
}

function analyzeGroup(sample: Sample, classScores: readonly ClassScores[], value: string, members: Member[]) {
  const groupSample = createGroupSample(sample, members);
  const targets = classScores.map(({ target, scores }) => {
    const groupScores = new Float64Array(members.map(({ index }) => scores[index]!));
    return computeLevels(groupScores, groupSample.labels, target);
  });
  const auc = estimateMeanAuc(targets);
  const spread = computeSpread(groupSample, auc?.influence ?? new Float64Array(members.length));
  const group = {
    value,
    cases: members.length,
    patients: spread.patients,
    positiveCount: targets.length === 1 ? targets[0]!.positives : null,
    auc: auc && auc.value,
    aucInterval: auc && computeAucInterval(auc.value, spread, targets),
    isTooSmall:
      !auc ||
      targets.some(({ target }) => {
        const positivePatients = spread.classPatients[target]!;
        return Math.min(positivePatients, sum(spread.classPatients) - positivePatients) < MIN_SUBGROUP_CLASS_SIZE;
      }),
  };
  const isTested = auc && !group.isTooSmall;
  return { group, logit: isTested ? toLogitEstimate(auc, spread.error, group.aucInterval!, members) : null };
}

/** `estimate.influence` is indexed like `members`. */
function toLogitEstimate(
  estimate: Estimate,
  standardError: number,
  [low, high]: Interval,
  members: Member[],
): LogitEstimate {
  // A perfect or constant score has no variance estimate. Its score interval supplies a centre and a standard error.
  const center = Number.isNaN(standardError) ? (low + high) / 2 : estimate.value;
  const error = standardError || (high - low) / (2 * Z95);
  const patientInfluences = new Map<number, number>();
  if (!Number.isNaN(standardError))
    members.forEach(({ patient }, index) =>
      patientInfluences.set(patient, (patientInfluences.get(patient) ?? 0) + estimate.influence[index]!),
    );
  return { value: Math.log(center / (1 - center)), error: error / (center * (1 - center)), patientInfluences };
}

function sumProducts(a: LogitEstimate, b: LogitEstimate): number {
  let total = 0;
  for (const [patient, term] of a.patientInfluences) total += term * (b.patientInfluences.get(patient) ?? 0);
  return total;
}

/** xᵀ C⁻¹ x by symmetric Gaussian elimination; NaN if `covariance` is singular. */
function computeQuadraticForm(covariance: number[][], vector: number[]): number {
  const rows = covariance.map((row, index) => [...row, vector[index]!]);
  let total = 0;
  for (const [pivotIndex, pivotRow] of rows.entries()) {
    const pivot = pivotRow[pivotIndex]!;
    if (pivot <= 1e-12 * covariance[pivotIndex]![pivotIndex]!) return NaN;
    total += pivotRow.at(-1)! ** 2 / pivot;
    for (const row of rows.slice(pivotIndex + 1)) {
      const factor = row[pivotIndex]! / pivot;
      pivotRow.forEach((entry, column) => (row[column]! -= factor * entry));
    }
  }
  return total;
}

/** The Wald test that all `estimates` are equal. Groups that share patients are correlated. */
function testHomogeneity(estimates: LogitEstimate[]): SubgroupAnalysis["test"] {
  if (estimates.length < 2) return null;
  const scales = estimates.map((estimate) => estimate.error / Math.sqrt(sumProducts(estimate, estimate) || 1));
  const covariance = estimates.map((a, row) =>
    estimates.map((b, column) => (row === column ? a.error ** 2 : sumProducts(a, b) * scales[row]! * scales[column]!)),
  );
  // Each group is contrasted with the first.
  const contrasts = estimates.slice(1).map(({ value }) => value - estimates[0]!.value);
  const firstRow = covariance[0]!;
  const contrastCovariance = covariance
    .slice(1)
    .map((row) => row.map((entry, column) => entry - row[0]! - firstRow[column]! + firstRow[0]!).slice(1));
  const chiSquare = computeQuadraticForm(contrastCovariance, contrasts);
  if (Number.isNaN(chiSquare)) return null;
  return {
    chiSquare,
    degreesOfFreedom: contrasts.length,
    p: Math.max(0, 1 - jStat.chisquare.cdf(chiSquare, contrasts.length)),
  };
}

/** The scored cases of each group, patient by patient. */
function listMembers(sample: Sample, grouping: Grouping, isScored: (index: number) => boolean): Member[][] {
  const members = grouping.values.map((): Member[] => []);
  let patient = 0;
  sample.byPatient.forEach((index, offset) => {
    if (offset === sample.patientEnds[patient]) patient++;
    if (isScored(index)) members[grouping.groupIndices[index]!]!.push({ index, patient });
  });
  return members;
}

/** The AUC within each group of `grouping`, and a test of their equality. Cases with a score of NaN are excluded. */
export function analyzeSubgroups(
  sample: Sample,
  classScores: readonly ClassScores[],
  grouping: Grouping,
): SubgroupAnalysis {
  const members = listMembers(sample, grouping, (index) =>
    classScores.every(({ scores }) => !Number.isNaN(scores[index])),
  );
  // As in the overall macro average, a class that has no case at all is omitted.
  const observedClasses = classScores.filter(
    ({ target }) => classScores.length === 1 || sample.labels.includes(target),
  );
  const results = grouping.values.map((value, index) => analyzeGroup(sample, observedClasses, value, members[index]!));
  return {
    column: grouping.column,
    groups: results.map(({ group }) => group),
    test: testHomogeneity(results.flatMap(({ logit }) => logit ?? [])),
  };
}

/** The accuracy within each group of `grouping`, and a test of their equality. An outcome is 0, 1, or NaN if excluded. */
export function analyzeAccuracySubgroups(
  sample: Sample,
  outcomes: Float64Array,
  grouping: Grouping,
): AccuracySubgroups {
  const results = listMembers(sample, grouping, (index) => !Number.isNaN(outcomes[index])).map(
    (members, groupIndex) => {
      const groupSample = createGroupSample(sample, members);
      const groupOutcomes = Float64Array.from(members, ({ index }) => outcomes[index]!);
      const rate = computeRate(groupSample, groupOutcomes);
      const patients = groupSample.patientEnds.length;
      const group = {
        value: grouping.values[groupIndex]!,
        cases: members.length,
        patients,
        accuracy: rate?.value ?? null,
        accuracyInterval: rate?.interval ?? null,
        isTooSmall: patients < MIN_SUBGROUP_CLASS_SIZE,
      };
      if (group.isTooSmall) return { group, logit: null };
      const mean = estimateMean(groupOutcomes)!;
      const { error } = computeSpread(groupSample, mean.influence);
      return { group, logit: toLogitEstimate(mean, error, rate!.interval, members) };
    },
  );
  return {
    column: grouping.column,
    groups: results.map(({ group }) => group),
    test: testHomogeneity(results.flatMap(({ logit }) => logit ?? [])),
  };
}
