import { CommanderError } from "commander";
import { vi } from "vitest";
import { createProgram } from "../../src/cli/program";
import { Renderer } from "../../src/engine/images/renderer";
import { enqueueSharedJob } from "./shared-renderer";

const SIGNALS = ["SIGINT", "SIGTERM"];

let isRunning = false;

function captureOutput(stream, chunks: string[]) {
  return vi.spyOn(stream, "write").mockImplementation((chunk) => chunks.push(String(chunk)) > 0);
}

async function runProgram(args: string[]) {
  const program = createProgram();
  for (const command of [program, ...program.commands]) command.exitOverride();
  try {
    await program.parseAsync(args, { from: "user" });
    return process.exitCode ?? 0;
  } catch (error) {
    if (error instanceof CommanderError) return error.exitCode;
    throw error;
  }
}

/**
 * Runs a command in this process, with the result of `spawnCli`. That saves the two seconds that a process and its image
 * worker take to start. A test of signals, of concurrent commands or of the bundle itself needs `spawnCli`.
 */
export async function runCli(cwd, args, env = {}) {
  if (isRunning) throw new Error("runCli changes the process's state, so concurrent commands need spawnCli.");
  isRunning = true;
  const original = { cwd: process.cwd(), env: process.env };
  const listeners = new Set(SIGNALS.flatMap((name) => process.listeners(name)));
  const chunks = { stdout: [], stderr: [] };
  const spies = [
    captureOutput(process.stdout, chunks.stdout),
    captureOutput(process.stderr, chunks.stderr),
    vi.spyOn(Renderer.prototype, "enqueueJob").mockImplementation(enqueueSharedJob),
  ];
  try {
    process.chdir(cwd);
    process.env = { ...original.env, OLLAMA_HOST: "", ...env };
    const status = await runProgram(args);
    const stdout = chunks.stdout.join("");
    return { status, stdout, stderr: chunks.stderr.join(""), json: () => JSON.parse(stdout) };
  } finally {
    for (const spy of spies) spy.mockRestore();
    for (const name of SIGNALS)
      for (const listener of process.listeners(name)) if (!listeners.has(listener)) process.off(name, listener);
    process.chdir(original.cwd);
    process.env = original.env;
    process.exitCode = undefined;
    isRunning = false;
  }
}
