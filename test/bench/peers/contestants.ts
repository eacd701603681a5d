import { execFile } from "node:child_process";
import { copyFileSync, existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import type { Promptfoo } from "../../../scripts/setup/promptfoo";
import { NO_VOTE } from "../../../src/core/read";
import { getAssetPath } from "../../../src/engine/assets";
import { parseVerdict } from "../../../src/engine/pipeline/verdict";
import { listRuns } from "../../../src/engine/store/runs";
import { Store } from "../../../src/engine/store/store";
import { waitUntilIdle } from "../quiet";
import { MODEL } from "./model";

/** `reads` were finished, and `votes` of them had a readable verdict. The text counts leave out what a cache gave. */
export interface Result {
  seconds: number;
  reads: number;
  votes: number;
  characters: number;
  tokens?: number;
}

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);
const getPeerPath = (name: string) => getAssetPath("test/bench/peers", name);

async function runTimed(program: string, args: string[], cwd: string, env = process.env) {
  await waitUntilIdle();
  const began = performance.now();
  const { stdout } = await promisify(execFile)(program, args, { cwd, env, maxBuffer: 1 << 28 }).catch((error) => {
    // Second Read exits with 1 where the model gave a case no readable verdict. The scores check the reads.
    if (/calls made/.test(error.stderr)) return error;
    throw error;
  });
  return { seconds: (performance.now() - began) / 1000, stdout };
}

function writeJob(workspace, { facts, ...requests }, server): number {
  workspace.write("job.json", JSON.stringify({ ...requests, server }));
  return requests.reads.length;
}

function createPeerResult(seconds: number, reads): Result {
  const verdicts = reads.map(({ text }) => parseVerdict({ text, finish: "stop" }, ["normal", "pneumonia"]));
  return {
    seconds,
    reads: reads.length,
    votes: verdicts.filter(({ vote }) => vote !== null).length,
    characters: sum(reads.map(({ characters }) => characters)),
    tokens: sum(reads.map(({ tokens }) => tokens)),
  };
}

export async function runLoop(workspace, requests, server): Promise<Result> {
  writeJob(workspace, requests, server);
  const { seconds, stdout } = await runTimed(process.execPath, [getPeerPath("loop.mjs")], workspace.root);
  return createPeerResult(seconds, JSON.parse(stdout));
}

/** Its cache is in the workspace. With one slot it keeps its default concurrency, and otherwise it fills the slots. */
export const createPromptfooRunner =
  ({ directory, node, script }: Promptfoo) =>
  async (workspace, requests, server): Promise<Result> => {
    const env = {
      PATH: process.env.PATH,
      HOME: workspace.path("home"),
      PROMPTFOO_CONFIG_DIR: workspace.path("home/promptfoo"),
      PROMPTFOO_DISABLE_TELEMETRY: "1",
      PROMPTFOO_DISABLE_UPDATE: "1",
      PROMPTFOO_DISABLE_SHARING: "1",
      PROMPTFOO_DISABLE_REMOTE_GENERATION: "1",
    };
    const evaluate = (provider: string, count: number, flags: string[] = []) => {
      const tests = Array.from({ length: count }, (_, read) => ({ vars: { read: String(read) } }));
      workspace.write("promptfooconfig.json", JSON.stringify({ prompts: ["{{read}}"], providers: [provider], tests }));
      return runTimed(node, [script, "eval", "--no-share", "--output", "results.json", ...flags], workspace.root, env);
    };
    if (!existsSync(workspace.path("node_modules"))) {
      symlinkSync(path.join(directory, "node_modules"), workspace.path("node_modules"));
      for (const name of ["provider.mjs", "read.mjs"]) copyFileSync(getPeerPath(name), workspace.path(name));
      // Its first run ever sets up a database, which a user pays for once.
      await evaluate("echo", 1);
    }
    const { slots } = server;
    const flags = slots > 1 ? ["--max-concurrency", String(slots)] : [];
    const { seconds } = await evaluate("file://provider.mjs", writeJob(workspace, requests, server), flags);
    const { results } = JSON.parse(readFileSync(workspace.path("results.json"), "utf8")).results;
    return createPeerResult(
      seconds,
      results.map(({ response }) => JSON.parse(response.output)),
    );
  };

/** What Second Read's latest run left in the store. `work` gives the seconds. */
export async function measureSecondRead(workspace, work: () => Promise<number>): Promise<Result> {
  const began = Date.now();
  const seconds = await work();
  const ended = Date.now();
  const store = new Store(workspace.root);
  const votes = listRuns(store)[0]
    .listResults()
    .flatMap(({ arms }) => arms.flatMap(({ votes }) => votes));
  const calls = readdirSync(store.root, { recursive: true })
    .filter((file) => path.basename(file).startsWith("calls."))
    .flatMap((file) => readFileSync(store.getPath(file), "utf8").split("\n").slice(0, -1))
    .map((line) => JSON.parse(line))
    .filter(({ at: timestamp }) => timestamp >= began && timestamp <= ended);
  return {
    seconds,
    reads: votes.filter((vote) => vote >= NO_VOTE.invalid).length,
    votes: votes.filter((vote) => vote >= 0).length,
    characters: sum(calls.map(({ text }) => text.length)),
  };
}

export function measureCli(workspace, env, args: string[]): Promise<Result> {
  const command = [getAssetPath("dist/cli.js"), ...args, "--model", MODEL];
  return measureSecondRead(
    workspace,
    async () => (await runTimed(process.execPath, command, workspace.root, env)).seconds,
  );
}
