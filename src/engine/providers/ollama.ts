import type { Ollama } from "ollama/browser";
import * as z from "zod";
import { getErrorMessage, UserError } from "../../core/errors";
import { type Access, Connection, HttpError } from "./http";
import { requireJsonLines } from "./json-lines";
import { getPrefill, hasImages, isInterleaved, opensAnswer, PREFILL_PROBE, withPrefill } from "./messages";
import {
  classifyChatError,
  createCloudModelError,
  createModelChangedError,
  createModelMissingError,
} from "./ollama-errors";
import * as protocol from "./ollama-protocol";
import { createContextError, ReplyBuilder } from "./reply";
import {
  type ChatHooks,
  type ChatRequest,
  type FreshReply,
  type LoadedModel,
  type ModelInfo,
  type ModelListing,
  type ModelServer,
  TransientError,
} from "./server";
import { runStream } from "./stream";
import { isAtLeast } from "./versions";

/** Token limits for an answer of one character, of a short name, and of a few words. */
const BARE_ANSWER_TOKENS = 2;
const NAMED_ANSWER_TOKENS = 8;
const MAX_ANSWER_TOKENS = 32;

/**
 * How a reply is prefilled: as the last message of a chat where the model's template leaves that turn open, and
 * otherwise appended to the rendered prompt of a raw `/api/generate` request.
 */
type PrefillRoute = "chat" | "raw" | "none";

const RENDER_ONLY = { _debug_render_only: true, stream: false } as const;

const isCloudName = (name: string) => /:([^:/]*-)?cloud$/i.test(name.trim());

export class OllamaServer implements ModelServer {
  readonly kind = "ollama";
  private readonly connection: Connection;
  /** The tokens that each model has needed to close an answer, with images and without. */
  private readonly answerTokens = new Map<string, number>();
  private runningListing: Promise<unknown> = Promise.resolve();
  private queuedListing?: Promise<ModelListing[]>;
  private knownVersion?: string;
  private readonly prefillRoutes = new Map<string, Promise<PrefillRoute>>();

  constructor(
    readonly url: string,
    access: Access,
  ) {
    this.connection = new Connection(url, access);
  }

  /** The library takes no signal, so each request gets a client whose `fetch` has one. */
  private async createClient(signal?: AbortSignal): Promise<Ollama> {
    const { Ollama } = await import("ollama/browser");
    return new Ollama({ host: this.url, fetch: this.connection.createFetch(signal, requireJsonLines) });
  }

  /** Without the library, whose loading would be much of a run that the store answers. */
  private requestJson<T>(schema: z.ZodType<T>, route: string, body?: unknown): Promise<T> {
    return this.connection.requestJson("Ollama", schema, `/api/${route}`, body);
  }

  async getVersion(): Promise<string> {
    const { version } = await this.requestJson(z.object({ version: z.string() }), "version");
    if (!isAtLeast(version, "0.17"))
      throw new UserError(
        "ollamaMissing",
        `Ollama ${version} at ${this.url} is too old: Second Read needs 0.17 or later.`,
        "Update it from https://ollama.com/download.",
      );
    return (this.knownVersion = version);
  }

  private async createBody(request: ChatRequest) {
    return protocol.createChatBody(request, this.knownVersion ?? (await this.getVersion()));
  }

  private async listTags() {
    const { models } = await this.requestJson(protocol.Tags, "tags");
    return models.map(({ name, digest, size, remote_host }) => ({
      listing: { name, digest, bytes: size },
      remote: Boolean(remote_host) || isCloudName(name),
    }));
  }

  async listModels(): Promise<ModelListing[]> {
    return (await this.listTags()).filter(({ remote }) => !remote).map(({ listing }) => listing);
  }

  async find(name: string): Promise<ModelListing> {
    if (isCloudName(name)) throw createCloudModelError(name);
    const spellings = [name.toLowerCase(), `${name.toLowerCase()}:latest`];
    const found = (await this.listTags()).find(({ listing }) => spellings.includes(listing.name.toLowerCase()));
    if (!found) throw createModelMissingError(name, this.url);
    if (found.remote) throw createCloudModelError(name);
    return found.listing;
  }

  async getModelInfo(model: ModelListing): Promise<ModelInfo> {
    const shown = await this.requestJson(protocol.Shown, "show", { model: model.name });
    return {
      ...model,
      vision: shown.capabilities.includes("vision"),
      families: shown.details?.families ?? [],
      modelInfo: shown.model_info ?? {},
      projectorInfo: shown.projector_info ?? undefined,
      modelfile: shown.modelfile,
    };
  }

