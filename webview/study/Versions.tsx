import { useEffect, useMemo, useState } from "preact/hooks";
import { formatCount, formatPoints } from "../../src/core/format";
import type { ArmComparison, Version } from "../../src/core/results";
import type { RunRecord } from "../../src/core/run";
import { describeComparison, formatEstimate, formatNumber } from "../../src/figures/format";
import { formatCountRange } from "../../src/figures/vote-counts";
import type { StudyState } from "../../src/protocol/messages";
import { ArmDiff } from "../components/ArmDiff";
import { Link, VoteLabel } from "../components/common";
import { Button, TextField } from "../components/toolkit";
import { send } from "../host";
import { formatScore } from "./CaseList";
import { type Column, VirtualTable } from "./VirtualTable";

type Row = ArmComparison["rows"][number];

function Comparison({ comparison, record }: { comparison: NonNullable<StudyState["comparison"]>; record: RunRecord }) {
  const { a, b, rows } = comparison;
  const columns = useMemo((): Column<Row>[] => {
    const createScoreColumn = ({ name, run, armIndex }: Version, side: keyof Row): Column<Row> => ({
      title: name,
      sortBy: (row) => row[side].scores[armIndex] ?? null,
      cell: (row) => (
        <Link title="Open this case" onClick={() => send({ type: "openCase", run, index: row[side].index })}>
          {formatScore(row[side].scores[armIndex])}
        </Link>
      ),
    });
    const getErrorChange = (row: Row) => {
      const change = (row.b.errors[b.armIndex] ?? NaN) - (row.a.errors[a.armIndex] ?? NaN);
      return Number.isNaN(change) ? null : change;
    };
    return [
      { title: "Case", sortBy: (row) => row.a.id, cell: (row) => row.a.title ?? row.a.id },
      {
        title: "Label",
        sortBy: (row) => String(row.a.target),
        cell: (row) => <VoteLabel task={record.task} vote={row.a.target} />,
      },
      createScoreColumn(a, "a"),
      createScoreColumn(b, "b"),
      {
        title: "Change in error",
        sortBy: getErrorChange,
        cell: (row) => (getErrorChange(row) === null ? "–" : formatPoints(getErrorChange(row)!)),
      },
    ];
  }, [comparison]);
  return (
    <section class="comparison">
      <h2>
        From {a.name} to {b.name}
      </h2>
      <p>{describeComparison(a.metric, comparison)}</p>
      <ArmDiff before={a.arm} after={b.arm} />
      <VirtualTable
        label="Cases compared"
        sorted="Change in error"
        rowHeight={28}
        getKey={(row) => row.a.id}
        {...{ rows, columns }}
      />
    </section>
  );
}

export function Versions({ versions, comparison, record, phase }: StudyState & { record: RunRecord }) {
  const [chosen, setChosen] = useState<string[]>([]);
  useEffect(() => void (versions === null && phase !== "running" && send({ type: "listVersions" })), [versions, phase]);
  if (!versions)
    return <p class="muted">{phase === "running" ? "Shown when the run has stopped." : "Reading the history…"}</p>;
  const [a, b] = chosen.flatMap((id) => versions.find(({ arm }) => arm.version === id) ?? []);
  const toggle = (id: string) =>
    setChosen(chosen.includes(id) ? chosen.filter((other) => other !== id) : [...chosen, id].slice(-2));
  const toReference = ({ run, armIndex }: Version) => ({ run, armIndex });
  return (
    <>
      <p class="row">
        <span class="muted">Every version run on this data, best first. Tick two to compare them case by case.</span>
        <Button
          disabled={!b}
          onClick={() => a && b && send({ type: "compareVersions", a: toReference(a), b: toReference(b) })}
        >
          Compare the two
        </Button>
      </p>
      {comparison && <Comparison comparison={comparison} record={record} />}
      <ol class="versions">
        {versions.map((version) => {
          const { arm, metric, value, interval, softValue, scored, createdAt, current, note } = version;
          const present = record.arms.find(({ name }) => name === arm.name) ?? record.arms[0]!;
          return (
            <li key={arm.version}>
              <div class="row">
                <label>
                  <input type="checkbox" checked={chosen.includes(arm.version)} onChange={() => toggle(arm.version)} />{" "}
                  <strong>{version.name}</strong>
                  {current && <span class="tag">in this run</span>}
                </label>
                <strong>
                  {metric} {formatEstimate(value, interval)}
                </strong>
              </div>
              <p class="muted">
                {version.change && `${version.change} · `}
                {formatCount(scored, "case")} at N = {formatCountRange(version.validVotes)}
                {softValue !== null && ` · soft ${metric} ${formatNumber(softValue)}`} ·{" "}
                {[...new Set(arm.stages.map(({ model }) => model.name))].join(", ")} ·{" "}
                {new Date(createdAt).toLocaleString()}
              </p>
              <div class="row">
                <TextField
                  label={`Note on ${version.name}`}
                  placeholder="Note"
                  value={note}
                  onCommit={(text) => send({ type: "note", version: toReference(version), text })}
                />
                <Button
                  title="Make the arm this version again: its prompts, pipeline and models"
                  onClick={() => send({ type: "restore", version: toReference(version) })}
                >
                  Restore
                </Button>
              </div>
              {!current && (
                <details>
                  <summary>Difference from this run's {present.name}</summary>
                  <ArmDiff before={present} after={arm} />
                </details>
              )}
            </li>
          );
        })}
      </ol>
    </>
  );
}
