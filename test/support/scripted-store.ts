import { readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { MANIFEST_FILE } from "../../src/engine/report/manifest";
import { createWorkspace } from "./workspace";

/** Every file of an exported report, by name. */
export const readReport = (directory) =>
  Object.fromEntries(
    readdirSync(directory)
      .filter((name) => name !== MANIFEST_FILE)
      .map((name) => [name, readFileSync(path.join(directory, name), "utf8")]),
  );

/** The key of every call in a workspace's store, as often as it was written. */
export function readStoredCalls(workspace) {
  const store = workspace.path(".second-read");
  return readdirSync(store, { recursive: true })
    .filter((file) => /calls\.[^/\\]*\.jsonl$/.test(file))
    .flatMap((file) => readFileSync(path.join(store, file), "utf8").split("\n").slice(0, -1))
    .map((line) => JSON.parse(line).key);
}

/** A study of N = 2 whose calls take a dozen tokens, for real models. */
const TINY_STUDY = {
  "s.study.yaml": "data: { folder: data }\ntask: pneumonia\nsamples: 2\nview: { size: 64 }\n",
  "prompts/describe.prompt":
    "---\nconfig: { temperature: 0.7, maxOutputTokens: 12 }\n---\n{{media url=image}}Describe this image.\n",
};

export const readExportedReads = (directory) =>
  readFileSync(path.join(directory, "reads.jsonl"), "utf8")
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

export async function createTinyStudy(cases) {
  const workspace = createWorkspace(TINY_STUDY);
  onTestFinished(workspace.remove);
  await workspace.addCases(cases);
  return workspace;
}

/** Checks the report of a tiny study, and gives its reads: none is lost, and none was made or counted twice. */
export function expectEveryReadOnce(workspace, cases) {
  const reads = readExportedReads(workspace.path("report"));
  expect(reads.map(({ status }) => status)).toEqual(new Array(2 * cases).fill("done"));
  expect(new Set(reads.map((read) => `${read.case} ${read.read}`)).size).toBe(2 * cases);
  const calls = readStoredCalls(workspace);
  expect(new Set(calls).size).toBe(calls.length);
  return reads;
}
