import { Ollama } from "ollama";
import { ensureOllama, TOOL_MODELS } from "../../../scripts/setup/ollama";
import { DEFAULT_URL } from "../../../src/engine/providers/address";
import { startPrivateServer } from "../../../src/engine/providers/managed";
import { spawnGuarded } from "../../../src/engine/providers/managed/guarded";
import { guessMachine } from "../../../src/engine/providers/managed/machine";
import { parseDevice } from "../../../src/engine/providers/managed/serve";

/** The user's own Ollama: default settings, at the usual address, where Second Read finds it too. */
export async function startDefaultServer() {
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith("OLLAMA_"));
  const settings = { OLLAMA_MODELS: TOOL_MODELS, OLLAMA_NOPRUNE: "1", OLLAMA_NO_CLOUD: "1" };
  const env = { ...Object.fromEntries(inherited), ...settings };
  const { lines, ended, stop } = spawnGuarded(await ensureOllama(), ["serve"], env);
  const { isGpu } = await new Promise((resolve, reject) => {
    lines.on("line", (line) => parseDevice(line) && resolve(parseDevice(line)));
    void ended.then(() => reject(new Error(`Ollama did not start at ${DEFAULT_URL}. Stop any that is running there.`)));
  });
  const { version } = await new Ollama({ host: DEFAULT_URL }).version();
  return { isGpu, version, stop, server: { url: DEFAULT_URL, slots: 1 } };
}

/** The server that Second Read would start for these requests. */
export async function startTunedServer({ facts }, version) {
  const { url, plan, stop } = await startPrivateServer({
    binary: await ensureOllama(),
    modelsDirectory: TOOL_MODELS,
    models: [facts],
    machine: await guessMachine(version, 0),
    log() {},
  });
  return { server: { url, slots: plan.slots }, stop };
}

/** Loads the model afresh, so that no contestant finds the pictures that another has had encoded. */
export async function reload({ url }, { model, facts }) {
  const client = new Ollama({ host: url });
  await client.generate({ model, prompt: "", keep_alive: 0 });
  while ((await client.ps()).models.length > 0) await new Promise((resolve) => setTimeout(resolve, 100));
  await client.generate({ model, prompt: "", keep_alive: "60m", options: { num_ctx: facts.contextTokens } });
}
