// Reading a volume slab by slab, with the highest score counting.

import { binarizeVotes, getFindingVotes } from "../../core/binary-votes";
import { formatCount } from "../../core/format";
import { collectVotes, NO_VOTE, type Read } from "../../core/read";
import { tallyVotes } from "../../core/tally";
import type { Task } from "../../core/task";
import { formatList } from "../datasets/text";
import type { ImageRef } from "../store/images";

/** The images of each slab. One that belongs to no slab, such as a scout view, goes with each. */
export function splitSlabs(images: ImageRef[]): ImageRef[][] {
  const slabCount = Math.max(1, ...images.map(({ info }) => info.slab?.count ?? 1));
  return Array.from({ length: slabCount }, (_, index) =>
    images.filter(({ info: { slab } }) => !slab || slab.number === Math.min(index + 1, slab.count)),
  );
}

/** Each of the task's scores on one slab, with the soft score to break ties; -1 without a valid vote. */
function scoreSlab(task: Task, reads: Read[]): [number, number][] {
  const votes = collectVotes(reads);
  const binaryVotes =
    task.kind === "multilabel"
      ? task.classes.map((_, index) => getFindingVotes(votes, index))
      : [binarizeVotes(task, votes)];
  return binaryVotes.map((each) => tallyVotes(each, 2)).map(({ shares, soft }) => [shares?.[1] ?? -1, soft?.[1] ?? 0]);
}

/** The reads of the slab with the highest score. For a multilabel task, each finding comes from its own highest slab. */
export function selectSlabReads(task: Task, slabs: ImageRef[][], readsBySlab: Read[][]): Read[] {
  const scores = readsBySlab.map((reads) => scoreSlab(task, reads));
  const winners = scores[0]!.map(
    (_, target) =>
      [...scores.keys()].sort(
        (a, b) => scores[b]![target]![0] - scores[a]![target]![0] || scores[b]![target]![1] - scores[a]![target]![1],
      )[0]!,
  );
  const distinct = [...new Set(winners)].sort((a, b) => a - b);
  const describeSlab = (slab: number) => {
    const frames = slabs[slab]!.flatMap(({ info }) => (info.slab ? info.frame : []));
    const findings =
      task.kind === "multilabel"
        ? ` for ${formatList(
            task.classes.filter((_, index) => winners[index] === slab),
            Infinity,
          )}`
        : "";
    return `Slab ${slab + 1} of ${slabs.length} (slices ${frames[0]} to ${frames.at(-1)}) scored highest${findings}.`;
  };
  const unscoredCount = scores.filter((each) => each.every(([share]) => share < 0)).length;
  const summary = [
    ...distinct.map(describeSlab),
    ...(unscoredCount > 0 ? [`${formatCount(unscoredCount, "slab")} gave no valid vote.`] : []),
  ].join(" ");
  return readsBySlab[distinct[0]!]!.map((read, index): Read => {
    const located = { ...read, slabs: { numbers: distinct.map((slab) => slab + 1), summary } };
    if (distinct.length === 1) return located;
    const sources = winners.map((slab) => readsBySlab[slab]![index]!);
    const steps = distinct.flatMap((slab) =>
      readsBySlab[slab]![index]!.steps.map((step) => ({
        ...step,
        label: [`slab ${slab + 1}`, step.label].filter(Boolean).join(": "),
      })),
    );
    const vote = sources.map((source, finding) => (source.vote as number[] | null)?.[finding] ?? NO_VOTE.invalid);
    return { ...located, steps, vote, soft: sources.map(({ soft }, finding) => soft?.[finding] ?? NO_VOTE.invalid) };
  });
}
