import { expect, test } from "vitest";
import { Library } from "../../../src/engine/prompts/library";
import { createMacroAucMetric } from "../../../src/engine/optimize/metrics";
import { countMaxCalls, findCandidateError } from "../../../src/engine/optimize/target";
import { resolveArm } from "../../../src/engine/pipeline/arm";
import { checkProposerPrompt } from "../../../src/engine/prompts/text-prompt";

const library = new Library(import.meta.dirname);
const task = library.loadTask("pneumonia");
const [describeStage, diagnoseStage] = resolveArm(library, {}, task).pipeline.stages;

test.each([
  ["describe", "{{media url=image}}Describe the lungs.", null],
  ["describe", "{{media url=image}}Look for Pneumonia.", /names the disease/],
  ["describe", "{{media url=image}}Look for {{disease}}.", /names the disease/],
  ["describe.dictated", "{{media url=image}}Look for pneumonia.", null],
  ["describe", "{{media url=image}}Describe {{#if imageType}} it.", /./],
  ["diagnose", "Is {{description}} a case of pneumonia?", null],
  ["diagnose", "Classify {{description}} by {{label}}.", /no variable "label"/],
  ["diagnose", "{{media url=image}}Classify {{description}}.", /sees the picture/],
])("as a candidate for %s, %j has the error %s", (name, text, expected) => {
  const original = library.loadPrompt(name, name === "diagnose" ? diagnoseStage : describeStage, task);
  expect(findCandidateError(original, text, task)).toEqual(expected && expect.stringMatching(expected));
});

test("the most calls of a case count each subproblem and each gathered read", () => {
  const manyClasses = library.loadTask("colorectal-cancer");
  const fourClasses = { ...manyClasses, classes: ["a", "b", "c", "d"], positive: null };
  const pairs = { ...resolveArm(library, { strategy: "one-vs-one" }, fourClasses), samples: 3 };
  expect(countMaxCalls(pairs, fourClasses)).toBe(3 * (1 + 6));
  expect(countMaxCalls(pairs, fourClasses, 1)).toBe(3 * 6);
  const consensus = { ...resolveArm(library, { method: "consensus" }, task), samples: 1, gatherCount: 5 };
  expect(countMaxCalls(consensus, task)).toBe(6);
});

test("the macro AUC leaves out unknown labels, and a column with one label", () => {
  const metric = createMacroAucMetric([
    [1, 1, 0],
    [0, null, 0],
    [1, 0, 0],
    [0, 1, 0],
  ]);
  const scores = [
    [0.9, 0.2, 0],
    [0.1, 1, 0],
    [0.8, 0.5, 1],
    [0.2, 0.7, 0],
  ];
  expect(metric.estimate(scores, [0, 1, 2, 3]).value).toBe((1 + 0.5) / 2);
});

test.each([
  ["Improve {{prompt}}.", 1, /never shows the errors/],
  ["{{prompt}}\n{{errors}} {{eror}}", 2, /no variable "eror"/],
  ["{{prompt}} {{errors}}\n{{question}}", 2, /No variable "question" is given/],
  ["{{prompt}} {{errors}}\n{{media url=image}}", 2, /gets no picture/],
])("the proposer's prompt %j has an error on line %i", (text, line, message) => {
  expect(checkProposerPrompt("propose", text).problems).toEqual([
    { line, severity: "error", message: expect.stringMatching(message) },
  ]);
});

test("the default proposer's prompt has no problem", () => {
  expect(checkProposerPrompt("propose", library.readFile("optimizer", "propose").text).problems).toEqual([]);
});
