// ONNX Runtime's native part. Its JavaScript is in our bundle; the binaries are too large to ship for every platform.
import { existsSync } from "node:fs";
import { mkdir, readFile, rm } from "node:fs/promises";
import { homedir } from "node:os";
import path from "node:path";
import { UserError } from "../../core/errors";
import { getAssetPath } from "../assets";
import { downloadFile, type DownloadOptions } from "../files/download";
import { replacePath } from "../files/replace";
import { getCachePath } from "./sources";

/** The npm package, as package-lock.json pins it. */
export const RUNTIME = {
  name: "ONNX Runtime",
  version: "1.31.1",
  bytes: 115391311,
  integrity: "sha512-ijnSghbDHVWaQ2nDPmVccPlCHI8kH1Mx1aJ4a/qzRP16bBcVs4E3EqZQKZCkhWnbqN1tuQWxagimFtDpbPYYQw==",
};

const PLATFORM = `${process.platform}/${process.arch}`;
const PLATFORMS = ["linux/x64", "linux/arm64", "darwin/arm64", "win32/x64", "win32/arm64"];
const BINARIES = `bin/napi-v6/${PLATFORM}/`;
const BINDING = "onnxruntime_binding.node";

const getRuntimeDirectory = () => getCachePath(`onnxruntime-${RUNTIME.version}-${process.platform}-${process.arch}`);

/** The native module: from a checkout's node_modules, or else the downloaded one. */
export function findBinding(): string | undefined {
  if (!PLATFORMS.includes(PLATFORM)) {
    const remedy = `Use the specialist on ${PLATFORMS.join(", ")}, for instance through Remote-SSH.`;
    throw new UserError("modelUnsuitable", `${RUNTIME.name} has no build for ${PLATFORM}.`, remedy);
  }
  const directories = [getAssetPath("node_modules", "onnxruntime-node", BINARIES), getRuntimeDirectory()];
  return directories.map((directory) => path.join(directory, BINDING)).find((file) => existsSync(file));
}

/** The user's setting. A workspace's .npmrc is not read: a cloned repository must not choose the registry. */
async function getNpmRegistry(): Promise<string> {
  const getSetting = (name: string) =>
    process.env[`npm_config_${name}`] || process.env[`NPM_CONFIG_${name.toUpperCase()}`];
  const npmrc = await readFile(getSetting("userconfig") || path.join(homedir(), ".npmrc"), "utf8").catch(() => "");
  const saved = [...npmrc.matchAll(/^[ \t]*registry[ \t]*=[ \t]*["']?([^\s"']+)/gm)].at(-1)?.[1];
  return (getSetting("registry") || saved || "https://registry.npmjs.org").replace(/\/$/, "");
}

/** Fetches the package and keeps this platform's binaries. */
export async function fetchBinaries(options: DownloadOptions, { version, integrity } = RUNTIME): Promise<void> {
  const url = `${await getNpmRegistry()}/onnxruntime-node/-/onnxruntime-node-${version}.tgz`;
  const hex = Buffer.from(integrity.replace("sha512-", ""), "base64").toString("hex");
  const directory = getRuntimeDirectory();
  const isInstalled = () => existsSync(path.join(directory, BINDING));
  await replacePath(directory, async (temporaryDirectory) => {
    await mkdir(temporaryDirectory);
    const file = path.join(temporaryDirectory, "package.tgz");
    const remedy = "Check the network and npm's registry setting, and try again.";
    await downloadFile({ url, file, checksum: { algorithm: "sha512", hex } }, options, remedy);
    const { extract } = await import("tar");
    const filter = (entry: string) => entry.startsWith(`package/${BINARIES}`);
    await extract({ file, cwd: temporaryDirectory, strip: 5, filter, strict: true, preserveOwner: false });
    await rm(file);
    if (!isInstalled()) await rm(directory, { recursive: true, force: true });
  }).catch((error: unknown) => {
    // Another window may have fetched it meanwhile.
    if (!isInstalled()) throw error;
  });
}
