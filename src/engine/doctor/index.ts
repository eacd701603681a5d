import { formatError, UserError } from "../../core/errors";
import { describeDevice, formatBytes, formatCount } from "../../core/format";
import { DEFAULT_MAX_SIDE } from "../../core/image";
import { type Checked, requireValue } from "../files/text";
import { checkPipelineFile, checkPromptFile } from "../prompts/file-support";
import type { FileKind, Library } from "../prompts/library";
import { isLoopback } from "../providers/address";
import { estimateImageTokens } from "../providers/context";
import type { ModelInfo } from "../providers/server";
import type { Services } from "../services";
import { describePrefixSharing, describeSlots, type ServerState, suggestSpeedup } from "./advice";
import { Probe, type ReadTiming } from "./probe";

export interface Check {
  name: string;
  ok: boolean;
  detail: string;
}

function checkFiles({ library }: Services): string {
  const tasks = library.listNames("task").map((name) => library.loadTask(name));
  const checkAll = (kind: FileKind, check: (library: Library, name: string, text: string) => Checked<unknown>) =>
    library
      .listNames(kind)
      .map((name) => library.readFile(kind, name))
      .map(({ name, text, file }) => requireValue(check(library, name, text), file)).length;
  const pipelineCount = checkAll("pipeline", checkPipelineFile);
  return `${checkAll("prompt", checkPromptFile)} prompts, ${pipelineCount} pipelines and ${tasks.length} tasks are valid.`;
}

async function getServerState({ servers, settings }: Services, model: ModelInfo): Promise<ServerState> {
  const { server, version } = await servers.getPrimary();
  const { slots, privateServer } = servers.inUse;
  return {
    ollamaVersion: server.kind === "ollama" ? (privateServer?.version ?? version) : undefined,
    slots: slots[0]!,
    plan: privateServer?.plan,
    prefixSharing: privateServer?.runnerStats.prefixSharing,
    isUserChoice: servers.namedUrls.length > 0 || !settings.privateServer,
    imageTokens: estimateImageTokens(model, DEFAULT_MAX_SIDE),
    gpuShare: await servers.getGpuShare(model),
  };
}

function describeSpeed({ readCount, voteCount, seconds, encodingCount }: ReadTiming, state: ServerState): string {
  const device = state.gpuShare === undefined ? "" : ` ${describeDevice(state.gpuShare)}`;
  const encodings = encodingCount === null ? "" : ` and ${formatCount(encodingCount, "encoder run")}`;
  const rate = ((60 * readCount) / seconds).toFixed(1);
  const sample = `${readCount} reads of one image took ${seconds.toFixed(1)} s${encodings}, and gave ${formatCount(voteCount, "vote")}`;
  return `${rate} reads a minute${device}: ${sample}. ${suggestSpeedup(state)}`;
}

/** Checks the set-up step by step. Checks that rest on a failed one are left out. */
export async function* diagnoseSetup(engine: Services, signal: AbortSignal): AsyncGenerator<Check> {
  const check = async (name: string, run: () => string | Promise<string>): Promise<Check> => {
    try {
      return { name, ok: true, detail: await run() };
    } catch (error) {
      signal.throwIfAborted();
      return { name, ok: false, detail: formatError(error) };
    }
  };
  yield await check("Prompts", () => checkFiles(engine));
  yield await check("Store", () => {
    engine.store.check();
    return engine.store.root;
  });

  let model: ModelInfo;
  let probe: Probe;
  const { servers, settings } = engine;
  const steps: Record<string, () => Promise<string>> = {
    async Server() {
      const { server, version } = await servers.getPrimary();
      const remote = servers.namedUrls.filter((url) => !isLoopback(url));
      return `${server.kind} ${version} at ${server.url}. Images ${remote.length > 0 ? `go to ${remote.join(", ")}` : "stay on this machine"}.`;
    },
    async Model() {
      model = await servers.getModelInfo((await servers.find([settings.model])).models.get(settings.model)!);
      if (model.vision) return `${model.name}, ${formatBytes(model.bytes)}, digest ${model.digest.slice(0, 12)}.`;
      const others = (await servers.listVisionModels()).map(({ name }) => name).join(", ");
      throw new UserError(
        "modelUnsuitable",
        `"${model.name}" has no vision.`,
        `Vision models here: ${others || "none"}.`,
      );
    },
    async Vision() {
      probe = await Probe.open(engine, signal);
      return `It answered a test image in ${(await probe.timeFirstReply()).toFixed(1)} s, loading included.`;
    },
    Slots: async () => describeSlots(await getServerState(engine, model)),
    Prefixes: async () => describePrefixSharing(await getServerState(engine, model)),
    Prefill: async () =>
      (await probe.canPrefill())
        ? "Works: a prompt's last model turn starts the reply."
        : "Does not work on this server: a prompt's last model turn is left out, so votes take longer.",
    Speed: async () => describeSpeed(await probe.timeReads(), await getServerState(engine, model)),
  };
  for (const [name, step] of Object.entries(steps)) {
    const result = await check(name, step);
    yield result;
    if (!result.ok) return;
  }
}
