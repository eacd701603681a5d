import { closest, distance } from "fastest-levenshtein";

/** A sentence that offers the nearest known name, or lists them all when none is near. */
export function suggestName(name: string, known: readonly string[]): string {
  if (known.length === 0) return "";
  const nearest = closest(name.toLowerCase(), known);
  const isNear = distance(name.toLowerCase(), nearest.toLowerCase()) <= Math.max(2, name.length / 4);
  return isNear ? `Did you mean "${nearest}"?` : `Choose from: ${known.join(", ")}.`;
}
