import { parse } from "csv-parse/sync";
import { afterAll, beforeAll, expect, test } from "vitest";
import { CONTROLS, FILE_NAME, MARKUP, replyWithMarkup, createMarkupStudy } from "../../support/markup";
import { startScriptedOllama } from "../../support/scripted";
import { readExportedReads, readReport } from "../../support/scripted-store";
import { createWorkspace } from "../../support/workspace";
import { runCli } from "../../support/in-process";

/** What a terminal obeys, or what turns the text around it. */
const ACTIVE = /(?!\n)[\p{Cc}\p{Bidi_Control}]/u;

let server, workspace, files;
const run = (...args) => runCli(workspace.root, [...args, "--model", "vision:1b"], { OLLAMA_HOST: server.url });

beforeAll(async () => {
  server = await startScriptedOllama(replyWithMarkup);
  workspace = createWorkspace(await createMarkupStudy());
  await run("study", "s.study.yaml", "--out", "report");
  files = readReport(workspace.path("report"));
}, 60_000);

afterAll(() => server.stop().then(workspace.remove));

test.each([
  ["study", "s.study.yaml"],
  ["study", "s.study.yaml", "--dry-run"],
  ["report", "--json", "--out", "other"],
  ["diagnose", FILE_NAME, "--task", "odd", "--samples", "1"],
  ["diagnose", `broken${FILE_NAME}`],
])("the terminal gets text alone (%#)", async (...args) => {
  const { stdout, stderr } = await run(...args);
  expect(stdout + stderr).toContain("$(touch hit)");
  expect(stdout + stderr).not.toMatch(ACTIVE);
});

test("the HTML report and the plots show markup and hold none of it", () => {
  expect(files["report.html"]).toMatch(/&lt;img src=x(>|&gt;)/);
  expect(files["report.html"]).toContain("default-src 'none'");
  for (const [name, text] of Object.entries(files)) {
    if (/\.(html|svg)$/.test(name)) expect(text, name).not.toMatch(/<img|<a[ >]/);
    if (name.endsWith(".svg")) expect(text, name).not.toMatch(ACTIVE);
  }
});

test("no cell of any CSV is a formula or holds a control, and JSON Lines keep the text as it was", () => {
  const cells = ["cases", "reads", "skipped"].flatMap((name) => parse(files[`${name}.csv`], { bom: true }).flat());
  expect(cells).toEqual(expect.arrayContaining(["'@b", "'-c", expect.stringMatching(/^'=1\+1<img.* arm$/)]));
  expect(cells.filter((cell) => /^\s*[=+@-]/.test(cell))).toEqual([]);
  expect(cells.join("").replace(/[\t\r]/g, "")).not.toMatch(ACTIVE);
  expect(readExportedReads(workspace.path("report")).map(({ description }) => description)).toContainEqual(
    expect.stringContaining(MARKUP + CONTROLS),
  );
});

test("LaTeX and Markdown get no command, link or control", () => {
  expect(files["tables.tex"]).toContain("\\textbackslash{}input\\{c\\}\\$(touch hit)\\&?");
  expect(files["tables.tex"]).not.toMatch(/\\input|(?<!\\)\$\(/);
  expect(files["tables.md"]).not.toMatch(/(?<!\\)(<img|\[a)/);
  expect(files["tables.tex"] + files["tables.md"]).not.toMatch(ACTIVE);
});

test.skipIf(process.platform === "win32")("no name from a study enters its Slurm script", async () => {
  const { script } = (await run("study", "s.study.yaml", "--slurm", "--print-script", "--json")).json();
  expect(script).toMatch(/^exec .* slurm-task job-/m);
  expect(script).not.toContain("touch");
});
