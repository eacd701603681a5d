import { createDiseasePattern } from "../words";
import { createNegationPredicate, extractFindings } from "./extract";

/** `text.slice(start, end)`. */
export interface Span {
  start: number;
  end: number;
}

/** The mentions in `text` that are not negated: those of `finding`, or without one, those of the disease's `words`. */
export function findHighlights(text: string, words: readonly string[], finding?: string): Span[] {
  if (finding !== undefined)
    return extractFindings(text, words).filter(({ name, polarity }) => name === finding && polarity !== "negated");
  const spans = [...text.matchAll(createDiseasePattern(words))].map(({ index, 0: match }) => ({
    start: index,
    end: index + match.length,
  }));
  if (spans.length === 0) return spans;
  const isNegated = createNegationPredicate(text, words);
  return spans.filter(({ start, end }) => !isNegated(start, end));
}
