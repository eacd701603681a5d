import { readFileSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { TOOL_MODELS } from "./ollama";
import { ensureSmallModel, SMALL_MODEL } from "./small-model";
import { createCondaEnvironment, findConda, installOnce } from "./tools";

const BUILD = "9222";

const Manifest = z.object({ layers: z.array(z.object({ mediaType: z.string(), digest: z.string() })) });

export const canHaveLlamaServer = (): boolean => process.platform !== "win32" && findConda() !== undefined;

/** The command that serves the small model with llama.cpp, but for its address. */
export async function getLlamaServerCommand(): Promise<[string, ...string[]]> {
  const directory = await installOnce(`llama.cpp-${BUILD}`, (target) =>
    createCondaEnvironment(findConda()!, target, `llama.cpp=${BUILD}=cpu*`),
  );
  await ensureSmallModel();
  const manifest = path.join(TOOL_MODELS, "manifests", "registry.ollama.ai", "library", ...SMALL_MODEL.split(":"));
  const { layers } = Manifest.parse(JSON.parse(readFileSync(manifest, "utf8")));
  const getBlobPath = (kind: string) =>
    path.join(TOOL_MODELS, "blobs", layers.find(({ mediaType }) => mediaType.endsWith(kind))!.digest.replace(":", "-"));
  return [
    path.join(directory, "bin", "llama-server"),
    "--model",
    getBlobPath(".model"),
    "--mmproj",
    getBlobPath(".projector"),
  ];
}
