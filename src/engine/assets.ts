import { existsSync, readFileSync } from "node:fs";
import path from "node:path";

function findPackageRoot(directory: string): string {
  return existsSync(path.join(directory, "package.json")) ? directory : findPackageRoot(path.dirname(directory));
}

const root = findPackageRoot(__dirname);

/** The path of a file that ships with Second Read, whether this code runs from `src/` or from `dist/`. */
export function getAssetPath(...parts: string[]): string {
  return path.join(root, ...parts);
}

export const RELEASE = (JSON.parse(readFileSync(getAssetPath("package.json"), "utf8")) as { version: string }).version;
