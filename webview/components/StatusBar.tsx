import { describeCallCounts, describeRate, describeReadProgress } from "../../src/core/format";
import type { Status } from "../../src/protocol/messages";
import { send } from "../host";
import { Button } from "./toolkit";

/** The second click of a double click would undo the first: it would restart a cancelled run, or cancel a new one. */
export function RunButton({
  phase,
  label,
  onRun = () => send({ type: "run" }),
}: Pick<Status, "phase"> & { label: string; onRun?: () => void }) {
  const isBusy = phase === "running" || phase === "preparing";
  return (
    <Button primary onClick={({ detail }) => detail <= 1 && (isBusy ? send({ type: "cancel" }) : onRun())}>
      {isBusy ? "Cancel" : label}
    </Button>
  );
}

function describeStatus({ phase, progress, activity }: Status): string {
  if (activity && phase !== "done") return phase === "stopped" ? `Stopped: ${activity.text}` : activity.text;
  const reads = progress ? describeReadProgress(progress) : "";
  if (phase === "preparing") return "Preparing…";
  if (phase === "running")
    return progress ? [reads, describeRate(progress)].filter(Boolean).join(" · ") : "Waiting for the model…";
  if (phase === "stopped")
    return progress && progress.reads < progress.totalReads ? `Stopped at ${reads}, which are kept` : "Not finished";
  return phase === "ready" ? "Not started" : progress ? describeCallCounts(progress) : "Stored result";
}

/** Progress, where the images go, and anything that went wrong. */
export function StatusBar(status: Status) {
  const { phase, progress, activity, failure, warnings, server } = status;
  const share = activity ? activity.done / activity.total : (progress?.share ?? 0);
  return (
    <>
      <div class={`meter ${phase}`}>
        <div style={{ width: `${100 * share}%` }} />
      </div>
      <p class="status muted">
        <span role={phase === "running" ? undefined : "status"}>{describeStatus(status)}</span>
        <span>{server}</span>
      </p>
      {failure && (
        <div class="notice error" role="alert">
          <p>
            <strong>{failure.message}</strong> {failure.remedy}
          </p>
          {failure.action && (
            <Button primary onClick={() => send({ type: "recover" })}>
              {failure.action}
            </Button>
          )}
        </div>
      )}
      {warnings.map((warning) => (
        <p class="notice warning">{warning}</p>
      ))}
    </>
  );
}
