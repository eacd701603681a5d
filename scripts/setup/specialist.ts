import path from "node:path";
import { PRESETS } from "../../src/core/specialist";
import { download } from "../../src/engine/specialist";
import { createCondaEnvironment, findConda, installOnce, onPath, run, printStderr, getToolPath } from "./tools";

const TORCH_VERSION = "2.13";
const TRANSFORMERS_VERSION = "5.17";

/** Points Second Read's download cache into .tools. */
export const SPECIALIST_ENV = { SECOND_READ_CACHE_DIR: getToolPath("cache") };

/** Fetches the `quick` preset's weights, and makes this process use them. */
export async function ensureSpecialistWeights(): Promise<void> {
  Object.assign(process.env, SPECIALIST_ENV);
  let last = "";
  await download(PRESETS.quick, { onProgress: (name) => name !== last && printStderr(`Downloading ${(last = name)}`) });
}

/** A Python with PyTorch and Transformers, the benchmark's peer. */
export async function ensurePyTorch(): Promise<string> {
  const findPython = (directory: string) =>
    ["bin", "Scripts", "."].map((inner) => onPath(path.join(directory, inner, "python"))).find(Boolean)!;
  const directory = await installOnce(`pytorch-${TORCH_VERSION}`, async (target) => {
    const conda = findConda();
    if (conda) await createCondaEnvironment(conda, target, `pytorch-cpu=${TORCH_VERSION}`);
    else await run(onPath("python3") ?? "python", ["-m", "venv", target]);
    const packages = [`transformers==${TRANSFORMERS_VERSION}.*`, ...(conda ? [] : [`torch==${TORCH_VERSION}.*`])];
    await run(findPython(target), ["-m", "pip", "install", "--quiet", "--no-compile", ...packages]);
  });
  return findPython(directory);
}
