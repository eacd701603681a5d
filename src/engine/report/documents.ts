// Writes the files that the export of one set and the overview of several have in common.
import { readFile, writeFile } from "node:fs/promises";
import path from "node:path";
import { h, type VNode } from "preact";
import { render } from "preact-render-to-string";
import { NOT_A_DEVICE } from "../../core/format";
import { PlotFooter } from "../../figures/drawing";
import type { Plot } from "../../figures/Figure";
import { sanitizeLines } from "../../figures/format";
import type { TableData } from "../../figures/table-data";
import { getAssetPath } from "../assets";
import { convertSvgToPdf, convertSvgToPng } from "./figure-formats";
import { formatLatexReport, formatLatexTables } from "./latex";
import { escapeMarkdown, formatMarkdownTables } from "./markup";
import type { ExportOptions } from "./output-directory";

interface Documents {
  title: string;
  /** Makes this export's LaTeX labels unique. */
  scope: string;
  summary: string[];
  methods: string[];
  tables: TableData[];
  plots: Plot[];
  /** Each table and plot repeats these notes, since they are copied out of the report one at a time. */
  footer: string[];
  createPage: (css: string) => VNode;
}

/** Returns the files' names, the HTML report's first. */
export async function writeDocuments(
  directory: string,
  documents: Documents,
  { svgOnly = Boolean(process.env.SECOND_READ_SVG_ONLY) }: ExportOptions,
): Promise<string[]> {
  const { title, scope, summary, methods, plots, footer, createPage } = documents;
  const names: string[] = [];
  const write = (name: string, content: string | Uint8Array) => {
    names.push(name);
    return writeFile(path.join(directory, name), content);
  };
  const sheets = await Promise.all(
    ["report.css", "figures.css"].map((name) => readFile(getAssetPath("media", name), "utf8")),
  );
  const tables = documents.tables.map((table) => ({ ...table, caption: [table.caption, ...footer].join(" ").trim() }));
  const latexTables = formatLatexTables(tables, scope);
  const latexReport = {
    title,
    scope,
    summary: [...new Set([...summary, ...footer]), NOT_A_DEVICE],
    methods,
    tables: latexTables,
  };
  await write("report.html", `<!doctype html>\n${sanitizeLines(render(createPage(sheets.join("\n"))))}\n`);
  await write("tables.md", formatMarkdownTables(tables));
  await write("tables.tex", latexTables);
  await write("report.tex", formatLatexReport({ ...latexReport, plots: svgOnly ? [] : plots }));
  await write("methods.md", `## Methods\n\n${[...footer, ...methods].map(escapeMarkdown).join("\n\n")}\n`);
  for (const plot of plots) {
    const { id, element } = plot;
    // A plot of one arm has a numbered file, and only its title names that arm.
    const notes = /^(confusion|subgroups|findings|grades)-/.test(id) ? [`${plot.title}.`, ...footer] : footer;
    const svg = `${render(h(PlotFooter.Provider, { value: notes }, element))}\n`;
    await write(`${id}.svg`, svg);
    if (svgOnly) continue;
    await write(`${id}.pdf`, await convertSvgToPdf(svg));
    await write(`${id}.png`, await convertSvgToPng(svg));
  }
  return names;
}
