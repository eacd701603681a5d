import type { ComponentChildren } from "preact";
import { useEffect, useMemo } from "preact/hooks";
import type { Span } from "../../src/core/findings/highlight";
import { NOT_A_DEVICE } from "../../src/core/format";
import type { Read, Vote } from "../../src/core/read";
import { getVoteName } from "../../src/core/summary";
import type { Task } from "../../src/core/task";

export function Link(props: { title?: string; label?: string; onClick: () => void; children: ComponentChildren }) {
  return (
    <button type="button" class="link" title={props.title} aria-label={props.label} onClick={props.onClick}>
      {props.children}
    </button>
  );
}

/**
 * The CSS class for each vote. The disease is red in every task, and the other classes take the remaining colors in
 * order. An answer keeps its color while the counts change: yes and no by name, others by the read that first gave them.
 */
export function createPalette({ positive, kind }: Task, reads: Read[] = []): (vote: Vote | null) => string {
  const answers = [...new Set(["no", "yes", ...reads.flatMap(({ vote }) => (typeof vote === "string" ? vote : []))])];
  return (vote) => {
    if (typeof vote === "string") return `sr-series-${answers.includes(vote) ? answers.indexOf(vote) % 6 : 2}`;
    if (vote === null) return "no-vote";
    if (Array.isArray(vote)) return `sr-series-${vote.includes(1) ? 1 : 0}`;
    if (kind === "multilabel") return "sr-series-1";
    const rank = positive !== null && vote > positive ? vote - 1 : vote;
    return `sr-series-${vote === positive ? 1 : [0, 2, 3, 4, 5][rank % 5]}`;
  };
}

export function VoteLabel({
  task,
  vote,
  color = createPalette(task)(vote),
  fallback = "no vote",
}: {
  task: Task;
  vote: Vote | null;
  color?: string;
  fallback?: string;
}) {
  return <span class={`vote ${color}`}>{vote === null ? fallback : getVoteName(task, vote)}</span>;
}

/** Text with `spans` marked. They are in order, and do not overlap. */
export function Highlighted({ text, spans }: { text: string; spans: readonly Span[] }) {
  const parts = spans.flatMap(({ start, end }, index) => [
    text.slice(spans[index - 1]?.end ?? 0, start),
    <mark>{text.slice(start, end)}</mark>,
  ]);
  return <>{[...parts, text.slice(spans.at(-1)?.end ?? 0)]}</>;
}

export function useObjectUrl(bytes: Uint8Array<ArrayBuffer> | undefined, type: string): string | undefined {
  const url = useMemo(() => bytes && URL.createObjectURL(new Blob([bytes], { type })), [bytes]);
  useEffect(() => () => url && URL.revokeObjectURL(url), [url]);
  return url;
}

export function Footer() {
  return <footer class="muted">{NOT_A_DEVICE}</footer>;
}
