// How a run is written to the store, and read back.

import path from "node:path";
import * as z from "zod";
import { ImageSource } from "../../core/image";
import { createRead, getReadStatus, hasEnded, type Read, type Step, type Vote, type Votes } from "../../core/read";
import { type CaseResult, RunRecord, STORE_FORMAT } from "../../core/run";
import { toPortablePath } from "../datasets/files";
import { mapImagePaths } from "../files/paths";
import { readStepText, splitThoughts } from "../providers/thoughts";
import type { Calls } from "./calls";
import type { ReplyIndex } from "./reply-index";

/** Reads the lines of one run. A line is a case's result and then `tailKey`, a long field that most readers skip. */
export interface RunFormat {
  record: RunRecord;
  tailKey: string;
  /** Throws if the line is damaged. */
  parseResult(line: unknown): CaseResult;
  parseReads(tail: unknown, result: CaseResult, getCalls: (armIndex: number) => Calls | undefined): Promise<Read[][]>;
  /** A faster `parseReads`, whose reads have only the steps of `stageIds`, with no note and no reasoning. */
  parseStageTexts?(
    tail: unknown,
    result: CaseResult,
    getReplies: (armIndex: number) => ReplyIndex | undefined,
    stageIds: ReadonlySet<string>,
  ): Read[][];
}

/** A step's text is in its call, unless it has none. */
type StoredRead = Partial<Pick<Read, "isRefusal" | "note" | "slabs">> & {
  steps: (Omit<Step, "text"> & { text?: string })[];
};

// Checking each of a line's votes would take as long as all else that opens a study.
const List = z.custom(Array.isArray);
const Line = z.object({
  index: z.int(),
  id: z.string(),
  images: z.record(z.string(), ImageSource),
  imageHashes: List,
  arms: z.array(z.object({ votes: List, soft: List })),
});

export const RunFile = RunRecord.extend({
  format: z.literal(STORE_FORMAT),
  /** Where the workspace was when the paths were written. */
  workspaceDirectory: z.string(),
});

export function formatLine({ dataDirectory }: RunRecord, { index, id, ...result }: CaseResult, arms: Read[][]) {
  const formatStep = ({ stage, label, call, choice, isDiscarded, text }: Step) => ({
    stage,
    label,
    call,
    choice,
    isDiscarded,
    text: call ? undefined : text,
  });
  const formatRead = (read: Read): StoredRead =>
    hasEnded(read)
      ? {
          steps: read.steps.map(formatStep),
          isRefusal: read.isRefusal,
          slabs: read.slabs,
          note: read.note ?? undefined,
        }
      : { steps: [] };
  const images = mapImagePaths(result.images, (file) => toPortablePath(dataDirectory, file));
  // In this order, a case is found, and its votes are read, without parsing the rest.
  return { index, id, ...result, images, reads: arms.map((reads) => reads.map(formatRead)) };
}

/** A read with the vote that was recorded for it. */
export function applyVote(read: Read, { votes, soft, weights }: Votes<Vote>): Read {
  const vote = votes[read.index]!;
  const hasVote = typeof vote !== "number" || vote >= 0;
  return {
    ...read,
    status: getReadStatus(vote),
    vote: hasVote ? vote : null,
    soft: soft[read.index] ?? null,
    weight: hasVote ? (weights?.[read.index] ?? null) : null,
  };
}

export function createFormat(record: RunRecord): RunFormat {
  return {
    record,
    tailKey: "reads",
    parseResult(line) {
      Line.parse(line);
      const result = line as CaseResult;
      result.images = mapImagePaths(result.images, (file) => path.resolve(record.dataDirectory, file));
      return result;
    },
    parseStageTexts: (tail, { arms }, getReplies, stageIds) =>
      (tail as StoredRead[][]).map((reads, armIndex) => {
        const replies = getReplies(armIndex);
        const restoreStep = ({ stage, label, call, text = "" }: StoredRead["steps"][number]): Step => {
          const reply = call === undefined ? undefined : replies?.resolveReference(call);
          return { stage, label, text: reply ? splitThoughts(reply).answer : text };
        };
        return reads.map(({ steps }, index) => {
          const read = createRead(index);
          read.steps = steps.filter(({ stage }) => stageIds.has(stage)).map(restoreStep);
          return applyVote(read, arms[armIndex]!);
        });
      }),
    parseReads(tail, { arms }, getCalls) {
      const restoreStep = (step: StoredRead["steps"][number], calls?: Calls): Step => {
        const reply = step.call === undefined ? undefined : calls?.resolveReference(step.call);
        return { text: "", ...step, ...(reply && readStepText(reply)) };
      };
      const restoreRead = (
        { steps, isRefusal, slabs, note = null }: StoredRead,
        index: number,
        calls?: Calls,
      ): Read => ({
        ...createRead(index),
        steps: steps.map((step) => restoreStep(step, calls)),
        isRefusal,
        slabs,
        note,
      });
      return Promise.resolve(
        (tail as StoredRead[][]).map((reads, armIndex) =>
          reads.map((read, index) => applyVote(restoreRead(read, index, getCalls(armIndex)), arms[armIndex]!)),
        ),
      );
    },
  };
}
