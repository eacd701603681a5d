import { mkdtemp, readdir, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import { parse } from "csv-parse/sync";
import sharp from "sharp";
import { afterAll, expect, test } from "vitest";
import { exportRun } from "../../../src/engine/report/export";
import { stripDirectories } from "../../../src/engine/report/input";
import { MANIFEST_FILE } from "../../../src/engine/report/manifest";
import { describeData, formatTextReport } from "../../../src/engine/report/text";
import { analyzeClassification } from "../../../src/engine/stats/analyze";
import {
  createArm,
  getStage,
  createReadFixture,
  createResults,
  createRun,
  simulate,
  createTask,
  toCaseResult,
} from "../stats/fixtures";

const root = await mkdtemp(path.join(tmpdir(), "second-read-export-"));
afterAll(() => rm(root, { recursive: true }));

const ODD = "=<script>a|b_c & 5%\u001b[2J";
const FORMULA = '=SUM(1,2)\n"patchy" consolidation';

function createInput(results, changes = {}) {
  const run = createRun(results, changes);
  const read = (vote, index) =>
    createReadFixture(index, vote < 0 ? null : vote, vote === 1 ? FORMULA : "No consolidation.");
  return {
    run,
    results: results.map((result) => toCaseResult(result)),
    analysis: { kind: "classification", ...analyzeClassification(run, results) },
    trainings: [],
    skipped: [{ where: "/private/folder/labels.csv line 4", reason: "uncertain label" }],
    async *readCases() {
      for (const result of results.map((result) => toCaseResult(result)))
        yield { result, arms: result.arms.map(({ votes }) => votes.map(read)) };
    },
    marks: [{ caseId: "case-0.png", arm: "plain", read: 1, mark: "made-up finding" }],
    pinned: ["case-0.png"],
    history: {
      versionsTried: 5,
      armVersions: [{ arm: "plain", versionCount: 5 }],
      otherVersionCount: 0,
      heldOutScorings: 2,
      earlierLooks: [],
      singleCaseCount: 0,
    },
  };
}

async function exportToDirectory(input) {
  const directory = await mkdtemp(path.join(root, "run-"));
  const paths = await exportRun(input, directory);
  expect(paths.map((file) => path.basename(file)).sort()).toEqual(
    (await readdir(directory)).filter((name) => name !== MANIFEST_FILE).sort(),
  );
  return Object.fromEntries(
    await Promise.all(paths.map(async (file) => [path.basename(file), await readFile(file, "utf8")])),
  );
}

const results = simulate(40, [1, 0.5, 0.8], 4);
results[0].arms[0] = { votes: [1, 1, 0, -1], soft: [null, null, null, null] };
for (const result of results.slice(38)) {
  result.error = `ENOENT: no such file or directory, open '/private/folder/${result.id}'`;
  for (const { votes } of result.arms) votes.fill(-2);
}
const arms = [
  createArm("plain", 4),
  createArm("dictated", 4, [getStage("describe", "describe.dictated"), getStage("diagnose")]),
  createArm(ODD, 4, [getStage("describe"), getStage("diagnose", "diagnose", "small:1b")]),
];
const input = createInput(results, { arms, split: "held-out" });
const files = await exportToDirectory(input);
const parseJsonLines = (name) =>
  files[name]
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));

test("rows hold every case and read, with marks and pins", () => {
  const [cases, reads] = [parseJsonLines("cases.jsonl"), parseJsonLines("reads.jsonl")];
  expect([cases.length, reads.length]).toEqual([40 * 3, 40 * 3 * 4]);
  expect(cases[0]).toMatchObject({ label: "normal", pinned: true, score: 2 / 3, invalid: 1, votes_pneumonia: 2 });
  expect(reads[1]).toMatchObject({ case: "case-0.png", arm: "plain", vote: "pneumonia", description: FORMULA });
  expect(reads.filter(({ marks }) => marks.length > 0)).toEqual([{ ...reads[1], marks: ["made-up finding"] }]);
});

test("no CSV cell is a formula", () => {
  const rows = parse(files["reads.csv"], { bom: true, columns: true });
  expect(rows).toHaveLength(480);
  expect(rows[1]).toMatchObject({ description: `'${FORMULA}`, marks: "made-up finding", pinned: "true" });
  expect(rows.flatMap(Object.values).filter((cell) => /^[=+@-]/.test(cell))).toEqual([]);
});

