import { expect, onTestFinished, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity, MODELS, startScriptedOllama } from "../../support/scripted";

const replySlowly = (request) => {
  const reply = replyByParity(request);
  return { ...(typeof reply === "string" ? { text: reply } : reply), firstTokenMs: 4, restMs: 40 };
};
const removeRepeats = (values) => values.filter((value, index) => value !== values[index - 1]);
const hasAllVotes = (results) =>
  results.every(({ arms }) => arms.every(({ votes }) => votes.every((vote) => vote >= 0)));

test("a study sends each picture's descriptions together, then its votes", async () => {
  const { study, server, workspace } = await createFixture(replyByParity, { settings: { parallel: 1 } });
  await workspace.addCases(3);
  await study("samples: 4");
  expect(removeRepeats(server.requests.map(({ image }) => image ?? "votes"))).toHaveLength(6);
});

test("votes on descriptions that start alike follow each other, so the server has that start cached", async () => {
  const replyWithSharedPrefixes = (request) =>
    request.kind === "describe" ? `${request.seed % 3} ${request.seed}` : replyByParity(request);
  const { study, server, workspace } = await createFixture(replyWithSharedPrefixes, { settings: { parallel: 1 } });
  await workspace.addCases(1);
  await study("samples: 12");
  const votes = server.requests.flatMap(({ kind, prompt }) => (kind === "verdict" ? prompt : []));
  expect(new Set(votes).size).toBe(12);
  expect(votes).toEqual(votes.toSorted());
});

test("on one slot, an image gets its first vote before its second description", async () => {
  const { diagnose, server } = await createFixture(replyByParity, { settings: { parallel: 1 } });
  await diagnose();
  expect(server.requests.slice(0, 3).map(({ kind }) => kind)).toEqual(["describe", "verdict", "describe"]);
});

test("gemma3 is paced so that its runner does not crash, and still decodes in parallel", async () => {
  let crashes = 0;
  const script = (request, { inFlight }) => {
    const reading = [...inFlight].filter(({ waiting }) => waiting);
    if (reading.length < 2 || !reading.some(({ image }) => image)) return replySlowly(request);
    crashes++;
    return { status: 500, error: "model runner has unexpectedly stopped" };
  };
  const { study, server, workspace } = await createFixture(script, { families: ["gemma3"], settings: { parallel: 8 } });
  await workspace.addCases(3);
  expect(hasAllVotes((await study("samples: 8")).results)).toBe(true);
  expect(crashes).toBe(0);
  expect(server.state.most).toBeGreaterThan(2);
});

test.each([
  ["0.24.0", false],
  ["0.40.25", true],
])("Qwen2.5-VL's requests overlap on Ollama %s: %s", async (version, overlaps) => {
  const { diagnose, server } = await createFixture(replySlowly, { families: ["qwen25vl"], version });
  await diagnose();
  expect(server.state.most > 1).toBe(overlaps);
});

test("two models that do not fit together go block by block", async () => {
  const { study, server, workspace } = await createFixture(replySlowly, {
    oneModelFits: true,
    settings: { parallel: 1 },
  });
  await workspace.addCases(20);
  await study("samples: 2\ndiagnoseModel: 'text:1b'");
  expect(removeRepeats(server.requests.map(({ model }) => model)).length).toBeLessThanOrEqual(6);
});

test("an image that the user waits for goes ahead of a running study", async () => {
  const { study, diagnose, server, workspace } = await createFixture(replySlowly, { settings: { parallel: 1 } });
  await workspace.addCases(8);
  const stop = new AbortController();
  const running = study("samples: 8", { signal: stop.signal });
  await expect.poll(() => server.requests.length, { timeout: 10_000 }).toBeGreaterThan(0);
  let from;
  await diagnose({}, { onRead: () => (from ??= server.requests.length) });
  expect(server.requests.length - from).toBeLessThanOrEqual(9);
  stop.abort();
  expect((await running).cancelled).toBe(true);
});

async function createTwoServerFixture(second, { first = replySlowly, parallel = 2, ...options } = {}) {
  const test = await createFixture(first, { settings: { parallel } });
  const other = await startScriptedOllama(second, options);
  onTestFinished(other.stop);
  test.settings.host += `,${other.url}`;
  await test.workspace.addCases(12);
  return { ...test, other };
}

test("each picture stays with one server, and a faster server takes more", async () => {
  const { study, server, other } = await createTwoServerFixture(replyByParity);
  await study("samples: 4");
  const [slow, fast] = [server, other].map(({ requests }) => new Set(requests.flatMap(({ image }) => image ?? [])));
  expect(slow.size + fast.size).toBe(12);
  expect(slow.size).toBeGreaterThan(0);
  expect(fast.size).toBeGreaterThan(slow.size);
});

test("two servers keep the last pictures' votes for the end, since either can take them", async () => {
  const kinds = [];
  const recordAndReply = (request) => (kinds.push(request.kind), replySlowly(request));
  const { study, diagnose } = await createTwoServerFixture(recordAndReply, { first: recordAndReply, parallel: 1 });
  await study("samples: 4");
  // The first pictures get their votes at once, and more than two pictures get theirs after every description.
  expect(kinds.indexOf("verdict")).toBeLessThanOrEqual(12);
  expect(kinds.length - 1 - kinds.lastIndexOf("describe")).toBeGreaterThan(8);
  kinds.length = 0;
  await diagnose();
  expect(kinds.slice(0, 3)).toContain("verdict");
});

test("the work of a server that dies is moved", async () => {
  const { study, other } = await createTwoServerFixture(
    (request, { count }) => (count === 6 && void other.stop(), replySlowly(request)),
  );
  const { results, error, progress } = await study("samples: 4");
  expect([hasAllVotes(results), results.length, error, progress.calls]).toEqual([true, 12, undefined, 96]);
});

test("servers whose models differ are refused", async () => {
  const { study } = await createTwoServerFixture(replyByParity, { models: { "vision:1b": MODELS["vision:2b"] } });
  await expect(study("samples: 1")).rejects.toThrow(/not the same model/);
});
