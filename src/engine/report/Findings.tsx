import type { StudyFindings } from "../../core/findings/study";
import type { Task } from "../../core/task";
import { Table } from "../../figures/Table";
import {
  createArmTable,
  createComparisonTable,
  describeLimitingStage,
  type FindingsTable,
} from "../../figures/findings";

const MAX_FINDING_COUNT = 15;

function FindingsFigure({ title, caption, head, rows }: FindingsTable) {
  return (
    <figure>
      <figcaption>
        <strong>{title}.</strong> {caption}
      </figcaption>
      <Table title={title} head={head} rows={rows.map((cells) => cells.map(({ text }) => text))} />
    </figure>
  );
}

/** The report's section on what the descriptions say, and which stage limits each arm. */
export function Findings({ task, findings: { arms } }: { task: Task; findings: StudyFindings }) {
  const hasFindings = arms.some(({ reportingAny }) => reportingAny.reads > 0);
  if (!hasFindings && arms.every(({ stages }) => !stages)) return null;
  return (
    <>
      <h2>Findings</h2>
      {hasFindings && <FindingsFigure {...createComparisonTable(task, arms, MAX_FINDING_COUNT)} />}
      {arms.map((arm) => (
        <>
          {arm.reportingAny.reads > 0 && <FindingsFigure {...createArmTable(task, arm, MAX_FINDING_COUNT)} />}
          {arm.stages !== undefined && (
            <p>
              <strong>{arm.arm}.</strong> {describeLimitingStage(arm)}
            </p>
          )}
        </>
      ))}
    </>
  );
}
