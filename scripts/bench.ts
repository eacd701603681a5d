// npm run bench -- [NAME] [--no-build] [FLAGS…]. peers and editor list their flags at the top of their files.
import { spawnSync } from "node:child_process";
import { pathToFileURL } from "node:url";
import { getAssetPath } from "../src/engine/assets";
import { buildAll } from "./build/bundles";
import { packageExtension } from "./build/vsix";
import { canHaveCodeServer, ensureChromium, ensureCodeServer } from "./setup/editor";
import { ensureOllama } from "./setup/ollama";
import { canHavePromptfoo, ensurePromptfoo } from "./setup/promptfoo";
import { runScript, runForStatus } from "./setup/tools";

const BENCHMARKS: Record<string, string> = {
  peers: "peers/index.ts",
  editor: "editor.ts",
  pictures: "pictures.ts",
  servers: "servers.ts",
  scale: "scale.ts",
  training: "training.ts",
};

const given = process.argv.slice(2);
const args = given.filter((arg) => arg !== "--no-build");
const [name = "peers", ...flags] = args[0]?.startsWith("-") ? ["peers", ...args] : args;
const inEditor = name === "peers" || name === "editor";
const isolated = process.env.SECOND_READ_ISOLATED === "1";

const load = <T>(file: string) => import(pathToFileURL(getAssetPath("test/bench", file)).href) as Promise<T>;

/** The arguments with which `unshare` runs a command in a network that has only loopback, if it can here. */
function getIsolationCommand(): string[] | undefined {
  const user = process.getuid?.() === 0 ? [] : ["--map-root-user"];
  const prefix = ["--net", ...user, "sh", "-c", 'PATH="$PATH:/usr/sbin" ip link set lo up && exec "$@"', "sh"];
  return spawnSync("unshare", [...prefix, "true"]).status === 0 ? prefix : undefined;
}

/** Everything that needs the network or the cores is done before anything is timed. */
async function prepare(): Promise<void> {
  if (!given.includes("--no-build")) {
    await buildAll();
    if (inEditor) await packageExtension();
  }
  if (inEditor && canHaveCodeServer()) {
    await ensureCodeServer();
    await ensureChromium();
  }
  if (name !== "peers") return;
  await ensureOllama();
  await (await load<{ ensureModel: () => Promise<void> }>("peers/model.ts")).ensureModel();
}

runScript(async () => {
  const file = BENCHMARKS[name];
  if (!file) throw new Error(`There is no benchmark "${name}". Choose from ${Object.keys(BENCHMARKS).join(", ")}.`);
  if (!isolated) await prepare();
  const unshare = name === "peers" && !isolated && getIsolationCommand();
  if (unshare) {
    if (canHavePromptfoo() && !process.env.BENCH_WITHOUT?.includes("promptfoo")) await ensurePromptfoo();
    const again = [process.execPath, ...process.execArgv, ...process.argv.slice(1)];
    return runForStatus("unshare", [...unshare, ...again], { env: { ...process.env, SECOND_READ_ISOLATED: "1" } });
  }
  const { run } = await load<{ run?: (flags?: string[]) => Promise<void> }>(file);
  return run?.(inEditor ? flags : undefined);
});
