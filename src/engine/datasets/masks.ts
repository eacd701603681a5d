import path from "node:path";
import { removeExtension } from "./images";
import { memoize } from "./text";

/** Rejects most paths before they are split into words. */
const CANDIDATE = /mask|seg|gt|truth|superpixel|label|anno|manual|roi|lesion/i;

/** These patterns apply to a name as `normalizeName` writes it. "with masks" describes a data set, not a mask. */
const MASK_WORD = /(?<!\b(?:with|without|no|and) )\b(?:masks?|superpixels)\b/;
const MASK_SUFFIX = /(?<!\b(?:with|without|no|and) )\b(?:segmentations?(?: \d+)?|ground ?truths?)$/;
const MASK_DIRECTORY = /^(?:labels(?: t[rs])?|annotations|\d (?:st|nd) manual)$/;

/** An abbreviation needs a separator before it, since a random id such as "k6a2gt" can end in one. */
const ABBREVIATED_SUFFIX = /(?<!with|without)(?:^|[ _.-])(?:d?segs?|gt)$/i;

/** Real images have these suffixes too, so they mark a mask only beside the image that has the rest of the name. */
const COMPANION_SUFFIX = /[ _.-](?:seg|gt|labels?|anno(?:tation)?|manual|roi|lesion)(?:[ _-]?\d{1,2})?$/i;

/** Returns lower-case words separated by spaces: "left mask 1" for "leftMask_1". */
function normalizeName(name: string): string {
  const words = name.replace(/(?<=\p{Ll})(?=\p{Lu})/gu, " ").match(/\p{L}+|\d+/gu) ?? [];
  return words.join(" ").toLowerCase();
}

export function isMaskName(name: string): boolean {
  if (!CANDIDATE.test(name)) return false;
  const words = normalizeName(name);
  return MASK_WORD.test(words) || MASK_SUFFIX.test(words) || ABBREVIATED_SUFFIX.test(name);
}

/** Returns the ids, which are relative paths, that name segmentation masks. If all of them do, none is returned. */
export function findMasks(imageIds: readonly string[]): Set<string> {
  const candidates = imageIds.filter((id) => CANDIDATE.test(id));
  if (candidates.length === 0) return new Set();
  const stems = new Set(imageIds.map(removeExtension));
  const isMaskDirectory: (directory: string) => boolean = memoize((directory: string) => {
    const { dir: parent, base: name } = path.posix.parse(directory);
    // A directory that contains every image, such as "Lung Segmentation", names the data set.
    const isMatch =
      (isMaskName(name) || MASK_DIRECTORY.test(normalizeName(name))) &&
      !imageIds.every((id) => id.startsWith(`${directory}/`));
    return isMatch || (parent !== "" && parent !== directory && isMaskDirectory(parent));
  });
  const masks = candidates.filter((id) => {
    const stem = removeExtension(id);
    if (isMaskDirectory(path.posix.dirname(id)) || isMaskName(path.posix.basename(stem))) return true;
    return COMPANION_SUFFIX.test(stem) && stems.has(stem.replace(COMPANION_SUFFIX, ""));
  });
  return new Set(masks.length < imageIds.length ? masks : []);
}
