import { appendFileSync, readdirSync, readFileSync } from "node:fs";
import path from "node:path";
import { afterAll, expect, onTestFinished, test } from "vitest";
import { COMPARATOR_ARMS, createSkilledScript, formatClinicalStudy, writeClinicalData } from "../../support/clinical";
import { startScriptedOllama } from "../../support/scripted";
import { createWorkspace } from "../../support/workspace";
import { runCli } from "../../support/in-process";

const server = await startScriptedOllama(createSkilledScript());
afterAll(() => server.stop());

async function setUp(caseCount, study) {
  const workspace = createWorkspace({ "x.study.yaml": study });
  onTestFinished(workspace.remove);
  const cases = await writeClinicalData(workspace, caseCount);
  const run = (...args) =>
    runCli(workspace.root, [...args, "--host", server.url, "--no-private-server"], { SECOND_READ_SVG_ONLY: "" });
  const readText = (name) => readFileSync(workspace.path(name), "utf8");
  server.take();
  return { workspace, cases, run, readText };
}

const readTree = (directory) =>
  readdirSync(directory, { recursive: true, withFileTypes: true })
    .filter((entry) => entry.isFile())
    .map((entry) => ({ name: entry.name, text: readFileSync(path.join(entry.parentPath, entry.name), "latin1") }));

test("a study of comparators alone needs no server, and forget removes their values", async () => {
  const { workspace, cases, run, readText } = await setUp(40, formatClinicalStudy("subgroups: [sex]", COMPARATOR_ARMS));
  appendFileSync(workspace.path("densenet.csv"), "stranger.png,0.5\n");
  workspace.write("reads.csv", readText("reads.csv").replace(/scan-1000,.*\n/, ""));
  const connectionCount = server.state.connections;

  const study = await run("study", "x.study.yaml", "--json");
  expect(study.status).toBe(0);
  expect(server.state.connections).toBe(connectionCount);
  expect(study.stderr).toContain("row matches no case: densenet.csv line 42 (stranger.png)");
  expect(study.stderr).toContain("It has none for ward seven/MRN7000/scan-1000.png");
  expect(study.stderr).toMatch(/At an AUC of 0.8, its 95% interval will be about 0.\d\d wide/);
  const [densenet, resident] = study.json().arms;
  const [negatives, positives] = [0, 1].map((label) => cases.filter((each) => each.label === label));
  const winCount = positives.flatMap((a) => negatives.filter((b) => a.score > b.score)).length;
  expect(densenet.auc).toBeCloseTo(winCount / 400, 12);
  expect(densenet.brier).toBeCloseTo(cases.reduce((sum, { score, label }) => sum + (score - label) ** 2, 0) / 40, 12);
  expect(densenet.subgroups).toMatchObject(
    ["F", "M"].map((value) => ({ column: "Sex", value, cases: cases.filter(({ sex }) => sex === value).length })),
  );
  expect(resident).toMatchObject({ auc: null, threshold: null, scored: 39 });
  expect(resident.sensitivity).toBe(positives.filter(({ decision }) => decision).length / 20);

  expect((await run("forget", "ward seven/MRN7001/scan-1003.png", "--yes")).status).toBe(0);
  expect(readTree(workspace.path(".second-read")).some(({ text }) => text.includes("scan-1003"))).toBe(false);
  expect((await run("report", "--json", "--svg-only")).json().arms[0].scored).toBe(39);
  expect(readText("report/cases.csv")).toContain(`densenet,${cases[0].score},`);
});

