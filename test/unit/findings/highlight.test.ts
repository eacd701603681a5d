import { expect, test } from "vitest";
import { findHighlights } from "../../../src/core/findings/highlight";

const markText = (text, finding?) =>
  findHighlights(text, ["pneumonia", "consolidation"], finding).reduceRight(
    (marked, { start, end }) => `${marked.slice(0, start)}[${marked.slice(start, end)}]${marked.slice(end)}`,
    text,
  );

test.each([
  "No consolidation, but [pneumonia] cannot be excluded.",
  "The lungs are free from consolidation.",
  "Consolidation is absent on the left. There are [consolidations] on the right.",
])("only the disease words that are not negated are marked: %s", (expected) => {
  expect(markText(expected.replace(/[[\]]/g, ""))).toBe(expected);
});

test("a chosen finding is marked in its synonyms, in place of the disease words", () => {
  expect(markText("Pneumonia with pleural fluid. No left pleural effusion.", "pleural effusion")).toBe(
    "Pneumonia with [pleural fluid]. No left pleural effusion.",
  );
});
