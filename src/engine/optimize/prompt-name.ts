import type { Library } from "../prompts/library";

/** A name that no prompt has, such as `diagnose.optimized-2`, or that of an earlier result with the same `text`. */
export function getOptimizedName(library: Library, originalName: string, text: string): string {
  const takenNames = new Set(library.listNames("prompt").map((name) => name.toLowerCase()));
  const stem = `${originalName.replace(/\.optimized(-\d+)?$/, "")}.optimized`;
  for (let number = 1; ; number++) {
    const name = number === 1 ? stem : `${stem}-${number}`;
    if (!takenNames.has(name.toLowerCase()) || library.readFile("prompt", name).text === text) return name;
  }
}
