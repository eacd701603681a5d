import { expect, onTestFinished, test } from "vitest";
import { formatError } from "../../../src/core/errors";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";
import { startScriptedOpenAi } from "../../support/scripted-openai";

async function startServer(script, options) {
  const server = await startScriptedOpenAi(script, options);
  onTestFinished(server.stop);
  return server;
}

async function createOpenAiFixture(script, options, settings) {
  const server = await startServer(script, options);
  const { server: ollama, ...rest } = await createFixture(replyByParity, {
    settings: { host: server.url, ...settings },
  });
  const read = async () => (await rest.diagnose({ samples: 1 })).arms[0][0];
  const digest = async () => (await rest.engine.servers.find(["vision:1b"])).models.get("vision:1b").digest;
  return { ...rest, server, ollama, read, digest };
}

const continued = { repetition_penalty: 1, continue_final_message: true, add_generation_prompt: false };

test.each([
  { owner: "vllm", last: "assistant", fields: continued },
  { owner: "sglang", last: "assistant", fields: continued },
  { owner: "llamacpp", last: "assistant", fields: { repeat_penalty: 1 } },
  { owner: "llamacpp", closesTurns: true, last: "user", fields: { repeat_penalty: 1 } },
  { owner: "other", last: "user", fields: { repetition_penalty: 1 } },
])("$owner gets the image, the seed and every option, and gives a soft vote", async ({ last, fields, ...options }) => {
  const { server, read } = await createOpenAiFixture(
    ({ kind }) => (kind === "describe" ? { text: "Hazy.", thinking: "Hm." } : { text: "\\boxed{1}", p: 0.8 }),
    options,
  );
  expect(await read()).toMatchObject({
    description: "Hazy.",
    thoughts: "Hm.",
    reply: "\\boxed{1}",
    vote: 1,
    soft: [expect.closeTo(0.2), expect.closeTo(0.8)],
  });
  const [describe, verdict] = server.requests;
  expect(describe.image).toMatch(/^data:image\/png;base64,iVBOR/);
  expect(describe.seed).toBeGreaterThan(0);
  expect(describe.body).toMatchObject({ temperature: 0.7, top_k: 40, top_p: 0.9, min_p: 0, presence_penalty: 0 });
  expect(describe.body.continue_final_message).toBeUndefined();
  expect(verdict.body).toMatchObject({ ...fields, top_logprobs: 20, chat_template_kwargs: { enable_thinking: false } });
  expect(verdict.body.messages.at(-1).role).toBe(last);
});

test.each(["vllm", "llamacpp"])("a verdict from %s ends with its box", async (owner) => {
  const script = (request) =>
    request.kind === "verdict" ? { pieces: ["0", "}", " or 1"], p: 1 } : replyByParity(request);
  expect(await (await createOpenAiFixture(script, { owner })).read()).toMatchObject({ reply: "\\boxed{0}", vote: 0 });
});

test.each([
  { name: "an error in the stream", reply: { text: "A", error: "broken" }, attemptCount: 2, note: /broken/ },
  { name: "a stream with no end", reply: { text: "A", end: "no-done" }, attemptCount: 2, note: /no reason/ },
  { name: "an aborted reply", reply: { text: "A", doneReason: "abort" }, attemptCount: 2, note: /abort/ },
  { name: "a gateway's timeout", reply: { status: 504, error: "timed out" }, attemptCount: 2, note: /504: timed out/ },
  {
    name: "a full context",
    reply: { text: "A", doneReason: "length", written: 3 },
    attemptCount: 1,
    note: /--ctx-size/,
  },
  {
    name: "a long prompt",
    reply: { status: 400, error: "This model's maximum context length is 4096 tokens." },
    attemptCount: 1,
    note: /--max-model-len/,
  },
  { name: "an error with the key", reply: { text: "A", error: "bad s3cret" }, attemptCount: 2, note: /bad …/ },
  { name: "a refusal with the key", reply: { status: 400, error: "bad s3cret" }, attemptCount: 1, note: /bad …/ },
])("$name is a failed read", async ({ reply, attemptCount, note }) => {
  const { read, server } = await createOpenAiFixture(() => reply, {}, { apiKey: "s3cret" });
  expect(await read()).toMatchObject({ status: "failed", vote: null, note: expect.stringMatching(note) });
  expect(server.requests).toHaveLength(attemptCount);
});

test.each([
  { status: 429, error: "busy" },
  { text: "Half", end: "drop" },
])("after %j the same seed is asked again", async (reply) => {
  const { read, server } = await createOpenAiFixture((request, { count }) =>
    count === 1 ? reply : replyByParity(request),
  );
  expect((await read()).description).toBe(`Finding ${server.requests[0].seed}.`);
});

test("a description at its limit is kept and marked", async () => {
  const script = (request) => (request.image ? { text: "Finding 3", doneReason: "length" } : replyByParity(request));
  expect(await (await createOpenAiFixture(script)).read()).toMatchObject({ cut: true, vote: 1 });
});

test.each([
  [{ owner: "llamacpp", vision: false }, /has no vision/],
  [{ owner: "sglang", vision: false }, /has no vision/],
  [{ name: "other" }, /does not serve "vision:1b". Name one that it does: other/],
  [{ owner: "library" }, /is Ollama. Name it as http:[^v]*$/],
  [{ key: "k" }, /requires an API key.*SECOND_READ_API_KEY/],
])("a server like %j is refused before any chat", async (options, message) => {
  const { read, server } = await createOpenAiFixture(replyByParity, options);
  expect(await read().catch(formatError)).toMatch(message);
  expect(server.requests).toEqual([]);
});

test("a model that refuses images stops the run", async () => {
  const { diagnose } = await createOpenAiFixture(() => ({ status: 400, error: "vision:1b is not a multimodal model" }));
  expect(formatError((await diagnose()).error)).toMatch(/does not accept images/);
});

test.each(["vllm", "llamacpp", "sglang"])("a digest from %s follows weights and revision alone", async (owner) => {
  const getDigest = async (options, settings) =>
    (await createOpenAiFixture(replyByParity, { owner, ...options }, settings)).digest();
  const digest = await getDigest();
  expect(await getDigest()).toBe(digest);
  expect(await getDigest({ weights: "/models/b" })).not.toBe(digest);
  expect(await getDigest({}, { modelRevision: "epoch 2" })).not.toBe(digest);
});

test("servers of two kinds are not mixed", async () => {
  const { read, settings, ollama } = await createOpenAiFixture();
  settings.host += `,${ollama.url}`;
  await expect(read()).rejects.toThrow(/mixes Ollama/);
});

test("the work of a server that dies goes to another", async () => {
  const { study, settings, workspace } = await createOpenAiFixture();
  const other = await startServer((request, { count }) => (count === 3 && void other.stop(), replyByParity(request)));
  settings.host += `,${other.url}`;
  await workspace.addCases(8);
  const { error, progress } = await study("samples: 4");
  expect(error).toBeUndefined();
  expect(progress.calls).toBe(64);
  expect(other.requests.length).toBeGreaterThanOrEqual(3);
});
