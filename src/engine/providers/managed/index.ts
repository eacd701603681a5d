import { isDeepStrictEqual } from "node:util";
import { UserError } from "../../../core/errors";
import { OllamaServer } from "../ollama";
import type { Machine } from "./machine";
import { type LocalModel, planServer, type ServerPlan } from "./plan";
import { type RunningOllama, serve } from "./serve";

export interface PrivateServerOptions {
  binary: string;
  modelsDirectory: string;
  /** Every model that will be requested. Another one may crash a server that was configured for these. */
  models: LocalModel[];
  /** The result of `guessMachine`. */
  machine: Machine;
  maxSlots?: number;
  log: (line: string) => void;
}

export interface PrivateServer extends RunningOllama {
  plan: ServerPlan;
}

/** A service's model directory may be closed to this user, and the server then starts with no models. */
async function requireModels(url: string, { models, modelsDirectory }: PrivateServerOptions): Promise<void> {
  const listed = await new OllamaServer(url, { timeoutSeconds: 60 }).listModels();
  const missing = models.find((model) => !listed.some(({ name }) => name === model.name));
  if (!missing) return;
  throw new UserError(
    "modelMissing",
    `A private Ollama server cannot read "${missing.name}" in ${modelsDirectory}.`,
    "Give this user read access to that directory, or turn the private server off.",
    { subject: missing.name },
  );
}

/** Starts Ollama on a free loopback port. It is restarted if the version and device that it reports need another plan. */
export async function startPrivateServer(options: PrivateServerOptions): Promise<PrivateServer> {
  const { binary, modelsDirectory, models, machine, maxSlots, log } = options;
  const start = ({ env }: ServerPlan) => serve(binary, { ...env, OLLAMA_MODELS: modelsDirectory }, log);
  const guessedPlan = planServer(models, machine, maxSlots);
  let server = await start(guessedPlan);
  const { version, device } = server;
  const plan = planServer(models, { ...machine, version, device }, maxSlots);
  if (!isDeepStrictEqual(plan.env, guessedPlan.env)) {
    await server.stop();
    server = await start(plan);
  }
  try {
    await requireModels(server.url, options);
  } catch (error) {
    await server.stop();
    throw error;
  }
  const freeGib = (device.freeBytes / 2 ** 30).toFixed(1);
  const deviceName = device.isGpu ? "GPU" : "CPU";
  log(`Started Ollama ${version} at ${server.url} on the ${deviceName} (${freeGib} GiB free). Slots: ${plan.slots}.`);
  return { ...server, plan };
}
