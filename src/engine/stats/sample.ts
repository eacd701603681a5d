import jStat from "jstat";

export const sum = (values: readonly number[]) => values.reduce((total, value) => total + value, 0);

/** The labelled cases of a study. Scores and influences are arrays in the same order. */
export interface Sample {
  classes: number;
  labels: Int32Array;
  /** Case indices grouped by patient, and the end offset of each patient's group in `byPatient`. */
  byPatient: Int32Array;
  patientEnds: Int32Array;
}

export type Labelled<T extends { label: number | null }> = T & { label: number };

export function isLabelled<T extends { label: number | null }>(item: T): item is Labelled<T> {
  return item.label !== null;
}

export function createSample(
  cases: readonly Labelled<{ label: number | null; patient: string | null }>[],
  classes: number,
): Sample {
  const patients = new Map<string | number, number[]>();
  cases.forEach(({ patient }, index) => {
    const indices = patients.get(patient ?? index);
    if (indices) indices.push(index);
    else patients.set(patient ?? index, [index]);
  });
  const byPatient = new Int32Array(cases.length);
  const patientEnds = new Int32Array(patients.size);
  let offset = 0;
  [...patients.values()].forEach((indices, patient) => {
    for (const index of indices) byPatient[offset++] = index;
    patientEnds[patient] = offset;
  });
  return { classes, labels: new Int32Array(cases.map(({ label }) => label)), byPatient, patientEnds };
}

/** The same cases and patients, with label 1 for the classes in `positiveClasses` and 0 for the others. */
export function binarizeSample(sample: Sample, positiveClasses: readonly number[]): Sample {
  return { ...sample, classes: 2, labels: sample.labels.map((label) => Number(positiveClasses.includes(label))) };
}

/** The same cases and patients as one stratum, for statistics that depend on the prevalence. */
export function poolClasses(sample: Sample): Sample {
  return { ...sample, classes: 1, labels: new Int32Array(sample.labels.length) };
}

/** A statistic and its influence function at each case, which is NaN for an excluded case. */
export interface Estimate {
  value: number;
  influence: Float64Array;
}

export interface Spread {
  /** The standard error; NaN if the variance is zero or a class has only one patient. */
  error: number;
  /** The independent units: in all, and with a case of each class. */
  patients: number;
  classPatients: number[];
  /** Satterthwaite's degrees of freedom, for Student's t. */
  freedom: number;
  /** Whether any of the cases share a patient. */
  clustered: boolean;
}

/** A variance below this is rounding error, and is treated as zero. */
const MIN_VARIANCE = 1e-24;

/** Obuchowski's (1997) variance for clustered data, which is DeLong's when every patient has one case. */
export function computeSpread({ classes, labels, byPatient, patientEnds }: Sample, influence: Float64Array): Spread {
  const sums = new Float64Array(classes);
  const squares = new Float64Array(classes);
  const lastPatient = new Int32Array(classes).fill(-1);
  const classPatients = new Array<number>(classes).fill(0);
  let caseCount = 0;
  let patients = 0;
  let crossProducts = 0;
  for (let patient = 0, offset = 0; patient < patientEnds.length; patient++) {
    const previousCaseCount = caseCount;
    let total = 0;
    for (; offset < patientEnds[patient]!; offset++) {
      const index = byPatient[offset]!;
      const term = influence[index]!;
      if (Number.isNaN(term)) continue;
      const label = labels[index]!;
      if (lastPatient[label] !== patient) {
        lastPatient[label] = patient;
        classPatients[label]!++;
        sums[label] = 0;
      }
      // These terms sum to the square of the patient's sum in each class, and to the products across classes.
      squares[label]! += term * (term + 2 * sums[label]!);
      crossProducts += 2 * term * (total - sums[label]!);
      sums[label]! += term;
      total += term;
      caseCount++;
    }
    if (caseCount > previousCaseCount) patients++;
  }
  const getBesselFactor = (unitCount: number) => unitCount / Math.max(1, unitCount - 1);
  const classVariances = classPatients.map((patientCount, c) => getBesselFactor(patientCount) * squares[c]!);
  const withinVariance = sum(classVariances);
  const satterthwaiteTerms = classVariances.map((variance, c) => variance ** 2 / Math.max(1, classPatients[c]! - 1));
  const variance = withinVariance + getBesselFactor(patients) * crossProducts;
  const secondLargestClassSize = classPatients.toSorted((a, b) => b - a)[1];
  const isEstimable = variance > MIN_VARIANCE && patients > 1 && secondLargestClassSize !== 1;
  return {
    error: isEstimable ? Math.sqrt(variance) : NaN,
    patients,
    classPatients,
    freedom: Math.min(patients - 1, withinVariance ** 2 / sum(satterthwaiteTerms)),
    clustered: patients < caseCount,
  };
}

/** The half-width of a 95% interval, in standard errors. */
export function getCriticalValue({ freedom }: Spread): number {
  return jStat.studentt.inv(0.975, freedom);
}

/** The mean of several statistics of one sample; null with none. */
export function averageEstimates(estimates: Iterable<Estimate | null>): Estimate | null {
  let count = 0;
  let value = 0;
  let influence: Float64Array | undefined;
  for (const estimate of estimates) {
    if (!estimate) continue;
    count++;
    value += estimate.value;
    influence ??= new Float64Array(estimate.influence.length).fill(NaN);
    for (let i = 0; i < influence.length; i++) {
      const term = estimate.influence[i]!;
      if (!Number.isNaN(term)) influence[i] = (influence[i] || 0) + term;
    }
  }
  if (!influence) return null;
  for (let i = 0; i < influence.length; i++) influence[i]! /= count;
  return { value: value / count, influence };
}

/** The mean of the `values` that are not NaN, with their count; null with none. */
export function estimateMean(values: Float64Array): (Estimate & { caseCount: number; valueSum: number }) | null {
  let valueSum = 0;
  let caseCount = 0;
  for (const value of values) {
    if (Number.isNaN(value)) continue;
    valueSum += value;
    caseCount++;
  }
  if (caseCount === 0) return null;
  const mean = valueSum / caseCount;
  return { value: mean, influence: values.map((value) => (value - mean) / caseCount), caseCount, valueSum };
}

export function subtractEstimates(minuend: Estimate, subtrahend: Estimate): Estimate {
  const influence = minuend.influence.map((term, index) => term - subtrahend.influence[index]!);
  return { value: minuend.value - subtrahend.value, influence };
}
