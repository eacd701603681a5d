import { setTimeout as sleep } from "node:timers/promises";
import { UserError } from "../../core/errors";
import { hasImages } from "../providers/messages";
import { type FreshReply, TransientError } from "../providers/server";
import { MAX_OUTAGE_MINUTES, recordOutage, waitForRecovery } from "./outage";
import type { Job, QueuedRequest, ServerQueue } from "./server-queue";

function ranksBefore(a: Job["rank"], b: Job["rank"]): boolean {
  const index = a.findIndex((value, index) => value !== b[index]);
  return index >= 0 && a[index]! < b[index]!;
}

/** Decides what is sent when, and to which server. All runs of a process share one, and are ordered by rank. */
export class Scheduler {
  private serverQueues: readonly ServerQueue[] = [];
  /** In order of rank. */
  private queue: QueuedRequest[] = [];
  /** The server that has each image, and how many of its calls are unfinished. */
  private readonly groups = new Map<string, { serverQueue?: ServerQueue; pendingCount: number }>();
  private readonly observedSignals = new WeakSet<AbortSignal>();
  private isDispatchScheduled = false;
  /** Runs at 1/k speed while k calls are in flight, so the calls' times add up to the time that passed. */
  private readonly clock = { seconds: 0, timestamp: performance.now() };

  constructor(
    private readonly log: (line: string) => void,
    private readonly warn = log,
  ) {}

  get idle(): boolean {
    return this.groups.size === 0;
  }

  use(serverQueues: readonly ServerQueue[]): void {
    this.serverQueues = serverQueues;
    this.scheduleDispatch();
  }

  async submit(job: Job): Promise<{ reply: FreshReply; seconds: number }> {
    job.signal.throwIfAborted();
    if (!this.observedSignals.has(job.signal)) {
      this.observedSignals.add(job.signal);
      job.signal.addEventListener("abort", () => this.scheduleDispatch(), { once: true });
    }
    const group = this.groups.get(job.group) ?? {
      pendingCount: 0,
      serverQueue: this.serverQueues.find((serverQueue) => serverQueue.hasCachedImage(job.group)),
    };
    this.groups.set(job.group, group);
    group.pendingCount++;
    try {
      return await new Promise((resolve, reject) =>
        this.enqueue({ ...job, retryCount: 0, outageCount: 0, waiting: true, resolve, reject }),
      );
    } finally {
      if (--group.pendingCount === 0) this.groups.delete(job.group);
    }
  }

  private enqueue(queued: QueuedRequest): void {
    this.queue.splice(this.queue.findLastIndex(({ rank }) => !ranksBefore(queued.rank, rank)) + 1, 0, queued);
    this.scheduleDispatch();
  }

  /** Deferred, so that the calls which follow from a reply are queued before the next one is selected. */
  private scheduleDispatch(): void {
    if (this.isDispatchScheduled) return;
    this.isDispatchScheduled = true;
    setImmediate(() => {
      this.isDispatchScheduled = false;
      this.dispatch();
    });
  }

  private dispatch(): void {
    const outageError = this.serverQueues.every(({ failure }) => failure) ? this.serverQueues[0]?.failure : undefined;
    this.queue = this.queue.filter((queued) => {
      const reason: unknown = queued.signal.aborted ? queued.signal.reason : outageError;
      if (reason) queued.reject(reason);
      return !reason;
    });
    for (let sent = true; sent;) {
      sent = false;
      for (const serverQueue of this.serverQueues) {
        const queued = serverQueue.free ? this.selectRequest(serverQueue) : undefined;
        if (!queued || !serverQueue.canAdmit(queued)) continue;
        this.queue.splice(this.queue.indexOf(queued), 1);
        void this.send(serverQueue, queued);
        sent = true;
      }
    }
  }

  private isAvailable(serverQueue?: ServerQueue): boolean {
    return serverQueue !== undefined && !serverQueue.failure && this.serverQueues.includes(serverQueue);
  }

