import { sanitizeText } from "../../figures/format";
import type { CellRank, ColumnGroup, TableData } from "../../figures/table-data";

const LATEX: Record<string, string> = {
  "\\": "\\textbackslash{}",
  "~": "\\textasciitilde{}",
  "^": "\\textasciicircum{}",
  "<": "\\textless{}",
  ">": "\\textgreater{}",
  "|": "\\textbar{}",
  // At the start of a row these would be read as arguments of the line break before them.
  "[": "{[}",
  "*": "{*}",
  "–": "--",
  "−": "$-$",
  "≤": "$\\leq$",
  "≥": "$\\geq$",
  "…": "\\ldots{}",
  "\uFFFD": "?",
};

/** A float cannot break across pages, so a longer table is continued in another. */
const MAX_ROW_COUNT = 32;
const RANK_COMMANDS: Record<CellRank, string> = { best: "textbf", second: "underline" };

function escapeLatex(text: string): string {
  return sanitizeText(text).replace(/[\\~^<>|[*–−≤≥…\uFFFD&%$#_{}]/gu, (sign) => LATEX[sign] ?? `\\${sign}`);
}

/** Running text has typographic quotes, and may break inside a digest. */
function formatProse(text: string): string {
  return escapeLatex(text)
    .replace(/"([^"]*)"/g, "``$1''")
    .replace(/[\da-f]{32,}/g, (digest) => digest.match(/.{1,8}/g)!.join("\\allowbreak{}"));
}

/** Makes `name` safe for `\label`. Labels with different scopes can stand in one document. */
export const createLabelScope = (name: string) =>
  name
    .toLowerCase()
    .replace(/[^a-z\d]+/g, "-")
    .replace(/^-|-$/g, "") || "study";

const formatRow = (cells: string[]) => `      ${cells.join(" & ")} \\\\`;

function formatGroupRow(groups: ColumnGroup[]): string {
  let column = 0;
  const rules = groups.map(({ label, span }) => {
    column += span;
    return label ? `\\cmidrule(lr){${column - span + 1}-${column}}` : "";
  });
  const cells = groups.map(({ label, span }) => `\\multicolumn{${span}}{c}{${escapeLatex(label)}}`);
  return `${formatRow(cells)}\n      ${rules.join("")}`;
}

function formatTable({ id, title, caption, headGroups = [], head, rows, ranks }: TableData, scope: string): string {
  const formatCell = (text: string, rank?: CellRank) =>
    rank ? `\\${RANK_COMMANDS[rank]}{${escapeLatex(text)}}` : escapeLatex(text);
  const alignment = headGroups.length > 0 ? `l${"c".repeat(head.length - 1)}` : "l".repeat(head.length);
  const headLines = [...headGroups.map(formatGroupRow), formatRow(head.map(escapeLatex))];
  const parts = [];
  for (let start = 0; start < rows.length; start += MAX_ROW_COUNT) {
    const lines = rows.slice(start, start + MAX_ROW_COUNT).map((cells, offset) => {
      const rowName = offset === 0 ? (rows.slice(0, start + 1).findLast(([name]) => name)?.[0] ?? "") : cells[0]!;
      return formatRow(
        [rowName, ...cells.slice(1)].map((cell, column) => formatCell(cell, ranks?.[start + offset]?.[column])),
      );
    });
    parts.push(String.raw`\begin{table}[htbp]
  \centering
  \caption{${formatProse(start === 0 ? `${title}. ${caption}` : `${title}, continued.`)}}
  \label{tab:${scope}:${id}${start === 0 ? "" : `-part-${start / MAX_ROW_COUNT + 1}`}}
  \resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%
    \begin{tabular}{${alignment}}
      \toprule
${headLines.join("\n")}
      \midrule
${lines.join("\n")}
      \bottomrule
    \end{tabular}}
\end{table}
`);
  }
  return parts.join("\n");
}

export function formatLatexTables(tables: readonly TableData[], scope: string): string {
  return ["% Needs \\usepackage{booktabs,graphicx}\n", ...tables.map((table) => formatTable(table, scope))].join("\n");
}

/** pdfLaTeX stops at a character that it has no glyph for, such as Greek or Chinese. This prints its code point. */
function declareCharacters(text: string): string[] {
  return [...new Set(text.match(/[^\0-\xff]/gu))].map((character) => {
    const code = character.codePointAt(0)!.toString(16).toUpperCase().padStart(4, "0");
    return String.raw`  \ifcsname u8:\detokenize{${character}}\endcsname\else\DeclareUnicodeCharacter{${code}}{[U+${code}]}\fi`;
  });
}

interface LatexReport {
  title: string;
  scope: string;
  summary: string[];
  methods: string[];
  /** The text of tables.tex, which the document includes. */
  tables: string;
  /** Each is in the file `ID.pdf`. */
  plots: { id: string; title: string; caption: string }[];
}

/** A document that pdfLaTeX, XeLaTeX and LuaLaTeX compile in the export's directory. */
export function formatLatexReport({ title, scope, summary, methods, tables, plots }: LatexReport): string {
  const figures = plots.map(
    (plot) => String.raw`\begin{figure}[htbp]
  \centering
  \plot{${plot.id}.pdf}
  \caption{${formatProse(`${plot.title}. ${plot.caption}`)}}
  \label{fig:${scope}:${plot.id}}
\end{figure}`,
  );
  const body = [
    `\\section*{${formatProse(title)}}`,
    ...summary.map(formatProse),
    "\\subsection*{Methods}",
    ...methods.map(formatProse),
    "\\clearpage\n\\input{tables.tex}\n\\clearpage",
    ...figures,
  ].join("\n\n");
  return String.raw`% Second Read report
\documentclass{article}
\usepackage[margin=2.5cm]{geometry}
\usepackage{booktabs,graphicx,iftex}
\ifPDFTeX
  \usepackage[T1]{fontenc}
  \IfFileExists{lmodern.sty}{\usepackage{lmodern}}{}
${[...declareCharacters(body + tables), "\\fi"].join("\n")}
\extrafloats{400}
\setlength{\belowcaptionskip}{6pt}
\sloppy
% A plot at its own size, or reduced to fit the page.
\newsavebox{\plotbox}
\newcommand{\plot}[1]{%
  \sbox{\plotbox}{\includegraphics{#1}}%
  \includegraphics[width=\ifdim\wd\plotbox>\linewidth\linewidth\else\wd\plotbox\fi,height=0.8\textheight,keepaspectratio]{#1}}
\begin{document}

${body}

\end{document}
`;
}
