import { ensureOllama, serveToolModels, TOOL_MODELS, withOllama } from "../../scripts/setup/ollama";
import { ensureSmallModel, SMALL_MODEL } from "../../scripts/setup/small-model";

export { ensureSmallModel, SMALL_MODEL };

/** Real Ollama with the small model, on a free loopback port, with default settings but for `env`. */
export async function startOllama(env?: NodeJS.ProcessEnv) {
  await ensureSmallModel();
  return serveToolModels(env);
}

/** The environment for a child that should start its own private server over the test models. */
export async function getOllamaEnvironment(): Promise<NodeJS.ProcessEnv> {
  return { ...withOllama(await ensureOllama()), OLLAMA_MODELS: TOOL_MODELS, OLLAMA_HOST: undefined };
}
