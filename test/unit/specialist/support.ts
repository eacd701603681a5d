import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll } from "vitest";
import { writeFeatures } from "../../../src/engine/specialist/features";
import { createNoise } from "../../support/specialist";

/** Gives new paths in a directory that is removed after the file's tests. */
export function createPathFactory() {
  const root = mkdtempSync(path.join(tmpdir(), "specialist-"));
  afterAll(() => rmSync(root, { recursive: true, force: true }));
  let count = 0;
  return () => path.join(root, String(++count));
}

/** One question about random features, with answers drawn at random. A "yes" raises its features by `hint`. */
export async function writeExamples(directory, count, hint = 0) {
  const examples = [];
  for (const [index, draw] of createNoise("answers", [count]).data.entries()) {
    const features = path.join(directory, String(index));
    await writeFeatures(features, createNoise(index, [5, 16], 1, draw > 0 ? hint : 0));
    const context = { question: "is there a left", options: ["yes", "no"], caption: null, rationale: null };
    examples.push({ ...context, features, answer: draw > 0 ? "yes" : "no" });
  }
  return examples;
}

export const omitTimings = (curve) => ({ ...curve, epochs: curve.epochs.map(({ seconds, ...epoch }) => epoch) });
