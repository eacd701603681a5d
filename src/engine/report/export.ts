import { writeFile } from "node:fs/promises";
import path from "node:path";
import { h, type VNode } from "preact";
import { listComparators } from "../../core/evaluation";
import { createRead, type Read } from "../../core/read";
import type { Arm, CaseResult } from "../../core/run";
import { createFlowFigure } from "../../figures/flow";
import { createTrainingFigures, present } from "../../figures/presentation";
import { describeVoteCounts } from "../../figures/vote-counts";
import { groupBy } from "../datasets/text";
import { getStageText, listOtherStages } from "../pipeline/read-fields";
import { analyzeFindings } from "../results/findings";
import { getEvaluator } from "../tasks/evaluators";
import { createQuestionCase } from "../tasks/question-case";
import { Report } from "./Report";
import { createChecklist } from "./checklist";
import { describeMissingReads } from "./completeness";
import { writeDocuments } from "./documents";
import { type ExportInput, stripDirectories } from "./input";
import { createLabelScope } from "./latex";
import { formatMarkdownTables } from "./markup";
import { describeMethods, describeSplit } from "./methods";
import { type ExportOptions, replaceExport } from "./output-directory";
import { formatProvenance, getProvenance, type Provenance } from "./provenance";
import { type Row, type RowContext, writeRows } from "./row-files";
import { getExportKind } from "./signatures";
import { describeData } from "./text";

const RESULTS_PER_WRITE = 500;

/** Stands for a case while the header of a file that may have no rows is made. */
const SAMPLE_RESULT: CaseResult = {
  ...createQuestionCase({
    id: "",
    image: "",
    source: { kind: "blank" },
    question: "",
    closed: false,
    options: [],
    answers: [],
    organ: null,
  }),
  index: 0,
  imageHashes: [],
  arms: [],
};

/** The same for an arm, in a study of comparators alone. */
const SAMPLE_ARM: Arm = {
  name: "",
  version: "",
  spec: {},
  method: "",
  pipeline: { name: "", text: "", stages: [] },
  strategy: "direct",
  blank: false,
  samples: 0,
  stages: [],
};

/** Writes the files of cases, reads and skipped rows. The reads are loaded once, for their file and for the findings. */
async function writeRowFiles(input: ExportInput, directory: string, provenance: Provenance) {
  const { run, results, skipped } = input;
  const { caseFile, readFile, ...rowFiles } = getEvaluator(run.task).getRowFiles(run);
  const pinnedIds = new Set(input.pinned);
  const marksByCase = groupBy(input.marks, ({ caseId }) => caseId);
  const createContext = (result: CaseResult, arm: Arm, readIndex?: number): RowContext => ({
    result,
    arm,
    isPinned: pinnedIds.has(result.id),
    marks: (marksByCase.get(result.id) ?? []).flatMap((each) =>
      each.arm === arm.name && each.read === (readIndex ?? each.read) ? each.mark : [],
    ),
    picture: result.imageHashes[0] ?? null,
    error: result.error === undefined ? null : stripDirectories(result.error),
  });
  const otherStages = [...new Set(run.arms.flatMap(listOtherStages))];
  const getReadRow = (result: CaseResult, arm: Arm, read: Read) => {
    const row = rowFiles.getReadRow(createContext(result, arm, read.index), {
      ...read,
      note: read.note && stripDirectories(read.note),
    });
    for (const stage of otherStages) row[`stage_${stage}`] = getStageText(read, stage);
    if (run.hasVolumes) row.slabs = read.slabs?.summary ?? null;
    return row;
  };

  const tableColumns = Object.keys({ ...results[0]?.metadata, ...(run.task.fields && results[0]?.fields) });
  const addTableColumns = (result: CaseResult, row: Row) => {
    for (const name of tableColumns)
      row[name in row || name in provenance ? `table_${name}` : name] =
        result.metadata[name] ?? result.fields[name] ?? null;
    return row;
  };
  const sampleArm = run.arms[0] ?? SAMPLE_ARM;
  const sampleCaseRow = addTableColumns(
    SAMPLE_RESULT,
    rowFiles.getCaseRow(createContext(SAMPLE_RESULT, sampleArm), { votes: [], soft: [] }),
  );
  await writeRows(path.join(directory, caseFile), sampleCaseRow, provenance, async (write) => {
    const sorted = results.toSorted((a, b) => a.index - b.index);
    const getRows = (result: CaseResult) =>
      [
        ...run.arms.map((arm, index) => rowFiles.getCaseRow(createContext(result, arm), result.arms[index]!)),
        ...listComparators(run).map(({ name }, index) =>
          rowFiles.getComparatorRow!(
            createContext(result, { ...sampleArm, name }),
            result.comparators?.[index] ?? null,
          ),
        ),
      ].map((row) => addTableColumns(result, row));
    for (let start = 0; start < sorted.length; start += RESULTS_PER_WRITE)
      await write(sorted.slice(start, start + RESULTS_PER_WRITE).flatMap(getRows));
  });
  const findings = await writeRows(
    path.join(directory, readFile),
    getReadRow(SAMPLE_RESULT, sampleArm, createRead(0)),
    provenance,
    (write) => {
      async function* writeAndYield() {
        for await (const each of input.readCases()) {
          await write(
            each.arms.flatMap((reads, index) => reads.map((read) => getReadRow(each.result, run.arms[index]!, read))),
          );
          yield each;
        }
      }
      return analyzeFindings(run, writeAndYield());
    },
  );
  await writeRows(path.join(directory, "skipped"), { where: "", reason: "" }, provenance, (write) =>
    write(skipped.map(({ where, reason }) => ({ where: stripDirectories(where), reason: stripDirectories(reason) }))),
  );
  return {
    findings,
    caseFile,
    fileNames: [caseFile, readFile, "skipped"].flatMap((name) => [`${name}.csv`, `${name}.jsonl`]),
  };
}