test("a threshold is selected on the tuning split and frozen, and changing the analysis makes no call", async () => {
  const keys = "split: { heldOut: 0.5 }\nthreshold: { specificity: 0.9 }";
  const { workspace, run, readText } = await setUp(60, formatClinicalStudy(keys));

  const early = await run("study", "x.study.yaml", "--held-out");
  expect(early.status).toBe(1);
  expect(early.stderr).toContain('Run "second-read study x.study.yaml" to its end');
  expect(server.requests).toHaveLength(0);

  const tuning = (await run("study", "x.study.yaml", "--json")).json();
  expect((await run("report", "--held-out")).stderr).toContain("x.study.yaml has no run of the held-out split");
  const heldOut = (await run("study", "x.study.yaml", "--held-out", "--json")).json();
  for (const index of [0, 1]) {
    expect(tuning.arms[index].specificity).toBeGreaterThanOrEqual(0.9);
    expect(heldOut.arms[index].threshold).toBe(tuning.arms[index].threshold);
    expect(heldOut.arms[index].recalibrated.scored).toBe(heldOut.arms[index].scored);
  }
  expect(heldOut.sets[0].decisionComparisons).toMatchObject([
    { a: 0, b: 2 },
    { a: 1, b: 2 },
  ]);

  await run("report", "--tuning", "--svg-only");
  expect(readText("report/tables.md")).toContain("on the tuning cases that are reported here");
  await run("report", "x.study.yaml", "--held-out", "--svg-only");
  expect(readText("report/tables.md")).toContain(
    `on the tuning split (${tuning.arms[0].scored} cases), and then frozen`,
  );

  server.take();
  workspace.write(
    "x.study.yaml",
    formatClinicalStudy("split: { heldOut: 0.5 }\nthreshold: youden\nsubgroups: [{ Age: [50] }]"),
  );
  const changed = (await run("study", "x.study.yaml", "--held-out", "--json")).json();
  expect(changed.arms[0].subgroups.map(({ value }) => value)).toEqual(["< 50", "≥ 50"]);
  workspace.write("densenet.csv", readText("densenet.csv").replace(/,0\.\d+/, ",0.01"));
  expect((await run("study", "x.study.yaml", "--held-out")).stderr).toContain('present version of "densenet"');
  expect((await run("study", "x.study.yaml")).status).toBe(0);
  expect(server.requests).toHaveLength(0);

  // The earlier tuning run has cases that another split holds out.
  workspace.write("x.study.yaml", formatClinicalStudy("split: { heldOut: 0.5, seed: 1 }\nthreshold: youden"));
  expect((await run("study", "x.study.yaml", "--held-out")).stderr).toContain("has no complete run");
});

test("an anonymized export names no file and no patient, and its codes are stable only within a workspace", async () => {
  const { workspace, run, readText } = await setUp(12, formatClinicalStudy("subgroups: [Sex]"));
  workspace.write("ward seven/MRN7002/scan-1004.png", "not an image");
  appendFileSync(workspace.path("labels.csv"), "ward seven/MRN7999/scan-1999.png,normal,MRN7999,F,50,Doe\n");
  appendFileSync(workspace.path("densenet.csv"), "scan-1998.png,0.5\n");
  await run("study", "x.study.yaml", "--out", "plain", "--svg-only");
  await run("marks", "--case", "ward seven/MRN7000/scan-1001.png", "--pin");
  const pattern = new RegExp(`MRN7|scan-1|ward seven|Doe|labels\\.csv|densenet\\.csv|${path.basename(workspace.root)}`);
  const listLeaks = (name) =>
    readTree(workspace.path(name)).flatMap(({ name, text }) => (pattern.test(text) ? name : []));
  expect(listLeaks("plain")).toEqual(
    expect.arrayContaining(["report.html", "cases.csv", "reads.jsonl", "skipped.csv"]),
  );

  await run("report", "--anonymize", "--svg-only");
  expect(listLeaks("report")).toEqual([]);
  const rows = readText("report/cases.jsonl")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(new Set(rows.map((row) => row.case)).size).toBe(12);
  expect(new Set(rows.map(({ patient }) => patient)).size).toBe(6);
  expect(rows.filter(({ pinned }) => pinned)).toHaveLength(3);
  expect(readText("report/report.html")).toContain("The image could not be read");
  expect(readText("plain/cases.csv")).not.toContain(rows[0].picture);

  await run("report", "--anonymize", "--svg-only", "--out", "again");
  expect(readText("again/cases.csv")).toBe(readText("report/cases.csv"));
  workspace.write(".second-read/salt", "another salt");
  await run("report", "--anonymize", "--svg-only", "--out", "again");
  expect(readText("again/cases.csv")).not.toContain(rows[0].case);
});

