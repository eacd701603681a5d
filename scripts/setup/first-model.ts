import { createInterface } from "node:readline/promises";
import { Ollama } from "ollama";
import { DEFAULT_MODEL } from "../../src/core/files";
import { getAssetPath } from "../../src/engine/assets";
import { parseHost } from "../../src/engine/providers/address";
import { findModelsDirectory, hasModel } from "../../src/engine/providers/managed/models-directory";
import { ensureOllama, serveToolModels, TOOL_MODELS, withOllama } from "./ollama";
import { ensureSmallModel, SMALL_MODEL } from "./small-model";
import { run, printStderr } from "./tools";

export const SAMPLE_IMAGE = getAssetPath("media", "sample-chest.png");
export const CLI = getAssetPath("dist", "cli.js");

export interface FirstModel {
  name: string;
  /** The environment in which Second Read finds this model. */
  env: NodeJS.ProcessEnv;
  release?: () => Promise<void>;
}

const listModels = async (host: string) => (await new Ollama({ host }).list()).models.map(({ name }) => name);

const isOnDisk = async (name: string) => hasModel(await findModelsDirectory([name]), name);

async function confirmPull(): Promise<boolean> {
  if (!process.stdin.isTTY || !process.stderr.isTTY) return false;
  const terminal = createInterface({ input: process.stdin, output: process.stderr });
  const answer = await terminal.question(
    `Download ${DEFAULT_MODEL} (about 3.3 GB)? If not, a small model is used. [Y/n] `,
  );
  terminal.close();
  return /^(y|$)/i.test(answer.trim());
}

/** The default model if the user has it or agrees to pull it, and otherwise the small one. Needs a built CLI. */
export async function chooseFirstModel(): Promise<FirstModel> {
  const env = withOllama(await ensureOllama());
  const served = await listModels(parseHost(process.env.OLLAMA_HOST ?? "")).catch(() => undefined);
  if (served?.includes(DEFAULT_MODEL) ?? (await isOnDisk(DEFAULT_MODEL))) return { name: DEFAULT_MODEL, env };
  if (await confirmPull()) {
    await run(process.execPath, [CLI, "doctor", "--pull", "--model", DEFAULT_MODEL], { env });
    return { name: DEFAULT_MODEL, env };
  }
  await ensureSmallModel();
  printStderr(`Using ${SMALL_MODEL}, a small general model. It shows the workflow, but it cannot read X-rays.`);
  printStderr(`For real reads, run this command in a terminal and let it download ${DEFAULT_MODEL}.`);
  if (!served) return { name: SMALL_MODEL, env: { ...env, OLLAMA_MODELS: TOOL_MODELS, OLLAMA_HOST: undefined } };
  // Second Read would ask the user's running Ollama, which does not have this model.
  const { url, stop } = await serveToolModels();
  return { name: SMALL_MODEL, env: { ...env, OLLAMA_HOST: url }, release: stop };
}
