import { execFile } from "node:child_process";
import os from "node:os";
import { promisify } from "node:util";

export interface Device {
  isGpu: boolean;
  /** True for a CPU, Apple silicon and an integrated GPU. */
  usesHostMemory: boolean;
  freeBytes: number;
}

/** The inputs of a server plan, apart from the models. */
export interface Machine {
  /** Ollama's version. */
  version: string;
  device: Device;
  /** The main memory that a new server may use. */
  hostBytes: number;
  /** Set where this process may use only some of the machine's cores, as in a Slurm job. */
  threadLimit?: number;
}

/** The standard output of a system program; empty if it is missing or fails. */
export async function queryProgram(program: string, args: string[]): Promise<string> {
  // Windows searches the working directory first, and the workspace must not supply the program.
  const options = { timeout: 10_000, windowsHide: true, cwd: os.homedir() };
  return promisify(execFile)(program, args, options).then(
    ({ stdout }) => stdout,
    () => "",
  );
}

async function guessDevice(): Promise<Device> {
  const report = await queryProgram("nvidia-smi", ["--query-gpu=memory.free", "--format=csv,noheader,nounits"]);
  const freeMib = (report.match(/^\d+/gm) ?? []).map(Number);
  if (freeMib.length > 0) return { isGpu: true, usesHostMemory: false, freeBytes: Math.max(...freeMib) * 2 ** 20 };
  // A card that uses main memory reports "[N/A]".
  const isGpu = report !== "" || (process.platform === "darwin" && process.arch === "arm64");
  return { isGpu, usesHostMemory: true, freeBytes: Infinity };
}

/**
 * macOS counts its file cache as used, and Metal reports its whole allowance as free, so neither figure says what fits
 * without swapping. There, half of the memory is left to other programs, and `loadedBytes` of models come off the rest.
 */
export function measureHostBytes(loadedBytes: number, platform = process.platform): number {
  if (platform === "darwin") return Math.max(0, os.totalmem() / 2 - loadedBytes);
  // The limit of a container or a Slurm job applies too.
  return Math.min(os.freemem(), process.constrainedMemory() || Infinity);
}

/** Only a running server reports the device that it uses. A wrong guess costs one more start. */
export async function guessMachine(version: string, loadedBytes: number): Promise<Machine> {
  const coreCount = os.availableParallelism();
  return {
    version,
    device: await guessDevice(),
    hostBytes: measureHostBytes(loadedBytes),
    threadLimit: coreCount < os.cpus().length / 2 ? coreCount : undefined,
  };
}
