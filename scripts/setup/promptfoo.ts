import path from "node:path";
import { createCondaEnvironment, findConda, installOnce, run } from "./tools";

export const PROMPTFOO_VERSION = "0.126.0";

export interface Promptfoo {
  /** The directory whose node_modules holds it, for a provider that imports it. */
  directory: string;
  node: string;
  script: string;
}

export const canHavePromptfoo = (): boolean => process.platform === "linux" && findConda() !== undefined;

/** A peer for the benchmark, with the newer Node that it needs. No package's install script is run. */
export async function ensurePromptfoo(): Promise<Promptfoo> {
  const directory = await installOnce(`promptfoo-${PROMPTFOO_VERSION}`, async (target) => {
    await createCondaEnvironment(findConda()!, target, "nodejs>=22.22,<23");
    const programs = path.join(target, "bin");
    const flags = ["--prefix", target, "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
    await run(path.join(programs, "npm"), ["install", ...flags, `promptfoo@${PROMPTFOO_VERSION}`], {
      env: { ...process.env, PATH: [programs, process.env.PATH].join(path.delimiter) },
    });
  });
  return {
    directory,
    node: path.join(directory, "bin", "node"),
    script: path.join(directory, "node_modules/.bin/promptfoo"),
  };
}
