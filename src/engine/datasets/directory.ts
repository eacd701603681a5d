import path from "node:path";
import type { DataSpec } from "../../core/data";
import { UserError } from "../../core/errors";
import { ImageFilter } from "./exclude";
import { type Listing, walk } from "./files";
import { createImage, listImageNames } from "./images";
import { createLabelMatcher } from "./labels";
import { isSeries } from "./series";
import type { DataTask, Row, Source } from "./source";
import { formatList, quoteText } from "./text";

const SPLIT_NAME = /^(train(ing)?|test(ing)?|val(id(ation)?)?)([ _-]?set)?$/i;

/** The directory contains a set's training and test parts, which must not be pooled by accident. */
export class SplitDirectoriesError extends UserError {
  constructor(
    root: string,
    /** Their paths from the root. */
    readonly parts: string[],
  ) {
    const message = `${root} is divided into ${formatList(parts.map(quoteText))}.`;
    super("badData", message, 'Set "folder:" to the part that you want to evaluate.');
  }
}

/** Returns the number of directories between the root and the class directories. */
function findClassDepth(listings: Listing[], spec: DataSpec, task: DataTask): number {
  const match = createLabelMatcher(spec.labels, task);
  const depths = listings.map(({ parts }) => parts.findIndex((name) => match(name) !== undefined));
  const found = [...new Set(depths)].filter((depth) => depth >= 0);
  if (found.length > 0) return Math.min(...found);
  // If no name matches a class, they are the first directories that are neither an only child nor a split.
  for (let depth = 0; ; depth++) {
    const names = listings.flatMap(({ parts }) => (parts.length === depth + 1 ? parts[depth]! : []));
    const wrappers = names.length === 1 || names.every((name) => SPLIT_NAME.test(name));
    if (!wrappers || !listings.some(({ parts }) => parts.length > depth + 1)) return depth;
  }
}

function assertSingleSplit(root: string, listings: Listing[], depth: number): void {
  for (let length = 1; length <= depth; length++) {
    const splits = listings.filter(({ parts }) => parts.length === length && SPLIT_NAME.test(parts.at(-1)!));
    const paths = splits.map(({ parts }) => parts.join("/"));
    if (new Set(splits.map(({ parts }) => parts.at(-1))).size > 1) throw new SplitDirectoriesError(root, paths);
  }
}

export async function readDirectory(root: string, spec: DataSpec, task: DataTask): Promise<Source> {
  const listings = await walk(root);
  const filter = new ImageFilter(spec, task);
  const included = listings.filter(({ parts }) => parts.length === 0 || !filter.isExcluded(`${parts.join("/")}/`));
  const depth = findClassDepth(included, spec, task);
  assertSingleSplit(root, included, depth);
  const rows: Row[] = [];
  for (const listing of listings) {
    const { directory, parts } = listing;
    const label = parts[depth];
    const add = (file: string, error = label === undefined ? "not in a class directory" : undefined) => {
      const image = createImage(root, file);
      rows.push({ where: image.id, label: label ?? "", image, error });
    };
    const images = await listImageNames(listing);
    if (listing.failed) add(directory, "directory cannot be read");
    else if (parts.length > depth + 1 && (await isSeries(directory, images))) add(directory);
    else for (const name of images) add(path.join(directory, name));
  }
  if (rows.every(({ error }) => error))
    throw new UserError(
      "badData",
      `${root} has no subdirectories with images.`,
      'Name the directory that contains one subdirectory for each class, or list the images in a "table:".',
    );
  const skipReasons = filter.getSkipReasons(rows.map(({ where }) => where));
  filter.assertPatternsMatched(rows[0]?.where);
  for (const row of rows) row.error = skipReasons.get(row.where) ?? row.error;
  return { origin: `the subdirectories of ${path.basename(root)}`, rows };
}
