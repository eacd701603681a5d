import { existsSync, readdirSync } from "node:fs";
import { readFile } from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { queryProgram } from "./machine";

/** The defaults of Ollama's Linux service, and of the Arch and Snap packages. */
const SERVICE_DIRECTORIES = ["/usr/share/ollama/.ollama/models", "/var/lib/ollama", "/var/snap/ollama/common/models"];

/** The directory that a running server keeps its models in, from the `modelfile` of its `/api/show`. */
export function parseModelsDirectory(modelfile: string): string | undefined {
  return /^FROM (.+)[\\/]blobs[\\/]sha256-[0-9a-f]{64}\r?$/m.exec(modelfile)?.[1];
}

/** The desktop app passes its model location only to its own server, which logs it at each start. */
async function readAppDirectory(): Promise<string | undefined> {
  const logFile =
    process.platform === "win32"
      ? path.join(process.env.LOCALAPPDATA ?? "", "Ollama", "server.log")
      : path.join(os.homedir(), ".ollama", "logs", "server.log");
  const log = await readFile(logFile, "utf8").catch(() => "");
  const matches = [...log.matchAll(/msg="server config".* OLLAMA_MODELS:(.+?) OLLAMA_[A-Z_]+:/g)];
  return matches.at(-1)?.[1]?.replaceAll("\\\\", "\\");
}

async function listServiceDirectories(): Promise<(string | undefined)[]> {
  if (process.platform !== "linux") return [];
  const unit = await queryProgram("systemctl", ["show", "ollama.service", "--property=Environment"]);
  const [, quoted, unquoted] = /"OLLAMA_MODELS=([^"]+)"|\bOLLAMA_MODELS=(\S+)/.exec(unit) ?? [];
  return [quoted ?? unquoted, ...SERVICE_DIRECTORIES];
}

/** Manifests are filed as HOST/NAMESPACE/MODEL/TAG, under `manifests-v2` or the older `manifests`. */
export function hasModel(directory: string, name: string): boolean {
  const suffix = `/${/:[^/]+$/.test(name) ? name : `${name}:latest`}`.replace(/:([^/]+)$/, "/$1").toLowerCase();
  return ["manifests", "manifests-v2"].some((root) => {
    try {
      const files = readdirSync(path.join(directory, root), { recursive: true, encoding: "utf8" });
      return files.some((file) => `/${file.replaceAll("\\", "/")}`.toLowerCase().endsWith(suffix));
    } catch {
      // The directory is missing, or closed to this user.
      return false;
    }
  });
}

/**
 * The directory that holds `modelNames` while no Ollama is running. `OLLAMA_MODELS` overrides the search.
 * If no directory holds them, it is the one that a download should go to.
 */
export async function findModelsDirectory(modelNames: string[]): Promise<string> {
  if (process.env.OLLAMA_MODELS) return process.env.OLLAMA_MODELS;
  const userDirectories = [await readAppDirectory(), path.join(os.homedir(), ".ollama", "models")];
  const existing = (directories: (string | undefined)[]) =>
    directories.filter((directory) => directory !== undefined).filter(existsSync);
  const holdsModels = (directory: string) => modelNames.every((name) => hasModel(directory, name));
  return (
    existing(userDirectories).find(holdsModels) ??
    existing(await listServiceDirectories()).find(holdsModels) ??
    existing(userDirectories)[0] ??
    userDirectories.at(-1)!
  );
}
