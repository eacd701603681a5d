import type { Step } from "../../core/read";
import type { ModelReply } from "./server";

/** How open models mark their reasoning: the opening marker, and the closing one. */
const REASONING_MARKERS = [
  // Qwen, DeepSeek, GLM, InternVL and most others
  ["<think>", "</think>"],
  ["<thinking>", "</thinking>"],
  ["<thought>", "</thought>"],
  ["<reasoning>", "</reasoning>"],
  ["<seed:think>", "</seed:think>"],
  // MedGemma
  ["<unused94>", "<unused95>"],
  // Gemma 4
  ["<|channel>", "<channel|>"],
  // gpt-oss
  ["<|channel|>analysis<|message|>", "<|channel|>final<|message|>"],
  // Magistral and Ministral
  ["[THINK]", "[/THINK]"],
  // Kimi-VL
  ["◁think▷", "◁/think▷"],
  // Command A
  ["<|START_THINKING|>", "<|END_THINKING|>"],
  ["<|begin_of_thought|>", "<|end_of_thought|>"],
] as const;

/** Markers around an answer, which are no part of it. */
const ANSWER_MARKERS =
  /<\/?(?:answer|response)>|<\|(?:(?:begin|end)_of_(?:box|solution)|(?:START|END)_(?:RESPONSE|TEXT)|return)\|>/g;

const joinMarkers = (side: 0 | 1) => REASONING_MARKERS.map((pair) => pair[side].replace(/[|[\]]/g, "\\$&")).join("|");
/** The Gemma models name the channel after its marker. */
const OPEN = new RegExp(`(?:${joinMarkers(0)})(?:thought\\b)?`);
const CLOSE = new RegExp(joinMarkers(1));

/** Separates a model's reasoning from its answer. Reasoning that never ends leaves no answer. */
export function splitThoughts({ text, thinking }: Pick<ModelReply, "text" | "thinking">) {
  const parts = text.split(CLOSE);
  const tail = parts.pop()!;
  const unfinished = OPEN.test(tail);
  const thoughts = [thinking ?? "", ...parts, unfinished ? tail : ""]
    .map((part) => part.split(OPEN).at(-1)!.trim())
    .filter(Boolean)
    .join("\n");
  return {
    answer: unfinished ? "" : tail.replace(ANSWER_MARKERS, "").trim(),
    /** The index in `text` that follows the last closing marker. */
    answerOffset: text.length - tail.length,
    thoughts: thoughts || null,
    hasReasoning: unfinished || thoughts !== "",
    unfinished,
  };
}

/** The marker that ends the reasoning which is open in `text`. */
export function findClosingMarker(text: string): string {
  return REASONING_MARKERS.toSorted(([a], [b]) => text.lastIndexOf(b) - text.lastIndexOf(a))[0]![1];
}

/** Explains what the thinking budget did to a reply; null if it did nothing. */
export function describeReasoningLimit(reply: ModelReply): string | null {
  const limit = `${reply.thinkingTokens} tokens (config.thinkingTokens)`;
  if (reply.isReasoningCut) return `The model's reasoning was stopped at ${limit}, and it then answered.`;
  if (reply.thinkingTokens === undefined || reply.finish !== "length" || splitThoughts(reply).answer) return null;
  return `The model gave no answer: its reasoning exceeded ${limit}.`;
}

/** The parts of a reply that a step shows. */
export function readStepText(
  reply: ModelReply & Pick<Step, "experts">,
): Pick<Step, "text" | "thoughts" | "isCut" | "experts"> {
  const { answer, thoughts } = splitThoughts(reply);
  return {
    text: answer,
    thoughts: thoughts ?? undefined,
    isCut: reply.finish === "length" || undefined,
    experts: reply.experts,
  };
}
