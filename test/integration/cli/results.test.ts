import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";

const STUDY = "samples: 2\narms: { ours: {} }";

test("versions lists, annotates, compares and restores an arm's versions", async () => {
  const { cli, study, workspace, server } = await createFixture();
  await workspace.addCases(4);
  const writePrompt = (text) => workspace.write("prompts/diagnose.prompt", `${text} {{description}}\n`);
  const readPrompt = () => readFileSync(workspace.path("prompts/diagnose.prompt"), "utf8");
  writePrompt("First.");
  const first = await study(STUDY);
  writePrompt("Second.");
  await study(STUDY);
  server.take();

  const { versions } = (await cli("versions", "s.study.yaml", "--json", "--note", "ours v2", "shorter")).json();
  expect(versions.toSorted((a, b) => a.name.localeCompare(b.name))).toMatchObject([
    { name: "ours v1", current: false, note: "", metric: "AUC", scored: 4 },
    { name: "ours v2", current: true, note: "shorter", change: "diagnose.prompt edited" },
  ]);
  expect((await cli("versions")).stdout).toMatch(/\* ours v2 .*"shorter"/);
  expect((await cli("versions", "--json", "--compare", "ours v1", "ours v2")).json()).toMatchObject({
    cases: 4,
    difference: 0,
  });
  expect((await cli("versions", "--restore", "ours v3")).stderr).toMatch(/no version "ours v3".*"ours v1"/s);

  writePrompt("Never run.");
  expect(await cli("versions", "--restore", "ours v1")).toMatchObject({
    status: 1,
    stderr: expect.stringMatching(/--force/),
  });
  expect(readPrompt()).toMatch(/^Never run\./);
  expect((await cli("versions", "--restore", "ours v1", "--force")).stdout).toMatch(/Restored .*diagnose\.prompt/);
  expect(readPrompt()).toMatch(/^First\./);
  expect((await study(STUDY)).record.id).toBe(first.record.id);
  expect(server.requests).toEqual([]);
});

test("marks sets and removes a mark and a pin, and names what is wrong with a request", async () => {
  const { cli, study, workspace } = await createFixture();
  await workspace.addCases(2);
  await study(STUDY);
  const runMarks = (...args) => cli("marks", "--case", "normal/0.png", ...args);
  expect((await runMarks("--read", "2", "--set", "made-up finding", "--pin")).stdout).toBe(
    "normal/0.png, ours, read 2: made-up finding\nnormal/0.png: pinned\n",
  );
  expect((await cli("marks", "--json")).json()).toMatchObject({
    marks: [{ mark: "made-up finding" }],
    pinned: ["normal/0.png"],
  });
  for (const [args, message] of [
    [["--set", "a"], /needs a read/],
    [["--set", "a", "--read", "3"], /has 2 reads/],
    [["--set", "a", "--read", "1", "--arm", "our"], /no arm "our".*"ours"/s],
    [["--pin", "--case", "9.png"], /no result for the case "9.png"/],
  ])
    expect(await runMarks(...args)).toMatchObject({ status: 1, stderr: expect.stringMatching(message) });
  expect((await runMarks("--read", "2", "--set", "", "--no-pin")).stdout).toMatch(
    /No read is marked, and no case is pinned/,
  );
});
