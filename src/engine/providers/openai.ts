import path from "node:path";
import type { OpenAI } from "openai";
import type {
  ChatCompletionContentPart,
  ChatCompletionCreateParamsStreaming,
  ChatCompletionMessageParam,
} from "openai/resources";
import * as z from "zod";
import { getErrorMessage, UserError } from "../../core/errors";
import { computeHash } from "../hash";
import { type Access, Connection, HttpError } from "./http";
import { getPrefill, PREFILL_PROBE, splitMessage, withPrefill } from "./messages";
import { classifyChatError, createNotServedError, createServerContextError } from "./openai-errors";
import { ReplyBuilder, Token } from "./reply";
import type { ChatHooks, ChatRequest, ModelInfo, ModelListing, ModelReply, ModelServer } from "./server";
import { runStream } from "./stream";

const KIND = "an OpenAI-compatible server";

/** Only the fields that identify the weights are kept: the rest of a listing changes with each start. */
const Served = z.object({
  id: z.string(),
  owned_by: z.string().nullish(),
  root: z.string().nullish(),
  meta: z.object({ n_vocab: z.number(), n_params: z.number(), size: z.number() }).partial().nullish(),
});
const Listing = z.object({ data: z.array(Served) });
const Version = z.object({ version: z.string() });
const LlamaProps = z.object({
  build_info: z.string().default(""),
  model_path: z.string().default(""),
  chat_template: z.string().optional(),
  modalities: z.object({ vision: z.boolean() }).optional(),
});
const Rendered = z.object({ prompt: z.string() });
const PREFILL_PROBE_BODY = {
  messages: [
    { role: "user", content: "Reply." },
    { role: "assistant", content: PREFILL_PROBE },
  ],
  chat_template_kwargs: { enable_thinking: false },
};
const SglangInfo = z.object({ model_path: z.string(), has_image_understanding: z.boolean().optional() });
const Text = z.string().nullish();
const Chunk = z.object({
  choices: z.array(
    z.object({
      delta: z.object({ content: Text, reasoning_content: Text, reasoning: Text }).prefault({}),
      logprobs: z.object({ content: z.array(Token).nullish() }).nullish(),
      finish_reason: Text,
    }),
  ),
  usage: z.object({ completion_tokens: z.number() }).nullish(),
});

/** What a server reports about itself outside OpenAI's API. */
interface ServerImplementation {
  name: "llama-server" | "vLLM" | "SGLang" | "unknown";
  version: string;
  weights?: unknown;
  /** If undefined, the server itself rejects images for a text-only model. */
  vision?: boolean;
  /** Whether it leaves a last assistant turn open. */
  supportsPrefill: boolean;
}

/** Passes an error through the client, which would replace any whose message mentions a timeout. */
class WrappedError extends Error {
  constructor(readonly failure: unknown) {
    super("The request failed.");
  }
}

/** vLLM, llama.cpp's server, SGLang, or another with OpenAI's chat interface. */
export class OpenAiServer implements ModelServer {
  readonly kind = "openai-compatible";
  private readonly connection: Connection;
  /** The same server, above /v1. */
  private readonly root: Connection;
  private client?: Promise<OpenAI>;
  private implementation?: ServerImplementation;

  /** `revision` is the user's name for the weights, which no such server hashes. */
  constructor(
    readonly url: string,
    access: Access,
    private readonly revision = "",
  ) {
    this.connection = new Connection(url, access);
    this.root = new Connection(url.replace(/\/v1$/, ""), access);
  }

  private async identify(owner: string | null | undefined): Promise<ServerImplementation> {
    const fetchVersion = async (route: string) =>
      (await this.root.requestJson(KIND, Version, route).catch(() => undefined))?.version;
    if (owner === "vllm")
      return { name: "vLLM", version: (await fetchVersion("/version")) ?? "", supportsPrefill: true };
    if (owner === "llamacpp") {
      const { build_info, model_path, chat_template, modalities } = await this.root.requestJson(
        KIND,
        LlamaProps,
        "/props",
      );
      // With --no-jinja or --no-prefill-assistant it closes the turn, and says nothing of it.
      const rendered = await this.root.requestJson(KIND, Rendered, "/apply-template", PREFILL_PROBE_BODY);
      const supportsPrefill = rendered.prompt.endsWith(PREFILL_PROBE);
      const weights = [path.win32.basename(model_path), chat_template, supportsPrefill];
      return { name: "llama-server", version: build_info, weights, vision: modalities?.vision, supportsPrefill };
    }
    if (owner === "sglang") {
      const { model_path, has_image_understanding: vision } = await this.root.requestJson(
        KIND,
        SglangInfo,
        "/get_model_info",
      );
      return {
        name: "SGLang",
        version: (await fetchVersion("/get_server_info")) ?? "",
        weights: model_path,
        vision,
        supportsPrefill: true,
      };
    }
    // Through /v1, Ollama would cut prompts, drop images and forward to its cloud, all unchecked.
    if (await fetchVersion("/api/version"))
      throw new UserError("badOption", `The server at ${this.url} is Ollama.`, `Name it as ${this.root.url}.`);
    return { name: "unknown", version: "", supportsPrefill: false };
  }

