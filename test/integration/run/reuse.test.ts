import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { listRuns } from "../../../src/engine/store/runs";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";
import { createPng } from "../../support/workspace";

const createCounts = (describe, verdict, answer = 0) => ({ describe, verdict, answer });

test("N = 5, again, then N = 8 asks for 5, 0 and 3 descriptions, each with its own seed", async () => {
  const { diagnose, server } = await createFixture();
  const five = await diagnose({ samples: 5 });
  expect(server.take()).toEqual(createCounts(5, 5));
  await diagnose({ samples: 5 });
  expect(server.take()).toEqual(createCounts(0, 0));
  const eight = await diagnose({ samples: 8 });
  expect(server.take()).toEqual(createCounts(3, 3));
  expect(eight.arms[0].slice(0, 5)).toEqual(five.arms[0]);
  expect(new Set(eight.arms[0].map(({ description }) => description)).size).toBe(8);
  for (const { description, vote } of eight.arms[0]) expect(vote).toBe(Number(/\d+/.exec(description)[0]) % 2);
});

test("each change makes only its own calls, and undoing one makes none", async () => {
  const { diagnose, server, workspace, engine } = await createFixture();
  const first = await diagnose();
  server.take();
  const file = engine.library.ensureEditable("prompt", "diagnose");
  const original = readFileSync(file, "utf8");
  const countCallsAfter = async (change) => (await diagnose(change), server.take());

  workspace.write("prompts/diagnose.prompt", original.replace("Which class", "What class"));
  expect(await countCallsAfter()).toEqual(createCounts(0, 4));
  workspace.write("prompts/diagnose.prompt", original.replaceAll("\n", "\r\n"));
  expect((await diagnose()).plan.run.record.id).toBe(first.plan.run.record.id);
  expect(await countCallsAfter({ arms: { a: { diagnoseModel: "text:1b" } } })).toEqual(createCounts(0, 4));
  expect(await countCallsAfter({ task: "colorectal-cancer" })).toEqual(createCounts(0, 4));
  expect(await countCallsAfter({ seed: 1 })).toEqual(createCounts(4, 4));
  expect(await countCallsAfter({ arms: { a: { model: "vision:2b" } } })).toEqual(createCounts(4, 4));
  workspace.write("copy.png", readFileSync(workspace.path("x.png")));
  expect(await countCallsAfter({ image: "copy.png" })).toEqual(createCounts(0, 0));
  workspace.write("x.png", await createPng(7));
  expect(await countCallsAfter()).toEqual(createCounts(4, 4));
});

test("arms share seeds, and equal requests in flight are sent once", async () => {
  const { diagnose, server } = await createFixture((request) =>
    request.kind === "describe" ? "Finding 1." : replyByParity(request),
  );
  const { arms } = await diagnose({ arms: { a: {}, b: { describe: "describe.dictated" }, c: {} } });
  const listSeeds = (dictated) =>
    server.requests
      .filter((r) => r.kind === "describe" && /pneumonia/.test(r.prompt) === dictated)
      .map((r) => r.seed)
      .sort();
  expect(listSeeds(true)).toEqual(listSeeds(false));
  expect(server.take()).toEqual(createCounts(8, 1));
  expect(arms.flat().map(({ vote }) => vote)).toEqual(new Array(12).fill(1));
});

test("a request states every option, and holds the picture only as an image and no file name", async () => {
  const { diagnose, server, workspace } = await createFixture();
  workspace.write("person1_bacteria.png", await createPng(3));
  await diagnose({ image: "person1_bacteria.png", samples: 1 });
  const [describe, verdict] = server.requests;
  expect(describe.body).toMatchObject({ model: "vision:1b:local", truncate: false, shift: false, think: false });
  expect(describe.body.options).toMatchObject({ temperature: 0.7, top_k: 40, repeat_penalty: 1, num_ctx: 3072 });
  expect(Buffer.from(describe.image, "base64").toString("latin1", 1, 4)).toBe("PNG");
  expect(describe.prompt + verdict.prompt).not.toMatch(/bacteria|iVBOR/);
  expect(verdict.body).toMatchObject({ logprobs: true, options: { temperature: 0 } });
});

