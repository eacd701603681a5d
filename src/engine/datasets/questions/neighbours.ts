import { normalizeAnswer } from "../../../core/answers";
import { countEach } from "../text";

/** A term keeps only the texts in which it weighs most, so that a search costs the same in a set of any size. */
const TEXTS_PER_TERM = 200;

function extractTerms(text: string): string[] {
  const words = normalizeAnswer(text).split(" ");
  return [...words, ...words.slice(1).map((word, index) => `${words[index]} ${word}`)];
}

export interface Neighbour {
  index: number;
  similarity: number;
}

/** Finds the texts most like a query, best first, by the cosine of TF-IDF vectors of words and word pairs. */
export function createNeighbourFinder(
  texts: readonly string[],
): (query: string, maxCount: number, predicate: (index: number) => boolean) => Neighbour[] {
  const terms = texts.map(extractTerms);
  const documentCounts = countEach(terms.flatMap((textTerms) => [...new Set(textTerms)]));
  const createVector = (textTerms: string[]) => {
    const weights = [...countEach(textTerms)].map(([term, count]) => {
      const inverseFrequency = 1 + Math.log((1 + texts.length) / (1 + (documentCounts.get(term) ?? 0)));
      return { term, weight: count * inverseFrequency };
    });
    const length = Math.sqrt(weights.reduce((sum, { weight }) => sum + weight ** 2, 0));
    return weights.map(({ term, weight }) => ({ term, weight: weight / length }));
  };

  const postings = new Map([...documentCounts.keys()].map((term) => [term, [] as { index: number; weight: number }[]]));
  terms.forEach((textTerms, index) =>
    createVector(textTerms).forEach(({ term, weight }) => postings.get(term)!.push({ index, weight })),
  );
  for (const list of postings.values()) list.sort((a, b) => b.weight - a.weight).splice(TEXTS_PER_TERM);

  const sums = new Float64Array(texts.length);
  return (query, maxCount, predicate) => {
    const touched: number[] = [];
    for (const { term, weight } of createVector(extractTerms(query)))
      for (const posting of postings.get(term) ?? []) {
        if (sums[posting.index] === 0) touched.push(posting.index);
        sums[posting.index]! += weight * posting.weight;
      }
    const best: Neighbour[] = [];
    for (const index of touched) {
      const similarity = sums[index]!;
      sums[index] = 0;
      if (similarity <= (best[maxCount - 1]?.similarity ?? 0) || !predicate(index)) continue;
      best.splice(best.findLastIndex((other) => other.similarity >= similarity) + 1, 0, { index, similarity });
      if (best.length > maxCount) best.pop();
    }
    return best;
  };
}
