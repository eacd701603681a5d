import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { cp, link, mkdir, mkdtemp, readdir, rm, stat, utimes, writeFile } from "node:fs/promises";
import path from "node:path";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { Ollama } from "ollama";
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from "vitest";
import { ensureOllama, TOOL_MODELS } from "../../scripts/setup/ollama";
import { getToolPath } from "../../scripts/setup/tools";
import { getAssetPath } from "../../src/engine/assets";
import { guessMachine } from "../../src/engine/providers/managed/machine";
import { parseModelsDirectory } from "../../src/engine/providers/managed/models-directory";
import { getOllamaEnvironment, SMALL_MODEL, startOllama } from "../support/ollama";
import { spawnCli, createWorkspace } from "../support/workspace";

let modelsDirectory;
let options;

beforeAll(async () => {
  // The test models, beside an abandoned download that a default server would delete as it starts.
  modelsDirectory = await mkdtemp(getToolPath("models-"));
  const isManifest = (source) => source !== path.join(TOOL_MODELS, "blobs");
  await cp(TOOL_MODELS, modelsDirectory, { recursive: true, verbatimSymlinks: true, filter: isManifest });
  await mkdir(path.join(modelsDirectory, "blobs"));
  for (const blob of await readdir(path.join(TOOL_MODELS, "blobs"))) {
    await link(path.join(TOOL_MODELS, "blobs", blob), path.join(modelsDirectory, "blobs", blob));
  }
  const partial = path.join(modelsDirectory, "blobs", `sha256-${"0".repeat(64)}-partial`);
  await writeFile(partial, "half a model");
  await utimes(partial, 0, 0);

  const server = await startOllama();
  const shown = await new Ollama({ host: server.url }).show({ model: SMALL_MODEL }).finally(server.stop);
  expect(parseModelsDirectory(shown.modelfile)).toBe(TOOL_MODELS);
  const { details, model_info: modelInfo } = shown;
  const model = {
    name: SMALL_MODEL,
    bytes: 545e6,
    families: details.families,
    modelInfo,
    contextTokens: 2048,
    projectorInfo: shown.projector_info,
  };
  options = {
    binary: await ensureOllama(),
    modelsDirectory,
    models: [model],
    machine: await guessMachine(server.version, 0),
  };
});
afterAll(() => rm(modelsDirectory, { recursive: true }));

/** A client in a process group of its own, as a terminal would start it, that holds its server until it is killed. */
async function startClient() {
  const code = `
    process.on("SIGINT", () => {});
    require("./src/engine/providers/managed")
      .startPrivateServer({ ...JSON.parse(process.argv[1]), log() {} })
      .then(({ url }) => console.log(url));`;
  const client = spawn(process.execPath, ["--require", "tsx/cjs", "-e", code, JSON.stringify(options)], {
    cwd: getAssetPath(),
    env: { ...process.env, OLLAMA_MULTIUSER_CACHE: "1" },
    stdio: ["ignore", "pipe", "inherit"],
    detached: true,
  });
  onTestFinished(() => void client.kill("SIGKILL"));
  const [line] = await once(createInterface({ input: client.stdout }), "line");
  return { client, url: line };
}

function listLiveProcesses() {
  return execFileSync("ps", ["-A", "-ww", "-o", "pid=,ppid=,stat=,args="], { encoding: "utf8" })
    .trim()
    .split("\n")
    .map((line) => line.trim().split(/\s+/))
    .filter(([, , state]) => !state.startsWith("Z"))
    .map(([pid, parent, , ...args]) => ({ pid: Number(pid), parent: Number(parent), command: args.join(" ") }));
}

function listDescendants(pid, all = listLiveProcesses()) {
  return all.filter(({ parent }) => parent === pid).flatMap((child) => [child, ...listDescendants(child.pid, all)]);
}

async function readDirectoryState() {
  // A current Ollama keeps a cache of its own in `metadata`, and creates the directory for its manifests.
  const names = (await readdir(modelsDirectory, { recursive: true }))
    .filter((name) => !/^(metadata|manifests-v2$)/.test(name))
    .sort();
  const stats = await Promise.all(names.map((name) => stat(path.join(modelsDirectory, name))));
  return stats.map(({ size, mtimeMs }, index) => [names[index], size, mtimeMs]);
}

describe.skipIf(process.platform === "win32")("a private server", () => {
  test("runs a parallel study with no failed read, and leaves nothing behind when its client is killed", async () => {
    const before = await readDirectoryState();
    const workspace = createWorkspace({
      "prompts/describe.prompt": "---\nconfig: { maxOutputTokens: 24 }\n---\n{{media url=image}}Describe this image.",
      "s.study.yaml": "data: { folder: data }\ntask: pneumonia",
    });
    onTestFinished(workspace.remove);
    await workspace.addCases(2);
    const env = { ...(await getOllamaEnvironment()), OLLAMA_MODELS: modelsDirectory, OLLAMA_MULTIUSER_CACHE: "1" };
    const study = (samples) =>
      spawnCli(
        workspace.root,
        ["study", "s.study.yaml", "--model", SMALL_MODEL, "--samples", samples, "--json", "--verbose"],
        env,
      );

    const finished = await study("6");
    expect(finished.stderr).toMatch(/Started Ollama/);
    expect(finished.stderr).not.toMatch(/no private server|Trying again/);
    expect(finished.json().arms[0]).toMatchObject({ scored: 2, reads: { failed: 0, pending: 0 } });

    const { child: client } = study("500");
    onTestFinished(() => void client.kill("SIGKILL"));
    const hasRunner = () =>
      listDescendants(client.pid).some(({ command }) => /ollama runner|llama-server/.test(command));
    await expect.poll(hasRunner, { timeout: 120_000, interval: 250 }).toBe(true);
    const started = listDescendants(client.pid);
    client.kill("SIGKILL");
    const listSurvivors = () => listLiveProcesses().filter(({ pid }) => started.some((ours) => ours.pid === pid));
    await expect.poll(listSurvivors, { timeout: 30_000 }).toEqual([]);
    expect(await readDirectoryState()).toEqual(before);
  });

  test("outlasts a Ctrl-C that its client handles", async () => {
    const { client, url } = await startClient();
    process.kill(-client.pid, "SIGINT");
    await sleep(500);
    const { models } = await new Ollama({ host: url }).list();
    expect(models.map(({ name }) => name)).toContain(SMALL_MODEL);
  });
});
