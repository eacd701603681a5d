// The names that an export uses, and how its files are recognized without a manifest, which release 0.2.0 did not write.
import { closeSync, lstatSync, openSync, readSync } from "node:fs";
import path from "node:path";
import type { Task } from "../../core/task";

export type ExportKind = "study" | "questions" | "overview";

export const getExportKind = ({ kind }: Task): ExportKind => (kind === "question" ? "questions" : "study");

const PLOT_EXTENSIONS = String.raw`\.(svg|pdf|png)`;
const DOCUMENT_NAMES = String.raw`report\.(html|tex)|tables\.(md|tex)|methods\.md`;
const OVERVIEW_NAMES = String.raw`(figure-2|figure-3[ab](-\d+)?)${PLOT_EXTENSIONS}`;
const SHARED_NAMES = String.raw`${DOCUMENT_NAMES}|checklist\.md|skipped\.(csv|jsonl)|flow${PLOT_EXTENSIONS}`;
const STUDY_NAMES = String.raw`(cases|reads)\.(csv|jsonl)|${OVERVIEW_NAMES}|(roc|precision-recall|calibration|histogram|risk-coverage|(confusion|subgroups|findings|grades)-\d+)${PLOT_EXTENSIONS}`;
const QUESTION_NAMES = String.raw`(questions|chains)\.(csv|jsonl)|(accuracy-by-arm|figure-7|top-k|figure-6-(accuracy|experts)|(training|subgroups)-\d+)${PLOT_EXTENSIONS}`;

/** Every file name that an export of each kind can write. */
export const EXPORT_NAMES: Record<ExportKind, RegExp> = {
  study: new RegExp(`^(${SHARED_NAMES}|${STUDY_NAMES})$`),
  questions: new RegExp(`^(${SHARED_NAMES}|${QUESTION_NAMES})$`),
  overview: new RegExp(`^(${DOCUMENT_NAMES}|${OVERVIEW_NAMES})$`),
};

/** How each file starts, by extension. Row files with no rows were empty. */
const SIGNATURES: Record<string, RegExp> = {
  ".html": /^<!doctype html>\n<html lang="en">.*: Second Read report<\/title>/,
  ".md":
    /^## ((AUC and average precision|Results)( by data set)?|Accuracy|Decisions|Agreement with the reference grades)\n\n|^## (Methods\n\nStudy: |Reporting checklist\n\nThe items of TRIPOD)/,
  ".tex": /^% (Needs \\usepackage\{booktabs,graphicx\}|Second Read report)\n/,
  ".pdf": /^%PDF-.*\n.*\n% Second Read\n/,
  ".png": /^.PNG[^]{1,80}tEXtSoftware\0Second Read/,
  ".svg": /^<svg xmlns="[^"]+" class="sr-plot"/,
  ".csv":
    /^$|^\uFEFF(case,patient,label,pinned,arm,|id,image,question,type,organ,right_answers,arm,|where,reason[,\n])/,
  ".jsonl": /^$|^\{("case":.*"pinned":|"id":.*"right_answers":|"where":.*"reason":)/,
};
const HEAD_BYTES = 8192;
/** An export's last file follows its report by far less, so a later change is the user's edit. */
const MAX_WRITE_DELAY_MS = 10_000;

function hasSignature(file: string): boolean {
  if (!lstatSync(file).isFile()) return false;
  const head = Buffer.alloc(HEAD_BYTES);
  const descriptor = openSync(file, "r");
  try {
    return SIGNATURES[path.extname(file)]!.test(head.toString("utf8", 0, readSync(descriptor, head)));
  } finally {
    closeSync(descriptor);
  }
}

/** Those of `names` in `directory` that an export wrote and that nobody has edited since. */
export function recognizeExportedFiles(directory: string, names: readonly string[]): string[] {
  const reportFile = path.join(directory, "report.html");
  if (!names.includes("report.html") || !hasSignature(reportFile)) return [];
  const exportedNames = names
    .filter((name) => Object.values(EXPORT_NAMES).some((pattern) => pattern.test(name)))
    .filter((name) => hasSignature(path.join(directory, name)));
  const getModifiedAt = (name: string) => lstatSync(path.join(directory, name)).mtimeMs;
  // Every export writes these three together, so the earliest dates it even if the others were edited.
  const documentNames = exportedNames.filter((name) => /^(report|tables)\./.test(name));
  const exportedAt = Math.min(...documentNames.map(getModifiedAt));
  return exportedNames.filter((name) => getModifiedAt(name) <= exportedAt + MAX_WRITE_DELAY_MS);
}