/** Returns the files' names, the HTML report's first. */
async function writeAll(input: ExportInput, directory: string, options: ExportOptions): Promise<string[]> {
  const { run, results, analysis, trainings } = input;
  const provenance = getProvenance(run, results, input.isAnonymized);
  const { findings, caseFile, fileNames } = await writeRowFiles(input, directory, provenance);
  const source = formatProvenance(provenance);
  const presentation = present(analysis);
  const figures = [...presentation.getFigures(), ...createTrainingFigures(trainings), createFlowFigure(run, analysis)];
  const footer = [
    source,
    describeMissingReads(analysis),
    analysis.kind === "question" ? describeVoteCounts(analysis.arms, "question") : undefined,
  ].filter((note) => note !== undefined);
  const summary = [source, describeData(run), ...presentation.notes, describeSplit(input)];
  const methods = describeMethods(input);
  const checklist = createChecklist(input);
  await writeFile(
    path.join(directory, "checklist.md"),
    formatMarkdownTables([{ ...checklist, caption: [checklist.caption, ...footer].join(" ") }]),
  );
  // Two sets of one study may have the same title.
  const { index = 0, count = 1 } = run.evaluation?.set ?? {};
  const documentNames = await writeDocuments(
    directory,
    {
      title: run.title,
      scope: createLabelScope([run.title, count > 1 ? index + 1 : "", run.split === "all" ? "" : run.split].join(" ")),
      summary,
      methods,
      tables: presentation.getTables(),
      plots: figures.filter(({ kind }) => kind === "plot"),
      footer,
      createPage: (css) => h(Report, { input, figures, findings, checklist, caseFile, css, summary, methods }) as VNode,
    },
    options,
  );
  return [...documentNames, "checklist.md", ...fileNames];
}

/** Writes a run's report, figures, tables and rows into `directory`. Returns their paths, the HTML report first. */
export function exportRun(input: ExportInput, directory: string, options: ExportOptions = {}): Promise<string[]> {
  return replaceExport(directory, getExportKind(input.run.task), options, (stagingDirectory) =>
    writeAll(input, stagingDirectory, options),
  );
}
