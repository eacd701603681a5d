/** A regular expression's source that matches just this text. */
export const escapeRegExp = (text: string) => text.replace(/[.*+?^${}()|[\]\\]/g, "\\$&");

/** Matches any of the words, or a plural of one, as a whole word in any letter case. */
export function createDiseasePattern(words: readonly string[]): RegExp {
  const longestFirst = words.toSorted((a, b) => b.length - a.length).map(escapeRegExp);
  return new RegExp(`(?<![\\p{L}\\p{N}])((?:${longestFirst.join("|") || "(?!)"})s?)(?![\\p{L}\\p{N}])`, "giu");
}
