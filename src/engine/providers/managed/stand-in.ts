import { findModelsDirectory } from "./models-directory";
import { serve, type RunningOllama } from "./serve";

/** It also runs the models, in as little memory as possible, where the private server is turned off or fails. */
const SETTINGS = { OLLAMA_NUM_PARALLEL: "1", LLAMA_ARG_CACHE_RAM: "512" };

/** Lists, describes and downloads models while the user's own Ollama is not running. */
export class StandInServer {
  /** By model directory. */
  private readonly servers = new Map<string, Promise<RunningOllama>>();
  private modelsDirectory?: string;

  constructor(private readonly log: (line: string) => void) {}

  /** A server over the directory that holds `modelNames`; without them, over the last one, or that of `defaultModel`. */
  async getUrl(binary: string, modelNames: string[] | undefined, defaultModel: string): Promise<string> {
    if (modelNames || !this.modelsDirectory)
      this.modelsDirectory = await findModelsDirectory(modelNames ?? [defaultModel]);
    const { modelsDirectory } = this;
    if (!this.servers.has(modelsDirectory))
      this.servers.set(modelsDirectory, serve(binary, { ...SETTINGS, OLLAMA_MODELS: modelsDirectory }, this.log));
    return (await this.servers.get(modelsDirectory)!).url;
  }

  async stop(): Promise<void> {
    const servers = [...this.servers.values()];
    this.servers.clear();
    await Promise.allSettled(servers.map(async (server) => (await server).stop()));
  }
}
