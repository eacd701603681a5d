import { createInterface } from "node:readline/promises";
import { SingleBar } from "cli-progress";
import { sanitizeText } from "../figures/format";
import { formatBytes } from "../index";

const sanitize = (text: string) => text.split("\n").map(sanitizeText).join("\n");

/** The result, on standard output. Control characters from models and file names never reach the terminal. */
export const print = (text: string) => void process.stdout.write(`${sanitize(text)}\n`);

/** Everything but the result. */
export const printStderr = (text: string) => void process.stderr.write(`${sanitize(text)}\n`);

export function printJson(value: unknown): void {
  // JSON.stringify escapes the C0 controls, but not these.
  const escape = (character: string) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  process.stdout.write(`${JSON.stringify(value, null, 2).replace(/[\x7f-\x9f\p{Bidi_Control}]/gu, escape)}\n`);
}

export const printResult = ({ json }: { json?: boolean }, value: object, text: string) =>
  json ? printJson(value) : print(text);

export function printWarnings(warnings: readonly string[]): void {
  for (const warning of warnings) printStderr(`Warning: ${warning}`);
}

/** Asks only where someone can answer; in a script the answer is no. */
export async function confirm(question: string): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  try {
    return /^y/i.test(await terminal.question(`${sanitize(question)} [y/N] `));
  } finally {
    terminal.close();
  }
}

/** A bar that appears with its first update. In a log file it is one line every half minute. */
function createLazyBar() {
  let bar: SingleBar | undefined;
  return {
    update: (value: number, total: number, text: string) => {
      if (!bar) {
        const format = "{bar} {percentage}%  {text}";
        const glyphs = { barCompleteChar: "█", barIncompleteChar: "░", barsize: 24 };
        bar = new SingleBar({ format, ...glyphs, clearOnComplete: true, noTTYOutput: true, notTTYSchedule: 30_000 });
        bar.start(total, value, { text: sanitizeText(text) });
      }
      bar.setTotal(total);
      bar.update(value, { text: sanitizeText(text) });
    },
    stop: () => bar?.stop(),
  };
}

export function withBar<T>(work: (show: (value: number, total: number, text: string) => void) => Promise<T>) {
  const bar = createLazyBar();
  return work(bar.update).finally(bar.stop);
}

export function withDownloadBar<T>(work: (show: (bytes: number, total: number | null) => void) => Promise<T>) {
  return withBar((show) =>
    work((bytes, total) =>
      show(bytes, total ?? bytes, total ? `${formatBytes(bytes)} of ${formatBytes(total)}` : formatBytes(bytes)),
    ),
  );
}
