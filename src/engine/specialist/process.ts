import { type ChildProcess, fork } from "node:child_process";
import { once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { UserError } from "../../core/errors";
import type { TrainingConfig, TrainingCurve } from "../../core/specialist";
import { getAssetPath } from "../assets";
import { findBinding, RUNTIME } from "./binaries";
import { readTrainingState } from "./checkpoint";
import type { Answer, Call, Input, Reply, Request, TrainingJob } from "./messages";
import { createDownloadNeededError } from "./sources";

interface TrainOptions {
  signal?: AbortSignal;
  onCurve?: (curve: TrainingCurve) => void;
}

interface Pending extends TrainOptions {
  resolve: (value: unknown) => void;
  reject: (reason: unknown) => void;
}

const createClosedError = () => new DOMException("The specialist was closed.", "AbortError");

/** Runs the model in a child process, which starts on first use and again after a crash, and ends with this one. */
export class SpecialistProcess {
  private child: ChildProcess | undefined;
  private readonly pending = new Map<number, Pending>();
  private lastId = 0;
  private disposed = false;

  constructor(private readonly log: (line: string) => void) {}

  /** Writes the DETR features of one image to `file`, atomically. */
  extractFeatures(config: TrainingConfig, png: Uint8Array, file: string): Promise<void> {
    return this.call({ type: "features", config, png, file });
  }

  /** Trains in `job.directory`, from its checkpoint if it has one. An abort saves one more, then rejects. */
  async train(job: TrainingJob, options: TrainOptions): Promise<TrainingCurve> {
    options.signal?.throwIfAborted();
    const state = readTrainingState(job.directory);
    return state?.finished ? state.curve : this.call({ type: "train", job }, options);
  }

  /** The greedy answer of the best epoch. Calls made together are batched, and run between the steps of a training. */
  answer(directory: string, config: TrainingConfig, input: Input): Promise<Answer> {
    return this.call({ type: "answer", directory, config, input });
  }

  /** Ends the process permanently. Calls still waiting are rejected with an `AbortError`. */
  async dispose(): Promise<void> {
    this.disposed = true;
    const { child } = this;
    if (!child) return;
    this.detachChild(child, createClosedError());
    child.ref();
    if (child.kill("SIGKILL")) await once(child, "exit");
  }

  private async call<T>(call: Call, options: TrainOptions = {}): Promise<T> {
    if (this.disposed) throw createClosedError();
    const child = (this.child ??= this.start());
    const id = ++this.lastId;
    // A send fails only if the child has exited, which "exit" reports.
    const send = (request: Request) => child.send(request, () => undefined);
    const abort = () => send({ id, type: "abort" });
    options.signal?.addEventListener("abort", abort);
    try {
      return (await new Promise<unknown>((resolve, reject) => {
        this.pending.set(id, { ...options, resolve, reject });
        this.updateRefs();
        send({ id, ...call });
      })) as T;
    } catch (error) {
      options.signal?.throwIfAborted();
      throw error;
    } finally {
      options.signal?.removeEventListener("abort", abort);
      this.pending.delete(id);
      this.updateRefs();
    }
  }

  private updateRefs(): void {
    const handles = [this.child, this.child?.channel, this.child?.stderr as Socket | undefined];
    for (const handle of handles) handle?.[this.pending.size > 0 ? "ref" : "unref"]();
  }

  private start(): ChildProcess {
    const binding = findBinding();
    if (!binding) throw createDownloadNeededError(RUNTIME.name);
    const child = fork(getAssetPath("dist", "specialist.js"), {
      env: { ...process.env, ELECTRON_RUN_AS_NODE: "1", SECOND_READ_ORT_BINDING: binding },
      execArgv: [],
      serialization: "advanced",
      stdio: ["ignore", "ignore", "pipe", "ipc"],
    });
    createInterface({ input: child.stderr! }).on("line", this.log);
    const handleCrash = (reason: string) => {
      const remedy =
        "It may have run out of memory: try a smaller batch or model. A training resumes from its checkpoint.";
      this.detachChild(child, new UserError("callFailed", `The specialist's process stopped (${reason}).`, remedy));
    };
    return child
      .on("message", (reply) => this.receive(reply as Reply))
      .on("error", (error) => handleCrash(error.message))
      .on("exit", (status, signal) => handleCrash(signal ?? `status ${status}`));
  }

  private receive(reply: Reply): void {
    const pending = this.pending.get(reply.id);
    if (reply.type === "curve") pending?.onCurve?.(reply.curve);
    else if (reply.type === "done") pending?.resolve(reply.value);
    else {
      const { message, user } = reply;
      pending?.reject(user ? new UserError(user.code, message, user.remedy, user) : new Error(message));
    }
  }

  private detachChild(child: ChildProcess, reason: Error): void {
    if (this.child !== child) return;
    this.child = undefined;
    for (const { reject } of this.pending.values()) reject(reason);
  }
}
