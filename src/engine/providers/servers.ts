import { setTimeout as sleep } from "node:timers/promises";
import PQueue from "p-queue";
import { formatError, UserError } from "../../core/errors";
import type { ModelRef } from "../../core/model";
import type { Settings } from "../../core/settings";
import type { Scheduler } from "../scheduler/scheduler";
import { ServerQueue } from "../scheduler/server-queue";
import { DEFAULT_URL, isOpenAiAddress, parseHost } from "./address";
import { type PrivateServer, startPrivateServer } from "./managed";
import { requireOllama } from "./managed/find";
import { guessMachine } from "./managed/machine";
import { findModelsDirectory, parseModelsDirectory } from "./managed/models-directory";
import { MAX_SLOTS, planServer } from "./managed/plan";
import { StandInServer } from "./managed/stand-in";
import { OllamaServer } from "./ollama";
import { createModelChangedError } from "./ollama-errors";
import { OpenAiServer } from "./openai";
import { type ChatRequest, findLoaded, type ModelInfo, type ModelListing, type ModelServer } from "./server";

export interface ModelNeed {
  modelDetails: ModelInfo;
  contextTokens: number;
}

/** The private server in use, and the models that it was planned for. */
interface ManagedServer {
  server: PrivateServer;
  needs: ModelNeed[];
}

const coversNeed = ({ needs }: ManagedServer, need: ModelNeed) =>
  needs.some(
    ({ modelDetails, contextTokens }) =>
      modelDetails.digest === need.modelDetails.digest && contextTokens >= need.contextTokens,
  );

const isServerDown = (error: unknown) => error instanceof UserError && error.code === "serverDown";

/** Finds the servers that the user chose, starts a private Ollama where needed, and configures the scheduler. */
export class Servers {
  /** Off on a cluster's node, where an Ollama at the default address is someone else's, on another GPU. */
  usesRunningOllama = true;
  private readonly clients = new Map<string, ModelServer>();
  private readonly modelInfos = new Map<string, ModelInfo>();
  private readonly standIn = new StandInServer((line) => this.log(line));
  private managed?: ManagedServer;
  private serverQueues: ServerQueue[] = [];
  private settingsKey = "";
  /** Serializes the changes to `managed` and `serverQueues`. */
  private readonly reconfigurations = new PQueue({ concurrency: 1 });

  constructor(
    private readonly settings: () => Settings,
    private readonly scheduler: Scheduler,
    private readonly log: (line: string) => void,
    private readonly warn = log,
  ) {}

  /** The servers that the user named; none where it is this machine's Ollama at its default address. */
  get namedUrls(): string[] {
    const hosts = this.settings().host.split(",");
    const urls = [...new Set(hosts.filter((text) => text.trim()).map(parseHost))];
    const isDefault = urls.length === 1 && urls[0]!.replace(/localhost|\[::1\]/, "127.0.0.1") === DEFAULT_URL;
    return isDefault ? [] : urls;
  }

  /** How many images of `readCount` reads keep every slot busy. It is known before any server is started. */
  countImagesToFill(readCount: number): number {
    const serverCount = this.namedUrls.length;
    // A private server that cannot share prefixes may give each slot another image.
    if (serverCount === 0) return MAX_SLOTS + 2;
    return Math.ceil((2 * serverCount * this.settings().parallel) / readCount) + 2 * serverCount;
  }

  private getClient(url: string): ModelServer {
    const { timeoutSeconds, apiKey, modelRevision } = this.settings();
    const access = { timeoutSeconds, apiKey: this.namedUrls.includes(url) ? apiKey : undefined };
    const key = JSON.stringify([url, access, modelRevision]);
    if (!this.clients.has(key))
      this.clients.set(
        key,
        isOpenAiAddress(url) ? new OpenAiServer(url, access, modelRevision) : new OllamaServer(url, access),
      );
    return this.clients.get(key)!;
  }

