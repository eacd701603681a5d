import { corruptsConcurrentRequests, needsPacing } from "../providers/families";
import type { PrivateServer } from "../providers/managed";
import { hasImages, opensAnswer } from "../providers/messages";
import { type ChatRequest, findLoaded, type FreshReply, type ModelInfo, type ModelServer } from "../providers/server";
import { MIN_SHARED_TOKENS, usesLlamaServer } from "../providers/versions";

/** A call that waits for a server. */
export interface Job {
  request: ChatRequest;
  /** Lower goes first, compared element by element. */
  rank: readonly (number | string)[];
  /** The hash of the case's image. Its calls stay with one server, whose cache then holds it. */
  group: string;
  /** Equal for calls whose whole prompt is the same. */
  prompt: string;
  /** The tokens that the request's image takes; 0 without one. */
  imageTokens: number;
  signal: AbortSignal;
  onText(text: string): void;
}

export interface QueuedRequest extends Job {
  retryCount: number;
  outageCount: number;
  /** Whether the server has yet to send the first token. */
  waiting: boolean;
  resolve(result: { reply: FreshReply; seconds: number }): void;
  reject(error: unknown): void;
}

export interface ServerQueueOptions {
  version: string;
  /** Given for a private server. */
  managed?: Pick<PrivateServer, "plan" | "device">;
  /** Replaces this server by one that needs less memory. Resolves to false if there is none. */
  recoverMemory?: () => Promise<boolean>;
}

/** Without prefix sharing, each slot that gets an image encodes it. On a GPU, a few encodings cost less than they gain. */
const UNSHARED_SLOTS_PER_IMAGE = { gpu: 4, cpu: 1 };

/** One server's share of the work, and the rules for what it may be sent next. */
export class ServerQueue {
  readonly running = new Set<QueuedRequest>();
  /** Set once the server is lost. */
  failure?: Error;
  /** The digest of the model that was last asked for. */
  model?: string;
  /** Whether loading one model has been seen to unload another. */
  swapsModels = false;
  private readonly served = new Map<string, ModelInfo>();
  /** The prompt whose image the server has most recently encoded. */
  private encodedPrompt?: string;
  /** The image that it was last sent. */
  private imageHash?: string;

  constructor(
    readonly server: ModelServer,
    readonly slots: number,
    readonly options: ServerQueueOptions,
  ) {}

  get free(): boolean {
    return !this.failure && this.running.size < this.slots;
  }

  /** Whether the image of this request has all the slots that it may take, so that other requests should go first. */
  isImageSaturated({ request, group, imageTokens }: QueuedRequest): boolean {
    const { managed, version } = this.options;
    if (!hasImages(request) || !managed || !usesLlamaServer(version)) return false;
    if (managed.plan.sharesPrefixes && imageTokens >= MIN_SHARED_TOKENS) return false;
    const slotCount = [...this.running].filter((other) => hasImages(other.request) && other.group === group).length;
    return slotCount >= UNSHARED_SLOTS_PER_IMAGE[managed.device.isGpu && !opensAnswer(request) ? "gpu" : "cpu"];
  }

  /** Whether this request can be sent now. If not, no request of a later rank is sent either. */
  canAdmit({ request, prompt }: QueuedRequest): boolean {
    const { managed, version } = this.options;
    const { model } = request;
    const running = [...this.running];
    if (this.swapsModels && running.some((other) => other.request.model.digest !== model.digest)) return false;
    if (managed && usesLlamaServer(version)) return true;

    // While a slot of the Go engine is decoding from this very prompt, any number of others can copy it at once.
    const copiesPrompt =
      managed?.plan.sharesPrefixes &&
      !opensAnswer(request) &&
      running.some((other) => other.prompt === prompt && !other.waiting);
    for (const other of running) {
      if (copiesPrompt && other.prompt === prompt) continue;
      if ([model, other.request.model].some((each) => corruptsConcurrentRequests(each, version))) return false;
      const isPaced = other.request.model.digest === model.digest && needsPacing(model, version);
      if (isPaced && other.waiting && (hasImages(request) || hasImages(other.request))) return false;
      if (!hasImages(request) || other.prompt !== prompt) continue;
      // Sent together, each of these would encode the image; in sequence, the later ones find it cached.
      if (opensAnswer(request) ? this.server.kind === "ollama" : other.waiting && this.encodedPrompt !== prompt)
        return false;
    }
    return true;
  }

  markStarted(queued: QueuedRequest): void {
    queued.waiting = true;
    this.running.add(queued);
    this.model = queued.request.model.digest;
  }

  markAnswered(queued: QueuedRequest): void {
    queued.waiting = false;
    if (!hasImages(queued.request)) return;
    this.encodedPrompt = queued.prompt;
    this.imageHash = queued.group;
  }

  hasCachedImage(group: string): boolean {
    return this.imageHash === group;
  }

  /** After the first reply of each further model, asks whether the earlier ones stayed in memory. */
  async recordServedModel(model: ModelInfo): Promise<void> {
    if (this.served.has(model.digest) || this.served.set(model.digest, model).size < 2) return;
    const loaded = await this.server.listLoadedModels();
    if (loaded) this.swapsModels = [...this.served.values()].some((served) => !findLoaded(loaded, served));
  }
}
