import {
  appendFileSync,
  chmodSync,
  cpSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  symlinkSync,
  utimesSync,
} from "node:fs";
import { exportOverview } from "../../../src/engine/report/overview";
import { expect, onTestFinished, test } from "vitest";
import { exportRun } from "../../../src/engine/report/export";
import { MANIFEST_FILE } from "../../../src/engine/report/manifest";
import { checkOutputDirectory, getSetDirectories } from "../../../src/engine/report/output-directory";
import { analyzeClassification } from "../../../src/engine/stats/analyze";
import { readReport } from "../../support/scripted-store";
import { createWorkspace } from "../../support/workspace";
import { createRun, simulate, toCaseResult } from "../stats/fixtures";

const LABEL_TABLE = "image,label\na.png,normal\n";

function createTestWorkspace(files) {
  const workspace = createWorkspace(files);
  onTestFinished(workspace.remove);
  return workspace;
}

/** Only a run with more than one read a case has `figure-2.svg`. */
function createInput(split, sampleCount) {
  const results = simulate(4, [1], sampleCount);
  const run = createRun(results, { split });
  const history = {
    versionsTried: 1,
    armVersions: [{ arm: "plain", versionCount: 1 }],
    otherVersionCount: 0,
    heldOutScorings: 1,
    earlierLooks: [],
    singleCaseCount: 0,
  };
  return {
    run,
    results: results.map((result) => toCaseResult(result)),
    analysis: { kind: "classification", ...analyzeClassification(run, results) },
    trainings: [],
    skipped: [],
    readCases: () => [],
    marks: [],
    pinned: [],
    history,
  };
}
const TUNING = createInput("tuning", 2);
const HELD_OUT = createInput("held-out", 1);

test("a user's file is replaced only with force, and then the same export can be repeated", async () => {
  const { root } = createTestWorkspace({ "cases.csv": LABEL_TABLE });
  expect(() => checkOutputDirectory(root)).toThrow(/could overwrite cases\.csv/);
  await expect(exportRun(TUNING, root)).rejects.toMatchObject({ remedy: expect.stringContaining("--force") });
  expect(readReport(root)).toEqual({ "cases.csv": LABEL_TABLE });
  await exportRun(TUNING, root, { force: true });
  await exportRun(TUNING, root);
  expect(readReport(root)["cases.csv"]).toContain("tuning");
});

test.each([
  ["with its manifest", () => {}],
  ["without a manifest", (directory) => rmSync(`${directory}/${MANIFEST_FILE}`)],
])("a copy of an export, %s, is replaced whole, and the user's other files stay", async (_, prepare) => {
  const workspace = createTestWorkspace();
  await exportRun(TUNING, workspace.path("original"));
  cpSync(workspace.path("original"), workspace.path("copy"), { recursive: true });
  prepare(workspace.path("copy"));
  const ownFiles = { "notes.md": "Mine.", "questions.csv": LABEL_TABLE, "figure-1.svg": "<svg/>" };
  for (const [name, text] of Object.entries(ownFiles)) workspace.write(`copy/${name}`, text);
  await exportRun(HELD_OUT, workspace.path("copy"));
  await exportRun(HELD_OUT, workspace.path("fresh"));
  expect(readReport(workspace.path("copy"))).toEqual({ ...readReport(workspace.path("fresh")), ...ownFiles });
});

test.each([true, false])("an edited or restored file is the user's (manifest: %s)", async (hasManifest) => {
  const workspace = createTestWorkspace();
  await exportRun(TUNING, workspace.root);
  if (!hasManifest) rmSync(workspace.path(MANIFEST_FILE));
  workspace.write("cases.csv", LABEL_TABLE);
  appendFileSync(workspace.path("tables.tex"), "% An edit.\n");
  const editedAt = new Date(Date.now() + 60_000);
  utimesSync(workspace.path("tables.tex"), editedAt, editedAt);
  expect(() => checkOutputDirectory(workspace.root)).toThrow(/could overwrite cases\.csv and tables\.tex,/);
});

test("an export that fails leaves the earlier one as it was", async () => {
  const { root } = createTestWorkspace();
  await exportRun(TUNING, root);
  const expected = readReport(root);
  const readCases = () => {
    throw new Error("The store is gone.");
  };
  await expect(exportRun({ ...HELD_OUT, readCases }, root)).rejects.toThrow("The store is gone.");
  expect(readReport(root)).toEqual(expected);
});

test("sets that the new export lacks are removed, in either layout", async () => {
  const workspace = createTestWorkspace();
  async function exportSets(...taskNames) {
    const directories = getSetDirectories(workspace.root, taskNames);
    for (const directory of directories) await exportRun(HELD_OUT, directory);
    if (taskNames.length > 1)
      await exportOverview(
        taskNames.map(() => HELD_OUT),
        workspace.root,
        directories,
        {},
      );
  }
  await exportSets("a");
  await exportSets("a", "b", "c");
  workspace.write("2-b/notes.md", "Mine.");
  await exportSets("a", "b");
  expect(
    readdirSync(workspace.root)
      .filter((name) => /^\d|\.(csv|html)$/.test(name))
      .sort(),
  ).toEqual(["1-a", "2-b", "report.html"]);
  await exportSets("a");
  expect(readdirSync(workspace.root)).not.toContain("1-a");
  expect(readdirSync(workspace.path("2-b"))).toEqual(["notes.md"]);
});

test.skipIf(process.platform === "win32")(
  "a replaced file keeps its mode, and no link is written through",
  async () => {
    const workspace = createTestWorkspace({ "labels.csv": LABEL_TABLE });
    await exportRun(TUNING, workspace.root);
    chmodSync(workspace.path("reads.csv"), 0o600);
    rmSync(workspace.path("cases.csv"));
    symlinkSync(workspace.path("labels.csv"), workspace.path("cases.csv"));
    await exportRun(HELD_OUT, workspace.root, { force: true });
    expect(readFileSync(workspace.path("labels.csv"), "utf8")).toBe(LABEL_TABLE);
    expect(statSync(workspace.path("reads.csv")).mode & 0o777).toBe(0o600);
  },
);

test("the check creates nothing, and refuses a path through a file", () => {
  const workspace = createTestWorkspace({ taken: "" });
  checkOutputDirectory(workspace.path("new/report"));
  expect(readdirSync(workspace.root)).toEqual(["taken"]);
  expect(() => checkOutputDirectory(workspace.path("taken/report"), true)).toThrow(/taken is a file/);
});
