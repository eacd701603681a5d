import type { Estimate } from "./sample";

/** One class against the rest: the cases grouped by distinct score, from the highest down. */
export interface Levels {
  target: number;
  labels: Int32Array;
  /** Each case's level; −1 for a case with no score. */
  level: Int32Array;
  /** For each level, its cases of the target class and of the others. */
  hits: Int32Array;
  others: Int32Array;
  positives: number;
  negatives: number;
}

/** Sorts once, for every figure of this score. NaN stands for no score. */
export function computeLevels(scores: Float64Array, labels: Int32Array, target: number): Levels {
  const distinct = scores.slice().sort();
  let size = 0;
  for (let i = 0; i < distinct.length && !Number.isNaN(distinct[i]); i++) {
    if (size === 0 || distinct[i] !== distinct[size - 1]) distinct[size++] = distinct[i]!;
  }
  const level = new Int32Array(scores.length).fill(-1);
  for (let i = 0; i < scores.length; i++) {
    const score = scores[i]!;
    if (Number.isNaN(score)) continue;
    let low = 0;
    for (let high = size - 1; low < high;) {
      const middle = (low + high) >> 1;
      if (distinct[middle]! < score) low = middle + 1;
      else high = middle;
    }
    level[i] = size - 1 - low;
  }
  return countLevels(level, size, labels, target);
}

function countLevels(level: Int32Array, size: number, labels: Int32Array, target: number): Levels {
  const hits = new Int32Array(size);
  const others = new Int32Array(size);
  let positives = 0;
  let negatives = 0;
  for (let i = 0; i < level.length; i++) {
    if (level[i]! < 0) continue;
    if (labels[i] === target) {
      hits[level[i]!]!++;
      positives++;
    } else {
      others[level[i]!]!++;
      negatives++;
    }
  }
  return { target, labels, level, hits, others, positives, negatives };
}

/** Keeps the cases that `other` scored too. */
export function intersectLevels(levels: Levels, other: Levels): Levels {
  const level = levels.level.map((caseLevel, i) => (other.level[i]! < 0 ? -1 : caseLevel));
  return countLevels(level, levels.hits.length, levels.labels, levels.target);
}

export function hasBothClasses({ positives, negatives }: Levels): boolean {
  return positives > 0 && negatives > 0;
}

/** The probability that a positive case outranks a negative one, ties counting half. */
export function computeAuc({ hits, others, positives, negatives }: Levels): number {
  let wins = 0;
  for (let l = 0, above = 0; l < hits.length; above += hits[l++]!) wins += others[l]! * (above + hits[l]! / 2);
  return wins / (positives * negatives);
}

/** The same from scores, in half the time of `computeLevels`; null unless both classes have a score. */
export function computeAucFromScores(scores: Float64Array, labels: Int32Array, target: number): number | null {
  // Positive cases fill the buffer from its start, and negative ones from its end.
  const buffer = new Float64Array(scores.length);
  let positiveCount = 0;
  let negativeStart = scores.length;
  for (let index = 0; index < scores.length; index++) {
    const score = scores[index]!;
    if (!Number.isNaN(score)) buffer[labels[index] === target ? positiveCount++ : --negativeStart] = score;
  }
  const positives = buffer.subarray(0, positiveCount).sort();
  const negatives = buffer.subarray(negativeStart).sort();
  let wins = 0;
  for (let index = 0, belowCount = 0, notAboveCount = 0; index < positiveCount; index++) {
    while (belowCount < negatives.length && negatives[belowCount]! < positives[index]!) belowCount++;
    while (notAboveCount < negatives.length && negatives[notAboveCount]! <= positives[index]!) notAboveCount++;
    wins += (belowCount + notAboveCount) / 2;
  }
  return positiveCount > 0 && negatives.length > 0 ? wins / (positiveCount * negatives.length) : null;
}

/** AUC with DeLong's placement values. */
export function estimateAuc(levels: Levels): Estimate | null {
  if (!hasBothClasses(levels)) return null;
  const { hits, others, positives, negatives } = levels;
  const value = computeAuc(levels);
  const positiveInfluence = new Float64Array(hits.length);
  const negativeInfluence = new Float64Array(hits.length);
  for (let l = 0, positivesAbove = 0, negativesAbove = 0; l < hits.length; l++) {
    positiveInfluence[l] = (1 - (negativesAbove + others[l]! / 2) / negatives - value) / positives;
    negativeInfluence[l] = ((positivesAbove + hits[l]! / 2) / positives - value) / negatives;
    positivesAbove += hits[l]!;
    negativesAbove += others[l]!;
  }
  return { value, influence: expandToCases(levels, positiveInfluence, negativeInfluence) };
}

/** Average precision as scikit-learn defines it, with its derivative by each case's weight. */
export function estimateAp(levels: Levels): Estimate | null {
  if (!hasBothClasses(levels)) return null;
  const { hits, others, positives, negatives } = levels;
  const positiveInfluence = new Float64Array(hits.length);
  const negativeInfluence = new Float64Array(hits.length);
  let truePositives = positives;
  let predictedPositives = positives + negatives;
  let sum = 0;
  // A case changes the precision at its own level and at every lower one.
  for (let l = hits.length - 1, gain = 0, loss = 0; l >= 0; l--) {
    const precision = truePositives / predictedPositives;
    sum += hits[l]! * precision;
    gain += (hits[l]! * (1 - precision)) / predictedPositives;
    loss += (hits[l]! * precision) / predictedPositives;
    positiveInfluence[l] = precision + gain;
    negativeInfluence[l] = -loss / positives;
    truePositives -= hits[l]!;
    predictedPositives -= hits[l]! + others[l]!;
  }
  const value = sum / positives;
  for (let l = 0; l < hits.length; l++) positiveInfluence[l] = (positiveInfluence[l]! - value) / positives;
  return { value, influence: expandToCases(levels, positiveInfluence, negativeInfluence) };
}

function expandToCases({ level, labels, target }: Levels, positive: Float64Array, negative: Float64Array) {
  const influence = new Float64Array(level.length);
  for (let i = 0; i < level.length; i++) {
    influence[i] = level[i]! < 0 ? NaN : (labels[i] === target ? positive : negative)[level[i]!]!;
  }
  return influence;
}
