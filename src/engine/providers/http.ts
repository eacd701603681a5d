import { hostname } from "node:os";
import { text } from "node:stream/consumers";
import type { Agent } from "undici";
import * as z from "zod";
import { UserError } from "../../core/errors";
import { TransientError } from "./server";

export class HttpError extends Error {
  constructor(
    readonly status: number,
    message: string,
  ) {
    super(message);
  }
}

export type BodyFilter = (chunks: AsyncIterable<Uint8Array>) => AsyncIterable<Uint8Array>;

/** Above the longest real reply: 65,536 tokens, each with 20 log-probabilities. Token limits end a reply far sooner. */
const MAX_BODY_BYTES = 128 * 2 ** 20;

export interface Access {
  timeoutSeconds: number;
  apiKey?: string;
}

const Message = z.object({ message: z.string() }).transform(({ message }) => message);
const ErrorBody = z.union([z.object({ error: z.union([z.string(), Message]) }).transform((e) => e.error), Message]);

function parseErrorText(body: string): string {
  try {
    return ErrorBody.parse(JSON.parse(body));
  } catch {
    return /[^\P{Cc}\s]|\uFFFD/u.test(body) ? "a reply that is not text" : body;
  }
}

/**
 * The HTTP client for one server. It follows no redirect and uses no proxy, so an image goes only to the address that
 * the user chose. A failure is an `HttpError`, or else describes what happened to the connection.
 */
export class Connection {
  private agent?: Promise<Agent>;

  constructor(
    readonly url: string,
    private readonly access: Access,
  ) {
    if (/[^ -~]/.test(access.apiKey ?? ""))
      throw new UserError("badOption", "The API key holds a character that HTTP cannot carry.", "Enter it again.");
  }

  /** Some servers quote the key in their error messages. */
  redactKey(message: string): string {
    return this.access.apiKey ? message.replaceAll(this.access.apiKey, "…") : message;
  }

  /** Requests JSON from `path` below the server's address. `serverKind` names the server that is expected there. */
  async requestJson<T>(serverKind: string, schema: z.ZodType<T>, path: string, body?: unknown): Promise<T> {
    try {
      return schema.parse(JSON.parse(await text(await this.send(this.url + path, JSON.stringify(body)))));
    } catch (cause) {
      if (cause instanceof TransientError) throw cause.finalError;
      if (cause instanceof UserError) throw cause;
      const detail = cause instanceof HttpError ? `HTTP ${cause.status}: ${cause.message}` : "an unexpected reply";
      throw new UserError(
        "serverDown",
        `The server at ${this.url} does not answer as ${serverKind} does (${detail}).`,
        "Check the server's log, and the address: it ends in /v1 for vLLM, llama-server and SGLang, but not for Ollama.",
        { cause },
      );
    }
  }

  /** The `fetch` for the `ollama` and `openai` clients. Their headers are dropped, since some come from the environment. */
  createFetch(signal?: AbortSignal, filter: BodyFilter = (chunks) => chunks): typeof fetch {
    return async (address, init) => {
      const chunks = await this.send(address as string, init?.body as string, signal ?? init?.signal);
      // Node's `Response` takes an async iterable, which the DOM's type does not list.
      return new Response(filter(chunks) as unknown as BodyInit);
    };
  }

  private async createAgent(): Promise<Agent> {
    const timeoutMs = 1000 * this.access.timeoutSeconds;
    const { Agent } = await import("undici");
    // Servers close an idle connection after as little as five seconds, and a request sent just then is lost.
    return new Agent({ headersTimeout: timeoutMs, bodyTimeout: timeoutMs, keepAliveMaxTimeout: 4000 });
  }

  private async send(address: string, body?: string, signal?: AbortSignal | null): Promise<AsyncIterable<Uint8Array>> {
    const { apiKey } = this.access;
    const { origin, pathname } = new URL(address);
    const agent = await (this.agent ??= this.createAgent());
    signal?.throwIfAborted();
    const response = await agent
      .request({
        origin,
        path: pathname,
        method: body === undefined ? "GET" : "POST",
        headers: { "content-type": "application/json", ...(apiKey && { authorization: `Bearer ${apiKey}` }) },
        body,
        signal,
      })
      .catch((cause) => Promise.reject(this.classifyFailure(cause)));
    // A failure before the first read is thrown by that read. Without a listener, it would end the process.
    response.body.on("error", () => {});
    const chunks = this.readBody(response.body);
    if (response.statusCode < 300) return chunks;
    const message = this.redactKey(parseErrorText(await text(chunks))).slice(0, 500);
    if (response.statusCode !== 401) throw new HttpError(response.statusCode, message);
    throw new UserError(
      "badOption",
      `The server at ${this.url} ${apiKey ? "refuses the API key" : "requires an API key"}.`,
      'Give it in SECOND_READ_API_KEY, or with the editor\'s command "Second Read: Set API Key".',
    );
  }

  private async *readBody(body: AsyncIterable<Uint8Array>): AsyncGenerator<Uint8Array> {
    let byteCount = 0;
    try {
      for await (const chunk of body) {
        if ((byteCount += chunk.length) > MAX_BODY_BYTES) break;
        yield chunk;
      }
    } catch (cause) {
      throw this.classifyFailure(cause);
    }
    if (byteCount > MAX_BODY_BYTES) throw new Error(`the reply exceeds ${MAX_BODY_BYTES / 2 ** 20} MiB`);
  }

  private classifyFailure(cause: unknown): Error {
    const { code, message } = cause as NodeJS.ErrnoException;
    if (code === "UND_ERR_HEADERS_TIMEOUT" || code === "UND_ERR_BODY_TIMEOUT")
      return new UserError(
        "serverDown",
        `The server at ${this.url} sent nothing for ${this.access.timeoutSeconds} s.`,
        "If it is only slow, raise the setting secondRead.timeoutSeconds, or --timeout.",
      );
    const finalError = new UserError(
      "serverDown",
      `The server at ${this.url} does not answer from ${hostname()} (${code ?? message}).`,
      "Start it, or check the address, and run again. Finished reads are kept.",
      { cause },
    );
    return new TransientError(finalError, 3);
  }
}
