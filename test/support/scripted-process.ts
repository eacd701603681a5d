import { spawn } from "node:child_process";
import { once } from "node:events";
import { createInterface } from "node:readline";
import { setTimeout as sleep } from "node:timers/promises";
import { getAssetPath } from "../../src/engine/assets";
import { replyByParity, startScriptedOllama } from "./scripted";
import { startScriptedOpenAi } from "./scripted-openai";

/** The command for a process of scripted servers. With a port it is one OpenAI-compatible server. */
export const getScriptedCommand = (latencyMs, count, port = "") => [
  ...[process.execPath, "--require", getAssetPath("node_modules/tsx/dist/cjs/index.cjs")],
  ...[getAssetPath("test/support/scripted-process.ts"), String(latencyMs), String(count), port],
];

/** Scripted Ollama servers in a process of their own, so that their work is not counted as ours. */
export async function startScriptedProcess(latencyMs, count) {
  const [program, ...args] = getScriptedCommand(latencyMs, count);
  const child = spawn(program, args, { stdio: ["ignore", "pipe", "inherit"] });
  const [line] = await once(createInterface({ input: child.stdout }), "line");
  return { urls: line.split(","), stop: () => child.kill() };
}

async function serve([latencyMs, count, port]) {
  const script = Number(latencyMs) ? (request) => sleep(Number(latencyMs), replyByParity(request)) : replyByParity;
  const start = () =>
    port
      ? startScriptedOpenAi(script, { port, key: process.env.VLLM_API_KEY })
      : startScriptedOllama(script, { keep: false });
  const servers = await Promise.all(Array.from({ length: Number(count) }, start));
  console.log(servers.map(({ url }) => url).join());
}

if (process.argv[1]?.endsWith("scripted-process.ts")) void serve(process.argv.slice(2));