  async listLoadedModels(): Promise<LoadedModel[] | undefined> {
    const running = await this.requestJson(protocol.Running, "ps").catch(() => undefined);
    return running?.models.map(({ name, digest, size, size_vram }) => ({
      name,
      digest,
      bytes: size,
      gpuShare: size_vram / (size || 1),
    }));
  }

  /** Downloads a model, and reports the bytes of all its layers together. */
  async pull(name: string, signal: AbortSignal, onProgress: (bytes: number, total: number) => void): Promise<void> {
    if (isCloudName(name)) throw createCloudModelError(name);
    const layers = new Map<string, { completed?: number; total: number }>();
    try {
      const client = await this.createClient(signal);
      for await (const step of await client.pull({ model: name, stream: true })) {
        if (!step.total) continue;
        const all = [...layers.set(step.digest, step).values()];
        onProgress(
          all.reduce((sum, { completed = 0 }) => sum + completed, 0),
          all.reduce((sum, { total }) => sum + total, 0),
        );
      }
    } catch (cause) {
      signal.throwIfAborted();
      const message = `Ollama could not download "${name}": ${getErrorMessage(cause)}.`;
      throw new UserError("callFailed", message, "Check the model's name and the network, and try again.", { cause });
    }
  }

  /** The prompt that the model's template makes of a chat; undefined if the server does not report it. */
  private async renderPrompt(request: ChatRequest, signal?: AbortSignal): Promise<string | undefined> {
    const body = { ...(await this.createBody(request)), ...RENDER_ONLY };
    const client = await this.createClient(signal);
    return protocol.Rendered.parse(await client.chat(body))._debug_info?.rendered_template;
  }

  private async probePrefillRoute(request: ChatRequest): Promise<PrefillRoute> {
    const messages: ChatRequest["messages"] = [
      { role: "user", text: "Reply.", images: [] },
      { role: "assistant", text: PREFILL_PROBE, images: [] },
    ];
    const prompt = await this.renderPrompt({ ...request, messages });
    if (prompt === undefined) return "none";
    if (prompt.endsWith(PREFILL_PROBE)) return "chat";
    // A gateway in front of Ollama may serve only chats, or apply the template to a raw prompt too.
    const { messages: _messages, ...body } = await this.createBody(request);
    const probe = { ...body, raw: true, prompt, ...RENDER_ONLY };
    const reply = await (await this.createClient()).generate(probe).catch((error: unknown) => {
      if (error instanceof HttpError && error.status < 500) return {};
      throw error;
    });
    return protocol.Rendered.parse(reply)._debug_info?.rendered_template === prompt ? "raw" : "none";
  }

  private getPrefillRoute(request: ChatRequest): Promise<PrefillRoute> {
    const { digest } = request.model;
    let route = this.prefillRoutes.get(digest);
    if (!route) {
      route = this.probePrefillRoute(request);
      this.prefillRoutes.set(digest, route);
      route.catch(() => this.prefillRoutes.delete(digest));
    }
    return route;
  }

  async canPrefill(request: ChatRequest): Promise<boolean> {
    // If the probe fails, the next request meets the same failure and reports it.
    return (await this.getPrefillRoute(request).catch(() => "chat")) !== "none";
  }

  async chat(request: ChatRequest, hooks: ChatHooks): Promise<FreshReply> {
    this.knownVersion ??= await this.getVersion();
    const isShort = opensAnswer(request) && (await this.canPrefill(request));
    const reply = await (isShort ? this.requestShortAnswer(request, hooks) : this.streamReply(request, hooks));
    await this.requireSameModel(request.model);
    return reply;
  }

  /** A listing that was requested after this call. Calls that wait at the same time share one. */
  private listModelsAfresh(): Promise<ModelListing[]> {
    return (this.queuedListing ??= this.runningListing.then(() => {
      const listing = this.listModels();
      this.queuedListing = undefined;
      this.runningListing = listing.catch(() => {});
      return listing;
    }));
  }

  /** A request names its model, and `ollama pull` can give that name other weights at any time. */
  private async requireSameModel({ name, digest }: ModelListing): Promise<void> {
    const models = await this.listModelsAfresh().catch((error: Error) => Promise.reject(new TransientError(error, 3)));
    if (!models.some((model) => model.name === name && model.digest === digest))
      throw createModelChangedError(name, this.url);
  }

