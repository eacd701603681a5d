import { rmSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";
import { readReport, readStoredCalls } from "../../support/scripted-store";

const files = { "s.study.yaml": "data: { folder: data }\ntask: pneumonia\nsamples: 4\nview: { size: 32 }\n" };

/** The report of an undisturbed run, whose store is then removed. */
async function runUninterrupted(script) {
  const test = await createFixture(script, { files });
  await test.workspace.addCases(12);
  expect((await test.cli("study", "s.study.yaml", "--out", "whole")).status).toBe(0);
  rmSync(test.workspace.path(".second-read"), { recursive: true });
  return { ...test, whole: readReport(test.workspace.path("whole")) };
}

test("a study prints its figures, and fails if a case has no score", async () => {
  const { cli, workspace, server } = await createFixture(replyByParity, { files });
  await workspace.addCases(4);
  expect((await cli("study", "s.study.yaml", "--dry-run")).stdout).toMatch(/4 cases[^]*Up to 32 calls/);
  expect(server.requests).toEqual([]);
  const { status, json } = await cli("study", "s.study.yaml", "--json");
  // Four seeds in a row hold two odd ones, so every case ties.
  expect([status, json().arms]).toMatchObject([0, [{ cases: 4, scored: 4, auc: 0.5, ap: 0.5 }]]);
  workspace.write("data/normal/broken.png", "no image");
  const broken = await cli("study", "s.study.yaml");
  expect([broken.status, broken.stderr]).toEqual([1, expect.stringMatching(/broken\.png/)]);
});

test("shards that run at once give the unsharded report, which needs no server", async () => {
  const { cli, spawnCli, workspace, server, whole } = await runUninterrupted();
  await Promise.all([3, 1, 2].map((shard) => spawnCli("study", "s.study.yaml", "--shard", `${shard}/3`)));
  await server.stop();
  expect((await cli("report", "s.study.yaml")).status).toBe(0);
  expect(readReport(workspace.path("report"))).toEqual(whole);
  expect(readStoredCalls(workspace)).toHaveLength(96);
});

test("a study killed at random moments ends with the undisturbed report", async () => {
  let [child, left] = [undefined, Infinity];
  const { cli, spawnCli, workspace, whole } = await runUninterrupted((request) => {
    if (--left === 0) child.kill("SIGKILL");
    return replyByParity(request);
  });
  for (left of fc.sample(fc.noBias(fc.integer({ min: 1, max: 24 })), { seed: 8, numRuns: 4 })) {
    const running = spawnCli("study", "s.study.yaml");
    child = running.child;
    expect((await running).status).not.toBe(0);
  }
  expect((await cli("study", "s.study.yaml", "--out", "resumed")).status).toBe(0);
  expect(readReport(workspace.path("resumed"))).toEqual(whole);
  expect(readStoredCalls(workspace)).toHaveLength(96);
});

test("--out is refused before any call where it would overwrite a user's file, unless forced", async () => {
  const { cli, workspace, server } = await createFixture(replyByParity, { files: { ...files, "cases.csv": "Mine." } });
  await workspace.addCases(2);
  expect((await cli("study", "s.study.yaml", "--out", ".")).stderr).toContain("could overwrite cases.csv");
  expect(server.requests).toEqual([]);
  expect((await cli("study", "s.study.yaml", "--out", ".", "--force")).status).toBe(0);
  expect((await cli("report", "--out", ".")).status).toBe(0);
});
