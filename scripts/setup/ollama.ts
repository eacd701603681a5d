import { mkdir, rm } from "node:fs/promises";
import path from "node:path";
import { findOllama } from "../../src/engine/providers/managed/find";
import { hasModel } from "../../src/engine/providers/managed/models-directory";
import { serve, type RunningOllama } from "../../src/engine/providers/managed/serve";
import {
  createCondaEnvironment,
  downloadOnce,
  fetchText,
  findConda,
  installOnce,
  onPath,
  run,
  getToolPath,
} from "./tools";

const VERSION = "0.40.25";
const RELEASE = `https://github.com/ollama/ollama/releases/download/v${VERSION}`;
const windows = process.platform === "win32";

function getReleaseAsset(): string {
  if (process.platform === "darwin") return "ollama-darwin.tgz";
  const arch = process.arch === "arm64" ? "arm64" : "amd64";
  return windows ? `ollama-windows-${arch}.zip` : `ollama-linux-${arch}.tar.zst`;
}

async function installRelease(directory: string): Promise<void> {
  const asset = getReleaseAsset();
  if (asset.endsWith(".zst") && !onPath("zstd")) {
    throw new Error('Unpacking Ollama needs zstd. Install it ("sudo apt-get install zstd") and try again.');
  }
  const sums = await fetchText(`${RELEASE}/sha256sum.txt`);
  const sha256 = sums
    .split("\n")
    .find((line) => line.endsWith(`/${asset}`))
    ?.slice(0, 64);
  if (!sha256) throw new Error(`Ollama ${VERSION} has no ${asset}. Install it from https://ollama.com/download.`);
  const archive = getToolPath("downloads", asset);
  await downloadOnce(`${RELEASE}/${asset}`, archive, sha256);
  await mkdir(directory);
  // Windows' own tar reads zip files; Git's, which may come first on the PATH, does not.
  const tar = windows ? path.join(process.env.SystemRoot ?? "C:\\Windows", "System32", "tar.exe") : "tar";
  await run(tar, ["-xf", archive, "-C", directory]);
  await rm(archive);
}

/** The installed Ollama, or else one that is put in .tools: conda-forge's newest, or without conda a release. */
export async function ensureOllama(): Promise<string> {
  const installed = await findOllama();
  if (installed) return installed;
  const conda = findConda();
  const build = onPath("nvidia-smi") ? "cuda" : "cpu";
  const directory = conda
    ? await installOnce("ollama-conda", (target) =>
        createCondaEnvironment(conda, target, `ollama>=0.24[build=${build}*]`),
      )
    : await installOnce(`ollama-${VERSION}`, installRelease);
  const binary = ["bin", ".", "Library/bin"]
    .map((inner) => onPath(path.join(directory, inner, "ollama")))
    .find(Boolean);
  if (!binary) throw new Error(`There is no ollama in ${directory}. Delete that directory and try again.`);
  return binary;
}

/** Our environment with `binary` first on the PATH. */
export function withOllama(binary: string): NodeJS.ProcessEnv {
  // Windows spells it Path, and a copy of the environment is case-sensitive.
  const name = Object.keys(process.env).find((key) => key.toUpperCase() === "PATH") ?? "PATH";
  return { ...process.env, [name]: [path.dirname(binary), process.env.PATH].join(path.delimiter) };
}

export const TOOL_MODELS = getToolPath("models");

/** A server over .tools/models, with Ollama's default settings but for `env`. */
export async function serveToolModels(env: NodeJS.ProcessEnv = {}): Promise<RunningOllama> {
  const inherited = Object.keys(process.env).filter((name) => name.startsWith("OLLAMA_"));
  const unset = Object.fromEntries(inherited.map((name) => [name, undefined]));
  const settings = { ...unset, OLLAMA_MODELS: TOOL_MODELS, ...env };
  return serve(await ensureOllama(), settings, () => undefined);
}

/** Ollama writes a model's manifest after its blobs. */
export const hasToolModel = (name: string): boolean => hasModel(TOOL_MODELS, name);

export async function createToolModel(name: string, modelfile: string): Promise<void> {
  const server = await serveToolModels();
  try {
    await run(await ensureOllama(), ["create", name, "-f", modelfile], {
      env: { ...process.env, OLLAMA_HOST: server.url },
      // Its progress bars would fill a log with escape codes.
      ...(!process.stderr.isTTY && { stdio: "ignore" }),
    });
  } finally {
    await server.stop();
  }
}
