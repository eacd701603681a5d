import { chmod, copyFile, mkdir, rm } from "node:fs/promises";
import { build, type BuildOptions } from "esbuild";
import { getAssetPath } from "../../src/engine/assets";
import { run } from "../setup/tools";
import { buildFigureRenderer } from "./figures";
import { buildImageWorker } from "./images";
import { buildSchemas } from "./schemas";
import { buildSpecialist } from "./specialist";

const NODE: BuildOptions = { platform: "node", format: "cjs", target: "node20" };

function buildBundle(entry: string, output: string, options: BuildOptions) {
  return build({
    absWorkingDir: getAssetPath(),
    entryPoints: [entry],
    outfile: getAssetPath("dist", output),
    bundle: true,
    minify: true,
    logLevel: "warning",
    ...options,
  });
}

/** Writes everything in dist/. */
export async function buildAll(): Promise<void> {
  await rm(getAssetPath("dist"), { recursive: true, force: true });
  await mkdir(getAssetPath("dist"));
  await Promise.all([
    buildBundle("src/extension/extension.ts", "extension.js", { ...NODE, external: ["vscode"] }),
    buildBundle("src/index.ts", "index.js", NODE),
    buildBundle("src/cli/main.ts", "cli.js", { ...NODE, banner: { js: "#!/usr/bin/env node" } }),
    buildBundle("webview/main.tsx", "webview.js", { platform: "browser", format: "iife", target: "es2022" }),
    copyFile(getAssetPath("src/engine/providers/managed/watchdog.mjs"), getAssetPath("dist/watchdog.mjs")),
    buildFigureRenderer(NODE),
    buildImageWorker(),
    buildSchemas(),
    buildSpecialist(NODE),
  ]);
  await chmod(getAssetPath("dist/cli.js"), 0o755);
}

/** Writes the library's declarations to dist/types. `npm test` checks the types, so this does not. */
export async function buildTypes(): Promise<void> {
  await run(process.execPath, [
    getAssetPath("node_modules/typescript/bin/tsc"),
    "--project",
    getAssetPath("tsconfig.types.json"),
  ]);
}
