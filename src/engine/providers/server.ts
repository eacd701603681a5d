import * as z from "zod";
import type { ModelRef, Sampling } from "../../core/model";

export interface Message {
  role: "system" | "user" | "assistant";
  text: string;
  /** `index` refers to the request's `images`, and `offset` is the image's position in `text`. */
  images: { index: number; offset: number }[];
}

/** The syntax of a short answer in a reply, by which a provider stops early and finds the log-probabilities. */
export interface AnswerFormat {
  /** The prefill suffix that opens an answer. */
  opening: string;
  /** The index of the character that closes the answer in the text after `opening`, or -1. */
  findEnd(continuation: string): number;
  /** Whether the text after `opening` is a whole answer, so that the rest of the reply can be dropped. */
  isComplete(continuation: string): boolean;
  /** The offset, in a reply's whole text, of the character whose token's log-probabilities are returned. */
  findDecisionOffset(text: string): number | undefined;
}

export interface ChatRequest {
  model: ModelInfo;
  /** A last assistant message is the prefill. */
  messages: Message[];
  /** PNGs in base64. */
  images: string[];
  sampling: Sampling;
  seed: number;
  /** A JSON Schema that constrains the reply. */
  schema?: Record<string, unknown>;
  /** If present, log-probabilities are requested, and a reply stops where the answer that its prefill opened ends. */
  answerFormat?: AnswerFormat;
  /** Only the log-probabilities of the reply's first token are needed. */
  peek?: true;
}

export interface ChatHooks {
  signal: AbortSignal;
  /** Other calls are sent meanwhile, and may push this one's prompt out of the server's cache. */
  shared: boolean;
  /** Gets all the text so far, first when the first token arrives. */
  onText(text: string): void;
}

export const ModelReply = z.object({
  /** All that the model wrote, including the prefill. */
  text: z.string(),
  /** Reasoning that the server returned apart from the text. */
  thinking: z.string().optional(),
  finish: z.enum(["stop", "length", "repetition"]),
  /** The thinking budget in force. Set only where reasoning exhausted the first request's token limit. */
  thinkingTokens: z.int().optional(),
  /** The reasoning was closed at `thinkingTokens`, and the answer follows it. */
  isReasoningCut: z.boolean().optional(),
  /** The likeliest tokens, with their log-probabilities, at the offset that `findDecisionOffset` gives. */
  alternatives: z.array(z.tuple([z.string(), z.number()])).optional(),
});
export type ModelReply = z.infer<typeof ModelReply>;

/** With `beforeDecision`, the alternatives are yet to be had, by a request that peeks at what follows that text. */
export type FreshReply = ModelReply & { beforeDecision?: string };

export interface ModelListing extends ModelRef {
  bytes: number;
}

export interface ModelInfo extends ModelListing {
  vision: boolean;
  families: string[];
  modelInfo: Record<string, unknown>;
  /** The metadata of its vision encoder, where that is a separate file. */
  projectorInfo?: Record<string, unknown>;
  modelfile: string;
}

export interface LoadedModel {
  name: string;
  digest: string;
  bytes: number;
  /** From 0, all on the CPU, to 1, all on the GPU. */
  gpuShare: number;
}

/** A model that has two names may be listed under the other. */
export const findLoaded = (loaded: LoadedModel[], { name, digest }: ModelRef) =>
  loaded.find((model) => model.digest === digest || model.name === name);

/** What the rest of the engine knows of a model server. Failures are UserErrors or `TransientError`s. */
export interface ModelServer {
  readonly kind: string;
  readonly url: string;
  getVersion(): Promise<string>;
  /** The models that run on the server itself. */
  listModels(): Promise<ModelListing[]>;
  /** The listed model that a user means by `name`. */
  find(name: string): Promise<ModelListing>;
  getModelInfo(model: ModelListing): Promise<ModelInfo>;
  /** The models in memory; undefined if the server cannot tell. */
  listLoadedModels(): Promise<LoadedModel[] | undefined>;
  /** Whether a last assistant message is continued by the request's model. If not, `chat` leaves it out. */
  canPrefill(request: ChatRequest): Promise<boolean>;
  chat(request: ChatRequest, hooks: ChatHooks): Promise<FreshReply>;
}

/** A retryable failure. `finalError` is reported once `retries` retries have failed too. */
export class TransientError extends Error {
  constructor(
    readonly finalError: Error,
    readonly retries: number,
  ) {
    super(finalError.message, { cause: finalError });
  }
}
