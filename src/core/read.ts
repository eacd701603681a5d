/** What a read predicts: a class index, the answer to a question in normal form, or 1, 0 or -1 (no verdict) for each finding. */
export type Vote = number | string | number[];

/** Whether `vote` is for `candidate`, a class index or an answer. */
export const includesVote = (vote: Vote | null, candidate: Vote | null) =>
  Array.isArray(vote) ? vote[candidate as number] === 1 : vote === candidate;

export const isSameVote = (first: Vote | null, second: Vote | null) => String(first) === String(second);

/** One call of a read. */
export interface Step {
  stage: string;
  /** Tells apart the calls of one stage: their classes, or the number of a gathered read. */
  label?: string;
  /** The reply without its reasoning. */
  text: string;
  thoughts?: string;
  /** The reply reached its token limit. */
  isCut?: boolean;
  /** The text was empty, repetitive or a refusal, and later stages did not get it. */
  isDiscarded?: boolean;
  /** What a stage with `choices` chose. */
  choice?: string;
  /** Each expert's weight (Eq. 4), from a specialist that has experts. */
  experts?: number[];
  /** The stored call that the text came from. */
  call?: string;
}

/** One pass of an arm over a case. */
export interface Read {
  index: number;
  status: "pending" | "running" | "done" | "failed";
  steps: Step[];
  vote: Vote | null;
  /** The probability of each class, or of each finding (-1 where it is unknown). */
  soft: number[] | null;
  weight: number | null;
  /** The model refused, or said that it got no image. */
  isRefusal?: boolean;
  /** In a view of slabs: those whose scores count. */
  slabs?: { numbers: number[]; summary: string };
  /** Why there is no vote, or what is unusual about it. */
  note: string | null;
}

export const createRead = (index: number): Read => ({
  index,
  status: "pending",
  steps: [],
  vote: null,
  soft: null,
  weight: null,
  note: null,
});
export const createReads = (readCount: number) => Array.from({ length: readCount }, (_, index) => createRead(index));
export const hasEnded = ({ status }: Read) => status === "done" || status === "failed";

/** Stands in `votes` where a read gave none: its verdict was unreadable, a call failed, or it was not made. */
export const NO_VOTE = { invalid: -1, failed: -2, pending: -3 } as const;

/** One arm's reads of one case, in read order and without their texts. */
export interface Votes<Value = number> {
  /** A vote, or one of `NO_VOTE`. */
  votes: (Value | number)[];
  soft: (number[] | null)[];
  /** Only in an arm with a weighting stage: each read's weight, from 0 to 1. */
  weights?: number[];
  /** Only in a binary form of ordinal votes: how much of each vote is for class 1. */
  credits?: number[];
  /** Only where the arm's images differ from the first arm's. */
  imageHashes?: string[];
  /** The hashes of the examples that the arm showed. */
  exampleHashes?: string[];
  /** How many of the invalid votes were refusals; absent for none. */
  refusalCount?: number;
  /** Each read's first choice and its experts' weights; absent where no read has one. */
  choices?: (string | null)[];
  experts?: (number[] | null)[];
}

export function collectVotes(reads: readonly Read[]): Votes<Vote> {
  const collect = <T>(getValue: (step: Step) => T | undefined) => {
    const values = reads.map(({ steps }) => steps.map(getValue).find((value) => value !== undefined) ?? null);
    return values.some((value) => value !== null) ? values : undefined;
  };
  return {
    votes: reads.map(({ status, vote }) =>
      status === "done" ? (vote ?? NO_VOTE.invalid) : status === "failed" ? NO_VOTE.failed : NO_VOTE.pending,
    ),
    soft: reads.map(({ soft }) => soft),
    weights: reads.some(({ weight }) => weight !== null) ? reads.map(({ weight }) => weight ?? 0) : undefined,
    refusalCount: reads.filter(({ isRefusal }) => isRefusal).length || undefined,
    choices: collect(({ choice }) => choice),
    experts: collect(({ experts }) => experts),
  };
}

export const getReadStatus = (vote: Vote) =>
  vote === NO_VOTE.pending ? "pending" : vote === NO_VOTE.failed ? "failed" : "done";
