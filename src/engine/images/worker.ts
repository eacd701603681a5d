import { parentPort } from "node:worker_threads";
import { UserError } from "../../core/errors";
import { toDecodeError } from "./errors";
import { computeIdentity } from "./identity";
import { formatJobError, type IdentifyJob, type ImageIdentity, type Job, type Reply } from "./messages";
import { renderSource } from "./render";
import { openBlankImage, openSource } from "./sources";

async function identifySource({ source }: IdentifyJob): Promise<ImageIdentity> {
  return computeIdentity(
    source.kind === "blank" ? openBlankImage() : await openSource(source, { isForIdentity: true }),
  );
}

async function runJob(job: Job): Promise<Reply> {
  try {
    return await (job.kind === "render" ? renderSource(job) : identifySource(job));
  } catch (error) {
    if (error instanceof UserError) {
      return { code: error.code, message: error.message, remedy: error.remedy, cause: error.cause };
    }
    const { message, remedy, cause } = toDecodeError(error);
    return { code: "badImage", message: formatJobError(job.source, message), remedy, cause };
  }
}

parentPort?.on("message", (job: Job) => void runJob(job).then((reply) => parentPort?.postMessage(reply)));
