import { setMaxListeners } from "node:events";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import pMap from "p-map";
import type { Case } from "../../core/case";
import { UserError } from "../../core/errors";
import { getSchema, hasVerdict } from "../../core/pipeline";
import { type ArmStage, getArmView, type RunStatus } from "../../core/run";
import { BOX_FORMAT } from "../pipeline/verdict";
import { computeContextTokens, estimateImageTokens } from "../providers/context";
import { requestWithThinkingBudget, type SendRequest } from "../providers/reasoning";
import { createPeekRequest } from "../providers/reply";
import type { ChatRequest } from "../providers/server";
import type { ModelNeed } from "../providers/servers";
import { describeReasoningLimit } from "../providers/thoughts";
import type { Job } from "../scheduler/server-queue";
import type { Services } from "../services";
import type { CallRecord } from "../store/calls";
import type { ImageRef } from "../store/images";
import { LatencyStats } from "../store/latency";
import type { Call } from "./calls";
import { countImages, findLargest, findModelNeeds } from "./model-needs";
import type { Plan } from "./plan";

/** Where a call stands in the order of work, and who receives its text. */
interface CallPriority extends Pick<Job, "group" | "onText"> {
  /** A user waits for this one image, so it goes ahead of studies and shows results early. */
  isInteractive: boolean;
  /** The index of its image in the run's order. */
  turn: number;
  slabIndex: number;
  stageIndex: number;
  readIndex: number;
}

/** An error of one call or image, after which the others may still succeed. */
export const isCaseError = (error: unknown) =>
  error instanceof UserError && ["callFailed", "badImage"].includes(error.code);

/** Bounds the memory that the slices of open volumes take. */
const MAX_OPEN_IMAGES = 1024;

/** Takes one run through its images, and sends its calls. */
export class CallDispatcher {
  private readonly controller = new AbortController();
  readonly signal = this.controller.signal;
  private readonly latency: LatencyStats;
  private readonly encodedImages = new WeakMap<ImageRef, Promise<string>>();
  private prepared?: Promise<void>;
  private hasWarnedOfReasoning = false;
  private imageCount = 1;
  private error?: unknown;

  private constructor(
    private readonly services: Services,
    /** By digest. */
    private readonly models: Map<string, ModelNeed>,
    private readonly maxOpenCases: number,
  ) {
    this.latency = new LatencyStats(services.store);
    setMaxListeners(0, this.signal);
  }

  /** Checks that each stage's model suits it. No server is started until a call has to be sent. */
  static async open(services: Services, plan: Plan): Promise<CallDispatcher> {
    const countSent = (item: Case) =>
      plan.arms
        .map((arm) => countImages(item, getArmView(plan.study, arm)))
        .map(({ imageCount, slabCount }) => imageCount * slabCount);
    const largestImageCount = findLargest(
      plan.study.cases.filter(({ frameCounts }) => frameCounts),
      (item) => Math.max(...countSent(item)),
    );
    return new CallDispatcher(
      services,
      await findModelNeeds(services, plan),
      Math.max(2, Math.floor(MAX_OPEN_IMAGES / largestImageCount)),
    );
  }

  /** For the calls of one stage that sees no image, outside any plan. */
  static async openForText(services: Services, { model, sampling }: ArmStage): Promise<CallDispatcher> {
    const need = {
      modelDetails: await services.servers.getModelInfo(model),
      contextTokens: computeContextTokens(sampling, 0, true),
    };
    return new CallDispatcher(services, new Map([[model.digest, need]]), 1);
  }

  /** Ends the run for a cause that every further call would meet too. */
  fail(cause: unknown): void {
    if (!this.signal.aborted) this.error = cause;
    this.controller.abort();
  }

