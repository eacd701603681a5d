import { Minimatch } from "minimatch";
import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { findMasks, isMaskName } from "./masks";
import type { DataTask } from "./source";
import { quoteText } from "./text";

const EXCLUDED = 'matches "exclude"';
const MASK = "segmentation mask";

const GLOB_OPTIONS = { nocase: true, dot: true, nonegate: true, nocomment: true, windowsPathsNoEscape: true };

/** As in .gitignore, a pattern without a slash matches at any depth, and a directory includes its contents. */
function compilePattern(pattern: string): (id: string) => boolean {
  const trimmed = pattern.normalize("NFC").replace(/[\\/]+$/, "");
  const glob = /[\\/]/.test(trimmed) ? trimmed.replace(/^\.?[\\/]/, "") : `**/${trimmed}`;
  const matchers = [glob, `${glob}/**`].map((text) => new Minimatch(text, GLOB_OPTIONS));
  return (id) => matchers.some((createRowMatcher) => createRowMatcher.match(id));
}

/** Decides which images are not cases whatever their label: segmentation masks, and matches of `exclude`. */
export class ImageFilter {
  private readonly patterns;
  private readonly skipsMasks;

  constructor({ exclude = [] }: DataSpec, task: DataTask) {
    this.patterns = [exclude].flat().map((text) => ({ text, matches: compilePattern(text), hasMatched: false }));
    this.skipsMasks = !task.classes.some(isMaskName);
  }

  /** `id` is the relative path of an image or a directory. */
  isExcluded(id: string): boolean {
    const matching = this.patterns.filter(({ matches }) => matches(id));
    for (const pattern of matching) pattern.hasMatched = true;
    return matching.length > 0;
  }

  /** Maps each of `imageIds` that is filtered out to its skip reason. */
  getSkipReasons(imageIds: readonly string[]): Map<string, string> {
    const reasons = new Map<string, string>();
    if (this.skipsMasks) for (const id of findMasks(imageIds)) reasons.set(id, MASK);
    if (this.patterns.length > 0) for (const id of imageIds) if (this.isExcluded(id)) reasons.set(id, EXCLUDED);
    return reasons;
  }

  /** A pattern with a typo would leave its images in the study. */
  assertPatternsMatched(exampleId: string | undefined): void {
    const unmatched = this.patterns.find(({ hasMatched }) => !hasMatched);
    if (!unmatched || exampleId === undefined) return;
    const message = `exclude pattern ${quoteText(unmatched.text)} matches no image's path, such as ${exampleId}.`;
    throw new UserError("badData", message, "Correct the pattern, or remove it.");
  }
}
