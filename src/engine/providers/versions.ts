import { memoize } from "../datasets/text";

const parseVersion = memoize((version: string) => version.split(".", 3).map((part) => Number.parseInt(part)));

/** Compares Ollama versions, ignoring a pre-release suffix. A build from source reports 0.0.0 and counts as the newest. */
export function isAtLeast(version: string, minimum: string): boolean {
  const actual = parseVersion(version);
  const differences = parseVersion(minimum).map((part, index) => (actual[index] ?? 0) - part);
  return version === "0.0.0" || (differences.find((difference) => difference !== 0) ?? 0) >= 0;
}

/** From 0.30, Ollama runs every GGUF model on a bundled llama-server. Earlier versions have two runners of their own. */
export const usesLlamaServer = (version: string) => isAtLeast(version, "0.30");

/** The first version whose runner can copy a prompt prefix, image included, from one slot to another. */
export const PREFIX_SHARING_VERSION = "0.40.24";

/** The runner copies no shorter prefix (`n_donor_min`). */
export const MIN_SHARED_TOKENS = 256;
