import { appendFileSync, cpSync, mkdirSync, readdirSync, rmSync, writeFileSync } from "node:fs";
import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { Calls } from "../../../src/engine/store/calls";
import { Log } from "../../../src/engine/store/log";
import { createFixture } from "../../support/fixture";
import { createWorkspace } from "../../support/workspace";

const findFirstRun = (engine, kind) =>
  ["9958310f1b75d9f4", "e1fe77e507fde2c2"].map((id) => engine.findRun(id)).find(({ record }) => record.kind === kind);

async function withFormat1() {
  const made = await createFixture();
  cpSync(getAssetPath("test/unit/store/format-1"), made.engine.store.root, { recursive: true });
  return made;
}

test("a store of format 1 opens whole: votes, texts, the picture and the notes", async () => {
  const { engine } = await withFormat1();
  const study = findFirstRun(engine, "study");
  const image = findFirstRun(engine, "image");
  const results = await engine.openResults(study);
  expect(study.listResults().map(({ arms }) => arms.map(({ votes }) => votes.join("")))).toEqual([
    ["010", "101"],
    ["010", "101"],
  ]);
  const { result, arms } = await image.readCase(0);
  expect(arms[0][1]).toMatchObject({
    steps: [{ text: "Finding 1929305209." }, { text: "\\boxed{1}" }],
    vote: 1,
    status: "done",
  });
  expect((await engine.images.getAsSent(result.imageHashes[0], result.images, {})).images[0].info.width).toBe(224);
  expect(results.getAnnotations()).toEqual({
    marks: [{ caseId: "pneumonia/1.png", arm: "a", read: 2, mark: "made-up finding" }],
    pinned: ["pneumonia/1.png"],
  });
  expect((await results.listVersions()).map(({ note }) => note)).toEqual(["the default", ""]);
});

test("the calls in a store of format 1 are reused for the same pictures and prompts", async () => {
  const { study, server, workspace, engine } = await withFormat1();
  const { arms } = findFirstRun(engine, "study").record;
  for (const { prompt, text } of arms.flatMap(({ stages }) => stages))
    workspace.write(`prompts/${prompt}.prompt`, text);
  await workspace.addCases(2);
  const { progress } = await study("samples: 3\narms: { a: {}, b: { method: zero-shot } }");
  expect([progress.reused, server.requests.length]).toEqual([18, 0]);
});

function createTestDirectory() {
  const workspace = createWorkspace();
  onTestFinished(workspace.remove);
  return workspace;
}

test("of two processes' records of one call, the earlier counts", () => {
  const workspace = createTestDirectory();
  const record = { key: "k", stage: "describe", model: "m", seed: 0, finish: "stop" };
  const calls = new Calls(workspace.root);
  expect(calls.get("k")).toBeUndefined();
  workspace.write("calls.other.jsonl", `${JSON.stringify({ ...record, at: 1, text: "first" })}\n`);
  expect(calls.put({ ...record, at: 2, text: "second" }).text).toBe("first");
});

test("readers that take turns at writing one picture's calls all agree on the earliest of each", () => {
  const step = fc.record({ by: fc.nat(2), key: fc.constantFrom("a", "b", "c"), text: fc.string({ unit: "binary" }) });
  fc.assert(
    fc.property(fc.array(step), (steps) => {
      const workspace = createTestDirectory();
      const readers = [new Calls(workspace.root), new Calls(workspace.root)];
      const earliest = new Map();
      for (const [index, { by, key, text }] of steps.entries()) {
        const record = { key, at: index, text, stage: "describe", model: "m", seed: 0, finish: "stop" };
        if (!earliest.has(key)) earliest.set(key, record);
        if (readers[by]) expect(readers[by].put(record)).toEqual(earliest.get(key));
        else appendFileSync(workspace.path("calls.other.jsonl"), `${JSON.stringify(record)}\n`);
      }
      for (const calls of [...readers, new Calls(workspace.root)])
        for (const [key, record] of earliest) expect(calls.get(key)).toEqual(record);
    }),
    { seed: 1 },
  );
});

test("a log that is read while it grows, at any byte, gives each line once and whole", () => {
  const workspace = createTestDirectory();
  fc.assert(
    fc.property(fc.array(fc.string({ unit: "binary" })), fc.nat(), (texts, cut) => {
      const lines = texts.map((text) => JSON.stringify(text));
      const bytes = Buffer.from(lines.map((line) => `${line}\n`).join(""));
      const log = new Log(workspace.root, "x");
      const file = workspace.write("x.a.jsonl", bytes.subarray(0, cut % (bytes.length + 1)));
      const early = [...log.readNewLines()];
      appendFileSync(file, bytes.subarray(cut % (bytes.length + 1)));
      expect([...early, ...log.readNewLines()]).toEqual(lines);
    }),
    { seed: 1 },
  );
});

test("after a write that failed, the next record goes to a new file", () => {
  const workspace = createTestDirectory();
  const log = new Log(workspace.root, "x");
  log.append(1);
  const file = workspace.path(readdirSync(workspace.root)[0]);
  rmSync(file);
  mkdirSync(file);
  expect(() => log.append(2)).toThrow(/Cannot write to the store/);
  rmSync(file, { recursive: true });
  writeFileSync(file, '1\n{"half');
  log.append(3);
  expect([...log.readNewLines()].sort()).toEqual(["1", "3"]);
});
