import { normalizeAnswer } from "../../core/answers";
import type { Overlap } from "../../core/question-analysis";
import { countEach } from "../datasets/text";
import { sum } from "./sample";

interface TokenizedAnswer {
  words: string[];
  references: string[][];
}

const tokenize = (text: string) => normalizeAnswer(text).split(" ").filter(Boolean);
const countNgrams = (words: string[], n: number) => Math.max(0, words.length - n + 1);

/** How many of the answer's n-grams the references hold, none counted more often than one reference has it. */
function countSharedNgrams({ words, references }: TokenizedAnswer, n: number): number {
  const tallyNgrams = (text: string[]) =>
    countEach(text.slice(n - 1).map((_, index) => text.slice(index, index + n).join(" ")));
  const referenceNgrams = references.map(tallyNgrams);
  const getMaxCount = (gram: string) => Math.max(...referenceNgrams.map((grams) => grams.get(gram) ?? 0));
  return sum([...tallyNgrams(words)].map(([gram, count]) => Math.min(count, getMaxCount(gram))));
}

/** Papineni's corpus BLEU up to each order, unsmoothed. The penalty takes the closest reference, or the shorter. */
function computeBleu(items: TokenizedAnswer[]): number[] {
  const getClosestLength = ({ words, references }: TokenizedAnswer) =>
    references
      .map(({ length }) => length)
      .sort((a, b) => Math.abs(a - words.length) - Math.abs(b - words.length) || a - b)[0]!;
  const countAllNgrams = (n: number) => sum(items.map(({ words }) => countNgrams(words, n)));
  const wordCount = countAllNgrams(1);
  const penalty = wordCount === 0 ? 0 : Math.min(1, Math.exp(1 - sum(items.map(getClosestLength)) / wordCount));
  let product = 1;
  return [1, 2, 3, 4].map((n) => {
    product *= sum(items.map((item) => countSharedNgrams(item, n))) / Math.max(1, countAllNgrams(n));
    return penalty * product ** (1 / n);
  });
}

function computeLcsLength(a: string[], b: string[]): number {
  let row = new Array<number>(b.length + 1).fill(0);
  for (const word of a) {
    const next = [0];
    b.forEach((other, index) => next.push(word === other ? row[index]! + 1 : Math.max(row[index + 1]!, next[index]!)));
    row = next;
  }
  return row[b.length]!;
}

/** The F1 of ROUGE-n, or of ROUGE-L, against the reference that gives the highest. */
function computeRouge({ words, references }: TokenizedAnswer, n: number | "L"): number {
  const scores = references.map((reference) => {
    const shared =
      n === "L" ? computeLcsLength(words, reference) : countSharedNgrams({ words, references: [reference] }, n);
    const size = n === "L" ? 1 : n;
    return shared === 0 ? 0 : (2 * shared) / (countNgrams(words, size) + countNgrams(reference, size));
  });
  return Math.max(...scores);
}

/** BLEU and ROUGE on the words of answers in normal form. An unreadable answer has no words. */
export function computeOverlap(pairs: readonly { answer: string | null; answers: string[] }[]): Overlap | null {
  if (pairs.length === 0) return null;
  const items = pairs.map(({ answer, answers }) => ({
    words: tokenize(answer ?? ""),
    references: answers.map(tokenize),
  }));
  return {
    scored: items.length,
    bleu: computeBleu(items),
    rouge: ([1, 2, "L"] as const).map((n) => sum(items.map((item) => computeRouge(item, n))) / items.length),
  };
}
