import { expect, test } from "vitest";
import { summarizeReads } from "../../../src/core/summary";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";

test.each(["zero-shot", "chain-of-thought", "describe-and-diagnose"])("%s is one call a read", async (method) => {
  const { diagnose, server } = await createFixture();
  const { arms } = await diagnose({ arms: { scaled: { method }, single: { method, samples: 1 } } });
  expect(arms[0].map(({ vote }) => vote).sort()).toEqual([0, 0, 1, 1]);
  expect(arms[1]).toEqual(arms[0].slice(0, 1));
  expect(server.take()).toEqual({ describe: 0, verdict: 0, answer: 4 });
});

test("a one-round reply without a box is no vote, unless the arm asks a second call to read it", async () => {
  const { diagnose } = await createFixture((request) =>
    request.kind === "answer" ? "Finding 1, so pneumonia." : replyByParity(request),
  );
  const method = "chain-of-thought";
  const { arms } = await diagnose({
    samples: 1,
    arms: { a: { method }, b: { method, conclude: "diagnose.conclude" } },
  });
  expect(arms.flat()).toMatchObject([{ vote: null }, { vote: 1, note: expect.stringMatching(/second call/) }]);
});

test("a verifier's probability weights each vote", async () => {
  const script = (request) =>
    request.kind === "answer"
      ? { text: "\\boxed{1}", p: /Finding \d*[13579]\./.test(request.prompt) ? 0.9 : 0.3 }
      : replyByParity(request);
  const { diagnose } = await createFixture(script);
  const { arms, plan } = await diagnose({ arms: { a: { verify: "verify" } } });
  expect(summarizeReads(plan.study.task, arms[0])).toMatchObject({ counts: [2, 2], score: expect.closeTo(0.75) });
});

test.each([
  ["direct", 1],
  ["one-vs-all", 3],
  ["one-vs-one", 3],
])("%s finds the third of three classes in %i verdicts", async (strategy, verdict) => {
  const files = { "prompts/tasks/three.task.yaml": "image: scan\nclasses: [cyst, stone, tumour]" };
  const script = ({ kind, prompt }) =>
    kind === "describe" ? "A mass." : `\\boxed{${/(\d) \(tumour\)/.exec(prompt)?.[1] ?? 0}}`;
  const { diagnose, server } = await createFixture(script, { files });
  expect((await diagnose({ task: "three", samples: 1, arms: { a: { strategy } } })).arms[0][0].vote).toBe(2);
  expect(server.take().verdict).toBe(verdict);
});

test("the blank control sends one picture for all cases, with each case's own seeds", async () => {
  const { study, server, workspace } = await createFixture();
  await workspace.addCases(4);
  await study("samples: 2\narms: { blank: { blank: true } }");
  const described = server.requests.filter(({ kind }) => kind === "describe");
  expect(["image", "seed"].map((key) => new Set(described.map((request) => request[key])).size)).toEqual([1, 8]);
});

test("a model that is always right scores 1 where the disease is class 0", async () => {
  const files = {
    "prompts/tasks/pneumonia.task.yaml": "image: scan\nclasses: [pneumonia, normal]\npositive: pneumonia",
  };
  const diseased = new Set();
  const { study, workspace, engine } = await createFixture(({ image }) => `\\boxed{${diseased.has(image) ? 0 : 1}}`, {
    files,
  });
  await workspace.addCases(6);
  for (const number of [1, 3, 5]) {
    const { png } = await engine.renderer.render(
      { kind: "file", path: workspace.path(`data/pneumonia/${number}.png`) },
      {},
    );
    diseased.add(Buffer.from(png).toString("base64"));
  }
  const { plan } = await study("samples: 2\narms: { a: { method: zero-shot } }");
  expect((await engine.openResults(plan.run)).analyze().arms[0].auc).toBe(1);
});

test("a long reply is made without log-probabilities, and one more token gives its soft vote", async () => {
  const script = ({ prefilled }) =>
    prefilled
      ? { text: "1", p: 0.8, doneReason: "length" }
      : { pieces: ["Two", " lobes.", " \\boxed", "{", " 1", "}"] };
  const { diagnose, server } = await createFixture(script, { continues: true });
  const { arms } = await diagnose({ samples: 1, arms: { a: { method: "chain-of-thought" } } });
  expect(arms[0][0]).toMatchObject({
    reply: "Two lobes. \\boxed{ 1}",
    vote: 1,
    soft: [expect.closeTo(0.2), expect.closeTo(0.8)],
  });
  const [long, peek] = server.requests.map(({ body }) => body);
  expect([server.requests.length, long.logprobs, peek.logprobs, peek.options.num_predict]).toEqual([
    2,
    undefined,
    true,
    1,
  ]);
  expect(peek.messages).toEqual([...long.messages, { role: "assistant", content: "Two lobes. \\boxed{" }]);
});

test.each([
  { how: "two tokens, and more from the first that needs them", parallel: 1, terse: [2, 2], wordy: [2, 8, 8] },
  { how: "room for a class's name where a second try would not be cached", parallel: 4, terse: [8, 8], wordy: [8, 8] },
])("verdicts are given $how", async ({ parallel, terse, wordy }) => {
  const script = (request) => {
    if (request.kind === "describe") return replyByParity(request);
    const pieces = request.model === "vision:1b" ? ["1", "}"] : ["\\text", "{", "1", "}", "}"];
    const { num_predict } = request.body.options;
    return { pieces: pieces.slice(0, num_predict), doneReason: num_predict <= pieces.length ? "length" : "stop" };
  };
  const { diagnose, server } = await createFixture(script, { continues: true, settings: { parallel } });
  const { arms } = await diagnose({ samples: 2, arms: { wordy: { diagnoseModel: "text:1b" }, terse: {} } });
  expect(arms.flat().map(({ vote }) => vote)).toEqual([1, 1, 1, 1]);
  const listTokenLimits = (name) =>
    server.requests.flatMap(({ kind, model, body }) =>
      kind === "verdict" && model === name ? body.options.num_predict : [],
    );
  expect([listTokenLimits("vision:1b"), listTokenLimits("text:1b")]).toEqual([terse, wordy]);
});
