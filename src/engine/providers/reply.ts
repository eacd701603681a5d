import * as z from "zod";
import { UserError } from "../../core/errors";
import { withPrefill } from "./messages";
import type { ChatRequest, ModelReply } from "./server";

export const Token = z.object({
  token: z.string(),
  // JSON has no minus infinity, so servers write null for a token that cannot occur.
  top_logprobs: z.array(z.object({ token: z.string(), logprob: z.number().nullable() })).nullish(),
});
type Token = z.infer<typeof Token>;

export function createContextError({ sampling }: ChatRequest, cause?: unknown): UserError {
  return new UserError(
    "callFailed",
    `The prompt and its reply do not fit the context of ${sampling.contextTokens} tokens (num_ctx).`,
    "Shorten the prompt, or raise config.contextTokens in its file.",
    { cause },
  );
}

/** Beyond these margins, a server has ignored the token limit. */
const EXTRA_PIECES = 256;
const MAX_TOKEN_LENGTH = 64;

/** Builds a reply from a stream's pieces, for every kind of server. */
export class ReplyBuilder {
  private written = "";
  private thinking = "";
  private readonly tokens: Token[] = [];
  /** Where in `written` each piece begins. */
  private readonly pieceOffsets: number[] = [];
  private lastPiece = "";
  private repeats = 0;
  private pieceCount = 0;

  /** `prefill` is the text of the final assistant message, which the model continues. */
  constructor(
    private readonly prefill: string,
    private readonly request: Pick<ChatRequest, "answerFormat" | "peek" | "sampling">,
  ) {}

  /** Pieces that follow a complete answer are counted, and otherwise ignored. */
  add(content: string, thinking: string, tokens: readonly Token[]): void {
    const { maxOutputTokens } = this.request.sampling;
    const pieceLimit = 2 * maxOutputTokens + EXTRA_PIECES;
    if (++this.pieceCount > pieceLimit || this.written.length + this.thinking.length > MAX_TOKEN_LENGTH * pieceLimit)
      throw new Error(`the reply went on past its limit of ${maxOutputTokens} tokens`);
    if (this.complete) return;
    this.pieceOffsets.push(this.written.length);
    this.written += content;
    this.thinking += thinking;
    this.tokens.push(...tokens);
    const piece = (thinking + content).trim();
    this.repeats = piece === this.lastPiece ? this.repeats + 1 : 0;
    this.lastPiece = piece;
  }

  /** Some servers repeat the prefill in their reply, and others leave it out. */
  private includePrefill(written: string): string {
    return written.trimStart().startsWith(this.prefill) ? written : this.prefill + written;
  }

  get text(): string {
    return this.includePrefill(this.written);
  }

  /** Whether the prefill opened an answer, and the model has closed it. */
  get complete(): boolean {
    const format = this.request.answerFormat;
    if (!format || !this.prefill.endsWith(format.opening)) return false;
    return format.isComplete(this.text.trimStart().slice(this.prefill.length));
  }

  /** Ollama drops the stream after 31 equal tokens in a row, or 101 in current versions. */
  get repeating(): boolean {
    return this.repeats >= 28;
  }

  finish(finish: ModelReply["finish"]): ModelReply {
    let { text } = this;
    if (this.complete) {
      // The token that closes an answer may hold further characters.
      const start = text.indexOf(this.prefill) + this.prefill.length;
      text = text.slice(0, start + this.request.answerFormat!.findEnd(text.slice(start)) + 1);
    }
    return { text, thinking: this.thinking || undefined, finish, alternatives: this.listAlternatives() };
  }

  /** The text up to the piece that holds the decision; undefined if the model wrote none. */
  get beforeDecision(): string | undefined {
    const { text } = this;
    const offset = this.request.answerFormat?.findDecisionOffset(text) ?? -1;
    const prefillLength = text.length - this.written.length;
    const pieceOffset = this.pieceOffsets.findLast((index) => prefillLength + index <= offset);
    return pieceOffset === undefined ? undefined : text.slice(0, prefillLength + pieceOffset);
  }

  private findDecisionToken(): Token | undefined {
    const written = this.tokens.map(({ token }) => token).join("");
    const fullText = this.includePrefill(written);
    const offset = this.request.answerFormat?.findDecisionOffset(fullText) ?? -1;
    let end = fullText.length - written.length;
    return offset < end ? undefined : this.tokens.find(({ token }) => (end += token.length) > offset);
  }

  private listAlternatives(): ModelReply["alternatives"] {
    const token = this.request.peek ? this.tokens[0] : this.findDecisionToken();
    return token?.top_logprobs?.flatMap(({ token, logprob }) => (logprob === null ? [] : [[token, logprob]]));
  }
}

/** Asks for the alternatives that a reply still lacks. The server has all but the last few tokens cached. */
export function createPeekRequest(request: ChatRequest, beforeDecision: string): ChatRequest {
  return { ...withPrefill(request, beforeDecision), sampling: { ...request.sampling, maxOutputTokens: 1 }, peek: true };
}
