import path from "node:path";
import { type Case, listSources } from "../../core/case";

/** A question's `image`, or else a case's `id`, is its path relative to the data. */
export type LocatedCase = Pick<Case, "id" | "images" | "details">;

/** The directory at which a case's relative path starts; undefined if its name is not such a path. */
export function getDataDirectory(item: LocatedCase): string | undefined {
  const source = listSources(item)[0]!;
  if (source.kind !== "file") return undefined;
  const segments = (item.details?.image ?? item.id).split("/");
  const directory = path.resolve(source.path, ...segments.map(() => ".."));
  return path.join(directory, ...segments).normalize("NFC") === source.path.normalize("NFC") ? directory : undefined;
}
