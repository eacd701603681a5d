import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { requireNoFailedCalls } from "../../../src/engine/store/runs";
import { createFixture } from "../../support/fixture";
import { callRecords, listFilesBelow } from "../../support/proof";
import { replyByParity, MODELS } from "../../support/scripted";

test("a refusal is counted as one, and is not voted on", async () => {
  const { diagnose, server } = await createFixture((request) =>
    request.image ? "I see no image." : replyByParity(request),
  );
  const { arms, results } = await diagnose();
  expect(arms[0][0]).toMatchObject({ vote: null, isRefusal: true, note: expect.stringMatching(/refused/) });
  expect(results[0].arms[0]).toMatchObject({ votes: [-1, -1, -1, -1], refusalCount: 4 });
  expect(server.take().verdict).toBe(0);
});

test("a model that is replaced in mid-run stops the run, and none of its replies is stored", async () => {
  const models = structuredClone(MODELS);
  const script = (request, { count }) => {
    if (count < 4) return replyByParity(request);
    models["vision:1b"].digest = "f".repeat(64);
    return "From the new model.";
  };
  const { diagnose, engine } = await createFixture(script, { models, settings: { parallel: 1 } });
  expect((await diagnose()).error.message).toMatch(/"vision:1b" has changed/);
  const texts = callRecords(engine.store.root).map(({ text }) => text);
  expect(texts).toHaveLength(3);
  expect(texts).not.toContain("From the new model.");
});

test("a study with failed calls is incomplete, even where every case has a vote", async () => {
  const script = (request) =>
    request.image && request.seed % 4 > 0 ? { status: 400, error: "GPU fell off the bus" } : replyByParity(request);
  const { study, cli, workspace } = await createFixture(script);
  await workspace.addCases(2);
  const { plan } = await study("samples: 4");
  const expected = {
    message: expect.stringMatching(/6 reads of 2 cases failed/),
    remedy: expect.stringMatching(/fell off/),
  };
  expect(() => requireNoFailedCalls([plan.run])).toThrow(expect.objectContaining(expected));
  expect(await cli("study", "s.study.yaml")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/GPU fell off the bus[^]*Incomplete: 6 reads failed/),
  });
});

test("a read shows the description that it judged, though another process stored an earlier one", async () => {
  const { diagnose, engine } = await createFixture();
  const { plan, arms } = await diagnose({ samples: 1 });
  const callLog = listFilesBelow(engine.store.root).find((file) => /calls\..*jsonl$/.test(file));
  const record = JSON.parse(readFileSync(callLog, "utf8").split("\n")[0]);
  const earlierRecord = { ...record, at: record.at - 200, text: "Another description." };
  writeFileSync(path.join(path.dirname(callLog), "calls.other.jsonl"), `${JSON.stringify(earlierRecord)}\n`);
  expect((await plan.run.readCase(0)).arms[0][0].steps).toEqual(arms[0][0].steps);
});

test.each([
  [
    "a stream that passes its token limit",
    { pieces: Array.from({ length: 5000 }, (_, index) => ` w${index}`) },
    /past its limit/,
  ],
  ["binary junk", { body: Buffer.from([0x1b, 0x5b, 0xff, 0x00, 0x0a, 0x99]) }, /not JSON/],
  ["a binary error page", { status: 400, body: Buffer.from([0x1b, 0x5b, 0xff, 0x00]) }, /not text/],
])("%s is a failed read with a clean message", async (_, reply, message) => {
  const warn = vi.spyOn(console, "warn");
  const { diagnose } = await createFixture(() => reply);
  expect((await diagnose({ samples: 1 })).arms[0][0]).toMatchObject({
    status: "failed",
    note: expect.stringMatching(message),
  });
  expect(warn).not.toHaveBeenCalled();
});
