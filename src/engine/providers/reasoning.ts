import { DEFAULT_THINKING_TOKENS } from "../../core/model";
import { withPrefill } from "./messages";
import type { ChatRequest, FreshReply } from "./server";
import { findClosingMarker, splitThoughts } from "./thoughts";

export type SendRequest = (request: ChatRequest, onText: (text: string) => void) => Promise<FreshReply>;

/** A continuation restarts the sampler, so it needs a seed that neither its earlier parts nor other reads use. */
const SEED_STRIDE = 1_000_003;

/**
 * Requests a reply whose reasoning counts against `thinkingTokens`, and whose answer alone counts against
 * `maxOutputTokens`. A model may reason without being asked, so the first request is the plain one. If reasoning used up
 * its limit, the reply is continued; reasoning that is still open after `thinkingTokens` is closed for the model.
 */
export async function requestWithThinkingBudget(
  request: ChatRequest,
  send: SendRequest,
  canPrefill: () => Promise<boolean>,
): Promise<FreshReply> {
  const { maxOutputTokens, think, thinkingTokens = DEFAULT_THINKING_TOKENS } = request.sampling;
  /** The reply's length after each streamed piece, which is one token. */
  const pieceEnds = new Set<number>();
  const sendLimited = (part: ChatRequest, tokenLimit: number) =>
    send({ ...part, sampling: { ...part.sampling, maxOutputTokens: tokenLimit } }, (text) =>
      pieceEnds.add(text.length),
    );

  let reply = await sendLimited(request, maxOutputTokens + (think ? thinkingTokens : 0));
  if (reply.finish !== "length" || !splitThoughts(reply).hasReasoning) return reply;
  if (think) return { ...reply, thinkingTokens };
  // Reasoning that the server returns apart from the text has lost its markers, and cannot be continued.
  if (reply.thinking || !(await canPrefill()))
    return { ...(await sendLimited(request, maxOutputTokens + thinkingTokens)), thinkingTokens };

  let spentTokens = maxOutputTokens;
  let isReasoningCut = false;
  for (let step = 1; reply.finish === "length"; step++) {
    const { unfinished, answerOffset } = splitThoughts(reply);
    let prefill = reply.text;
    let tokenLimit = maxOutputTokens;
    if (!unfinished) tokenLimit -= [...pieceEnds].filter((end) => end > answerOffset).length;
    else if (spentTokens < thinkingTokens) tokenLimit = Math.min(tokenLimit, thinkingTokens - spentTokens);
    else {
      prefill += findClosingMarker(prefill);
      isReasoningCut = true;
    }
    if (tokenLimit <= 0) break;
    const seed = (request.seed + step * SEED_STRIDE) % 2 ** 31;
    reply = await sendLimited({ ...withPrefill(request, prefill), seed }, tokenLimit);
    spentTokens += tokenLimit;
    // This request had all the tokens that the answer has left.
    if (!unfinished || isReasoningCut) break;
  }
  return { ...reply, thinkingTokens, ...(isReasoningCut && { isReasoningCut }) };
}
