// The child process: dist/specialist.js.
import { LRUCache } from "lru-cache";
import PQueue from "p-queue";
import { getErrorMessage, UserError } from "../../core/errors";
import type { TrainingConfig } from "../../core/specialist";
import { AnswerBatcher } from "./answering";
import { writeFeatures } from "./features";
import type { Call, Reply, Request, TrainingJob } from "./messages";
import { Detr } from "./model/detr";
import { computeSourceId, requireSource, verifyChecksums } from "./sources";
import { train } from "./training";

const computeQueue = new PQueue({ concurrency: 1 });
/** Two trainings at once would finish no sooner, in twice the memory. */
const trainingQueue = new PQueue({ concurrency: 1 });
const answerBatcher = new AnswerBatcher(computeQueue);
const detrs = new LRUCache<string, Detr>({ max: 2, dispose: (detr) => void detr.release() });
const running = new Map<number, AbortController>();

const send = (reply: Reply) => process.send?.(reply, undefined, undefined, () => undefined);

async function extractFeatures(config: TrainingConfig, png: Uint8Array, file: string): Promise<void> {
  const source = requireSource(config, "imageModel");
  await verifyChecksums(source);
  const id = await computeSourceId(source);
  if (!detrs.has(id)) detrs.set(id, new Detr(source));
  await writeFeatures(file, await detrs.get(id)!.computeFeatures(png));
}

/** p-queue gets the abort only while the training waits. A running one must save its checkpoint before it rejects. */
function enqueueTraining(id: number, job: TrainingJob, signal: AbortSignal): Promise<unknown> {
  const queued = new AbortController();
  const dequeue = () => queued.abort();
  signal.addEventListener("abort", dequeue);
  const start = () => {
    signal.removeEventListener("abort", dequeue);
    return train(job, computeQueue, signal, (curve) => send({ id, type: "curve", curve }));
  };
  return trainingQueue.add(start, { signal: queued.signal });
}

function executeCall(id: number, call: Call, signal: AbortSignal): Promise<unknown> {
  switch (call.type) {
    case "features":
      return computeQueue.add(() => extractFeatures(call.config, call.png, call.file));
    case "train":
      return enqueueTraining(id, call.job, signal);
    case "answer":
      return answerBatcher.answer(call.directory, call.config, call.input);
  }
}

async function handleRequest(request: Request): Promise<void> {
  const { id } = request;
  if (request.type === "abort") return running.get(id)?.abort();
  const controller = new AbortController();
  running.set(id, controller);
  try {
    send({ id, type: "done", value: await executeCall(id, request, controller.signal) });
  } catch (error) {
    const user =
      error instanceof UserError
        ? { code: error.code, remedy: error.remedy, subject: error.details.subject }
        : undefined;
    if (!user && !controller.signal.aborted) console.error(error);
    send({ id, type: "failed", message: getErrorMessage(error), user });
  } finally {
    running.delete(id);
  }
}

process.on("message", (request) => void handleRequest(request as Request));
// The channel closes however the parent ends. An orderly exit would wait for the runtime's threads.
process.on("disconnect", () => process.kill(process.pid, "SIGKILL"));
// Ctrl-C reaches the whole process group; the parent decides what stops.
process.on("SIGINT", () => undefined);
