import fc from "fast-check";
import { expect, test } from "vitest";
import { createRead } from "../../../src/core/read";
import { runPipeline } from "../../../src/engine/pipeline/interpreter";
import { checkPipeline } from "../../../src/engine/pipeline/pipeline-file";
import { checkPipelineFile } from "../../../src/engine/prompts/file-support";
import { library, task } from "../../support/prompts";

const HEAD = `stages:
  look: { prompt: describe }
  judge: { prompt: describe, output: { choices: [poor, good] } }
  facts: { prompt: describe, output: { schema: { type: object, properties: { side: { type: string } } } } }
  vote:
    prompt: diagnose
    output: prediction
`;

test.each([
  ["    inputs: { text: lok }", 8, /No earlier stage has the id "lok". Did you mean "look"/],
  ["    inputs: { text: [look, vote] }", 8, /No earlier stage has the id "vote"/],
  ["    inputs: { text: facts.sid }", 8, /no field "sid"/],
  ["    inputs: { image: look }", 8, /"image" is taken/],
  ["    inputs:\n      first: { all: look }\n      second: judge", 10, /only \{ all: judge \}/],
  [
    "  last: { prompt: describe, inputs: { a: { all: look } }, output: prediction }\n  more: { prompt: describe, inputs: { a: { all: last } } }",
    9,
    /runs once a case/,
  ],
  ["    when: { stage: look, equals: a }", 8, /free text/],
  ["    when: { stage: judge, equals: por }", 8, /no choice "por"/],
  ["    when: { stage: facts, equals: left }", 8, /Name a field/],
  ["    forEach: finding", 8, /class-pair/],
  ["    input: {}", 8, /Unknown key "input"/],
  ["    model: 3", 8, /quotes/],
  ["    specialist: tiny", 5, /either prompt or specialist/],
  ["  last: { specialist: tiny }", 8, /specialist's output is a prediction/],
  ["  last: { prompt: descibe }", 8, /descibe/],
  ["  samples: { prompt: describe }", 8, /another meaning/],
  ["  last: { prompt: diagnose, output: prediction, forEach: class }", 8, /same forEach/],
  ["  last: { prompt: describe, output: { schema: { type: nothing } } }", 8, /JSON Schema/],
  ["  last: { prompt: describe, inputs: { a: { all: look } } }", 1, /No stage gives the vote/],
])("%j is an error on line %i", (addition, line, message) => {
  const { value, problems } = checkPipelineFile(library, "mine", HEAD + addition);
  expect(value).toBeUndefined();
  expect(problems[0]).toMatchObject({ line, message: expect.stringMatching(message) });
});

test.each(library.listNames("pipeline"))("the built-in pipeline %s has no problem", (name) => {
  expect(checkPipelineFile(library, name, library.readFile("pipeline", name).text).problems).toEqual([]);
});

const OUTPUTS = [
  "text",
  "prediction",
  "prediction",
  "weight",
  { choices: ["x", "y"] },
  { schema: { type: "object", properties: { side: {} } } },
];
const REPLIES = ["", "Text.", "\\boxed{0}", "\\boxed{1}", '{"side":"x"}', "null"];

function generateStage(references) {
  const reference = fc.constantFrom(...references);
  const input = fc.oneof(reference, fc.array(reference, { maxLength: 2 }), fc.record({ all: reference }));
  const makeOptional = (arbitrary) => fc.oneof(arbitrary, { arbitrary: fc.constant(undefined), weight: 3 });
  return fc.record({
    prompt: fc.constant("describe"),
    output: fc.constantFrom(...OUTPUTS),
    inputs: makeOptional(fc.record({ text: input })),
    when: makeOptional(fc.record({ stage: reference, equals: fc.constantFrom("x", "normal", "unreadable") })),
    forEach: makeOptional(fc.constantFrom("class", "class-pair")),
    allowEmpty: fc.boolean(),
  });
}

test("any pipeline is refused on a line, or runs to a vote or to a note on why there is none", async () => {
  const stages = fc.record({
    a: generateStage(["b"]),
    b: generateStage(["a", "a.side"]),
    c: generateStage(["a", "b", "b.side"]),
  });
  let acceptedCount = 0;
  const property = fc.asyncProperty(
    stages,
    fc.infiniteStream(fc.constantFrom(...REPLIES)),
    async (stagesById, replies) => {
      const { value: pipeline, problems } = checkPipeline("mine", JSON.stringify({ stages: stagesById }, null, 1));
      if (!pipeline) return void expect(problems[0].line).toBeGreaterThan(0);
      acceptedCount++;
      const callModel = async () => ({ text: replies.next().value, finish: "stop" });
      const read = await runPipeline({
        arm: { pipeline, gatherCount: 2 },
        task,
        item: { fields: {} },
        read: createRead(0),
        callModel,
      });
      expect(read.status).toBe("done");
      if (read.vote === null) expect(read.note).toMatch(/\w/);
      else expect(task.classes[read.vote]).toBeDefined();
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 500 });
  expect(acceptedCount).toBeGreaterThan(25);
});
