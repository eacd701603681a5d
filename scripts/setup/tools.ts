import { spawn, type SpawnOptions } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdir, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import which from "which";
import { formatError } from "../../src/core/errors";
import { getAssetPath } from "../../src/engine/assets";
import { createProxyFetch, downloadFile } from "../../src/engine/files/download";

/** A path in the ignored directory that holds every program and model that the scripts install. */
export const getToolPath = (...parts: string[]): string => getAssetPath(".tools", ...parts);

export const onPath = (program: string): string | undefined => which.sync(program, { nothrow: true }) ?? undefined;

/** Progress goes to standard error, which leaves standard output to the command's result. */
export const printStderr = (line: string): void => console.error(line);

/** Runs a script's body, and reports a failure as one message. */
export function runScript(body: () => Promise<number | void>): void {
  body().then(
    (status) => (process.exitCode = status ?? 0),
    (error) => {
      printStderr(formatError(error));
      process.exitCode = 1;
    },
  );
}

/** Runs a program in this terminal and gives its exit status. */
export async function runForStatus(program: string, args: string[], options: SpawnOptions = {}): Promise<number> {
  const [status] = (await once(spawn(program, args, { stdio: "inherit", ...options }), "close")) as [number | null];
  return status ?? 1;
}

/** Runs a set-up step that must succeed. */
export async function run(program: string, args: string[], options: SpawnOptions = {}): Promise<void> {
  const status = await runForStatus(program, args, { stdio: ["ignore", process.stderr, process.stderr], ...options });
  if (status !== 0) throw new Error(`"${[program, ...args].join(" ")}" ended with status ${status}.`);
}

/** Fills a directory in .tools once. A marker file is written last, so an interrupted installation starts again. */
export async function installOnce(name: string, install: (directory: string) => Promise<void>): Promise<string> {
  const directory = getToolPath(name);
  const marker = path.join(directory, ".installed");
  if (!existsSync(marker)) {
    printStderr(`Installing ${name} in ${directory}`);
    await rm(directory, { recursive: true, force: true });
    await mkdir(getToolPath(), { recursive: true });
    await install(directory);
    await writeFile(marker, "");
  }
  return directory;
}

export const findConda = (): string | undefined => onPath("micromamba") ?? onPath("conda");

export function createCondaEnvironment(conda: string, directory: string, spec: string): Promise<void> {
  return run(conda, [
    "create",
    "--yes",
    "--quiet",
    "--prefix",
    directory,
    "--override-channels",
    "-c",
    "conda-forge",
    spec,
  ]);
}

export async function fetchText(url: string): Promise<string> {
  const response = await createProxyFetch()(url).catch((cause) => {
    throw new Error(`Could not reach ${url}. Check the network and try again.`, { cause });
  });
  if (!response.ok) throw new Error(`${url} answered ${response.status} ${response.statusText}.`);
  return response.text();
}

/** Downloads `url` and verifies its SHA-256, unless `file` exists. */
export async function downloadOnce(url: string, file: string, sha256: string): Promise<void> {
  if (existsSync(file)) return;
  printStderr(`Downloading ${url}`);
  await downloadFile({ url, file, checksum: { algorithm: "sha256", hex: sha256 } }, {});
}
