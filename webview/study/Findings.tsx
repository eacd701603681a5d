import { useEffect, useState } from "preact/hooks";
import type { FindingQuery } from "../../src/core/findings/study";
import { formatCount } from "../../src/core/format";
import type { RunRecord } from "../../src/core/run";
import {
  createArmTable,
  createComparisonTable,
  describeLimitingStage,
  type FindingCell,
  type FindingsTable,
  SUBSET_NAMES,
} from "../../src/figures/findings";
import type { StudyState } from "../../src/protocol/messages";
import { Tabs } from "../components/Tabs";
import { Link } from "../components/common";
import { send } from "../host";

const INITIAL_FINDING_COUNT = 8;

export const describeFindingQuery = ({ finding, arm, subset }: FindingQuery) =>
  `${SUBSET_NAMES[subset]} of ${arm} that report ${finding}`;

function Cell({ text, query }: FindingCell) {
  if (!query) return <>{text}</>;
  return (
    <Link title={`Show the ${describeFindingQuery(query)}`} onClick={() => send({ type: "showFinding", query })}>
      {text}
    </Link>
  );
}

function FindingsFigure({ id, title, caption, head, rows }: FindingsTable) {
  return (
    <figure data-table={id}>
      <h3>{title}</h3>
      <div class="sr-scroll" role="region" aria-label={title} tabIndex={0}>
        <table class="sr-table">
          <thead>
            <tr>
              {head.map((name) => (
                <th scope="col">{name}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.map(([first, ...cells]) => (
              <tr class="sr-first">
                <th scope="row">
                  <Cell {...first!} />
                </th>
                {cells.map((cell) => (
                  <td>
                    <Cell {...cell} />
                  </td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
      <figcaption class="muted">{caption}</figcaption>
    </figure>
  );
}

/** What each arm's descriptions report. Every figure leads to its reads. */
export function Findings({
  record,
  findings,
  phase,
  rows,
}: Pick<StudyState, "findings" | "phase" | "rows"> & { record: RunRecord }) {
  const [armIndex, setArmIndex] = useState(0);
  const [maxCount, setMaxCount] = useState(INITIAL_FINDING_COUNT);
  // This reads every text, so it waits until the run has stopped adding more. New `rows` cancel a request.
  useEffect(() => {
    if (findings === null && phase !== "running") send({ type: "listFindings" });
  }, [findings, phase, rows]);
  if (!findings) return <p class="muted">{phase === "running" ? "Shown when the run has stopped." : "Reading…"}</p>;
  const { arms, isComplete, caseCount } = findings;
  const arm = arms[armIndex];
  if (!arm) return <p class="muted">No arm of this study calls a model.</p>;
  const comparison = createComparisonTable(record.task, arms);
  const armTable = createArmTable(record.task, arm);
  const isTruncated = Math.max(comparison.rows.length - 1, armTable.rows.length) > maxCount;
  return (
    <div class="findings" aria-busy={!isComplete}>
      {!isComplete && <p class="muted">Reading… These figures cover {formatCount(caseCount, "case")}.</p>}
      <FindingsFigure {...comparison} rows={comparison.rows.slice(0, maxCount + 1)} />
      {arms.length > 1 && (
        <Tabs label="Arms" names={arms.map((each) => each.arm)} selectedIndex={armIndex} onSelect={setArmIndex} />
      )}
      {arm.stages !== undefined && <p class="notice limiting-stage">{describeLimitingStage(arm)}</p>}
      {armTable.rows.length > 0 ? (
        <FindingsFigure {...armTable} rows={armTable.rows.slice(0, maxCount)} />
      ) : (
        <p class="muted">No read of {arm.arm} reports a finding that the lexicon knows.</p>
      )}
      {isTruncated && (
        <p>
          <Link onClick={() => setMaxCount(Infinity)}>Show every finding</Link>
        </p>
      )}
    </div>
  );
}
