import { listBoxes } from "./box";

const YES_NO = ["yes", "no"];

/** The form in which answers are compared: lower case, without punctuation or a leading article. */
export function normalizeAnswer(text: string): string {
  const words = text
    .normalize("NFKC")
    .toLowerCase()
    .replace(/['’]/g, "")
    // A sign that changes the meaning stays: "2.5", "<5", "-20", "CD20+".
    .match(/(?:(?<![\p{L}\p{N}])-(?=\d))?(?:[\p{L}\p{M}\p{N}]|(?<=\d)\.(?=\d))+|[<>≤≥+%]/gu);
  return (words ?? []).join(" ").replace(/^(?:(?:the|an?) )+(?=[\p{L}\p{N}])/u, "");
}

export const isYesOrNo = (answer: string) => YES_NO.includes(normalizeAnswer(answer));

const ASKS_WHETHER =
  /^(?:is|are|was|were|do|does|did|can|could|has|have|had|would|will|should|may|might|must|any|anything)(?:nt)? /;

/** What a closed question offers, from its wording alone: yes and no, or nothing that is known for sure. */
export function inferOptions(question: string): string[] {
  if (/\b(?:or|vs|versus)\b/i.test(question)) return [];
  const clauses = [question, question.slice(question.lastIndexOf(",") + 1)].map(normalizeAnswer);
  const asksWhich = /^(?:what|which|where|when|who|why|how)\b|^(?:\w+ )you (?:tell|say|name|describe)\b/;
  return !asksWhich.test(clauses[0]!) && clauses.some((clause) => ASKS_WHETHER.test(clause)) ? [...YES_NO] : [];
}

/** The words that state the answer, without LaTeX, Markdown or an announcement such as "The answer is". */
function extractStatement(reply: string): string {
  const box = listBoxes(reply).at(-1);
  return (box ? (box.isClosed ? box.content : "") : reply)
    .replace(/\\(?:neg|lnot)\b/g, " not ")
    .replace(/\\times\b/g, "x")
    .replace(/\\[a-z]+|\\[ ,;:!()[\]]|[{}$*_`~]/gi, " ")
    .replace(/[^\S\n]+/g, " ")
    .split(/\banswer(?: is\b ?:?| ?:)/i)
    .at(-1)!
    .trim();
}

/** A yes or no that opens the statement and stands by itself, as in "Yes, a nodule" but not "No contrast". */
function parseYesOrNo(said: string): string | undefined {
  const [, word, rest = ""] = /^["'“([ ]{0,3}(yes|no)\b(.*)/is.exec(said) ?? [];
  const alone = /^ ?(?:$|[\n,.;:!"'”()\]–—]|- |(?:it|there|this|they|the)\b)/i.test(rest);
  const both = /^\W*(?:(?:and|or|but)\W+)?(yes|no) ?(?:$|[^\w ])/i.exec(rest)?.[1];
  return word && alone && (both ?? word).toLowerCase() === word.toLowerCase() ? word.toLowerCase() : undefined;
}

const FILLER = /^(?:an?|any|the|is|are|of|evidence|signs?|seen|shown|present|visible|in|this|image)$/;

/** "No fracture is seen" denies "Is there a fracture?", while "No heart disease" does not deny "Is the heart normal?". */
function isNegatedQuestion(answer: string, question: string): boolean {
  const denied = /^(?:there (?:is|are) )?no (.+)/
    .exec(answer)?.[1]
    ?.split(" ")
    .filter((word) => !FILLER.test(word));
  const asked = normalizeAnswer(question).split(" ");
  const negative = asked.some((word) => /^(?:no|not|without|free|clear|absent|absence|normal)$/.test(word));
  return !negative && denied !== undefined && denied.length > 0 && denied.every((word) => asked.includes(word));
}

/** The one option that a sentence names in whole words, without denying it. */
function findOption(answer: string, options: string[]): string | null {
  let rest = ` ${answer} `;
  const named = options
    .filter((option) => !YES_NO.includes(option))
    .sort((a, b) => b.length - a.length)
    .filter((option) => rest !== (rest = rest.replaceAll(` ${option} `, " | ")));
  return named.length === 1 && !/ (?:no|not|non|isnt|arent|neither|without|cannot) /.test(rest) ? named[0]! : null;
}

/** A reply's answer in normal form, or null if it is unreadable. */
export function parseAnswer(
  reply: string,
  question: { question: string; closed: boolean; options: string[] },
): string | null {
  const said = extractStatement(reply);
  const answer = normalizeAnswer(said);
  if (answer === "") return null;
  if (!question.closed) return answer;
  const options = question.options.map(normalizeAnswer);
  if (options.includes(answer)) return answer;
  const word =
    parseYesOrNo(said) ?? (options.includes("no") && isNegatedQuestion(answer, question.question) ? "no" : undefined);
  if (options.length === 0) return word ?? (/^(?:yes|no) (?:and |or )?(?:yes|no)$/.test(answer) ? null : answer);
  if (word && options.includes(word)) return word;
  // VQA-RAD gives "maybe" as the right answer to some yes-or-no questions.
  return answer === "maybe" && options.includes("yes") ? answer : findOption(answer, options);
}

export function isCorrectAnswer(answer: string | null, question: { answers: readonly string[] }): boolean {
  return answer !== null && question.answers.some((right) => normalizeAnswer(right) === normalizeAnswer(answer));
}

/** What one read answered. `answer` is null if the reply was unreadable, which never counts as right. */
export interface Answer {
  status: "pending" | "done" | "failed";
  answer: string | null;
}

export interface AnswerTally {
  /** Most votes first; of equals, the answer that came first. */
  counts: [answer: string, count: number][];
  answer: string | null;
  valid: number;
  unreadable: number;
  failed: number;
  pending: number;
}

export function tallyAnswers(reads: readonly Answer[]): AnswerTally {
  const votes = new Map<string, number>();
  const tally = { valid: 0, unreadable: 0, failed: 0, pending: 0 };
  for (const { status, answer } of reads)
    if (status !== "done") tally[status]++;
    else if (answer === null) tally.unreadable++;
    else {
      tally.valid++;
      votes.set(answer, (votes.get(answer) ?? 0) + 1);
    }
  const counts = [...votes].sort((a, b) => b[1] - a[1]);
  return { counts, answer: counts[0]?.[0] ?? null, ...tally };
}
