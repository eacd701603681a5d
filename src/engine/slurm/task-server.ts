import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { createServer } from "node:net";
import { setTimeout as sleep } from "node:timers/promises";
import { formatError, UserError } from "../../core/errors";
import { findFreePort, spawnGuarded } from "../providers/managed/guarded";
import { OpenAiServer } from "../providers/openai";

export interface TaskServer {
  host: string;
  apiKey: string;
  stop: () => Promise<void>;
}

/**
 * A server may load for minutes before it binds its port, and the system would offer that port to the node's
 * next task. So tasks claim a port by a name in Linux's socket table, which lasts as long as their process.
 */
async function claimPort(): Promise<number> {
  const port = await findFreePort();
  if (process.platform !== "linux") return port;
  try {
    await once(createServer().listen(`\0second-read-port-${port}`).unref(), "listening");
    return port;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EADDRINUSE") throw error;
    return claimPort();
  }
}

/** Runs the user's command for an OpenAI-compatible server, with a new port and API key, until it answers. */
export async function startTaskServer(
  command: string,
  { timeoutSeconds, signal, log }: { timeoutSeconds: number; signal: AbortSignal; log: (line: string) => void },
): Promise<TaskServer> {
  const port = await claimPort();
  const host = `http://127.0.0.1:${port}/v1`;
  const apiKey = randomBytes(16).toString("hex");
  const env = { ...process.env, VLLM_API_KEY: apiKey, LLAMA_API_KEY: apiKey };
  const script = `exec >&2\n${command.replaceAll("{port}", String(port))}`;
  const { lines, ended, stop } = spawnGuarded("/bin/bash", ["-c", script], env);
  lines.on("line", log);
  let isRunning = true;
  void ended.then(() => (isRunning = false));

  const server = new OpenAiServer(host, { timeoutSeconds: 10, apiKey });
  const deadline = Date.now() + timeoutSeconds * 1000;
  let lastError: unknown;
  do {
    try {
      if ((await server.listModels()).length > 0 && isRunning) return { host, apiKey, stop };
    } catch (error) {
      lastError = error;
    }
    await sleep(250);
  } while (isRunning && !signal.aborted && Date.now() < deadline);
  const failure = isRunning
    ? new UserError("serverDown", `The server was not ready after ${timeoutSeconds} s.`, formatError(lastError ?? ""))
    : new UserError("serverDown", "The server command ended.", "Its output is above. Correct --server-command.");
  await stop();
  throw failure;
}
