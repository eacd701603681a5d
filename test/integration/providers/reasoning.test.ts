import { readFileSync, writeFileSync } from "node:fs";
import { expect, test, vi } from "vitest";
import { createFixture } from "../../support/fixture";
import { listFilesBelow } from "../../support/proof";
import { replyByParity } from "../../support/scripted";

const createTokens = (prefix, count) => Array.from({ length: count }, (_, index) => ` ${prefix}${index}`);

/** A model that opens each description with `thoughtCount` tokens of reasoning, and that obeys prefill and num_predict. */
const createReasoningScript =
  (thoughtCount, answerTokens = ["Finding", " 3."]) =>
  (request) => {
    if (!request.image) return replyByParity(request);
    const { prefill, body } = request;
    const thought = ["<unused94>", "thought", ...createTokens("t", thoughtCount), "<unused95>"];
    const hasClosed = prefill.includes("<unused95>");
    const remaining = hasClosed ? [...answerTokens] : [...thought, ...answerTokens];
    for (let written = prefill.split("<unused95>").at(-1); written;) written = written.slice(remaining.shift().length);
    const limit = body.options.num_predict;
    return { pieces: remaining.slice(0, limit), doneReason: remaining.length > limit ? "length" : "stop" };
  };
const listLimits = ({ requests }) => requests.flatMap(({ image, body }) => (image ? body.options.num_predict : []));
const describeWith = (config) => ({
  "prompts/describe.prompt": `---\nconfig: { ${config} }\n---\n{{media url=image}}Describe.`,
});

test.each([
  ["leaves the turn open", { continues: true }, [512, 512]],
  ["closes the turn", { closesTurn: true }, [512, 512]],
  ["allows no prefill", {}, [512, 1536]],
])("700 tokens of unrequested reasoning cost no vote where the template %s", async (_, options, limits) => {
  const { diagnose, server } = await createFixture(createReasoningScript(700), options);
  const [[read]] = (await diagnose({ samples: 1 })).arms;
  expect(read).toMatchObject({ description: "Finding 3.", cut: false, vote: 1, note: null });
  expect(read.thoughts).toBe(createTokens("t", 700).join("").trim());
  expect(listLimits(server)).toEqual(limits);
  expect(server.requests.at(-1).prompt).not.toMatch(/t699/);
  server.take();
  await diagnose({ samples: 1, arms: { renamed: {} } });
  expect(server.requests).toEqual([]);
});

test("reasoning past its budget is closed, the read votes, and the user is told once", async () => {
  const { diagnose, server, engine } = await createFixture(createReasoningScript(5000), { closesTurn: true });
  const warn = vi.spyOn(engine, "warn");
  const [reads] = (await diagnose({ samples: 2 })).arms;
  const note = expect.stringMatching(/stopped at 1024 tokens \(config.thinkingTokens\)/);
  expect(reads).toMatchObject([
    { vote: 1, note },
    { vote: 1, note },
  ]);
  expect(listLimits(server)).toHaveLength(6);
  expect(warn.mock.calls).toEqual([[note]]);
});

test("where reasoning cannot be closed, the lost read names the budget", async () => {
  const { diagnose } = await createFixture(createReasoningScript(5000));
  const note = expect.stringMatching(/exceeded 1024 tokens \(config.thinkingTokens\)/);
  expect((await diagnose({ samples: 1 })).arms[0][0]).toMatchObject({ vote: null, note });
});

test.each([0, 5, 17, 30, 100])(
  "after %i tokens of reasoning, the answer has exactly maxOutputTokens",
  async (count) => {
    const files = describeWith("maxOutputTokens: 20, thinkingTokens: 50");
    const { diagnose } = await createFixture(createReasoningScript(count + 1, createTokens("a", 99)), {
      continues: true,
      files,
    });
    const description = createTokens("a", 20).join("").trim();
    expect((await diagnose({ samples: 1 })).arms[0][0]).toMatchObject({ description, cut: true });
  },
);

test("a reply without reasoning is requested once, at its own limit", async () => {
  const script = (request) => (request.image ? { text: "Finding 3", doneReason: "length" } : replyByParity(request));
  const { diagnose, server } = await createFixture(script, { continues: true });
  await diagnose({ samples: 1 });
  expect(listLimits(server)).toEqual([512]);
});

test("with think, a verdict is one request with both budgets and no prefill", async () => {
  const prompt = '---\nconfig: { think: true, thinkingTokens: 2000 }\n---\n{{description}}{{role "model"}}\\boxed{';
  const { diagnose, server } = await createFixture(replyByParity, {
    continues: true,
    files: { "prompts/diagnose.prompt": prompt },
  });
  expect((await diagnose({ samples: 1 })).arms[0][0].vote).not.toBeNull();
  expect(server.requests.slice(1)).toMatchObject([{ prefilled: false, body: { options: { num_predict: 3024 } } }]);
});

test("a stored reply that reasoning cut before there was a budget is made again, and its own run still shows it", async () => {
  const { diagnose, server, engine } = await createFixture(createReasoningScript(700), { continues: true });
  const { plan } = await diagnose({ samples: 1 });
  const callLog = listFilesBelow(engine.store.root).find((file) => /calls\..*jsonl$/.test(file));
  const { thinkingTokens, ...record } = JSON.parse(readFileSync(callLog, "utf8").split("\n")[0]);
  writeFileSync(callLog, `${JSON.stringify({ ...record, text: "<unused94>thought cut", finish: "length" })}\n`);
  // Such a run names its calls by their bare keys.
  const caseLog = listFilesBelow(plan.run.directory).find((file) => /cases\..*jsonl$/.test(file));
  writeFileSync(caseLog, readFileSync(caseLog, "utf8").replace(/(?<=[\da-f]{32}):[\da-f]{8}/g, ""));
  server.take();
  expect((await diagnose({ samples: 1, arms: { later: {} } })).arms[0][0]).toMatchObject({
    description: "Finding 3.",
    vote: 1,
  });
  expect((await plan.run.readCase(0)).arms[0][0].steps[0].thoughts).toBe("cut");
});
