import type { ChatRequest, Message } from "./server";

/** A message's text fragments and the indices of its images, in reading order. */
export function splitMessage({ text, images }: Message): (string | number)[] {
  const parts: (string | number)[] = [];
  let start = 0;
  for (const { index, offset } of images.toSorted((a, b) => a.offset - b.offset)) {
    if (offset > start) parts.push(text.slice(start, offset));
    parts.push(index);
    start = offset;
  }
  return start > 0 && start === text.length ? parts : [...parts, text.slice(start)];
}

/** Whether any image follows text in this message. */
export const isInterleaved = ({ images }: Message) => images.some(({ offset }) => offset > 0);

/** The text of a last assistant message, which the model continues. With `think`, it would prevent the reasoning. */
export function getPrefill({ messages, sampling }: ChatRequest): string {
  const last = messages.at(-1);
  return last?.role === "assistant" && !sampling.think ? last.text : "";
}

/** The same request with `prefill` as its last assistant message; with none if `prefill` is empty. */
export function withPrefill(request: ChatRequest, prefill: string): ChatRequest {
  const messages = request.messages.slice(0, request.messages.at(-1)?.role === "assistant" ? -1 : undefined);
  if (prefill) messages.push({ role: "assistant", text: prefill, images: [] });
  return { ...request, messages };
}

/** Whether the prefill ends with `answerFormat.opening`, so that the reply is only a few tokens long. */
export const opensAnswer = (request: ChatRequest) =>
  request.answerFormat !== undefined && getPrefill(request).endsWith(request.answerFormat.opening);

/** No chat template ends with this text. If a rendered prompt ends with it, prefills are continued. */
export const PREFILL_PROBE = "{";

export const hasImages = ({ images }: ChatRequest) => images.length > 0;
