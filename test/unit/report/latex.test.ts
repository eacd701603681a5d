import { expect, test } from "vitest";
import { formatLatexReport, formatLatexTables } from "../../../src/engine/report/latex";
import { formatMarkdownTables } from "../../../src/engine/report/markup";

const TABLE = { id: "t", title: "T", caption: "", head: ["Arm", "AUC"] };

test("a table that is longer than a page is continued, and names its row group again", () => {
  const rows = Array.from({ length: 40 }, (_, index) => [index === 0 ? "ours" : "", `≥ ${index}`]);
  const text = formatLatexTables([{ ...TABLE, rows }], "s");
  expect(text.match(/\\label\{.*\}/g)).toEqual(["\\label{tab:s:t}", "\\label{tab:s:t-part-2}"]);
  expect(text).toContain("ours & $\\geq$ 32");
});

test("Markdown joins a column's group to its name, and marks ranks", () => {
  const headGroups = [
    [
      { label: "", span: 1 },
      { label: "ours", span: 1 },
    ],
  ];
  const text = formatMarkdownTables([{ ...TABLE, headGroups, rows: [["a", "0.9"]], ranks: [[undefined, "best"]] }]);
  expect(text).toContain("| Arm | ours, AUC |\n| --- | --- |\n| a | **0.9** |");
});

test("the document declares the characters that pdfLaTeX may lack", () => {
  const text = formatLatexReport({ title: "α", scope: "s", summary: [], methods: [], tables: "中", plots: [] });
  expect(text.match(/(?<=DeclareUnicodeCharacter\{)\w+/g)).toEqual(["03B1", "4E2D"]);
});
