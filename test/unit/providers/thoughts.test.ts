import fc from "fast-check";
import { expect, test } from "vitest";
import { findClosingMarker, splitThoughts } from "../../../src/engine/providers/thoughts";
import { parseVerdict } from "../../../src/engine/pipeline/verdict";

const MARKERS = [
  ["<think>", "</think>"],
  ["<unused94>thought\n", "<unused95>"],
  ["<|channel>thought\n", "<channel|>"],
  ["<|channel|>analysis<|message|>", "<|channel|>final<|message|>"],
  ["[THINK]", "[/THINK]"],
  ["◁think▷", "◁/think▷"],
  ["<|START_THINKING|>", "<|END_THINKING|>"],
];

test.each(MARKERS)("reasoning between %j and %j is no part of the answer, and its box is no vote", (open, close) => {
  const text = `${open}Perhaps \\boxed{1}.${close}I cannot decide.`;
  expect(splitThoughts({ text })).toMatchObject({ answer: "I cannot decide.", thoughts: "Perhaps \\boxed{1}." });
  expect(parseVerdict({ text, finish: "stop" }, ["a", "b"]).vote).toBeNull();
  expect(findClosingMarker(`${open}Perhaps`)).toBe(close);
});

test.each(["<answer>1</answer>", "<|begin_of_box|>1<|end_of_box|>", "<|START_RESPONSE|>\\boxed{1}<|END_RESPONSE|>"])(
  "%s is a vote for class 1",
  (text) => {
    expect(parseVerdict({ text, finish: "stop" }, ["a", "b"]).vote).toBe(1);
  },
);

test("any reasoning before any answer leaves exactly that answer", () => {
  const words = fc.stringMatching(/^[a-z \n{}\\01.]*$/);
  const property = fc.property(fc.constantFrom(...MARKERS), words, words, ([open, close], thought, answer) => {
    expect(splitThoughts({ text: open + thought + close + answer }).answer).toBe(answer.trim());
    expect(splitThoughts({ text: open + thought }).answer).toBe("");
  });
  fc.assert(property, { seed: 1 });
});
