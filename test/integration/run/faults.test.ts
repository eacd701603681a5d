import { expect, onTestFinished, test } from "vitest";
import { summarizeReads } from "../../../src/core/summary";
import { formatError } from "../../../src/core/errors";
import { createFixture } from "../../support/fixture";
import { replyByParity, startScriptedOllama } from "../../support/scripted";

const withVerdict = (reply) => (request) => (request.kind === "verdict" ? reply : replyByParity(request));

test.each([
  ["text:1b", /has no vision/],
  ["gpt-oss:120b-cloud", /cloud model/],
  ["stub", /cloud model/],
  ["absent:1b", /no model named "absent:1b"/],
])("the model %s is refused before any request", async (model, message) => {
  const { diagnose, server } = await createFixture(replyByParity, { settings: { model } });
  await expect(diagnose()).rejects.toThrow(message);
  expect(server.requests).toEqual([]);
});

test("a server that is down is named", async () => {
  const { diagnose, server } = await createFixture();
  await server.stop();
  await expect(diagnose()).rejects.toThrow(`${server.url} does not answer`);
});

test("a server that dies midway loses no finished read, and the run continues once it is back", async () => {
  const { diagnose, server } = await createFixture(replyByParity, { settings: { parallel: 1 } });
  const first = await diagnose(
    {},
    { onRead: ({ index, status }) => index === 0 && status === "done" && server.stop() },
  );
  expect(formatError(first.error)).toMatch(/does not answer.*Finished reads are kept/);
  expect(first.arms[0].map(({ status }) => status)).toEqual(["done", "pending", "pending", "pending"]);
  await server.restart();
  expect((await diagnose()).arms[0].every(({ vote }) => vote !== null)).toBe(true);
  expect(server.take()).toMatchObject({ describe: 4, verdict: 4 });
});

test.each([
  { name: "an error inside the stream", reply: { text: "\\boxed{1}", error: "runner crashed" }, tries: 2 },
  { name: "a stream with no end", reply: { text: "\\boxed{1}", end: "no-done" }, tries: 2 },
  { name: "a permanent 500", reply: { status: 500, error: "unknown format" }, tries: 1 },
  {
    name: "a prompt past the context",
    reply: { status: 400, error: "the input length exceeds the context length" },
    tries: 1,
  },
  {
    name: "a full context",
    reply: { text: "\\boxed{1}", doneReason: "length", counts: { prompt_eval_count: 4090, eval_count: 6 } },
    tries: 1,
  },
])("$name is a failed read, never a vote, and is asked again next time", async ({ reply, tries }) => {
  let broken = true;
  const { diagnose, server } = await createFixture((request) =>
    broken ? withVerdict(reply)(request) : replyByParity(request),
  );
  const [[read]] = (await diagnose({ samples: 1 })).arms;
  expect(read).toMatchObject({ status: "failed", vote: null, description: expect.stringMatching(/^Finding/) });
  expect(server.take().verdict).toBe(tries);
  broken = false;
  expect((await diagnose({ samples: 1 })).arms[0][0].status).toBe("done");
  expect(server.take()).toMatchObject({ describe: 0, verdict: 1 });
});

test.each([false, true])(
  "a prompt that the server cut in silence is refused (reply started: %s)",
  async (continues) => {
    const script = ({ kind }) =>
      kind === "describe" ? "word ".repeat(6000) : { text: "1}", counts: { prompt_eval_count: 2050 } };
    const { diagnose } = await createFixture(script, { continues });
    expect((await diagnose({ samples: 1 })).arms[0][0]).toMatchObject({
      vote: null,
      note: expect.stringMatching(/num_ctx/),
    });
  },
);

test("a busy server is asked again with the same seed", async () => {
  const { diagnose, server } = await createFixture((request, { count }) =>
    count <= 2 ? { status: 503, error: "busy" } : replyByParity(request),
  );
  expect((await diagnose({ samples: 1 })).arms[0][0].status).toBe("done");
  expect(new Set(server.requests.slice(0, 3).map(({ seed }) => seed)).size).toBe(1);
});

test.each([
  { name: "an unreadable verdict", script: withVerdict("Hard to say."), note: /no box/ },
  { name: "an empty description", script: () => "", note: /no text for "describe"/ },
  { name: "reasoning that never ends", script: () => "<unused94>thought \\boxed{1}", note: /no text for "describe"/ },
  {
    name: "a model stuck on one token",
    script: () => ({ pieces: new Array(31).fill("a"), end: "no-done" }),
    note: /repeating/,
  },
])("$name is stored as no vote, and not asked again", async ({ script, note }) => {
  const { diagnose, server } = await createFixture(script);
  expect((await diagnose({ samples: 1 })).arms[0][0]).toMatchObject({
    status: "done",
    vote: null,
    note: expect.stringMatching(note),
  });
  server.take();
  await diagnose({ samples: 1, arms: { renamed: {} } });
  expect(server.requests).toEqual([]);
});

