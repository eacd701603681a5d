import { diffWordsWithSpace } from "diff";
import { useMemo } from "preact/hooks";
import { findHighlights, type Span } from "../../src/core/findings/highlight";
import { formatPercent } from "../../src/core/format";
import { hasEnded, type Read } from "../../src/core/read";
import type { Annotations } from "../../src/core/results";
import type { Arm } from "../../src/core/run";
import { describeExperts } from "../../src/core/specialist";
import { getVoteName, listVisibleSteps } from "../../src/core/summary";
import { Highlighted, Link, VoteLabel } from "../components/common";
import { send } from "../host";
import { countFindings, FindingList } from "./FindingList";
import { type Filter, getFindingName, hasFlipped, matchesFilter, type ReadsProps } from "./Histogram";

const STATUS_NAMES = { pending: "waiting", running: "writing…", done: "no vote", failed: "failed" };

function Experts({ weights }: { weights: number[] }) {
  return (
    <p class="experts" title="Each expert's weight, averaged over the text's tokens">
      <span class="weights" aria-hidden>
        {weights.map((weight) => (
          <span style={{ height: `${(100 * weight) / Math.max(...weights)}%` }} />
        ))}
      </span>
      Experts {describeExperts(weights)}
    </p>
  );
}

/** A text that replaces `original`, with what is new in it marked. */
function Revision({ original, text }: { original: string; text: string }) {
  const parts = useMemo(() => diffWordsWithSpace(original, text, { timeout: 100 }), [original, text]);
  return parts?.map(({ value, added, removed }) => (added ? <ins>{value}</ins> : removed ? null : value)) ?? text;
}

function Steps({ arm, read, findSpans }: { arm: Arm; read: Read; findSpans: (text: string) => Span[] }) {
  const steps = listVisibleSteps(arm, read);
  return (
    <dl class={steps.some(({ title }) => title) ? "steps" : ""}>
      {steps.map(({ stage, title, text, choice, isCut, experts, revises }) => (
        <>
          {title && <dt class="muted">{title}</dt>}
          <dd class="rationale" data-stage={stage}>
            {choice ? (
              <span class="choice">{choice}</span>
            ) : revises && hasEnded(read) ? (
              <Revision original={revises} text={text} />
            ) : (
              <Highlighted text={text} spans={findSpans(text)} />
            )}
            {isCut && <span class="tag">cut off</span>}
            {experts && <Experts weights={experts} />}
          </dd>
        </>
      ))}
    </dl>
  );
}

interface ReadListProps extends ReadsProps {
  arm: Arm;
  filter: Filter;
  /** Only reads of a study's case can be marked. */
  marks?: Annotations["marks"];
  onFilter: (filter: Filter) => void;
}

export function ReadList({ task, arm, reads, before, getColor, filter, marks, onFilter }: ReadListProps) {
  const finding = getFindingName(filter);
  const findSpans = (text: string) => findHighlights(text, task.words, finding);
  const counter = useMemo(() => countFindings(task, arm, reads), [task, arm, reads]);
  const isShown = (read: Read) =>
    finding === undefined
      ? read.status !== "pending" && matchesFilter(read, filter, before)
      : counter.getReads(finding).some(({ readIndex }) => readIndex === read.index);
  const shown = reads.filter(isShown);
  const renderRead = (read: Read) => {
    const { index, status, vote, soft, weight, steps, note } = read;
    const mark = marks?.find((each) => each.arm === arm.name && each.read === index)?.mark;
    const thoughts = steps.flatMap((step) => step.thoughts ?? []).join("\n\n");
    return (
      <li key={index} class={`read ${getColor(vote)}`} data-status={status}>
        <div class="row">
          <span>
            <span class="muted number">{index + 1}</span>
            <VoteLabel task={task} vote={vote} color={getColor(vote)} fallback={STATUS_NAMES[status]} />
            {soft && typeof vote === "number" && <span class="muted"> {formatPercent(soft[vote]!)}</span>}
            {weight !== null && <span class="muted"> · weight {weight.toFixed(2)}</span>}
            {hasFlipped(read, before) && <span class="tag">was {getVoteName(task, before![index]!.vote!)}</span>}
          </span>
          {marks && (
            <Link label={`Mark read ${index + 1}`} onClick={() => send({ type: "mark", arm: arm.name, read: index })}>
              {mark ? `⚑ ${mark}` : "Mark"}
            </Link>
          )}
        </div>
        <Steps arm={arm} read={read} findSpans={findSpans} />
        {note && <p class="note">{note}</p>}
        {thoughts && (
          <details>
            <summary>Reasoning</summary>
            <p class="rationale muted">{thoughts}</p>
          </details>
        )}
      </li>
    );
  };
  return (
    <div>
      <FindingList
        counter={counter}
        selectedName={finding}
        onSelect={(name) => onFilter(name === undefined ? undefined : { finding: name })}
      />
      {filter !== undefined && (
        <p class="muted">
          {shown.length} of {reads.length} reads:{" "}
          {filter === "flipped"
            ? filter
            : "finding" in filter
              ? filter.finding
              : filter.vote === null
                ? "no vote"
                : getVoteName(task, filter.vote)}
          . <Link onClick={() => onFilter(undefined)}>Show all</Link>
        </p>
      )}
      <ol class="reads">{shown.map(renderRead)}</ol>
    </div>
  );
}