  /** A server takes a new image only when it has a free slot, so a faster one takes more. */
  private selectRequest(serverQueue: ServerQueue): QueuedRequest | undefined {
    const isEligible = (queued: QueuedRequest) => {
      if (serverQueue.isImageSaturated(queued)) return false;
      const owner = this.groups.get(queued.group)?.serverQueue;
      return owner === serverQueue || !this.isAvailable(owner);
    };
    const first = this.queue.find(isEligible) ?? this.queue.find(({ request }) => !hasImages(request));
    if (!first || !serverQueue.swapsModels) return first;
    const isSameModel = (queued: QueuedRequest) =>
      queued.request.model.digest === serverQueue.model && queued.rank[0] === first.rank[0];
    return this.queue.find((queued) => isEligible(queued) && isSameModel(queued)) ?? first;
  }

  private advanceClock(): number {
    const now = performance.now();
    const inFlight = this.serverQueues.reduce((sum, { running }) => sum + running.size, 0);
    this.clock.seconds += (now - this.clock.timestamp) / 1000 / Math.max(1, inFlight);
    this.clock.timestamp = now;
    return this.clock.seconds;
  }

  private async send(serverQueue: ServerQueue, queued: QueuedRequest): Promise<void> {
    const group = this.groups.get(queued.group)!;
    if (!this.isAvailable(group.serverQueue)) group.serverQueue = serverQueue;
    const startSeconds = this.advanceClock();
    try {
      serverQueue.markStarted(queued);
      const reply = await serverQueue.server.chat(queued.request, {
        signal: queued.signal,
        shared: serverQueue.slots > 1,
        onText: (text) => {
          if (queued.waiting) {
            serverQueue.markAnswered(queued);
            this.scheduleDispatch();
          }
          queued.onText(text);
        },
      });
      await serverQueue.recordServedModel(queued.request.model);
      queued.resolve({ reply, seconds: this.advanceClock() - startSeconds });
    } catch (error) {
      await this.recover(serverQueue, queued, error);
    } finally {
      this.advanceClock();
      serverQueue.running.delete(queued);
      this.scheduleDispatch();
    }
  }

  /** A retry keeps its seed, and its slot while it waits, so a struggling server gets no more work meanwhile. */
  private async recover(serverQueue: ServerQueue, queued: QueuedRequest, error: unknown): Promise<void> {
    if (error instanceof TransientError && queued.retryCount < error.retries && !serverQueue.failure) {
      this.log(`${error.message} Trying again.`);
      await sleep(250 * 2 ** queued.retryCount++, undefined, { signal: queued.signal }).catch(() => {});
      return this.enqueue(queued);
    }
    const finalError = error instanceof TransientError ? error.finalError : error;
    if (finalError instanceof UserError && finalError.code === "outOfMemory")
      if (await serverQueue.options.recoverMemory?.().catch(() => false)) return this.enqueue(queued);
    if (!(finalError instanceof UserError && finalError.code === "serverDown")) return queued.reject(finalError);
    queued.retryCount = 0;
    if (serverQueue.failure) return this.enqueue(queued);

    const shouldAwaitRecovery = error instanceof TransientError && recordOutage(queued, serverQueue);
    const isInUse = () => this.serverQueues.includes(serverQueue);
    const pollWhile = (shouldPoll: () => boolean) =>
      waitForRecovery(serverQueue, [queued, ...this.queue], queued.signal, () => isInUse() && shouldPoll());
    const isLast = () => this.serverQueues.every((other) => (other === serverQueue) === !other.failure);
    if (shouldAwaitRecovery && isLast()) {
      this.warn(`${finalError.message} Waiting up to ${MAX_OUTAGE_MINUTES} minutes for it.`);
      const deadline = Date.now() + MAX_OUTAGE_MINUTES * 60_000;
      const hasRecovered = await pollWhile(() => isLast() && Date.now() < deadline);
      if (hasRecovered || queued.signal.aborted || serverQueue.failure) return this.enqueue(queued);
    }
    if (isLast()) this.log(finalError.message);
    else this.warn(`${finalError.message} The other servers take its work.`);
    serverQueue.failure = finalError;
    this.enqueue(queued);
    // The other servers take its work meanwhile.
    if (shouldAwaitRecovery)
      void pollWhile(() => !this.idle).then((hasRecovered) => {
        if (hasRecovered) serverQueue.failure = undefined;
        this.scheduleDispatch();
      });
  }
}
