import { Worker } from "node:worker_threads";
import PQueue from "p-queue";
import { getErrorMessage, UserError } from "../../core/errors";
import type { ImageInfo, ImageSource, View } from "../../core/image";
import { getAssetPath } from "../assets";
import {
  formatJobError,
  getSourcePath,
  type ImageIdentity,
  type Job,
  type JobResults,
  type RenderJob,
  type RenderOptions,
  type Reply,
} from "./messages";

export interface RenderedImage {
  info: ImageInfo;
  /** An 8-bit RGB PNG that holds nothing from the file but its pixels. */
  png: Uint8Array;
}

/** Renders images on a worker thread, which starts on demand and never holds an idle process open. */
export class Renderer {
  private worker: Worker | undefined;
  /** Jobs go to the worker one at a time, so that a crash or a hang fails only the file that caused it. */
  private readonly queue = new PQueue({ concurrency: 1 });
  /** The job in progress. The worker's permanent listeners settle it, which is cheaper than listeners for each job. */
  private pendingJob?: { worker: Worker; resolve(reply: Reply): void; reject(error: Error): void };
  private isDisposed = false;

  constructor(private readonly timeoutMs = 120_000) {}

  /** Renders one image: the view's frame, or else its montage, or else the source's default frame. */
  async render(source: ImageSource, view: View, options: RenderOptions = {}): Promise<RenderedImage> {
    const [image] = await this.enqueueRender({ ...options, source, view, encoding: "png" });
    return { info: image!.info, png: image!.bytes };
  }

  /** Renders every image that a model gets for `source`, in order. Without `view.frame`, they cover a volume. */
  async renderAll(source: ImageSource, view: View, options: RenderOptions = {}): Promise<RenderedImage[]> {
    const images = await this.enqueueRender({ ...options, source, view, encoding: "png" }, true);
    return images.map(({ info, bytes }) => ({ info, png: bytes }));
  }

  /** The image of `render` as a JPEG of at most 96 pixels a side. */
  async renderThumbnail(source: ImageSource, view: View, options: RenderOptions = {}): Promise<Uint8Array> {
    const [image] = await this.enqueueRender({ ...options, source, view, encoding: "thumbnail" });
    return image!.bytes;
  }

  private enqueueRender(job: Omit<RenderJob, "kind" | "coversSource">, coversSource = false) {
    return this.enqueueJob({ ...job, kind: "render", coversSource });
  }

  /** Decodes `source` and hashes its stored samples, with no window, scaling or encoding. */
  identify(source: ImageSource): Promise<ImageIdentity> {
    return this.enqueueJob({ kind: "identify", source });
  }

  /** Starts the worker and its image library ahead of the first job, which reports any failure. */
  warmUp(): void {
    if (!this.worker) this.renderThumbnail({ kind: "blank" }, { size: 32 }).catch(() => undefined);
  }

  /** Terminates the worker permanently. Queued jobs are rejected with an `AbortError`. */
  async dispose(): Promise<void> {
    this.isDisposed = true;
    await this.stopWorker();
  }

  private enqueueJob<T extends Job>(job: T): Promise<JobResults[T["kind"]]> {
    return this.queue.add(() => this.runJob(job));
  }

  private async runJob<T extends Job>(job: T): Promise<JobResults[T["kind"]]> {
    this.throwIfDisposed();
    const subject = getSourcePath(job.source);
    const reply = await this.postJob(job).catch((cause: unknown) => {
      this.throwIfDisposed();
      void this.stopWorker();
      const remedy = "Check that the file opens in another viewer, and export it again from there.";
      throw new UserError("badImage", formatJobError(job.source, getErrorMessage(cause)), remedy, { cause, subject });
    });
    if (!("code" in reply)) return reply as JobResults[T["kind"]];
    throw new UserError(reply.code, reply.message, reply.remedy, { cause: reply.cause, subject });
  }

  private async postJob(job: Job): Promise<Reply> {
    const worker = (this.worker ??= this.startWorker());
    let timer: NodeJS.Timeout | undefined;
    try {
      return await new Promise<Reply>((resolve, reject) => {
        this.pendingJob = { worker, resolve, reject };
        worker.postMessage(job);
        // This timer is also what keeps the process alive while a job is in progress.
        timer = setTimeout(() => reject(new Error(`decoding took over ${this.timeoutMs / 1000} s`)), this.timeoutMs);
      });
    } finally {
      clearTimeout(timer);
      this.pendingJob = undefined;
      worker.unref();
    }
  }

  private startWorker(): Worker {
    // `stdout: true` detaches the worker from the process's standard output, which may carry JSON.
    // A small young generation is collected often, and that is what frees each job's buffers.
    const options = { stdout: true, execArgv: [], resourceLimits: { maxYoungGenerationSizeMb: 2 } };
    const worker = new Worker(getAssetPath("dist", "image-worker.js"), options);
    // A worker that timed out may still emit events while its replacement has a job.
    const getPendingJob = () => (this.pendingJob?.worker === worker ? this.pendingJob : undefined);
    const handleFailure = (error: Error) => {
      if (this.worker === worker) this.worker = undefined;
      getPendingJob()?.reject(error);
    };
    worker.on("message", (reply: Reply) => getPendingJob()?.resolve(reply));
    return worker.on("error", handleFailure).on("exit", () => handleFailure(new Error("the decoder stopped")));
  }

  private async stopWorker(): Promise<void> {
    const { worker } = this;
    this.worker = undefined;
    await worker?.terminate();
  }

  private throwIfDisposed(): void {
    if (this.isDisposed) throw new DOMException("The renderer was closed.", "AbortError");
  }
}
