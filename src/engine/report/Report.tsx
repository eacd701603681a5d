import { listComparators } from "../../core/evaluation";
import type { StudyFindings } from "../../core/findings/study";
import type { RunRecord } from "../../core/run";
import type { Figure } from "../../figures/Figure";
import { Table } from "../../figures/Table";
import { createMarksTable } from "../../figures/presentation";
import { arrangeFigures } from "../../figures/sections";
import type { TableData } from "../../figures/table-data";
import { groupBy } from "../datasets/text";
import { Findings } from "./Findings";
import { describeIncompleteRun } from "./completeness";
import { type ExportInput, stripDirectories } from "./input";
import { Captioned, CaptionedFigures, Page, Paragraphs } from "./Page";

/** A set with a million skipped rows must not make a page of a million; a CSV file has them all. */
const MAX_OMITTED_ROWS = 200;

function Listing(table: Omit<TableData, "id">) {
  return table.rows.length === 0 ? null : (
    <Captioned title={table.title} caption={table.caption}>
      <Table {...table} />
    </Captioned>
  );
}

/** Rows of where and why something was left out, all of which are in `file`. */
function Omitted({ title, file, rows }: { title: string; file: string; rows: string[][] }) {
  const caption = `${rows.length} in all${rows.length > MAX_OMITTED_ROWS ? `. These are the first; ${file} has every one` : ""}.`;
  return (
    <Listing
      title={title}
      caption={caption}
      head={["Where", "Why"]}
      rows={rows.slice(0, MAX_OMITTED_ROWS).map((row) => row.map(stripDirectories))}
    />
  );
}

function SourceFiles({ arms }: Pick<RunRecord, "arms">) {
  const files = arms.flatMap(({ name, stages, pipeline }) => [
    ...stages.map(({ prompt, text }) => ({ name, text, title: `${prompt}.prompt` })),
    { name, text: pipeline.text, title: `${pipeline.name}.pipeline.yaml` },
  ]);
  return [...groupBy(files, ({ title, text }) => `${title}\n${text}`).values()].map((uses) => (
    <Captioned title={uses[0]!.title} caption={`Used by ${uses.map(({ name }) => name).join(", ")}.`}>
      <pre>{uses[0]!.text}</pre>
    </Captioned>
  ));
}

interface ReportProps {
  input: ExportInput;
  figures: Figure[];
  findings: StudyFindings;
  checklist: TableData;
  css: string;
  summary: string[];
  methods: string[];
  caseFile: string;
}

/** One set's report. */
export function Report({ input, figures, findings, checklist, css, summary, methods, caseFile }: ReportProps) {
  const { run, analysis, pinned, marks, skipped, results, stopReason } = input;
  const warning = describeIncompleteRun(analysis, stopReason);
  const failed = results.filter(({ error }) => error !== undefined).sort((a, b) => a.index - b.index);
  const unjoined = listComparators(run).flatMap(({ name }, index) =>
    results.filter(({ comparators }) => !comparators?.[index]).map(({ id }) => [id, `no value for ${name}`]),
  );
  const { headline, sections } = arrangeFigures(figures);
  return (
    <Page title={run.title} css={css} summary={summary} warnings={warning ? [warning] : []}>
      <h2>Results</h2>
      <CaptionedFigures figures={headline} />
      {sections.map((section) => (
        <>
          <h3>{section.title}</h3>
          <CaptionedFigures figures={section.figures} />
        </>
      ))}
      <Omitted title="Skipped" file="skipped.csv" rows={skipped.map(({ where, reason }) => [where, reason])} />
      <Omitted
        title="Cases with errors"
        file={`${caseFile}.csv`}
        rows={failed.map(({ id, error = "" }) => [id, error])}
      />
      <Omitted title="Cases that a comparator lacks" file={`${caseFile}.csv`} rows={unjoined} />
      <Findings task={run.task} findings={findings} />
      <Listing {...createMarksTable(run, marks)} />
      {pinned.length > 0 && <p>Pinned cases: {pinned.join(", ")}.</p>}
      <h2>Methods</h2>
      <Paragraphs texts={methods} />
      <div class="checklist">
        <Listing {...checklist} />
      </div>
      {run.arms.length > 0 && <h2>Prompts</h2>}
      <SourceFiles arms={run.arms} />
    </Page>
  );
}