test("the terminal shows the headline, and a second export leaves no stale figure and spares the user's own", async () => {
  const { workspace, run } = await setUp(12, formatClinicalStudy("subgroups: [Sex]", COMPARATOR_ARMS));
  const { stdout } = await run("study", "x.study.yaml", "--out", "report");
  expect(stdout).toContain("Sensitivity");
  expect(stdout).not.toContain("Brier score");
  expect(stdout).toContain("--all-tables");
  expect(readdirSync(workspace.path("report"))).toEqual(expect.arrayContaining(["subgroups-1.pdf", "flow.png"]));

  workspace.write("x.study.yaml", formatClinicalStudy("", COMPARATOR_ARMS));
  expect((await run("study", "x.study.yaml", "--out", "report", "--svg-only", "--all-tables")).stdout).toContain(
    "Brier score",
  );
  expect(readdirSync(workspace.path("report")).filter((name) => /^subgroups|\.(pdf|png)$/.test(name))).toEqual([]);
  workspace.write("report/roc.pdf", "my own figure");
  expect((await run("report")).stderr).toContain("could overwrite roc.pdf");
});

test("a multilabel study compares a table of scores with a reader, finding by finding", async () => {
  const arms = "  densenet: { scores: { table: scores.csv } }\n  resident: { decisions: { table: labels.csv } }\n";
  const study = formatClinicalStudy("split: { heldOut: 0.5 }\nthreshold: youden\nsubgroups: [Sex]", arms);
  const { workspace, cases, run, readText } = await setUp(30, study.replace("task: pneumonia", "task: two"));
  const writeTable = (name, formatCells) =>
    workspace.write(
      name,
      ["image,Sex,Edema,Effusion", ...cases.map((each) => `${each.stem},${each.sex},${formatCells(each)}`)].join("\n"),
    );
  workspace.write("prompts/tasks/two.task.yaml", "image: chest X-ray\nkind: multilabel\nclasses: [edema, effusion]\n");
  writeTable("labels.csv", ({ label, decision }) => [label, decision]);
  writeTable("scores.csv", ({ score }) => [score, score < 0.1 ? "" : score]);

  const listThresholds = (result) => result.json().arms[0].classes.map(({ threshold }) => threshold);
  const tuning = await run("study", "x.study.yaml", "--json");
  const heldOut = await run(
    "study",
    "x.study.yaml",
    "--held-out",
    "--json",
    "--out",
    "report",
    "--svg-only",
    "--anonymize",
  );
  expect(heldOut.status, heldOut.stderr).toBe(0);
  expect(listThresholds(heldOut)).toEqual(listThresholds(tuning));
  expect(heldOut.json().arms[1].classes).toMatchObject([{ sensitivity: 1 }, { specificity: 1 }]);
  expect(readText("report/tables.md")).toContain("resident vs densenet, edema");
});

test("an anonymized export of questions names no image", async () => {
  const { workspace, run, readText } = await setUp(
    2,
    'data: { vqa: questions.csv }\nmodel: "vision:1b"\narms:\n  plain: { rationale: none }\n',
  );
  const rows = ["scan-1000.png,Is scan-1000 normal?,yes", "scan-1001.png,Is it normal?,no", "scan-1999.png,Is it?,no"];
  workspace.write("questions.csv", ["image,question,answer", ...rows].join("\n"));
  await run("study", "x.study.yaml", "--out", "report", "--svg-only", "--anonymize");
  expect(readText("report/questions.csv")).toContain("Is [withheld] normal?");
  expect(readTree(workspace.path("report")).filter(({ text }) => /scan-1|MRN7/.test(text))).toEqual([]);
});
