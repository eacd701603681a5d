import type { ImageSource } from "../../core/image";
import { compareText, memoize, normalizeKey } from "./text";

/** The views that name an image, in the order in which a case's images are sent. */
const VIEWS = [
  { name: "frontal", pattern: /\b(frontal|pa|ap|postero ?anterior|antero ?posterior)\b/ },
  { name: "lateral", pattern: /\b(lateral|lat|ll|rl)\b|^l$/ },
  { name: "cc", pattern: /\b(cc|cranio ?caudal)\b/ },
  { name: "mlo", pattern: /\b(mlo|medio ?lateral oblique)\b/ },
];

/** Returns `VIEWS.length` for an unknown view. The last match counts, since "medio-lateral oblique" has "lateral". */
function findViewIndex(text: string): number {
  const key = normalizeKey(text);
  const index = VIEWS.findLastIndex(({ pattern }) => pattern.test(key));
  return index < 0 ? VIEWS.length : index;
}

const findCachedViewIndex = memoize(findViewIndex);

export interface ViewImage {
  source: ImageSource;
  /** The image's path, or any text that orders it among the case's images. */
  id: string;
  /** The cell in the table's view column. */
  view?: string;
}

/**
 * Orders a case's images by view and then by id, whatever the order of their rows. An image is named by the view in its
 * table, as in frontal, frontal2 and lateral, or else by its position: image1, image2.
 */
export function nameImages(images: ViewImage[]): Record<string, ImageSource> {
  const ranked = images.map(({ source, id, view }) => {
    const viewIndex = findCachedViewIndex(view ?? "");
    const name = VIEWS[viewIndex]?.name;
    // A file name such as "view1_frontal.jpg" orders an image, but is too unreliable to name it.
    const rank = name || images.length === 1 ? viewIndex : findViewIndex(id.slice(id.lastIndexOf("/") + 1));
    return { source, id, name, rank };
  });
  ranked.sort((a, b) => a.rank - b.rank || compareText(a.id, b.id));
  const named: Record<string, ImageSource> = {};
  for (const [index, { source, name }] of ranked.entries()) {
    const ordinal = ranked.slice(0, index + 1).filter((other) => other.name === name).length;
    if (name === undefined) named[images.length === 1 ? "image" : `image${index + 1}`] = source;
    else named[ordinal === 1 ? name : `${name}${ordinal}`] = source;
  }
  return named;
}