  /** The chosen servers that answer. If none is running, a stand-in is started over the directory of `modelNames`. */
  private async listReachable(modelNames?: string[]): Promise<{ server: ModelServer; version: string }[]> {
    const connect = async (url: string) => ({
      server: this.getClient(url),
      version: await this.getClient(url).getVersion(),
    });
    const { namedUrls } = this;
    if (new Set(namedUrls.map(isOpenAiAddress)).size > 1)
      throw new UserError(
        "badOption",
        "The list of servers mixes Ollama with OpenAI-compatible ones (ending in /v1), whose replies differ.",
        "Name servers of one kind.",
      );
    const results = await Promise.allSettled(
      (namedUrls.length > 0 || !this.usesRunningOllama ? namedUrls : [DEFAULT_URL]).map(connect),
    );
    const available = results.flatMap((result) => (result.status === "fulfilled" ? result.value : []));
    for (const result of results) {
      if (result.status === "fulfilled") continue;
      if (!isServerDown(result.reason) || (namedUrls.length > 0 && available.length === 0)) throw result.reason;
      if (namedUrls.length > 0) this.log(`${formatError(result.reason)} Continuing with the other servers.`);
    }
    if (available.length > 0) return available;
    try {
      const binary = await requireOllama(this.usesRunningOllama);
      return [await connect(await this.standIn.getUrl(binary, modelNames, this.settings().model))];
    } catch (error) {
      await this.standIn.stop();
      throw error;
    }
  }

  /** The server that lists and downloads models. */
  async getPrimary(): Promise<{ server: ModelServer; version: string }> {
    return (await this.listReachable())[0]!;
  }

  /** Each model by the name that the user gave it. Servers whose models differ are refused, not mixed. */
  async find(names: string[]) {
    const servers = await this.listReachable(names);
    const models = new Map<string, ModelListing>();
    for (const name of names) {
      const listings = await Promise.all(servers.map(({ server }) => server.find(name)));
      const mismatchIndex = listings.findIndex(({ digest }) => digest !== listings[0]!.digest);
      if (mismatchIndex >= 0)
        throw new UserError(
          "modelUnsuitable",
          `"${name}" is not the same model on ${servers[0]!.server.url} and on ${servers[mismatchIndex]!.server.url}.`,
          "Load the same weights on every server, or leave one out.",
        );
      models.set(name, listings[0]!);
    }
    return { models, server: { kind: servers[0]!.server.kind, version: servers[0]!.version } };
  }

  async getModelInfo({ name, digest }: ModelRef): Promise<ModelInfo> {
    const key = `${name} ${digest}`;
    if (!this.modelInfos.has(key)) {
      const { server } = await this.getPrimary();
      this.modelInfos.set(key, await server.getModelInfo(await server.find(name)));
    }
    return this.modelInfos.get(key)!;
  }

  async listVisionModels(): Promise<ModelInfo[]> {
    const { server } = await this.getPrimary();
    const all = await Promise.all((await server.listModels()).map((model) => this.getModelInfo(model)));
    return all.filter(({ vision }) => vision);
  }

  async pull(name: string, signal: AbortSignal, onProgress: (bytes: number, total: number) => void): Promise<void> {
    const { server } = await this.getPrimary();
    if (server instanceof OllamaServer) return server.pull(name, signal, onProgress);
    throw new UserError("badOption", `${server.url} cannot download models.`, "Start it with the model instead.");
  }

  /** How much of a model is on the GPU, from 0 to 1; undefined while it is not loaded. */
  async getGpuShare(model: ModelRef): Promise<number | undefined> {
    const loaded = await this.serverQueues.find(({ failure }) => !failure)?.server.listLoadedModels();
    return loaded && findLoaded(loaded, model)?.gpuShare;
  }

  /** The slots of each server in use, and the private server if there is one. */
  get inUse(): { slots: number[]; privateServer?: PrivateServer } {
    return { slots: this.serverQueues.map(({ slots }) => slots), privateServer: this.managed?.server };
  }

  /** Whether the servers in use continue a last assistant message for the model of `request`. */
  canPrefill(request: ChatRequest): Promise<boolean> {
    return (this.serverQueues.find(({ failure }) => !failure) ?? this.serverQueues[0]!).server.canPrefill(request);
  }

  /** Gives the scheduler servers that suit these models. */
  prepare(needs: ModelNeed[]): Promise<void> {
    return this.reconfigurations.add(() => this.reconfigure(needs));
  }

  private async reconfigure(needs: ModelNeed[]): Promise<void> {
    const { privateServer, parallel, timeoutSeconds, apiKey, modelRevision } = this.settings();
    const key = JSON.stringify([this.namedUrls, privateServer, parallel, timeoutSeconds, apiKey, modelRevision]);
    const { managed: previous, serverQueues: previousQueues } = this;
    const missing = needs.filter((need) => previous && !coversNeed(previous, need));
    if (key === this.settingsKey && missing.length === 0 && this.serverQueues.every(({ failure }) => !failure)) return;

    // An idle server frees its memory before its successor is planned. A busy one first finishes its calls.
    const isBusy = previous !== undefined && !this.scheduler.idle;
    if (!isBusy) await previous?.server.stop();
    await this.activate(isBusy ? [...previous.needs, ...missing] : needs);
    this.settingsKey = this.managed || this.serverQueues.length === this.namedUrls.length ? key : "";
    if (isBusy) void this.stopWhenDrained(previousQueues, previous.server);
  }

