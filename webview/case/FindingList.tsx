import { useState } from "preact/hooks";
import { createDescriptionGetter } from "../../src/core/description";
import { FindingCounter } from "../../src/core/findings/counter";
import { extractFindings } from "../../src/core/findings/extract";
import { isDisease } from "../../src/core/findings/study";
import { formatPercent } from "../../src/core/format";
import type { Read } from "../../src/core/read";
import type { Arm } from "../../src/core/run";
import type { Task } from "../../src/core/task";
import { Link } from "../components/common";

const INITIAL_FINDING_COUNT = 5;

/** Counts the findings of one arm's finished reads of one case. */
export function countFindings(task: Task, arm: Arm, reads: readonly Read[]): FindingCounter {
  const getDescription = createDescriptionGetter(arm);
  const counter = new FindingCounter();
  for (const read of reads) {
    const text = read.status === "done" ? getDescription(read) : "";
    if (text === "") continue;
    counter.addRead(extractFindings(text, task.words), {
      caseIndex: 0,
      readIndex: read.index,
      isPositiveVote: isDisease(task, read.vote),
      isPositiveCase: null,
    });
  }
  return counter;
}

interface FindingListProps {
  counter: FindingCounter;
  selectedName?: string;
  onSelect: (name: string | undefined) => void;
}

export function FindingList({ counter, selectedName, onSelect }: FindingListProps) {
  const [maxCount, setMaxCount] = useState(INITIAL_FINDING_COUNT);
  const { totals, findings } = counter.getSummary();
  const reported = findings.filter(({ counts }) => counts.reads > 0);
  if (reported.length === 0) return null;
  const hasVotes = totals.positiveVotes + totals.negativeVotes > 0;
  const formatShare = (share: number | null) => (share === null ? "–" : formatPercent(share));
  return (
    <div class="finding-list" role="group" aria-label="Findings. Choose one to see its reads.">
      <div class="muted">
        <span>Finding</span>
        <span>Reads</span>
        <span title="The share of disease votes among the reads that report the finding, and among the others">
          {hasVotes && "Disease votes, with / without"}
        </span>
      </div>
      {reported.slice(0, maxCount).map(({ name, counts, voteShareWith, voteShareWithout }) => (
        <button
          key={name}
          type="button"
          aria-pressed={name === selectedName}
          onClick={() => onSelect(name === selectedName ? undefined : name)}
        >
          <span class="link">{name}</span>
          <span>
            {counts.reads} of {totals.reads}
          </span>
          <span>{hasVotes && `${formatShare(voteShareWith)} / ${formatShare(voteShareWithout)}`}</span>
        </button>
      ))}
      {reported.length > maxCount && (
        <Link onClick={() => setMaxCount(Infinity)}>{reported.length - maxCount} more</Link>
      )}
    </div>
  );
}