test("a prompt that does not sample gets a warning that its votes are copies", async () => {
  const files = { "prompts/describe.prompt": "---\nconfig: { temperature: 0 }\n---\n{{media url=image}}Look." };
  const { diagnose, server } = await createFixture(replyByParity, { files });
  expect((await diagnose({ samples: 5 })).plan.warnings).toEqual([expect.stringMatching(/5 votes are copies/)]);
  expect(server.take()).toEqual(createCounts(1, 1));
});

test("cancelling keeps what is done, and the next run makes the rest", async () => {
  const stop = new AbortController();
  const { diagnose, server } = await createFixture(replyByParity, { settings: { parallel: 1 } });
  const onRead = ({ index, status }) => index === 2 && status === "done" && stop.abort();
  const first = await diagnose({ samples: 8 }, { signal: stop.signal, onRead });
  expect(first).toMatchObject({ cancelled: true, error: undefined });
  expect(first.arms[0].filter(({ status }) => status === "done")).toHaveLength(3);
  const second = await diagnose({ samples: 8 });
  expect(second.arms[0].every(({ vote }) => vote !== null)).toBe(true);
  expect(server.take()).toEqual(createCounts(8, 8));
});

test("a study that stopped on half a line resumes where it was, and then has nothing to do", async () => {
  const stop = new AbortController();
  const { study, server, workspace, engine } = await createFixture(replyByParity, { settings: { parallel: 1 } });
  await workspace.addCases(10);
  await study("samples: 3", { signal: stop.signal, onProgress: ({ cases }) => cases === 6 && stop.abort() });
  const logs = readdirSync(engine.store.root, { recursive: true }).filter((file) => file.endsWith(".jsonl"));
  const { rename } = await import("node:fs/promises");
  for (const file of logs) {
    appendFileSync(engine.store.getPath(file), '{"key":"ab');
    await rename(engine.store.getPath(file), engine.store.getPath(file.replace(/\.jsonl$/, "-killed.jsonl")));
  }
  const resumed = await study("samples: 3");
  expect(server.take()).toEqual(createCounts(30, 30));
  expect((await study("samples: 3")).results).toEqual(resumed.results);
  expect(server.take()).toEqual(createCounts(0, 0));
  expect(listRuns(engine.store)).toHaveLength(1);
});

test("two files with one picture are two cases and one set of calls", async () => {
  const { study, server, workspace } = await createFixture();
  await workspace.addCases(2);
  workspace.write("data/normal/twin.png", await createPng(0));
  expect((await study("samples: 2")).results).toHaveLength(3);
  expect(server.take()).toEqual(createCounts(4, 4));
});

test("the estimate is the number of calls that are then made", async () => {
  const { study, server, workspace, engine } = await createFixture();
  await workspace.addCases(4);
  for (const [yaml, calls, timed] of [
    ["samples: 2\narms: { a: {}, b: { diagnoseModel: 'text:1b' } }", 24, false],
    ["samples: 3\narms: { a: {}, b: { diagnoseModel: 'text:1b' } }", 12, true],
  ]) {
    const file = workspace.write("s.study.yaml", `data: { folder: data }\ntask: pneumonia\n${yaml}`);
    const work = await engine.previewStudy(await engine.planStudy((await engine.loadStudies(file))[0]));
    await study(yaml);
    expect([work.calls, server.requests.splice(0).length, work.seconds !== null]).toEqual([calls, calls, timed]);
  }
});

test("a store from a newer release is refused and left as it is", async () => {
  const { diagnose, engine } = await createFixture(replyByParity, {
    files: { ".second-read/store.json": '{"format":3}' },
  });
  await expect(diagnose()).rejects.toThrow(/newer Second Read/);
  expect(readdirSync(engine.store.root)).toEqual(["store.json"]);
});
