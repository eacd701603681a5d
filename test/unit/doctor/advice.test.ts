import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { diagnoseSetup } from "../../../src/engine/doctor";
import { describePrefixSharing, suggestSpeedup } from "../../../src/engine/doctor/advice";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";

test("doctor times real reads each time, and stores nothing", async () => {
  const { engine, server } = await createFixture(replyByParity, { closesTurn: true, version: "0.40.25" });
  const details = {};
  for await (const { name, detail } of diagnoseSetup(engine, new AbortController().signal)) details[name] = detail;
  expect(details).toMatchObject({
    Server: expect.stringContaining("0.40.25"),
    Slots: expect.stringContaining("in flight: 4"),
    Prefixes: expect.stringMatching(/^Unknown/),
    Prefill: expect.stringMatching(/^Works/),
    Speed: expect.stringMatching(/^[\d.]+ reads a minute.*4 reads of one image.*gave 4 votes/),
  });
  expect(server.take()).toMatchObject({ describe: 5, verdict: 4 });
  expect(existsSync(engine.store.root)).toBe(false);
});

const best = { ollamaVersion: "0.40.25", slots: 16, plan: { sharesPrefixes: true }, imageTokens: 256, gpuShare: 1 };

test.each([
  [{}, /^Shared/],
  [{ imageTokens: 64 }, /^Not shared.*64 tokens/],
  [{ plan: { sharesPrefixes: false } }, /^Not shared.*0\.40\.24/],
  [{ prefixSharing: "disabled: not supported by the memory of this model" }, /^Not shared.*memory of this model/],
])("prefix sharing with %j", (state, expected) => {
  expect(describePrefixSharing({ ...best, ...state })).toMatch(expected);
});

test.each([
  [{ gpuShare: 0, ollamaVersion: "0.24.0" }, /^A GPU/],
  [{ gpuShare: 0.6 }, /^Freeing GPU memory/],
  [{ ollamaVersion: "0.32.1" }, /^Updating/],
  [{ isUserChoice: true, plan: undefined }, /OLLAMA_NUM_PARALLEL/],
  [{ slots: 4 }, /^More free memory/],
  [{}, /^Only a faster GPU/],
])("the advice for %j", (state, expected) => {
  expect(suggestSpeedup({ ...best, ...state })).toMatch(expected);
});
