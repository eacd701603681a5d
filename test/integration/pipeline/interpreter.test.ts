import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";

const PROMPTS = {
  "prompts/look.prompt": "{{media url=image}}LOOK",
  "prompts/again.prompt": "{{media url=image}}AGAIN {{text}}",
  "prompts/judge.prompt": "JUDGE {{text}}",
  "prompts/vote.prompt": "VOTE {{text}}",
  "prompts/each.prompt": "{{media url=image}}EACH {{class}}",
};
const PIPELINE_FILE = "prompts/pipelines/mine.pipeline.yaml";
const formatPipeline = (stages) => `stages:\n${stages.map((stage) => `  ${stage}\n`).join("")}`;
const formatVote = (input, keys = "") =>
  `vote: { prompt: vote, inputs: { text: ${input} }, output: prediction, ${keys} }`;
const LOOK = "look: { prompt: look }";
const SCHEMA = {
  type: "object",
  properties: { side: { type: "string" }, isClear: { type: "boolean" } },
  required: ["side", "isClear"],
};
const JSON_LOOK = `look: { prompt: look, output: { schema: ${JSON.stringify(SCHEMA)} } }`;
const CONDITIONAL = [
  LOOK,
  "judge: { prompt: judge, inputs: { text: look }, output: { choices: [poor, good] } }",
  "again: { prompt: again, inputs: { text: look }, when: { stage: judge, equals: poor } }",
  formatVote("[look, again]"),
];

/** `replies` has a reply, or a function of the request, for the first word of each prompt. */
async function createPipelineFixture(stages, replies = {}) {
  const repliesByWord = { LOOK: replyByParity, AGAIN: "Revised.", JUDGE: "\\boxed{1}", VOTE: "\\boxed{1}", ...replies };
  const script = (request) => {
    const reply = repliesByWord[/^\w+/.exec(request.prompt)[0]];
    return typeof reply === "function" ? reply(request) : reply;
  };
  const fixture = await createFixture(script, { files: { ...PROMPTS, [PIPELINE_FILE]: formatPipeline(stages) } });
  const listRequests = (word) => fixture.server.requests.filter(({ prompt }) => prompt.startsWith(word));
  return {
    ...fixture,
    listRequests,
    listPrompts: (word) => listRequests(word).map(({ prompt }) => prompt),
    runReads: async (samples = 1, arm = {}) =>
      (await fixture.diagnose({ samples, arms: { a: { method: "mine", ...arm } } })).arms[0],
  };
}

test("an input is an earlier stage's text, and only a prompt with {{media}} gets the image", async () => {
  const stages = [LOOK, "again: { prompt: again, inputs: { text: look } }", formatVote("again")];
  const { runReads, server } = await createPipelineFixture(stages, { LOOK: "Draft." });
  expect(await runReads()).toMatchObject([{ vote: 1, description: "Revised." }]);
  expect(server.requests).toMatchObject([
    { prompt: "LOOK", image: expect.any(String) },
    { prompt: "AGAIN Draft.", image: expect.any(String) },
    { prompt: "VOTE Revised.", image: undefined },
  ]);
});

test.each([
  { judgement: "\\boxed{0}", choice: "poor", expected: "VOTE Revised." },
  { judgement: "\\boxed{good}", choice: "good", expected: "VOTE Draft." },
  { judgement: "Unsure.", choice: undefined, expected: "VOTE Draft." },
])("after the choice $judgement, a list of inputs gives $expected", async ({ judgement, choice, expected }) => {
  const { runReads, listPrompts } = await createPipelineFixture(CONDITIONAL, { LOOK: "Draft.", JUDGE: judgement });
  const [read] = await runReads();
  expect(read.steps[1].choice).toBe(choice);
  expect(listPrompts("VOTE")).toEqual([expected]);
});

test("all gives the N texts, numbered, to one call", async () => {
  const { runReads, listPrompts } = await createPipelineFixture([LOOK, formatVote("{ all: look }")]);
  expect(await runReads(3)).toMatchObject([{ vote: 1 }]);
  expect(listPrompts("LOOK")).toHaveLength(3);
  expect(listPrompts("VOTE")).toEqual([
    expect.stringMatching(/^VOTE 1\. Finding \d+\.\n\n2\. Finding \d+\.\n\n3\. Finding \d+\.$/),
  ]);
});

