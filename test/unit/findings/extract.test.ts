import fc from "fast-check";
import { expect, test } from "vitest";
import { createNegationPredicate, extractFindings } from "../../../src/core/findings/extract";
import { FINDING_SYNONYMS } from "../../../src/core/findings/lexicon";
import { scoreSentences } from "./labelled";

const listFindings = (text, words = []) =>
  extractFindings(text, words).map(({ name, start, end, polarity }) => [name, text.slice(start, end), polarity]);

test("every development sentence has its labelled polarities", () => {
  const sentences = scoreSentences("development.txt");
  expect(sentences).toHaveLength(66);
  expect(sentences.filter(({ errors }) => errors.length > 0)).toEqual([]);
});

test("accuracy on the held-out sentences is at least the documented figure", () => {
  const mentions = scoreSentences("held-out.txt").flatMap((sentence) => sentence.mentions);
  expect(mentions).toHaveLength(239);
  expect(mentions.filter(({ expected, actual }) => expected === actual).length).toBeGreaterThanOrEqual(221);
});

test("synonyms, plurals and site findings have one name, and spans index the original text", () => {
  expect(listFindings("İ 🫁 **Pleural fluid**, HAEMORRHAGES and an enlarged heart. Liver: not enlarged.")).toEqual([
    ["pleural effusion", "Pleural fluid", "present"],
    ["hemorrhage", "HAEMORRHAGES", "present"],
    ["cardiomegaly", "enlarged heart", "present"],
    ["hepatomegaly", "enlarged", "negated"],
  ]);
});

test("an attribute takes no site from another sentence", () => {
  expect(listFindings("The heart is normal. The thymus is enlarged.")).toEqual([]);
});

test.each(Object.keys(FINDING_SYNONYMS))("the name %s is a synonym of itself", (name) => {
  expect(listFindings(`No ${name}.`)).toEqual([[name, name, "negated"]]);
});

test("a task's words are findings, and keep the lexicon's name where it has one", () => {
  const words = ["COVID-19", "tumour", "Ménière disease", "", "(?"];
  expect(listFindings("No covid-19; tumours and MÉNIÈRE disease.", words)).toEqual([
    ["covid-19", "covid-19", "negated"],
    ["tumor", "tumours", "present"],
    ["ménière disease", "MÉNIÈRE disease", "present"],
  ]);
  expect(listFindings("No covid-19.")).toEqual([]);
});

test("the parenthesis of a list number restores no earlier scope", () => {
  expect(listFindings("No shadows (left).\n2) Effusion")).toEqual([["pleural effusion", "Effusion", "present"]]);
});

test("a boxed verdict is not a finding", () => {
  expect(listFindings("Opacity. \\boxed{pneumonia}")).toEqual([["opacity", "Opacity", "present"]]);
});

test("the negation predicate answers for any span, also after another text was parsed", () => {
  const text = "No foreign body, but a coin is visible.";
  const isNegated = createNegationPredicate(text);
  extractFindings("Effusion is present and it is very large.");
  expect(isNegated(3, 15)).toBe(true);
  expect(isNegated(text.indexOf("coin"), text.indexOf("coin") + 4)).toBe(false);
  expect(isNegated(100, 104)).toBe(false);
});

const fragments =
  "no|not seen|effusion|enlarged|heart|nodule|non|-free|absent|and|or|is|vs|may|,|.|:|(|)|\n|- |**|é|\\boxed{";
const arbitraryText = fc
  .array(fc.oneof({ arbitrary: fc.constantFrom(...fragments.split("|")), weight: 9 }, fc.string()), { size: "medium" })
  .map((parts) => parts.join(" "));

test("spans are ordered and disjoint, and agree with the negation predicate", () => {
  const property = fc.property(arbitraryText, (text) => {
    const isNegated = createNegationPredicate(text);
    let previousEnd = 0;
    for (const { name, start, end, polarity } of extractFindings(text)) {
      expect(start).toBeGreaterThanOrEqual(previousEnd);
      expect(end).toBeGreaterThan(start);
      // A site finding has the polarity of its attribute, which need not be its last word.
      if (name !== "cardiomegaly") expect(isNegated(start, end)).toBe(polarity === "negated");
      previousEnd = end;
    }
    expect(previousEnd).toBeLessThanOrEqual(text.length);
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});

test("no scope reaches into the next paragraph's sentence", () => {
  const property = fc.property(arbitraryText, (text) => {
    const finding = extractFindings(`${text}} End.\n\nLobar consolidation (left) with drusen.`).at(-1);
    expect(finding).toMatchObject({ name: "drusen", polarity: "present" });
  });
  fc.assert(property, { seed: 1, numRuns: 500 });
});