  private async activate(needs: ModelNeed[], maxSlots?: number): Promise<void> {
    const { privateServer, parallel, timeoutSeconds } = this.settings();
    const server =
      privateServer && this.namedUrls.length === 0 ? await this.tryPrivateServer(needs, maxSlots) : undefined;
    const managed = (this.managed = server && { server, needs });
    this.serverQueues = managed
      ? [
          new ServerQueue(new OllamaServer(managed.server.url, { timeoutSeconds }), managed.server.plan.slots, {
            version: managed.server.version,
            managed: managed.server,
            recoverMemory: () => this.reconfigurations.add(() => this.reduceSlots(managed)),
          }),
        ]
      : (await this.listMatchingServers(needs)).map(
          ({ server, version }) => new ServerQueue(server, parallel, { version }),
        );
    this.scheduler.use(this.serverQueues);
  }

  /** Replaces a private server that ran out of memory by one with half of its slots. False if it had only one. */
  private async reduceSlots(failed: ManagedServer): Promise<boolean> {
    if (this.managed !== failed) return true;
    const { slots } = failed.server.plan;
    if (slots === 1) return false;
    this.warn(`The model ran out of memory with ${slots} slots. Retrying with fewer.`);
    this.scheduler.use([]);
    try {
      await failed.server.stop();
      await this.activate(failed.needs, Math.floor(slots / 2));
    } finally {
      this.scheduler.use(this.serverQueues);
    }
    return true;
  }

  /** Undefined if it cannot start, or if the user's running Ollama would do as well. */
  private async tryPrivateServer(needs: ModelNeed[], maxSlots?: number): Promise<PrivateServer | undefined> {
    try {
      const { server, version } = await this.getPrimary();
      const others = [server, ...(this.managed ? [this.serverQueues[0]!.server] : [])];
      const loaded = await Promise.all(others.map((other) => other.listLoadedModels()));
      const loadedBytes = loaded.flat().reduce((total, model) => total + (model?.bytes ?? 0), 0);
      const machine = await guessMachine(version, loadedBytes);
      const models = needs.map(({ modelDetails, contextTokens }) => ({ ...modelDetails, contextTokens }));
      const modelsDirectory =
        parseModelsDirectory(needs[0]!.modelDetails.modelfile) ??
        (await findModelsDirectory(models.map(({ name }) => name)));
      // One slot gains nothing, and may be all that fits because the running Ollama holds the model. Only a private
      // server can tell of a GPU that `guessMachine` does not detect.
      const isRedundant = (slots: number) => slots === 1 && server.url === DEFAULT_URL && maxSlots === undefined;
      if (machine.device.isGpu && isRedundant(planServer(models, machine).slots)) return undefined;
      const binary = await requireOllama(false);
      const started = await startPrivateServer({ binary, modelsDirectory, models, machine, maxSlots, log: this.log });
      if (!isRedundant(started.plan.slots)) return started;
      await started.stop();
    } catch (error) {
      this.warn(`Using your own Ollama, which may be slower, since no private server started. ${formatError(error)}`);
    }
    return undefined;
  }

  /** The servers that answer now and hold the same model digests that the run was planned with. */
  private async listMatchingServers(needs: ModelNeed[]): Promise<{ server: ModelServer; version: string }[]> {
    const servers = await this.listReachable();
    for (const { server } of servers)
      for (const { modelDetails } of needs)
        if ((await server.find(modelDetails.name)).digest !== modelDetails.digest)
          throw createModelChangedError(modelDetails.name, server.url);
    return servers;
  }

  private async stopWhenDrained(serverQueues: ServerQueue[], server: PrivateServer): Promise<void> {
    while (serverQueues.some(({ running }) => running.size > 0)) await sleep(500);
    await server.stop();
  }

  async stop(): Promise<void> {
    await this.reconfigurations.onIdle();
    await Promise.all([this.standIn.stop(), this.managed?.server.stop()]);
  }
}
