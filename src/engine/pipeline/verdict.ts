import { BOX_OPENING, findClosingBrace, listBoxes } from "../../core/box";
import type { Vote } from "../../core/read";
import type { AnswerFormat, ModelReply } from "../providers/server";
import { splitThoughts } from "../providers/thoughts";

export interface Verdict {
  vote: Vote | null;
  soft: number[] | null;
  note: string | null;
}

/** No verdict is longer; the bound keeps the scan of a streamed reply linear. */
const MAX_BOX = 400;

/** Tells a provider where a boxed answer ends, and which token decides it. */
export const BOX_FORMAT: AnswerFormat = {
  opening: "\\boxed{",
  findEnd: (continuation) => findClosingBrace(continuation, MAX_BOX),
  isComplete: (continuation) => findClosingBrace(continuation, MAX_BOX) >= 0 && !/\\boxed|</.test(continuation),
  findDecisionOffset(text) {
    const tail = text.split(BOX_OPENING).at(-1)!;
    const digit = (tail === text ? /^\W{0,9}\d\W*$/ : /^[^\d}]*\d/).exec(tail);
    return digit ? text.length - tail.length + digit[0].search(/\d/) : undefined;
  },
};

export const createNoVote = (note: string): Verdict => ({ vote: null, soft: null, note });

const stripMarkup = (text: string) =>
  text
    .replace(/\\[a-z]+|\\[ ,;:!]|[{}$*_`"'()[\]:~]/gi, " ")
    .replace(/\s+/g, " ")
    .trim()
    .toLowerCase();

/** The class that a box names: by number, by its exact name, or by both if they agree. */
function parseClass(content: string, classes: readonly string[]): number | null {
  if (content.length > MAX_BOX || /\\(?:neg|lnot|not|ne|neq|lt|gt|le|ge|pm|sqrt|frac)\b/.test(content)) return null;
  const text = stripMarkup(content).replace(/ ?\.$/, "");
  const byNumber = classes.findIndex((name, index) => text === `${index}` || text === `${index} ${stripMarkup(name)}`);
  const index =
    byNumber >= 0 ? byNumber : classes.findIndex((name) => text === stripMarkup(name) && /\p{L}/u.test(text));
  return index < 0 ? null : index;
}

/**
 * The classes' probabilities, from the alternatives to the verdict's token. A class whose digit is not listed has an
 * unknown probability, so the result is null unless that can move it by less than 0.001.
 */
function computeSoftVote(alternatives: ModelReply["alternatives"], classCount: number): number[] | null {
  if (!alternatives || classCount > 10) return null;
  const masses = new Array<number>(classCount).fill(0);
  for (const [token, logprob] of alternatives) {
    const digit = Number(/^[\s{]*(\d)[\s}.]*$/.exec(token)?.[1]);
    if (digit < classCount) masses[digit]! += Math.exp(logprob);
  }
  const total = masses.reduce((sum, mass) => sum + mass);
  const smallestMass = Math.exp(Math.min(...alternatives.map(([, logprob]) => logprob)));
  const unlistedCount = masses.filter((mass) => mass === 0).length;
  return total > 0 && unlistedCount * smallestMass < total / 1000 ? masses.map((mass) => mass / total) : null;
}

export const REPETITION_NOTE = "The model got stuck repeating itself.";

/** Parses a reply's last box. Whatever is cut off, empty or unreadable is no vote. */
export function parseVerdict(reply: ModelReply, classes: readonly string[]): Verdict {
  const { answer, unfinished } = splitThoughts(reply);
  if (reply.finish === "repetition") return createNoVote(REPETITION_NOTE);
  if (unfinished) return createNoVote("The model's reasoning never ended.");
  if (answer === "") return createNoVote("The reply is empty.");
  const boxes = listBoxes(answer);
  const last = boxes.at(-1);
  if (!last?.isClosed && reply.finish === "length") return createNoVote("The reply was cut off before its verdict.");
  const vote = parseClass(last?.content ?? answer, classes);
  if (vote === null) return createNoVote(last ? "The box holds none of the classes." : "The reply has no box.");
  const hasConflict = boxes.some(
    ({ content, isClosed }) => isClosed && (parseClass(content, classes) ?? vote) !== vote,
  );
  return {
    vote,
    soft: computeSoftVote(reply.alternatives, classes.length),
    note: hasConflict ? "The reply holds boxes that disagree; the last one counts." : null,
  };
}
