import { type Case, listSources } from "../../core/case";
import { removeExtension } from "./images";
import { splitNormalizedPath } from "./locate";

/** The value of a key that several cases share. */
export const AMBIGUOUS = Symbol("ambiguous");
export type Match = Case | typeof AMBIGUOUS;

/** A spreadsheet may have saved the id 17 as "17.0". */
const splitName = (name: string) => splitNormalizedPath(removeExtension(name.trim()).replace(/^(\d+)\.0+$/, "$1"));

function addMatch(index: Map<string, Match>, key: string, item: Case): void {
  index.set(key, (index.get(key) ?? item) === item ? item : AMBIGUOUS);
}

/**
 * Returns a lookup of a case by its id or by the path of one of its images. It ignores letter case and image extensions.
 * A name may be the end of a path. Its first `sharedDirectoryCount` directories, which all rows have, may be absent here;
 * any other could be what distinguishes two patients' "view1.jpg".
 */
export function createCaseFinder(
  cases: readonly Case[],
): (name: string, sharedDirectoryCount: number) => Match | undefined {
  const byExactId = new Map(cases.map((item) => [item.id, item]));
  const byId = new Map<string, Match>();
  const byEnding = new Map<string, Match>();
  for (const item of cases) {
    const idParts = splitName(item.id);
    addMatch(byId, idParts.join("/"), item);
    const paths = listSources(item).flatMap((source) =>
      source.kind === "blank" || source.kind === "npz" ? [] : source.path,
    );
    for (const parts of [idParts, ...paths.map(splitName)]) {
      let ending = "";
      for (const part of parts.toReversed()) addMatch(byEnding, (ending = ending ? `${part}/${ending}` : part), item);
    }
  }
  return (name, sharedDirectoryCount) => {
    const parts = splitName(name);
    let match: Match | undefined = byExactId.get(name);
    for (let start = 0; !match && start <= sharedDirectoryCount; start++) {
      const key = parts.slice(start).join("/");
      match = byId.get(key) ?? byEnding.get(key);
    }
    return match;
  };
}
