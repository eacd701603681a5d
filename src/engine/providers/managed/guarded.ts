import { spawn } from "node:child_process";
import { once } from "node:events";
import { createServer, type AddressInfo } from "node:net";
import path from "node:path";
import { createInterface, type Interface } from "node:readline";
import { managedPorts } from "../address";

export interface GuardedProcess {
  /** The lines of its standard error. */
  lines: Interface;
  ended: Promise<void>;
  stop: () => Promise<void>;
}

/** Starts a program that ends, with its children, when this process does. A terminal's Ctrl-C does not reach it. */
export function spawnGuarded(program: string, args: string[], env: NodeJS.ProcessEnv): GuardedProcess {
  const watchdog = spawn(process.execPath, [path.join(__dirname, "watchdog.mjs"), program, ...args], {
    // Inside VS Code, process.execPath is Electron.
    env: { ...env, ELECTRON_RUN_AS_NODE: "1", NODE_OPTIONS: undefined },
    stdio: ["pipe", "ignore", "pipe"],
    detached: true,
    windowsHide: true,
  });
  const ended = new Promise<void>((resolve) => watchdog.on("close", () => resolve()).on("error", () => resolve()));
  return {
    lines: createInterface({ input: watchdog.stderr }),
    ended,
    stop() {
      watchdog.stdin.destroy();
      return ended;
    },
  };
}

export async function findFreePort(): Promise<number> {
  const probe = createServer().listen(0, "127.0.0.1");
  await once(probe, "listening");
  const { port } = probe.address() as AddressInfo;
  await once(probe.close(), "close");
  managedPorts.add(port);
  return port;
}