  private async inspect(): Promise<{ implementation: ServerImplementation; models: ModelListing[] }> {
    const { data } = await this.connection.requestJson(KIND, Listing, "/models");
    const implementation = (this.implementation = await this.identify(data[0]?.owned_by));
    const models = data.map(({ id, root, meta }) => ({
      name: id,
      digest: computeHash([id, root, meta, implementation.weights, this.revision]),
      bytes: meta?.size ?? 0,
    }));
    return { implementation, models };
  }

  private async getImplementation(): Promise<ServerImplementation> {
    return this.implementation ?? (await this.inspect()).implementation;
  }

  async getVersion(): Promise<string> {
    const { name, version } = (await this.inspect()).implementation;
    return `${name} ${version}`.trim();
  }

  async listModels(): Promise<ModelListing[]> {
    return (await this.inspect()).models;
  }

  async find(name: string): Promise<ModelListing> {
    const models = await this.listModels();
    const found = models.find((model) => model.name === name);
    if (found) return found;
    const served = models.map((model) => model.name);
    throw createNotServedError(name, this.url, served);
  }

  async getModelInfo(model: ModelListing): Promise<ModelInfo> {
    const { vision = true } = await this.getImplementation();
    return { ...model, vision, families: [], modelInfo: {}, modelfile: "" };
  }

  listLoadedModels(): Promise<undefined> {
    return Promise.resolve(undefined);
  }

  private async connect(): Promise<OpenAI> {
    const { OpenAI } = await import("openai");
    const send = this.connection.createFetch();
    return new OpenAI({
      baseURL: this.url,
      // The connection has the key and the time limit, and the scheduler retries.
      apiKey: "unused",
      timeout: 2 ** 31 - 1,
      maxRetries: 0,
      logLevel: "off",
      fetch: (address, init) => send(address, init).catch((failure) => Promise.reject(new WrappedError(failure))),
    });
  }

  /** Every sampler option is stated, since each server fills gaps with different defaults. */
  private createBody(
    { model, messages, images, sampling, seed, schema, answerFormat }: ChatRequest,
    implementation: ServerImplementation["name"],
  ) {
    const toContentPart = (part: string | number): ChatCompletionContentPart =>
      typeof part === "string"
        ? { type: "text", text: part }
        : { type: "image_url", image_url: { url: `data:image/png;base64,${images[part]}` } };
    const hasPrefill = messages.at(-1)?.role === "assistant";
    return {
      model: model.name,
      messages: messages.map((message): ChatCompletionMessageParam =>
        message.images.length > 0
          ? { role: "user", content: splitMessage(message).map(toContentPart) }
          : { role: message.role, content: message.text },
      ),
      stream: true,
      stream_options: { include_usage: true },
      seed,
      max_tokens: sampling.maxOutputTokens,
      temperature: sampling.temperature,
      top_k: sampling.topK || -1,
      top_p: sampling.topP,
      min_p: sampling.minP,
      presence_penalty: 0,
      frequency_penalty: 0,
      chat_template_kwargs: { enable_thinking: sampling.think },
      ...(schema && { response_format: { type: "json_schema", json_schema: { name: "reply", schema } } }),
      ...(answerFormat && { logprobs: true, top_logprobs: 20 }),
      ...(implementation === "llama-server"
        ? { repeat_penalty: 1, samplers: ["top_k", "top_p", "min_p", "temperature"] }
        : { repetition_penalty: 1, ...(hasPrefill && { continue_final_message: true, add_generation_prompt: false }) }),
    } satisfies ChatCompletionCreateParamsStreaming & Record<string, unknown>;
  }

  async canPrefill(): Promise<boolean> {
    return (await this.getImplementation()).supportsPrefill;
  }

  async chat(request: ChatRequest, hooks: ChatHooks): Promise<ModelReply> {
    const { name: implementation, supportsPrefill } = await this.getImplementation();
    const client = await (this.client ??= this.connect());
    const prefill = supportsPrefill ? getPrefill(request) : "";
    const body = this.createBody(withPrefill(request, prefill), implementation);
    const reply = new ReplyBuilder(prefill, request);

    const readStream = async (signal: AbortSignal) => {
      let finish: string | null | undefined;
      let written = Infinity;
      for await (const raw of await client.chat.completions.create(body, { signal })) {
        const { choices, usage } = Chunk.parse(raw);
        written = usage?.completion_tokens ?? written;
        if (!choices[0]) continue;
        const { delta, logprobs, finish_reason } = choices[0];
        finish ??= finish_reason;
        reply.add(delta.content ?? "", delta.reasoning_content ?? delta.reasoning ?? "", logprobs?.content ?? []);
        hooks.onText(reply.text);
        if (reply.complete) return reply.finish("stop");
      }
      if (finish !== "stop" && finish !== "length") throw new Error(`the reply ended with ${finish ?? "no reason"}`);
      if (finish === "length" && written < request.sampling.maxOutputTokens) throw createServerContextError(this.url);
      return reply.finish(finish);
    };
    const readUnwrapped = (signal: AbortSignal) =>
      readStream(signal).catch((error: Error) => {
        throw error.cause instanceof WrappedError ? error.cause.failure : error;
      });
    return runStream(hooks.signal, readUnwrapped, (error) => {
      const redacted =
        error instanceof HttpError ? error : new Error(this.connection.redactKey(getErrorMessage(error)));
      return classifyChatError(redacted, request, this.url);
    });
  }
}
