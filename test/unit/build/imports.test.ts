import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { listFilesBelow } from "../../support/proof";

const files = new Set(
  ["src", "webview"].flatMap((name) => listFilesBelow(getAssetPath(name))).filter((file) => /\.tsx?$/.test(file)),
);

/** The source files that `file` imports: statically, dynamically or for types. */
function listImports(file) {
  return [...readFileSync(file, "utf8").matchAll(/(?:from |import ?\(?)"(\.[^"]*)"/g)].flatMap(([, specifier]) => {
    const candidates = [".ts", ".tsx", "/index.ts", "/index.tsx"].map((suffix) =>
      path.join(path.resolve(path.dirname(file), specifier) + suffix),
    );
    return candidates.find((candidate) => files.has(candidate)) ?? [];
  });
}

test("src and webview have no import cycle", () => {
  const cycles = [];
  const visited = new Set();
  const visitFile = (file, ancestors) => {
    if (ancestors.includes(file))
      cycles.push(
        [...ancestors.slice(ancestors.indexOf(file)), file]
          .map((each) => path.relative(getAssetPath(), each))
          .join(" > "),
      );
    if (visited.has(file)) return;
    visited.add(file);
    for (const imported of listImports(file)) visitFile(imported, [...ancestors, file]);
  };
  for (const file of files) visitFile(file, []);
  expect(listImports(getAssetPath("src/index.ts"))).toContain(getAssetPath("src/engine/engine.ts"));
  expect(cycles).toEqual([]);
});