  /** Works through `items`, each with about `readCount` reads of one image. */
  async forEach<T>(
    items: readonly T[],
    readCount: number,
    signal: AbortSignal,
    work: (item: T, turn: number) => Promise<void>,
  ): Promise<RunStatus> {
    const cancel = () => this.controller.abort();
    if (signal.aborted) cancel();
    signal.addEventListener("abort", cancel);
    this.imageCount = items.length;
    // Enough are open to keep every slot busy and, where two models may evict each other, to form a block.
    const blockSize = this.models.size > 1 ? Math.min(32, Math.ceil(4096 / readCount)) : 0;
    const runItem = async (item: T, turn: number) => {
      if (this.signal.aborted) return;
      await work(item, turn).catch((cause) => this.fail(cause));
      // Cases that the store answers need no I/O, and would otherwise keep the editor and Ctrl-C waiting.
      await yieldToEventLoop();
    };
    await pMap(items, runItem, {
      concurrency: Math.min(this.maxOpenCases, Math.max(this.services.servers.countImagesToFill(readCount), blockSize)),
    });
    signal.removeEventListener("abort", cancel);
    if (this.error !== undefined) return { status: "failed", error: this.error };
    this.latency.save();
    return { status: this.signal.aborted ? "cancelled" : "completed" };
  }

  createRequest({ stage, armStage, messages, seed }: Call, images: string[] = []): ChatRequest {
    const { modelDetails, contextTokens } = this.models.get(armStage.model.digest)!;
    const sampling = { ...armStage.sampling, contextTokens };
    return {
      model: modelDetails,
      messages,
      images,
      sampling,
      seed,
      schema: getSchema(stage),
      answerFormat: hasVerdict(stage) ? BOX_FORMAT : undefined,
    };
  }

  async send(call: Call, priority: CallPriority): Promise<CallRecord> {
    const { servers, scheduler } = this.services;
    const { key, promptKey, seed, armStage } = call;
    const [encoded] = await Promise.all([
      Promise.all(call.images.map((image) => this.encode(image))),
      (this.prepared ??= servers.prepare([...this.models.values()])),
    ]);
    const request = this.createRequest(call, encoded);
    const imageTokens = call.images.reduce((sum, { info }) => sum + estimateImageTokens(request.model, info.width), 0);
    const job = {
      prompt: promptKey,
      signal: this.signal,
      imageTokens,
      group: priority.group,
      rank: this.computeRank(call, priority),
    };
    let totalSeconds = 0;
    const submit: SendRequest = async (request, onText) => {
      const { reply, seconds } = await scheduler.submit({ ...job, request, onText });
      totalSeconds += seconds;
      return reply;
    };
    const submitAndShow: SendRequest = (request, onText) =>
      submit(request, (text) => {
        onText(text);
        priority.onText(text);
      });
    const { beforeDecision, ...reply } = await requestWithThinkingBudget(request, submitAndShow, () =>
      servers.canPrefill(request),
    );
    if (beforeDecision !== undefined)
      reply.alternatives = (await submit(createPeekRequest(request, beforeDecision), () => {})).alternatives;
    const reasoningNote = describeReasoningLimit(reply);
    if (reasoningNote && !this.hasWarnedOfReasoning)
      this.services.warn(`${armStage.prompt}.prompt: ${reasoningNote} Each read that this affects has a note.`);
    this.hasWarnedOfReasoning ||= reasoningNote !== null;
    this.latency.add(armStage, totalSeconds);
    return { key, at: Date.now(), stage: armStage.stage, model: armStage.model.name, seed, ...reply };
  }

  /** An image's calls go together, which keeps it cached. */
  private computeRank(
    { armStage: { hasImage }, messages }: Call,
    { isInteractive, turn, slabIndex, stageIndex, readIndex }: CallPriority,
  ): Job["rank"] {
    const { slots } = this.services.servers.inUse;
    // Any server can take a call without an image, so the last ones are deferred to keep them all busy to the end.
    const isDeferred = !isInteractive && !hasImage && slots.length > 1 && turn >= this.imageCount - 2 * slots.length;
    // Where the reads of an interactive run do not fit one batch, those of the first batch get their votes first.
    const batch = isInteractive && readIndex >= slots[0]! ? 1 : 0;
    // In alphabetical order, each prompt follows one that starts as it does, and the server has that part cached.
    const text = messages.map((message) => message.text).join("\n");
    return [
      isInteractive ? 0 : 1,
      isDeferred ? this.imageCount + turn : turn,
      slabIndex,
      batch,
      hasImage ? 0 : 1,
      stageIndex,
      text,
      readIndex,
    ];
  }

  private encode(image: ImageRef): Promise<string> {
    if (!this.encodedImages.has(image))
      this.encodedImages.set(
        image,
        image.png().then((png) => Buffer.from(png).toString("base64")),
      );
    return this.encodedImages.get(image)!;
  }
}
