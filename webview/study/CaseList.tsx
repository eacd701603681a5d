import { useMemo } from "preact/hooks";
import { listPositiveClasses } from "../../src/core/binary-votes";
import { listComparators } from "../../src/core/evaluation";
import { formatPercent } from "../../src/core/format";
import type { CaseRow } from "../../src/core/results";
import type { RunRecord } from "../../src/core/run";
import { getVoteName } from "../../src/core/summary";
import { Link, VoteLabel } from "../components/common";
import { send } from "../host";
import { useThumbnails } from "./Thumbnail";
import { type Column, VirtualTable } from "./VirtualTable";

export const formatScore = (score: CaseRow["scores"][number] = null) =>
  typeof score === "number" ? formatPercent(score) : (score ?? "–");

function computeMeanError({ errors }: CaseRow): number | null {
  const known = errors.filter((error) => error !== null);
  return known.length > 0 ? known.reduce((sum, error) => sum + error) / known.length : null;
}

function createColumns(record: RunRecord, pinned: Set<string>, thumbnails: Column<CaseRow>): Column<CaseRow>[] {
  const { task } = record;
  const arms = [...record.arms, ...listComparators(record)];
  const createNumberColumn = (title: string, getValue: (row: CaseRow) => number | null) => ({
    title,
    sortBy: getValue,
    cell: (row: CaseRow) => formatScore(getValue(row)),
  });
  return [
    {
      title: "Pin",
      sortBy: ({ id }) => Number(pinned.has(id)),
      cell: ({ id }) => (
        <Link
          label={`${pinned.has(id) ? "Unpin" : "Pin"} ${id}`}
          onClick={() => send({ type: "pinCase", id, pinned: !pinned.has(id) })}
        >
          {pinned.has(id) ? "★" : "☆"}
        </Link>
      ),
    },
    thumbnails,
    {
      title: "Case",
      sortBy: ({ id, title = id }) => title,
      cell: ({ id, index, title = id }) => (
        <Link title={id} onClick={() => send({ type: "openCase", index })}>
          {title}
        </Link>
      ),
    },
    {
      title: "Label",
      sortBy: ({ target }) => (Array.isArray(target) ? getVoteName(task, target) : target),
      cell: ({ target }) => <VoteLabel task={task} vote={target} fallback="none" />,
    },
    createNumberColumn("Mean error", computeMeanError),
    ...(arms.length > 1 ? [createNumberColumn("Arms disagree", ({ disagreement }) => disagreement)] : []),
    ...arms.map(({ name }, index) => ({
      // The space keeps an arm's title apart from those above.
      title: ` ${name}`,
      sortBy: ({ errors }: CaseRow) => errors[index] ?? null,
      cell: ({ scores, errors }: CaseRow) =>
        (errors[index] ?? 0) > 0.5 ? (
          <span class="wrong">{formatScore(scores[index])} ✗</span>
        ) : (
          formatScore(scores[index])
        ),
    })),
  ];
}

export function CaseList({ record, rows, pinned }: { record: RunRecord; rows: CaseRow[]; pinned: string[] }) {
  const { column, onVisible } = useThumbnails();
  const columns = useMemo(() => createColumns(record, new Set(pinned), column), [record, pinned]);
  const { kind, classes } = record.task;
  const disease =
    listPositiveClasses(record.task)
      .map((index) => classes[index])
      .join(" or ") || "the true class";
  const shown = {
    classification: `its share of votes for ${disease}`,
    ordinal: "its expected grade",
    multilabel: "the findings that most reads report",
    question: "its most frequent answer",
  }[kind];
  return (
    <>
      <p class="muted">Each arm shows {shown}, with ✗ where most votes are wrong, and sorts by its error.</p>
      <VirtualTable
        label="Cases"
        sorted="Mean error"
        rowHeight={56}
        getKey={({ id }) => id}
        rows={rows}
        columns={columns}
        onVisible={onVisible}
      />
    </>
  );
}
