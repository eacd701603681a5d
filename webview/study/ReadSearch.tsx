import { useEffect, useRef } from "preact/hooks";
import { findHighlights, type Span } from "../../src/core/findings/highlight";
import { formatCount } from "../../src/core/format";
import type { RunRecord } from "../../src/core/run";
import { escapeRegExp } from "../../src/core/words";
import { Table } from "../../src/figures/Table";
import { createMarksTable } from "../../src/figures/presentation";
import type { StudyState } from "../../src/protocol/messages";
import { createPalette, Highlighted, Link, VoteLabel } from "../components/common";
import { TextField } from "../components/toolkit";
import { send } from "../host";
import { describeFindingQuery, Findings } from "./Findings";

const searchReads = (query: string) => send({ type: "search", query });

function findMatches(text: string, query: string): Span[] {
  const matches = text.matchAll(new RegExp(escapeRegExp(query), "giu"));
  return [...matches].map(({ index, 0: match }) => ({ start: index, end: index + match.length }));
}

function describeSearch({ done, total, hits, finding }: NonNullable<StudyState["search"]>): string {
  if (!done) return "Searching…";
  const count = finding ? `The ${describeFindingQuery(finding)}: ${total}` : formatCount(total, "read");
  return count + (total > hits.length ? `; the first ${hits.length}` : "");
}

export function ReadSearch({
  record,
  search,
  findings,
  annotations: { marks },
  phase,
  rows,
}: StudyState & { record: RunRecord }) {
  const { task } = record;
  const searchElement = useRef<HTMLDivElement>(null);
  // A finding is clicked further down the page than its reads are shown.
  useEffect(() => {
    if (search?.finding) searchElement.current?.scrollIntoView();
  }, [search]);
  const findSpans = (text: string) =>
    search!.finding ? findHighlights(text, task.words, search!.finding.finding) : findMatches(text, search!.query);
  return (
    <>
      <div class="search" ref={searchElement}>
        <TextField
          label="Search all reads"
          placeholder="Search all reads"
          value={search?.query ?? ""}
          onCommit={searchReads}
        />
        {search && (
          <span class="muted" role="status">
            {describeSearch(search)}
          </span>
        )}
        {search?.finding && <Link onClick={() => searchReads("")}>Hide</Link>}
      </div>
      <ol class="reads hits">
        {search?.hits.map(({ index, id, arm, read, vote, text }) => (
          <li class={`read ${createPalette(task)(vote)}`}>
            <Link onClick={() => send({ type: "openCase", index })}>{id}</Link>
            <span class="muted">
              {" "}
              · {arm}, read {read + 1} ·{" "}
            </span>
            <VoteLabel task={task} vote={vote} />
            <p class="rationale">
              <Highlighted text={text} spans={findSpans(text)} />
            </p>
          </li>
        ))}
      </ol>
      <h2>Findings</h2>
      <Findings record={record} findings={findings} phase={phase} rows={rows} />
      <h2>Marked reads</h2>
      {marks.length > 0 ? (
        <Table {...createMarksTable(record, marks)} />
      ) : (
        <p class="muted">None yet. Open a case to mark a read, as a made-up finding for example.</p>
      )}
    </>
  );
}