test("a description that reaches its limit is voted on and marked; reasoning is not handed on", async () => {
  const description = { text: "<think>secret</think>Finding 3", doneReason: "length" };
  const { diagnose, server } = await createFixture((request) =>
    request.kind === "describe" ? description : replyByParity(request),
  );
  expect((await diagnose({ samples: 1 })).arms[0][0]).toMatchObject({ cut: true, vote: 1, thoughts: "secret" });
  expect(server.requests[1].prompt).not.toMatch(/secret/);
});

test("a prefilled reply ends with its box; a server that renders no prompt gets no prefill", async () => {
  const open = await createFixture(withVerdict({ pieces: ["1", "}", " and more"], p: 0.8 }), { continues: true });
  expect((await open.diagnose({ samples: 1 })).arms[0][0]).toMatchObject({
    reply: "\\boxed{1}",
    soft: [expect.closeTo(0.2), expect.closeTo(0.8)],
  });
  const closed = await createFixture();
  await closed.diagnose({ samples: 1 });
  expect([open, closed].map(({ server }) => server.requests[1].prefilled)).toEqual([true, false]);
});

test("a verdict's stream is read to its end, since hanging up can block Ollama's slot for good", async () => {
  const script = (request, { count }) =>
    withVerdict({ pieces: ["1", "}"], restMs: 100, error: count === 2 ? "after the box" : undefined })(request);
  const { diagnose, server } = await createFixture(script, { continues: true });
  await diagnose({ samples: 1 });
  // The error after the box is noticed, and the call is made again.
  expect(server.take()).toMatchObject({ describe: 1, verdict: 2 });
});

test("a silent server is waited for as long as the setting says, and the error names it", async () => {
  const slow = await createFixture(withVerdict({ text: "\\boxed{1}", firstTokenMs: 1500 }), {
    settings: { timeoutSeconds: 600 },
  });
  expect((await slow.diagnose({ samples: 1 })).arms[0][0].vote).toBe(1);
  const silent = await createFixture(() => new Promise(() => {}), { settings: { timeoutSeconds: 1 } });
  expect(formatError((await silent.diagnose({ samples: 1 })).error)).toMatch(
    /nothing for 1 s.*secondRead.timeoutSeconds/,
  );
});

test("a redirect is not followed, so the picture goes to no other server", async () => {
  const other = await startScriptedOllama();
  onTestFinished(other.stop);
  const { diagnose } = await createFixture(() => ({ status: 307, headers: { location: `${other.url}/api/chat` } }));
  expect((await diagnose({ samples: 1 })).arms[0][0].status).toBe("failed");
  expect(other.requests).toEqual([]);
});

test("failed cases and unreadable votes stay in the counts", async () => {
  const images = [];
  const replies = ["\\boxed{1}", "\\boxed{1}", "\\boxed{0}", "?", "?"];
  const script = (request) => {
    if (request.kind === "verdict") return replies.shift() ?? replyByParity(request);
    if (!images.includes(request.image)) images.push(request.image);
    return images.indexOf(request.image) >= 4 ? { status: 500, error: "unknown format" } : replyByParity(request);
  };
  const { study, workspace, engine } = await createFixture(script, { settings: { parallel: 1 } });
  await workspace.addCases(10);
  const { plan } = await study("samples: 5");
  expect((await engine.openResults(plan.run)).analyze().arms[0]).toMatchObject({
    cases: 10,
    scored: 4,
    reads: { invalid: 2, failed: 30 },
  });
  const [reads] = (await plan.run.readCase(0)).arms;
  expect(summarizeReads(plan.study.task, reads)).toMatchObject({ verdict: "pneumonia, 2 of 3", invalid: 2 });
});

test("a file that is no image is named, and the rest of the study runs", async () => {
  const { study, workspace } = await createFixture(replyByParity, {
    files: { "data/normal/broken.png": "not an image" },
  });
  await workspace.addCases(2);
  const { results } = await study("samples: 1");
  expect(results.map(({ error }) => error)).toEqual([undefined, expect.stringMatching(/broken\.png/), undefined]);
});
