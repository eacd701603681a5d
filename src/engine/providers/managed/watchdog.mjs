// Runs `node watchdog.mjs PROGRAM ARGS…` until its own standard input closes, which happens
// however the client exits.
// It is plain JavaScript so that it starts from src/ as it does from dist/.
import { spawn, spawnSync } from "node:child_process";
import path from "node:path";

const [program, ...args] = process.argv.slice(2);
const windows = process.platform === "win32";

// In a process group of its own, the server can be ended together with the runners that it starts.
const server = spawn(program, args, { detached: !windows, stdio: ["ignore", "ignore", "inherit"], windowsHide: true });

function killProcessTree() {
  if (windows) {
    // Given a bare name, Windows looks first in the working directory, which is the workspace.
    const taskkill = path.join(process.env.SystemRoot ?? "C:\\Windows", "System32", "taskkill.exe");
    spawnSync(taskkill, ["/pid", String(server.pid), "/t", "/f"], { windowsHide: true });
    return;
  }
  try {
    process.kill(-server.pid, "SIGKILL");
  } catch {
    // The group is empty already.
  }
}

server.on("error", (error) => {
  console.error(`Error: ${error.message}`);
  process.exit(1);
});
server.on("exit", (status) => {
  // Runners outlive a server that crashed. Windows cannot name them by a parent that has ended.
  if (!windows) killProcessTree();
  process.exit(status ?? 1);
});
process.stdin.on("close", killProcessTree).resume();
for (const signal of ["SIGTERM", "SIGINT", "SIGHUP"]) process.on(signal, killProcessTree);
