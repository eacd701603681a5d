import { useState } from "preact/hooks";
import { describeView, formatCount, formatPercent, formatPoints } from "../../src/core/format";
import type { Read } from "../../src/core/read";
import type { Annotations } from "../../src/core/results";
import type { Arm } from "../../src/core/run";
import { compareReads, describeAnswerer, describeNoise, getVoteName, summarizeReads } from "../../src/core/summary";
import type { Task } from "../../src/core/task";
import type { ShownRun } from "../../src/protocol/messages";
import { ArmDiff } from "../components/ArmDiff";
import { createPalette, Link } from "../components/common";
import { send } from "../host";
import { type Filter, Histogram } from "./Histogram";
import { ReadList } from "./ReadList";
import { RunningShare } from "./RunningShare";

interface EarlierArm {
  arm: Arm;
  reads: Read[];
  seed: number;
}

function findEarlierArm(
  { record }: ShownRun,
  previous: ShownRun | null,
  { name, version }: Arm,
): EarlierArm | undefined {
  const index = previous?.record.arms.findIndex((arm) => arm.name === name) ?? -1;
  const arm = previous?.record.arms[index];
  if (!previous || !arm || (arm.version === version && previous.record.seed === record.seed)) return undefined;
  return { arm, reads: previous.reads[index]!, seed: previous.record.seed };
}

export function ArmTitle({ name, isRemovable }: { name: string; isRemovable: boolean }) {
  return (
    <div class="row">
      <h2>{name}</h2>
      {isRemovable && (
        <Link label={`Remove ${name}`} onClick={() => send({ type: "removeArm", arm: name })}>
          ✕
        </Link>
      )}
    </div>
  );
}

function Stages({ arm, task, isEditable }: { arm: Arm; task: Task; isEditable: boolean }) {
  return (
    <ul class="stages">
      {arm.stages.map(({ stage, prompt, model, hasImage }) => (
        <li>
          <Link
            title={`Edit the ${stage} prompt`}
            onClick={() => send({ type: "openFile", kind: "prompt", name: prompt })}
          >
            {prompt}.prompt
          </Link>
          <span class="muted"> on </span>
          <Link title="Choose another model" onClick={() => send({ type: "chooseModel", arm: arm.name, hasImage })}>
            {model.name}
          </Link>
        </li>
      ))}
      <li class="muted">
        method{" "}
        <Link
          title="Edit the pipeline"
          onClick={() => send({ type: "openFile", kind: "pipeline", name: arm.pipeline.name })}
        >
          {arm.pipeline.name}
        </Link>
        {arm.gatherCount && `, one vote on ${arm.gatherCount} reads`}
        {arm.blank && ", sees a blank picture"}
        {arm.spec.view && `, with ${describeView(arm.spec.view)}`}
        {arm.spec.examples && `, after ${formatCount(arm.spec.examples.perClass, "example")} of each class`}
        {arm.rationale && isEditable && (
          <>
            {" "}
            · rationale <Link onClick={() => send({ type: "chooseRationale" })}>{arm.rationale}</Link>
          </>
        )}
      </li>
      {task.kind === "question" && (
        <li class="answerer muted">
          {describeAnswerer(arm)}{" "}
          {isEditable && <Link onClick={() => send({ type: "chooseSpecialist" })}>Change…</Link>}
        </li>
      )}
    </ul>
  );
}

interface ChangeProps extends EarlierArm {
  task: Task;
  earlier: EarlierArm;
  onShowFlips: () => void;
}

function Change({ task, arm, reads, seed, earlier, onShowFlips }: ChangeProps) {
  const { shares, flipCount, pairCount, p } = compareReads(earlier.reads, reads, summarizeReads(task, reads).target);
  const isSameVersion = arm.version === earlier.arm.version;
  const describeFiles = ({ stages, pipeline, specialist }: Arm) =>
    JSON.stringify([stages.map(({ text, model }) => [text, model.digest]), pipeline.text, specialist?.id]);
  return (
    <section class="change" aria-label="Before and after">
      <div class="row">
        <strong>
          {shares
            ? `Before ${formatPercent(shares.before)}, now ${formatPercent(shares.after)} (${formatPoints(shares.after - shares.before)})`
            : "Before and after"}
        </strong>
        <Link label="Hide the earlier result" onClick={() => send({ type: "dismissPrevious" })}>
          ✕
        </Link>
      </div>
      {pairCount > 0 && (
        <p>
          {flipCount === 0 ? (
            "No vote flipped"
          ) : (
            <Link onClick={onShowFlips}>{formatCount(flipCount, "vote")} flipped</Link>
          )}{" "}
          of {pairCount}. {isSameVersion ? "Only the seed changed, so this is sampling noise." : describeNoise(p)}
        </p>
      )}
      {earlier.seed !== seed && (
        <p>
          The seed went from {earlier.seed} to {seed}.
        </p>
      )}
      {describeFiles(arm) === describeFiles(earlier.arm) ? (
        !isSameVersion && <p>The picture or the task changed.</p>
      ) : (
        <details open>
          <summary>What changed</summary>
          <ArmDiff before={earlier.arm} after={arm} />
        </details>
      )}
    </section>
  );
}

interface ArmColumnProps {
  run: ShownRun;
  armIndex: number;
  previous: ShownRun | null;
  marks?: Annotations["marks"];
}

export function ArmColumn({ run, armIndex, previous, marks }: ArmColumnProps) {
  const [chosenFilter, setFilter] = useState<Filter>();
  const { task, arms, seed } = run.record;
  const arm = arms[armIndex]!;
  const reads = run.reads[armIndex]!;
  const earlier = findEarlierArm(run, previous, arm);
  const filter = chosenFilter === "flipped" && !earlier ? undefined : chosenFilter;
  const { verdict, score, interval, softScore, target, pending } = summarizeReads(task, reads);
  const shared = { task, reads, before: earlier?.reads, getColor: createPalette(task, run.reads.flat()) };
  return (
    <section class="arm" aria-label={arm.name}>
      <ArmTitle name={arm.name} isRemovable={arms.length > 1} />
      <Stages arm={arm} task={task} isEditable={armIndex === 0} />
      <div>
        <p class="verdict">{score === null && pending > 0 ? "No votes yet" : verdict}</p>
        <p class="share muted">
          {score !== null &&
            `${getVoteName(task, target)} ${formatPercent(score)} (95% interval ${interval!.map(formatPercent).join(" to ")})`}
          {softScore !== null && (
            <span title="The mean probability that the model gave this class"> · soft {formatPercent(softScore)}</span>
          )}
        </p>
        {reads[0]!.slabs && <p class="slabs">{reads[0]!.slabs.summary}</p>}
      </div>
      <div class="plots">
        <Histogram {...shared} filter={filter} onFilter={setFilter} />
        {reads.length > 1 && task.kind !== "multilabel" && <RunningShare {...shared} target={target} />}
      </div>
      <div>
        {earlier && (
          <Change
            task={task}
            arm={arm}
            reads={reads}
            seed={seed}
            earlier={earlier}
            onShowFlips={() => setFilter("flipped")}
          />
        )}
      </div>
      <ReadList {...shared} arm={arm} filter={filter} marks={marks} onFilter={setFilter} />
    </section>
  );
}
