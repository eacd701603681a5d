// Stored calls are found by their keys. The expected keys and seeds are those that store format 1 recorded.

import { rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createFormat1Fixture, FORMAT_1_DIRECTORY } from "../../support/format-1";
import { callRecords } from "../../support/proof";

const formatCall = ({ stage, key, seed }) => `${stage} ${key} ${seed}`;
const recordedCalls = callRecords(FORMAT_1_DIRECTORY).map(formatCall);

function expectRecordedCalls({ store }, expectedStages) {
  const calls = callRecords(store.root);
  expect([...new Set(calls.map(({ stage }) => stage))].sort()).toEqual(expectedStages);
  expect(calls.map(formatCall).filter((call) => !recordedCalls.includes(call))).toEqual([]);
}

test("describe, diagnose and zero-shot keep their keys and seeds", async () => {
  const { workspace, study, engine } = await createFormat1Fixture({ hasStore: false });
  rmSync(workspace.path("data"), { recursive: true });
  await workspace.addCases(2);
  await study("samples: 3\narms: { a: {}, b: { method: zero-shot } }");
  expectRecordedCalls(engine, ["answer", "describe", "diagnose"]);
});

test("verify, chain-of-thought, one-vs-all and a blank arm keep their keys and seeds", async () => {
  const { runFile, engine } = await createFormat1Fixture({ hasStore: false });
  await runFile("m.study.yaml");
  expectRecordedCalls(engine, ["answer", "describe", "diagnose", "verify"]);
});

test("MedCoT's five stages keep their keys and seeds", async () => {
  const { ask, engine } = await createFormat1Fixture({ hasStore: false });
  const { chains } = await ask({ samples: 2 });
  expectRecordedCalls(engine, ["caption", "final", "initial", "review", "rewrite"]);
  expect(chains[0]).toMatchObject({
    initial: "First thought 1852200256.",
    rationale: "Second thought 182392906.",
    caption: "A picture 35452732.",
  });
});
