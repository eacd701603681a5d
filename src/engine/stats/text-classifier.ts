import type { ParsedText } from "../../core/findings/extract";
import { isPunctuation } from "../../core/findings/tokenize";

const FEATURE_COUNT = 2 ** 16;
const FOLD_COUNT = 5;
const EPOCH_COUNT = 3;
/** The ridge penalty, as a multiple of the mean squared norm of the centered rows. */
const PENALTY = 4;

/** One case's words, hashed with their polarity: how many of its `readCount` reads contain each feature. */
export interface FeatureRow {
  features: Uint16Array;
  counts: Float32Array;
  readCount: number;
}

/** Builds the bag of words of each case. It is fastest where a case's reads are added consecutively. */
export class FeatureTable {
  private readonly rows = new Map<number, FeatureRow>();
  private readonly counts = new Float32Array(FEATURE_COUNT);
  /** For each feature, the sequence number of the last text that contained it. */
  private readonly lastText = new Int32Array(FEATURE_COUNT);
  private textCount = 0;
  private open: { caseIndex: number; features: number[]; readCount: number } | null = null;

  addText(caseIndex: number, { tokens, polarities }: ParsedText): void {
    const open = this.open?.caseIndex === caseIndex ? this.open : this.openRow(caseIndex);
    const { counts, lastText } = this;
    const textNumber = ++this.textCount;
    open.readCount++;
    for (let index = 0; index < tokens.count; index++) {
      const id = tokens.ids[index]!;
      if (isPunctuation(id)) continue;
      const feature = Math.imul(id + polarities[index]!, 0x9e3779b1) >>> 16;
      if (lastText[feature] === textNumber) continue;
      lastText[feature] = textNumber;
      if (counts[feature]!++ === 0) open.features.push(feature);
    }
  }

  getRow(caseIndex: number): FeatureRow | undefined {
    this.closeRow();
    return this.rows.get(caseIndex);
  }

  private openRow(caseIndex: number) {
    const row = this.getRow(caseIndex);
    row?.features.forEach((feature, index) => (this.counts[feature] = row.counts[index]!));
    this.open = { caseIndex, features: [...(row?.features ?? [])], readCount: row?.readCount ?? 0 };
    return this.open;
  }

  private closeRow(): void {
    if (!this.open) return;
    const features = new Uint16Array(this.open.features);
    const counts = new Float32Array(features.length);
    for (let index = 0; index < features.length; index++) {
      counts[index] = this.counts[features[index]!]!;
      this.counts[features[index]!] = 0;
    }
    this.rows.set(this.open.caseIndex, { features, counts, readCount: this.open.readCount });
    this.open = null;
  }
}

export interface TextExample {
  row: FeatureRow;
  label: number;
  patient: string | null;
}

function computeDot({ features, counts, readCount }: FeatureRow, weights: Float64Array): number {
  let sum = 0;
  for (let index = 0; index < features.length; index++) sum += counts[index]! * weights[features[index]!]!;
  return sum / readCount;
}

function computeSquaredNorm({ counts, readCount }: FeatureRow): number {
  let sum = 0;
  for (let index = 0; index < counts.length; index++) sum += counts[index]! * counts[index]!;
  return sum / readCount ** 2;
}

function addScaledRow({ features, counts, readCount }: FeatureRow, scale: number, weights: Float64Array): void {
  const factor = scale / readCount;
  for (let index = 0; index < features.length; index++) weights[features[index]!]! += factor * counts[index]!;
}

/** Each example's fold. A patient's cases share one, and patients are assigned in rotation within each label. */
export function assignFolds(examples: readonly Omit<TextExample, "row">[]): number[] {
  const patientFolds = new Map<string | number, number>();
  const patientCounts = [0, 0];
  return examples.map(({ label, patient }, index) => {
    const key = patient ?? index;
    if (!patientFolds.has(key)) patientFolds.set(key, patientCounts[label]!++ % FOLD_COUNT);
    return patientFolds.get(key)!;
  });
}

/**
 * Each example's score from a ridge classifier that was fitted without its patient. Labels are 0 and 1.
 * The fit is dual coordinate descent. Rows are centered implicitly, so that they stay sparse: the weight vector is
 * `weights − dualSum × mean`.
 */
export function computeCrossValidatedScores(examples: readonly TextExample[]): Float64Array {
  const mean = new Float64Array(FEATURE_COUNT);
  for (const { row } of examples) addScaledRow(row, 1 / examples.length, mean);
  const meanNorm = mean.reduce((sum, value) => sum + value * value, 0);
  const folds = assignFolds(examples);
  const items = examples.map(({ row, label }, index) => {
    const meanDot = computeDot(row, mean);
    const rawNorm = computeSquaredNorm(row);
    return { row, label, index, fold: folds[index]!, meanDot, norm: rawNorm - 2 * meanDot + meanNorm, dual: 0 };
  });
  const scores = new Float64Array(examples.length);
  const penalty = (PENALTY * items.reduce((sum, { norm }) => sum + norm, 0)) / items.length;
  // Identical rows have nothing to fit, and their scores would be rounding error.
  if (!(penalty > 1e-6)) return scores;
  // Coordinate descent converges slowly on rows sorted by label, so they are permuted by a multiplicative hash.
  items.sort((a, b) => Math.imul(a.index, 0x9e3779b1) - Math.imul(b.index, 0x9e3779b1));

  for (let fold = 0; fold < FOLD_COUNT; fold++) {
    const training = items.filter((item) => item.fold !== fold);
    const prevalence = training.reduce((sum, { label }) => sum + label, 0) / training.length;
    const weights = new Float64Array(FEATURE_COUNT);
    let dualSum = 0;
    let weightsMeanDot = 0;
    const predictScore = ({ row, meanDot }: (typeof items)[number]) =>
      computeDot(row, weights) - weightsMeanDot - dualSum * (meanDot - meanNorm);
    for (const item of training) item.dual = 0;
    for (let epoch = 0; epoch < EPOCH_COUNT; epoch++) {
      for (const item of training) {
        const step = (item.label - prevalence - predictScore(item) - penalty * item.dual) / (item.norm + penalty);
        item.dual += step;
        dualSum += step;
        weightsMeanDot += step * item.meanDot;
        addScaledRow(item.row, step, weights);
      }
    }
    for (const item of items) if (item.fold === fold) scores[item.index] = predictScore(item);
  }
  return scores;
}