  /**
   * Ends a reply with its answer by allowing it few tokens, and more only if it needs them. Aborting would be simpler,
   * but if that happens just as a token is sent, Ollama 0.24 answers no further request on that slot.
   */
  private async requestShortAnswer(request: ChatRequest, hooks: ChatHooks): Promise<FreshReply> {
    const { model, sampling } = request;
    const key = `${model.digest} ${hasImages(request)}`;
    // The scheduler takes a first token to mean that the prompt has been read for the last time.
    const silentHooks = { ...hooks, onText() {} };
    const getLearnedLimit = () => this.answerTokens.get(key) ?? BARE_ANSWER_TOKENS;
    // With concurrent requests, a retry may have to process the whole prompt again.
    for (let tokenLimit = Math.max(getLearnedLimit(), hooks.shared ? NAMED_ANSWER_TOKENS : 0); ; tokenLimit *= 4) {
      const maxOutputTokens =
        tokenLimit > MAX_ANSWER_TOKENS ? sampling.maxOutputTokens : Math.min(tokenLimit, sampling.maxOutputTokens);
      const reply = await this.streamReply({ ...request, sampling: { ...sampling, maxOutputTokens } }, silentHooks);
      if (reply.finish === "length" && maxOutputTokens < sampling.maxOutputTokens) continue;
      if (tokenLimit <= MAX_ANSWER_TOKENS) this.answerTokens.set(key, Math.max(tokenLimit, getLearnedLimit()));
      hooks.onText(reply.text);
      return reply;
    }
  }

  private async openStream(request: ChatRequest, withLogprobs: boolean, signal: AbortSignal) {
    const client = await this.createClient(signal);
    const streaming = { stream: true as const, ...(withLogprobs && { logprobs: true, top_logprobs: 20 }) };
    const prefill = getPrefill(request);
    const needsRawPrefill = prefill !== "" && (await this.getPrefillRoute(request)) !== "chat";
    const unprefilled = withPrefill(request, "");
    const hasPlaceholders = request.messages.some(isInterleaved);
    let prompt = needsRawPrefill || hasPlaceholders ? await this.renderPrompt(unprefilled, signal) : undefined;
    // For a model with a Jinja template, Ollama leaves placeholders as text and puts the images after it.
    if (hasPlaceholders && prompt?.includes(protocol.IMAGE_PLACEHOLDER))
      prompt = await this.renderPrompt(protocol.inlineImageTags(unprefilled), signal);
    else if (!needsRawPrefill) return client.chat({ ...(await this.createBody(request)), ...streaming });
    const { messages, ...body } = await this.createBody(request);
    const images = messages.flatMap((message) => message.images ?? []);
    return client.generate({ ...body, ...streaming, raw: true, prompt: prompt + prefill, images });
  }

  private streamReply(request: ChatRequest, hooks: ChatHooks): Promise<FreshReply> {
    let reply: ReplyBuilder | undefined;
    const canPrefill = async () => (await this.getPrefillRoute(request)) !== "none";
    const readStream = async (signal: AbortSignal) => {
      const prefill = getPrefill(request) && (await canPrefill()) ? getPrefill(request) : "";
      const builder = (reply = new ReplyBuilder(prefill, request));
      // Ollama sorts the whole vocabulary for each token that has log-probabilities, so a long reply goes without.
      const mayRunLong = request.answerFormat !== undefined && !request.peek && !opensAnswer(request);
      const peeksLater = mayRunLong && !request.sampling.think && !request.schema && (await canPrefill());
      const finish = (reason: "stop" | "length"): FreshReply =>
        peeksLater ? { ...builder.finish(reason), beforeDecision: builder.beforeDecision } : builder.finish(reason);
      const withLogprobs = request.answerFormat !== undefined && !peeksLater;
      for await (const raw of await this.openStream(withPrefill(request, prefill), withLogprobs, signal)) {
        const chunk = protocol.Chunk.parse(raw);
        const { content, thinking } = chunk.message;
        builder.add(chunk.response ?? content, thinking, chunk.logprobs ?? []);
        hooks.onText(builder.text);
        if (!chunk.done) continue;
        if (protocol.ranOutOfContext(request, chunk, this.knownVersion!)) throw createContextError(request);
        return finish(chunk.done_reason === "length" && !builder.complete ? "length" : "stop");
      }
      return finish("stop");
    };
    return runStream(hooks.signal, readStream, (error) =>
      reply?.repeating ? reply.finish("repetition") : classifyChatError(error, request, this.url),
    );
  }
}
