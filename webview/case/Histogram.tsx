import { hasEnded, includesVote, isSameVote, type Read, type Vote } from "../../src/core/read";
import { getVoteName, summarizeReads } from "../../src/core/summary";
import type { Task } from "../../src/core/task";

/** A vote (null for the finished reads without one), a finding that reads report, or the votes that changed. */
export type Filter = { vote: Vote | null } | { finding: string } | "flipped" | undefined;

export const getFindingName = (filter: Filter) =>
  typeof filter === "object" && "finding" in filter ? filter.finding : undefined;

/** What the parts of an arm's column share. `before` are the reads before the last change. */
export interface ReadsProps {
  task: Task;
  reads: Read[];
  before?: Read[];
  getColor: (vote: Vote | null) => string;
}

export function hasFlipped(read: Read, before?: Read[]): boolean {
  const earlierVote = before?.[read.index]?.vote ?? null;
  return earlierVote !== null && read.vote !== null && !isSameVote(earlierVote, read.vote);
}

export function matchesFilter(read: Read, filter: Filter, before?: Read[]): boolean {
  if (filter === "flipped") return hasFlipped(read, before);
  return filter === undefined || (hasEnded(read) && "vote" in filter && includesVote(read.vote, filter.vote));
}

export function Histogram({
  task,
  reads,
  before,
  getColor,
  filter,
  onFilter,
}: ReadsProps & { filter: Filter; onFilter: (filter: Filter) => void }) {
  const count = (among: Read[], vote: Vote | null) => among.filter((read) => matchesFilter(read, { vote })).length;
  const allReads = [...reads, ...(before ?? [])];
  const votes = new Set([reads, allReads].flatMap((among) => summarizeReads(task, among).candidates));
  const renderBar = (vote: Vote | null) => {
    const name = vote === null ? "no vote" : getVoteName(task, vote);
    const isPressed = typeof filter === "object" && "vote" in filter && filter.vote === vote;
    const describe = (among: Read[]) => `${count(among, vote)} of ${among.length}`;
    const getStyle = (among: Read[]) => ({ width: `${(100 * count(among, vote)) / among.length}%` });
    const label = `${name}: ${describe(reads)}${before ? `, before ${describe(before)}` : ""}`;
    return (
      <button
        key={vote}
        type="button"
        class={`bar ${getColor(vote)}`}
        aria-pressed={isPressed}
        aria-label={label}
        onClick={() => onFilter(isPressed ? undefined : { vote })}
      >
        <span class="name">{name}</span>
        <span class="track">
          <span class="now" style={getStyle(reads)} />
          {before && <span class="then" style={getStyle(before)} />}
        </span>
        <span class="count">
          {count(reads, vote)}
          {before && <small class="muted"> was {count(before, vote)}</small>}
        </span>
      </button>
    );
  };
  return (
    <div class="histogram" role="group" aria-label="Votes. Choose a bar to see its reads.">
      {[...votes, ...(count(allReads, null) > 0 ? [null] : [])].map(renderBar)}
    </div>
  );
}
