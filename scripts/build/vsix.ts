import { spawnSync } from "node:child_process";
import { readFile, rm, writeFile } from "node:fs/promises";
import { getAssetPath } from "../../src/engine/assets";
import { run } from "../setup/tools";
import { createMarketplaceReadme, getBaseUrls } from "./readme";

export const VSIX = getAssetPath("second-read.vsix");
const README = "dist/README.md";

/** Empty without Git, or outside a repository. */
const queryGit = (...args: string[]) =>
  spawnSync("git", args, { cwd: getAssetPath(), encoding: "utf8" }).stdout?.trim() ?? "";

/** Packs what is in dist/ now. The bundles hold every dependency. */
export async function packageExtension(): Promise<void> {
  const urls = getBaseUrls(queryGit("remote", "get-url", "origin"), queryGit("rev-parse", "HEAD"));
  await writeFile(
    getAssetPath(README),
    createMarketplaceReadme(await readFile(getAssetPath("README.md"), "utf8"), urls),
  );
  const vsce = getAssetPath("node_modules/@vscode/vsce/vsce");
  // vsce fails on any link or image that would be broken on the Marketplace.
  const flags = ["--no-dependencies", "--allow-missing-repository", "--readme-path", README];
  await run(process.execPath, [vsce, "package", ...flags, "--out", VSIX], {
    cwd: getAssetPath(),
    stdio: ["ignore", "ignore", process.stderr],
  }).finally(() => rm(getAssetPath(README)));
}
