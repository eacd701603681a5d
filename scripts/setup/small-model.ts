import { rm } from "node:fs/promises";
import path from "node:path";
import { getHubUrl } from "../../src/engine/specialist/downloads";
import { createToolModel, hasToolModel, TOOL_MODELS } from "./ollama";
import { convertSmolVlm } from "./smolvlm";
import { downloadOnce, fetchText, printStderr, getToolPath } from "./tools";

export const SMALL_MODEL = "smolvlm:500m";

const SOURCES = {
  [SMALL_MODEL]: {
    repository: "HuggingFaceTB/SmolVLM-500M-Instruct",
    sha256: "d05b567eeaf534e83d375551f068ed57b5f52d37c657197f644af5ef9db091a2",
  },
  "smolvlm:256m": {
    repository: "HuggingFaceTB/SmolVLM-256M-Instruct",
    sha256: "74dea5904032e5ae99a2e0eef5179e6ac0f1dedc3ab0c7c2a5d4d387c843203e",
  },
};

/** Builds a small vision model in .tools/models from its published weights, unless it is there. */
export async function ensureSmallModel(name: keyof typeof SOURCES = SMALL_MODEL): Promise<void> {
  if (hasToolModel(name)) return;
  const { repository, sha256 } = SOURCES[name];
  const getFileUrl = (file: string) => `${getHubUrl()}/${repository}/resolve/main/${file}`;
  const directory = getToolPath("downloads", path.basename(repository));
  const weightsFile = path.join(directory, "model.safetensors");
  const config: unknown = JSON.parse(await fetchText(getFileUrl("config.json")));
  const tokenizer: unknown = JSON.parse(await fetchText(getFileUrl("tokenizer.json")));
  await downloadOnce(getFileUrl("model.safetensors"), weightsFile, sha256);
  printStderr(`Building ${name} in ${TOOL_MODELS}`);
  const modelfile = await convertSmolVlm({ config, tokenizer, weightsFile }, directory);
  await createToolModel(name, modelfile);
  await rm(directory, { recursive: true });
}
