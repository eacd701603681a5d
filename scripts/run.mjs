// Runs scripts/NAME.ts on a fresh clone, so this file can import nothing that npm installs.
import { spawnSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import path from "node:path";
import { fileURLToPath } from "node:url";

const root = fileURLToPath(new URL("..", import.meta.url));
const [name, ...args] = process.argv.slice(2);

const readPackages = (lockFile) => JSON.parse(readFileSync(lockFile, "utf8")).packages;

/** npm writes its record of node_modules last, so an interrupted install has none. */
function isInstalled() {
  const record = path.join(root, "node_modules", ".package-lock.json");
  if (!existsSync(record)) return false;
  const installed = readPackages(record);
  return Object.entries(readPackages(path.join(root, "package-lock.json"))).every(([packagePath, expected]) =>
    installed[packagePath]
      ? installed[packagePath].version === expected.version
      : packagePath === "" || expected.optional,
  );
}

if (!isInstalled()) {
  // No dependency needs its install script, and each of our scripts builds what it needs, so `prepare` would build twice.
  // On Windows npm is a batch file, which only a shell can start.
  const { status } = spawnSync("npm ci --include=dev --ignore-scripts --no-audit --no-fund", {
    cwd: root,
    shell: true,
    stdio: ["ignore", process.stderr, process.stderr],
  });
  if (status !== 0) process.exit(status ?? 1);
}

// Ctrl-C reaches the script too; wait while it cleans up.
process.on("SIGINT", () => {});
const script = path.join(root, "scripts", `${name}.ts`);
const tsx = fileURLToPath(import.meta.resolve("tsx/cli"));
process.exit(spawnSync(process.execPath, [tsx, script, ...args], { cwd: root, stdio: "inherit" }).status ?? 1);
