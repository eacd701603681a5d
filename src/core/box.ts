// The `\boxed{}` in which a model states a verdict or an answer.

export const BOX_OPENING = /\\boxed\s*\{/;

/** The index of the brace that closes a box whose content begins `text`; -1 if none does within `maxLength`. */
export function findClosingBrace(text: string, maxLength = text.length): number {
  let depth = 1;
  for (let index = 0; index < Math.min(text.length, maxLength); index++) {
    if (text[index] === "{") depth++;
    else if (text[index] === "}" && --depth === 0) return index;
  }
  return -1;
}

/** The content of each box in `text`. An unclosed one runs up to the next. */
export function listBoxes(text: string): { content: string; isClosed: boolean }[] {
  return text
    .split(BOX_OPENING)
    .slice(1)
    .map((tail) => {
      const end = findClosingBrace(tail);
      return { content: end < 0 ? tail : tail.slice(0, end), isClosed: end >= 0 };
    });
}
