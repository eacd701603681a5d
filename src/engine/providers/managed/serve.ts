import { UserError } from "../../../core/errors";
import { createServerEnvironment } from "./environment";
import { findFreePort, spawnGuarded } from "./guarded";
import type { Device } from "./machine";

/** What llama-server has logged so far. Versions before 0.30 log neither. */
export interface RunnerStats {
  encodingCount: number;
  /** "enabled", or "disabled" with the reason. */
  prefixSharing?: string;
}

export interface RunningOllama {
  url: string;
  version: string;
  /** Where Ollama will put a model: the GPU with the most free memory, or else the CPU. */
  device: Device;
  runnerStats: RunnerStats;
  stop: () => Promise<void>;
}

/** Looking for GPUs can take Ollama half a minute on a cold driver. */
const START_TIMEOUT_MS = 90_000;
const UNITS = ["B", "KiB", "MiB", "GiB"];
const ENCODING = /encoding mtmd batch/;
const PREFIX_SHARING = /prompt sharing between slots is (.+)/;
/** Other lines may quote a prompt, and are never logged. */
const LOGGED_LINES = [/level=(WARN|ERROR)|GGML_ASSERT|^panic:|using config file/, ENCODING, PREFIX_SHARING];

/** Parses the line that Ollama logs for each device, best first. No endpoint reports them. */
export function parseDevice(line: string): Device | undefined {
  const [, library, amount, unit = ""] =
    /msg="inference compute".* library=(\S+).* available="([\d.]+) (B|[KMG]iB)"/.exec(line) ?? [];
  if (!library) return undefined;
  return {
    isGpu: library !== "cpu",
    usesHostMemory: library === "cpu" || library === "Metal" || line.includes(" type=iGPU"),
    freeBytes: Number(amount) * 1024 ** UNITS.indexOf(unit),
  };
}

/** Runs `ollama serve` on a free loopback port with the variables in `settings`, and resolves once it takes requests. */
export async function serve(
  binary: string,
  settings: NodeJS.ProcessEnv,
  log: (line: string) => void,
): Promise<RunningOllama> {
  const host = `127.0.0.1:${await findFreePort()}`;
  const env = createServerEnvironment(process.env, { ...settings, OLLAMA_HOST: host });
  const { lines, ended, stop } = spawnGuarded(binary, ["serve"], env);
  const runnerStats: RunnerStats = { encodingCount: 0 };
  let version = "";
  let lastLine = "";
  let timer: NodeJS.Timeout | undefined;
  const outcome = await new Promise<Device | string>((resolve) => {
    lines.on("line", (line) => {
      if (LOGGED_LINES.some((pattern) => pattern.test(line))) log(`Ollama at ${host}: ${line}`);
      if (ENCODING.test(line)) runnerStats.encodingCount++;
      runnerStats.prefixSharing = PREFIX_SHARING.exec(line)?.[1] ?? runnerStats.prefixSharing;
      version ||= /msg="Listening on \S+ \(version (.+)\)"/.exec(line)?.[1] ?? "";
      lastLine = line || lastLine;
      const device = parseDevice(line);
      if (device) resolve(device);
    });
    void ended.then(() => resolve(lastLine || "it ended without a message"));
    timer = setTimeout(resolve, START_TIMEOUT_MS, `it was not ready after ${START_TIMEOUT_MS / 1000} s`);
  });
  clearTimeout(timer);
  if (typeof outcome !== "string") return { url: `http://${host}`, version, device: outcome, runnerStats, stop };
  await stop();
  throw new UserError(
    "serverDown",
    `Could not start ${binary} (${outcome}).`,
    'Run "ollama serve" in a terminal to see why, or reinstall Ollama.',
  );
}