test("the report stands alone and says what was done", () => {
  const html = files["report.html"];
  expect(html).not.toMatch(/<script|<link|<img|\ssrc=|\shref=|url\(|\sstyle=/);
  for (const text of [
    "38 of 40 scored",
    "The disease is pneumonia.",
    "Prompt versions tried: 5 of &quot;plain&quot;. The held-out part was scored 2 times.",
    "small:1b (digest digest-of-small:1b)",
    "The text of describe.dictated.",
    "consolidation</th>",
    "made-up finding</th>",
    "plain</th><td>1</td></tr>",
    "labels.csv line 4",
    "not a medical device",
  ]) {
    expect(html).toContain(text);
  }
});

test("no file holds a folder's name", () => {
  expect(Object.keys(files).filter((name) => files[name].includes("private"))).toEqual([]);
});

test.each([
  ["open '/home/a b/scans/x.png'", "open 'x.png'"],
  ["C:\\Users\\Jo Doe\\x.png is empty", "x.png is empty"],
  ["\\\\server\\share\\x.png", "x.png"],
  ["/a/x.png differs from /b/c/y.png", "x.png differs from y.png"],
  [
    "normal/x.png: 3/4 sent to http://localhost:11434/api/chat",
    "normal/x.png: 3/4 sent to http://localhost:11434/api/chat",
  ],
])("folders are cut from %j", (message, expected) => {
  expect(stripDirectories(message)).toBe(expected);
});

test("names stay text in Markdown, LaTeX and the terminal", () => {
  expect(files["tables.md"]).toContain("| =\\<script\\>a\\|b\\_c \\& 5%\uFFFD\\[2J | counted, N = 3–4 (median 4) |");
  expect(files["tables.tex"]).toContain("=\\textless{}script\\textgreater{}a\\textbar{}b\\_c \\& 5\\%?{[}2J & counted");
  const text = formatTextReport(input.run, input.analysis, describeData(input.run));
  expect(text).not.toContain("\u001b");
  expect(text).toMatch(
    new RegExp(`plain +counted, N = 3–4 \\(median 4\\) +${input.analysis.arms[0].auc.toFixed(3)} .* 38 of 40 scored`),
  );
});

const three = { task: createTask(["a", "b", "c"], null) };
const CURVES = ["roc", "precision-recall", "calibration", "histogram"];

test.each([
  [
    "the paper's arms",
    input,
    ["figure-2", "figure-3a", "figure-3b", ...CURVES, "risk-coverage", "confusion-1", "confusion-2", "confusion-3"],
  ],
  [
    "three classes",
    createInput(simulate(30, [1], 2, 3), three),
    ["figure-2", ...CURVES, "risk-coverage", "confusion-1"],
  ],
  ["one read", createInput(simulate(6, [1], 1)), [...CURVES, "confusion-1"]],
  [
    "an arm with no votes",
    createInput(
      createResults([
        [1, [1, 1], [-1, -1]],
        [0, [0, 0], [-1, -1]],
      ]),
    ),
    ["figure-2", ...CURVES, "confusion-1"],
  ],
  ["one class", createInput(createResults([[1, [1, 0]]])), ["histogram", "confusion-1"]],
  ["no results", createInput([], { arms, cases: 40 }), []],
])("SVG files for %s draw outside a browser", async (_, study, ids) => {
  const plots = Object.entries(await exportToDirectory(study)).filter(([name]) => name.endsWith(".svg"));
  expect(plots.map(([name]) => name)).toEqual([...ids, "flow"].map((id) => `${id}.svg`));
  for (const [, svg] of plots) {
    expect(svg).not.toMatch(/var\(|style|NaN|Infinity|undefined/);
    expect((await sharp(Buffer.from(svg)).metadata()).format).toBe("svg");
  }
});

test("an undefined AUC and an unfinished run are said to be so", async () => {
  const { "report.html": html } = await exportToDirectory(createInput(createResults([[1, [1, 0]]]), { cases: 3 }));
  expect(html).toContain("<td>not defined</td><td>not defined</td><td>1 of 3 scored</td>");
  expect(html).toContain("This run is incomplete: 4 reads were not made.");
});

test("every file names its data, split and view", async () => {
  const exportedFiles = await exportToDirectory({
    ...createInput(results, { arms, split: "tuning", view: { window: "lung", size: 64 } }),
    results: results.map((result) => toCaseResult(result, "/private/folder/chest/test")),
  });
  const expected = { study: "pneumonia", data: "chest/test", split: "tuning", view: "size 64, window lung" };
  const sentence = "Study: pneumonia. Data: chest/test. Split: tuning. View: size 64, window lung.";
  for (const [name, text] of Object.entries(exportedFiles)) {
    if (name.endsWith(".csv")) expect(parse(text, { bom: true, columns: true }).at(-1), name).toMatchObject(expected);
    else if (name.endsWith(".jsonl")) expect(JSON.parse(text.split("\n")[0]), name).toMatchObject(expected);
    else expect(text, name).toContain(sentence);
  }
  expect(exportedFiles["roc.svg"]).toMatch(/<text[^>]*>Study: pneumonia/);
  expect(exportedFiles["tables.tex"].split(sentence)).toHaveLength(
    exportedFiles["tables.tex"].split("\\caption").length,
  );
});

test("without a positive class, no score column depends on the label", async () => {
  const labelled = simulate(6, [1], 4, 3);
  const relabelled = labelled.map((result) => ({ ...result, label: (result.label + 1) % 3 }));
  const readRows = async (cases) => {
    const { "cases.csv": csv } = await exportToDirectory(createInput(cases, three));
    return parse(csv, { bom: true, columns: true }).map(({ label, ...row }) => row);
  };
  const rows = await readRows(labelled);
  expect(await readRows(relabelled)).toEqual(rows);
  expect(rows[0]).toMatchObject({ score: "", soft_score: "", share_a: expect.stringMatching(/\d/) });
});

test("a CSV file with no rows has its header", async () => {
  const emptyFiles = await exportToDirectory({ ...createInput([], { arms, cases: 40 }), skipped: [] });
  for (const name of ["skipped.csv", "cases.csv", "reads.csv"])
    expect(emptyFiles[name]).toBe(`${files[name].split("\n")[0]}\n`);
});

test("a run with failed calls is incomplete, and has its real N beside each figure", async () => {
  const partial = createResults([
    [1, [1, -2, -2, -2]],
    [1, [1, 0, -2, -2]],
    [0, [0, 0, 1, 0]],
    [0, [0, 1, -2, -3]],
  ]);
  for (const index of [0, 1, 3]) partial[index].error = "The server answered 500: out of memory.";
  const partialInput = { ...createInput(partial), stopReason: "The server is down." };
  const partialFiles = await exportToDirectory(partialInput);
  const terminalText = formatTextReport(
    partialInput.run,
    partialInput.analysis,
    describeData(partialInput.run),
    partialInput.stopReason,
  );
  for (const text of [partialFiles["report.html"], terminalText])
    expect(text).toMatch(
      /incomplete: 6 reads failed and 1 read was not made.*3 of the cases: .*out of memory.*server is down/,
    );
  expect(partialFiles["tables.md"]).toContain("| counted, N = 1–4 (median 2) |");
  expect(partialFiles["tables.md"]).toContain("| 4 of 4 scored | 1–4 |");
  expect(terminalText).not.toContain("N = 4");
  for (const [name, text] of Object.entries(partialFiles).filter(([name]) => /\.(html|md|tex|svg)$/.test(name))) {
    expect(text, name).not.toContain("N = 4");
    if (!/^(flow|methods|checklist)\.|^report\.tex/.test(name)) expect(text, name).toMatch(/N = 1(–|--)4/);
    expect(text, name).toContain("This run is incomplete");
  }
});

test("a run with every vote has its planned N, and no warning", async () => {
  const { "report.html": html } = await exportToDirectory(
    createInput(
      createResults([
        [1, [1, 1]],
        [0, [0, 1]],
      ]),
    ),
  );
  expect(html).toContain('<td>counted, <span class="sr-nowrap">N = 2</span></td>');
  expect(html).not.toMatch(/incomplete|≤|Valid votes per/);
});

test("a folder that cannot be made is the user's to mend", async () => {
  const file = path.join(root, "taken");
  await writeFile(file, "");
  await expect(exportRun(input, file)).rejects.toMatchObject({ name: "UserError", code: "badOption" });
});