test("the context of a stage with all holds N texts of the maximum length", async () => {
  const { runReads, listRequests } = await createPipelineFixture([LOOK, formatVote("{ all: look }")]);
  await runReads(16);
  const getOptions = (word) => listRequests(word)[0].body.options;
  expect(getOptions("VOTE").num_ctx).toBeGreaterThan(16 * getOptions("LOOK").num_predict);
});

test("a schema is sent as format, and later stages name its fields in inputs and when", async () => {
  const again = "again: { prompt: again, inputs: { text: look.side }, when: { stage: look.isClear, equals: false } }";
  const { runReads, server } = await createPipelineFixture([JSON_LOOK, again, formatVote("[look.side, again]")], {
    LOOK: ({ seed }) => JSON.stringify({ side: "left", isClear: seed % 2 === 0 }),
  });
  await runReads(2);
  expect(server.requests.map(({ prompt, body }) => [prompt, body.format]).sort()).toEqual([
    ["AGAIN left", undefined],
    ["LOOK", SCHEMA],
    ["LOOK", SCHEMA],
    ["VOTE Revised.", undefined],
    ["VOTE left", undefined],
  ]);
});

test.each(["Not JSON.", '{"side":3,"isClear":true}'])(
  "the reply %j violates the schema and gives no vote",
  async (reply) => {
    const { runReads, listPrompts } = await createPipelineFixture([JSON_LOOK, formatVote("look.side")], {
      LOOK: reply,
    });
    expect(await runReads()).toMatchObject([{ status: "done", vote: null, note: expect.stringMatching(/schema/) }]);
    expect(listPrompts("VOTE")).toEqual([]);
  },
);

test("forEach makes one call for each class, whose text reaches that class's verdict", async () => {
  const { runReads, listPrompts } = await createPipelineFixture(
    ["each: { prompt: each, forEach: class }", formatVote("each", "forEach: class")],
    { EACH: ({ prompt }) => prompt.slice(5), VOTE: ({ prompt }) => `\\boxed{${Number(prompt.includes("normal"))}}` },
  );
  expect(await runReads()).toMatchObject([{ vote: 0 }]);
  expect(listPrompts("VOTE").sort()).toEqual(["VOTE normal", "VOTE pneumonia"]);
});

test("a stage's model applies unless the arm names one", async () => {
  const { runReads, server } = await createPipelineFixture([LOOK, formatVote("look", "model: 'text:1b'")]);
  await runReads();
  await runReads(1, { diagnoseModel: "vision:2b" });
  expect(server.requests.map(({ model }) => model)).toEqual(["vision:1b", "text:1b", "vision:2b"]);
});

test("an arm replaces a prompt by its stage's id, and another key is refused", async () => {
  const { runReads, listPrompts } = await createPipelineFixture([LOOK, formatVote("look")]);
  await runReads(1, { vote: "judge" });
  expect(listPrompts("JUDGE")).toHaveLength(1);
  await expect(runReads(1, { describe: "describe" })).rejects.toThrow(/mine has no such stage/);
});

test("the estimate is an upper bound that counts every conditional stage, and is 0 after the run", async () => {
  const { engine, run, server } = await createPipelineFixture(CONDITIONAL);
  const study = await engine.createCaseStudy({ path: "x.png", samples: 3, arms: { a: { method: "mine" } } });
  const estimateCalls = async () => (await engine.previewStudy(await engine.planStudy(study))).calls;
  expect(await estimateCalls()).toBe(12);
  await run(study);
  expect(server.requests).toHaveLength(9);
  expect(await estimateCalls()).toBe(0);
});

test("an edit to a pipeline's wiring makes a new version, and a comment does not", async () => {
  const { study, workspace, engine } = await createPipelineFixture(CONDITIONAL);
  await workspace.addCases(2);
  const listVersions = async (text) => {
    workspace.write(PIPELINE_FILE, text);
    const { plan } = await study("samples: 1\narms: { a: { method: mine } }");
    return (await (await engine.openResults(plan.run)).listVersions())
      .map(({ name, change }) => `${name}: ${change}`)
      .sort();
  };
  const text = formatPipeline(CONDITIONAL);
  await listVersions(text);
  expect(await listVersions(`# A comment.\n${text}`)).toEqual(["a v1: "]);
  expect(await listVersions(text.replace("equals: poor", "equals: good"))).toEqual([
    "a v1: ",
    expect.stringMatching(/^a v2: .*pipeline/),
  ]);
});
