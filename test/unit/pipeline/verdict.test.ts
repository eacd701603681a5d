import fc from "fast-check";
import { expect, test } from "vitest";
import { aggregateVerdicts, listSubproblems } from "../../../src/engine/pipeline/subproblems";
import { splitThoughts } from "../../../src/engine/providers/thoughts";
import { BOX_FORMAT, parseVerdict } from "../../../src/engine/pipeline/verdict";
import { ReplyBuilder } from "../../../src/engine/providers/reply";

const CLASSES = ["normal", "pneumonia"];
const read = (text, rest = {}) => parseVerdict({ text, finish: "stop", ...rest }, CLASSES);

test.each([
  ["\\boxed{1}", 1],
  ["\\boxed{\\text{1}}", 1],
  ["\\[ \\boxed{ 1 } \\]", 1],
  ["\\boxed{\\mathbf{0}}", 0],
  ["$\\boxed{Pneumonia}$", 1],
  ["\\boxed{0 (normal)}", 0],
  [" 1.", 1],
  ["\\boxed{1 (normal)}", null],
  ["\\boxed{10}", null],
  ["\\boxed{0.5}", null],
  ["\\boxed{-1}", null],
  ["\\boxed{2}", null],
  ["\\boxed{0 or 1}", null],
  ["\\boxed{abnormal}", null],
  ["\\boxed{no pneumonia}", null],
  ["\\boxed{\\neg 1}", null],
  ["\\boxed{}", null],
  ["", null],
  ["There is 1 opacity.", null],
  ["<unused94>thought Maybe \\boxed{1}<unused95>Unsure.", null],
  ["<think>Maybe \\boxed{1}</think>Unsure.", null],
  ["<think>Maybe \\boxed{1}", null],
  ["Maybe \\boxed{1}</think>\\boxed{0}", 0],
])("the verdict %j is the vote %j", (text, vote) => {
  expect(read(text).vote).toBe(vote);
  expect(read(text).note === null).toBe(vote !== null);
});

test("the last box counts, and the disagreement is marked", () => {
  expect(read("\\boxed{1}. On reflection the lungs are clear: \\boxed{0}")).toMatchObject({
    vote: 0,
    note: expect.stringMatching(/disagree/),
  });
});

test("a reply that was cut off counts only if its last box is closed", () => {
  const texts = ["\\boxed{1} because", "\\boxed{1", "1", "\\boxed{1} or rather \\boxed{"];
  expect(texts.map((text) => read(text, { finish: "length" }).vote)).toEqual([1, null, null, null]);
});

test("reasoning is kept apart from the answer", () => {
  expect(splitThoughts({ text: "<unused94>thought Hm.<unused95>Clear lungs." })).toMatchObject({
    answer: "Clear lungs.",
    thoughts: "Hm.",
  });
});

test("a soft vote sums each digit's variants and renormalises", () => {
  const alternatives = Object.entries({ "1}": 0.3, " 1": 0.3, " 0": 0.2, "10": 0.1, x: 0.1 }).map(([t, p]) => [
    t,
    Math.log(p),
  ]);
  expect(read("\\boxed{1}", { alternatives }).soft[1]).toBeCloseTo(0.75, 12);
});

test("a digit that is not listed is unknown, unless it is too rare to matter", () => {
  const readSoftVote = (rarest) =>
    read("\\boxed{1}", {
      alternatives: [
        ["1", Math.log(0.8)],
        ["x", Math.log(rarest)],
      ],
    }).soft;
  expect([readSoftVote(0.1), readSoftVote(1e-6)]).toEqual([null, [0, 1]]);
});

test.each([
  { start: "\\boxed{", pieces: ["1", "}"], tokenIndex: 0 },
  { start: "\\boxed{", pieces: ["\\boxed", "{", "1", "}"], tokenIndex: 2 },
  { start: "", pieces: ["0", " signs. \\boxed{", "0", "} No: \\boxed{\\text{", "1", "}}"], tokenIndex: 4 },
])("the probabilities are those at the last box's digit: $pieces", ({ start, pieces, tokenIndex }) => {
  const reply = new ReplyBuilder(start, { answerFormat: BOX_FORMAT, sampling: { maxOutputTokens: 8 } });
  pieces.forEach((token, index) =>
    reply.add(token, "", [{ token, top_logprobs: [{ token: `at ${index}`, logprob: 0 }] }]),
  );
  expect(reply.finish("stop").alternatives).toEqual([[`at ${tokenIndex}`, 0]]);
  expect(read(reply.text).vote).toBe(1);
});

const noise = fc
  .array(fc.oneof(fc.string(), fc.constantFrom("\\boxed{", "}", "{", "1", "0", "\\text{")))
  .map((p) => p.join(""));

test("any text gives a class or no vote, and a last plain box decides", () => {
  fc.assert(
    fc.property(noise, fc.constantFrom(0, 1), (text, vote) => {
      expect([null, 0, 1]).toContain(read(text).vote);
      expect(read(`${text} \\boxed{${vote}}`).vote).toBe(vote);
    }),
    { seed: 1, numRuns: 2000 },
  );
});

const createVerdict = (vote, p) => ({ vote, soft: p === undefined ? null : [1 - p, p], note: null });

test.each([
  { strategy: "one-vs-all", verdicts: [createVerdict(0), createVerdict(1), createVerdict(0)], vote: 1 },
  { strategy: "one-vs-all", verdicts: [createVerdict(1), createVerdict(1), createVerdict(0)], vote: null },
  { strategy: "one-vs-all", verdicts: [createVerdict(0), createVerdict(0), createVerdict(0)], vote: null },
  { strategy: "one-vs-all", verdicts: [createVerdict(1, 0.6), createVerdict(0, 0.1), createVerdict(1, 0.9)], vote: 2 },
  { strategy: "one-vs-all", verdicts: [createVerdict(1), createVerdict(null), createVerdict(0)], vote: null },
  { strategy: "one-vs-one", verdicts: [createVerdict(1), createVerdict(1), createVerdict(1)], vote: 2 },
  { strategy: "one-vs-one", verdicts: [createVerdict(0), createVerdict(1), createVerdict(0)], vote: null },
  { strategy: "one-vs-one", verdicts: [createVerdict(0, 0.4), createVerdict(1, 0.6), createVerdict(0, 0.1)], vote: 1 },
])("$strategy decides $vote", ({ strategy, verdicts, vote }) => {
  const forEach = strategy === "one-vs-all" ? "class" : "class-pair";
  const subproblems = listSubproblems(forEach, { kind: "classification", classes: ["a", "b", "c"] });
  expect(aggregateVerdicts(subproblems, verdicts, 3).vote).toBe(vote);
});
