import { statSync, truncateSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { FileName } from "../../../src/core/files";
import { checkPrompt } from "../../../src/engine/prompts/prompt";
import { analyzeClassification } from "../../../src/engine/stats/analyze";
import { createTables } from "../../../src/figures/tables";
import { createFixture } from "../../support/fixture";
import { CONTROLS, replyWithMarkup, createMarkupStudy } from "../../support/markup";
import { createRecoveryFixture, listFilesBelow } from "../../support/proof";
import { replyByParity } from "../../support/scripted";
import { getDefaultStage, task } from "../../support/prompts";
import { readReport } from "../../support/scripted-store";
import { createResults, createRun } from "../../unit/stats/fixtures";

test.each([40, Infinity])("a finished case whose log of calls lost its last %d bytes is made whole", async (bytes) => {
  const { engine, expectWhole } = await createRecoveryFixture(replyByParity, { cases: 2, samples: 2 });
  await expectWhole();
  const log = listFilesBelow(engine.store.root).find((file) => path.basename(file).startsWith("calls."));
  truncateSync(log, Math.max(0, statSync(log).size - bytes));
  await expectWhole();
});

test("over-diagnosis and the AUC by number of reads say how many cases were scored", () => {
  const results = createResults([0, 1, 0].map((label, index) => [label, index < 2 ? [label, label] : [-2, -2]]));
  const tables = createTables(analyzeClassification(createRun(results), results));
  for (const id of ["reads", "scaling"])
    expect(tables.find((table) => table.id === id).rows[0]).toContain("2 of 3 scored");
});

test("no name turns the text of the HTML report around", async () => {
  const { cli, workspace } = await createFixture(replyWithMarkup, { files: await createMarkupStudy() });
  await cli("study", "s.study.yaml", "--out", "report");
  expect(/(?![\t\r\n])[\p{Cc}\p{Bidi_Control}]/u.test(readReport(workspace.path("report"))["report.html"])).toBe(false);
});

test("--verbose prints no control character of a file's name", async () => {
  const { cli } = await createFixture();
  expect((await cli("diagnose", `${CONTROLS}.png`, "--verbose")).stderr).not.toMatch(/(?!\n)\p{Cc}/u);
});

test("report names a newer store whose runs are laid out otherwise", async () => {
  const { cli } = await createFixture(replyByParity, { files: { ".second-read/store.json": '{"format":3}' } });
  expect((await cli("report")).stderr).toMatch(/newer Second Read/);
});

test("a prompt's own variable cannot multiply its size past any context", () => {
  const text = `---\ninput: { default: { x: ${"a".repeat(200_000)} } }\n---\n{{description}}${"{{x}}".repeat(600)}`;
  expect(checkPrompt("diagnose", text, getDefaultStage("diagnose"), task).problems).toMatchObject([
    { severity: "error", line: 2 },
  ]);
});

test("a prompt that cannot be read is not searched for the disease, which takes seconds over open comments", () => {
  const { problems } = checkPrompt("describe", `{{disease}}${"{{!".repeat(80_000)}`, getDefaultStage("describe"), task);
  expect(problems.map(({ severity }) => severity)).toEqual(["error"]);
});

test("a name that Windows keeps for a device is no name of a prompt or task", () => {
  const names = ["con", "NUL", "aux.mine", "com1", "control", "auxiliary"];
  expect(names.filter((name) => FileName.safeParse(name).success)).toEqual(["control", "auxiliary"]);
});
