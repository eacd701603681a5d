// The report of a study with several sets, above their own exports.
import path from "node:path";
import type { RunRecord } from "../../core/run";
import { toFigures } from "../../figures/Figure";
import { createOverviewPlots, createOverviewTables, type SetSummary } from "../../figures/overview";
import { describeMissingReads } from "./completeness";
import { writeDocuments } from "./documents";
import type { ExportInput } from "./input";
import { createLabelScope } from "./latex";
import { describeMethods, describeSplit } from "./methods";
import { type ExportOptions, replaceExport } from "./output-directory";
import { CaptionedFigures, Page, Paragraphs } from "./Page";
import { formatProvenance, getProvenance } from "./provenance";
import { describeData, summarizeSet } from "./text";

const getStudyTitle = ({ title }: RunRecord, { name }: SetSummary) =>
  title.endsWith(`: ${name}`) ? title.slice(0, -name.length - 2) : title;

/** A paragraph that all sets have is given once. The others name their set. */
function mergeParagraphs(sets: { name: string; paragraphs: string[] }[]): string[] {
  const isCommon = (text: string) => sets.every(({ paragraphs }) => paragraphs.includes(text));
  return [
    ...sets.flatMap(({ name, paragraphs }) =>
      paragraphs.filter((text) => !isCommon(text)).map((text) => `${name}: ${text}`),
    ),
    ...sets[0]!.paragraphs.filter(isCommon),
  ];
}

/** Writes the overview into `directory`, whose `setDirectories` hold the exports of `inputs`. Returns the paths. */
export function exportOverview(
  inputs: ExportInput[],
  directory: string,
  setDirectories: string[],
  options: ExportOptions,
): Promise<string[]> {
  const sets = inputs.map((input) => ({ input, ...summarizeSet(input.run, input.analysis) }));
  const { run } = inputs[0]!;
  const title = getStudyTitle(run, sets[0]!);
  const subdirectories = setDirectories.map((each) => path.basename(each));
  const merge = (getParagraphs: (input: ExportInput) => string[]) =>
    mergeParagraphs(sets.map(({ name, input }) => ({ name, paragraphs: getParagraphs(input) })));
  const provenances = inputs.map((input) => getProvenance(input.run, input.results, input.isAnonymized));
  const joinField = (key: "data" | "split" | "view") => [...new Set(provenances.map((each) => each[key]))].join("; ");
  const source = formatProvenance({
    study: title,
    data: joinField("data"),
    split: joinField("split"),
    view: joinField("view"),
  });
  const missingSetCount = (run.evaluation?.set.count ?? 0) - sets.length;
  const warnings = [
    ...(missingSetCount > 0 ? [`This study is incomplete: ${missingSetCount} of its sets were not run.`] : []),
    ...merge(({ analysis }) => [describeMissingReads(analysis) ?? []].flat()),
  ];
  const summary = [source, ...merge((input) => [describeData(input.run), describeSplit(input)])];
  // An arm's version depends on the task. Without it, the arm is described once for all sets.
  const methods = merge((input) => describeMethods(input).map((text) => text.replace(/ \(version \w+\)/, "")));
  const tables = createOverviewTables(sets);
  const plots = createOverviewPlots(sets);
  const createPage = (css: string) => (
    <Page title={title} css={css} summary={summary} warnings={warnings}>
      <h2>Results</h2>
      <CaptionedFigures figures={toFigures(tables, plots)} />
      <h2>Each set's full report</h2>
      <ul>
        {sets.map(({ name }, index) => (
          <li>
            <a href={`${encodeURIComponent(subdirectories[index]!)}/report.html`}>{name}</a>
          </li>
        ))}
      </ul>
      <h2>Methods</h2>
      <Paragraphs texts={methods} />
    </Page>
  );
  const scope = createLabelScope(run.split === "all" ? title : `${title} ${run.split}`);
  const documents = { title, scope, summary, methods, tables, plots, footer: [source, ...warnings], createPage };
  return replaceExport(directory, "overview", { ...options, subdirectories }, (stagingDirectory) =>
    writeDocuments(stagingDirectory, documents, options),
  );
}
