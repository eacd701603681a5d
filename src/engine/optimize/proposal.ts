import type { Proposal } from "./types";

const FRONT_MATTER = /^\uFEFF?---[ \t]*\r?\n(?:[\s\S]*?\n)?---[ \t]*\r?\n/;
const LEADING_MEDIA = /^(?:\s*\{\{media [^}]*\}\})*\s*/;
const PREFILL = /\{\{role "model"\}\}(?![\s\S]*\{\{role )/;
const TAG = /\{\{[^{}]*\}\}/g;

/**
 * Splits a `.prompt` file into the `text` that the proposer edits, and the parts that it never sees: the front matter
 * and leading images before it, and the model's prefill after it.
 */
export function splitPromptFile(file: string): { prefix: string; text: string; suffix: string } {
  const bodyStart = FRONT_MATTER.exec(file)?.[0].length ?? 0;
  const textStart = bodyStart + LEADING_MEDIA.exec(file.slice(bodyStart))![0].length;
  const rest = file.slice(textStart);
  const text = rest.slice(0, PREFILL.exec(rest)?.index).trimEnd();
  return { prefix: file.slice(0, textStart), text, suffix: rest.slice(text.length) };
}

const normalizeTag = (tag: string) => tag.replace(/(?<=\{\{)[~\s]+|[~\s]+(?=\}\})/g, "");

/** Appends the closing tag if `reply` has an opening one and no closing one. */
export const closeProposal = (reply: string) =>
  /<\s*new_prompt\s*>/i.test(reply) && !/<\s*\/\s*new_prompt/i.test(reply) ? `${reply}</new_prompt>` : reply;

/** Builds a `.prompt` file from the proposer's `reply` and the file `parentFile` that it was asked to improve. */
export function parseProposal(reply: string, parentFile: string): Proposal {
  // The renderer puts a space after the "<" of a tag in a value, and a model may imitate that.
  const block = [
    ...reply.matchAll(/<\s*new_prompt\s*>((?:(?!<\s*new_prompt\s*>)[\s\S])*?)<\s*\/\s*new_prompt\s*>/gi),
  ].at(-1);
  if (!block) return { prompt: reply, error: "The reply has no complete <new_prompt> block." };
  const text = block[1]!
    .trim()
    .replace(/^```\w*\r?\n([\s\S]*)```$/, "$1")
    .trim();
  if (text === "") return { prompt: reply, error: "The reply's <new_prompt> block is empty." };

  const parent = splitPromptFile(parentFile);
  const prompt = parent.prefix + text + parent.suffix;
  if (FRONT_MATTER.test(text)) return { prompt, error: "The proposed text has front matter of its own." };
  const tags = new Set(text.match(TAG)?.map(normalizeTag));
  const missing = parent.text.match(TAG)?.find((tag) => !tags.has(normalizeTag(tag)));
  return missing ? { prompt, error: `The proposed text lacks ${missing}.` } : { prompt };
}

export interface ErrorExample {
  /** What the stage was given, such as a description. Omitted for a stage that sees only the image. */
  input?: string;
  /** The stage's reply in one wrong read. */
  output: string;
  predicted: string;
  expected: string;
}

/** Keeps four errors and the prompt within the proposer's context. */
const MAX_FIELD_LENGTH = 1200;

function truncateField(text: string): string {
  const line = text.replace(/\s+/g, " ").trim();
  return line.length > MAX_FIELD_LENGTH ? `${line.slice(0, MAX_FIELD_LENGTH)}…` : line;
}

/** The value of `{{errors}}` in the proposer's prompt. */
export function formatErrors(examples: readonly ErrorExample[]): string {
  return examples
    .map(({ input, output, predicted, expected }, index) =>
      [
        `Case ${index + 1}`,
        ...(input === undefined ? [] : [`Input: ${truncateField(input)}`]),
        `The model wrote: ${truncateField(output)}`,
        `Resulting answer: ${predicted}`,
        `Correct answer: ${expected}`,
      ].join("\n"),
    )
    .join("\n\n");
}
