import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { promisify } from "node:util";
import { downloadAndUnzipVSCode } from "@vscode/test-electron";
import { chromium } from "playwright-core";
import { getAssetPath } from "../../src/engine/assets";
import { spawnGuarded } from "../../src/engine/providers/managed/guarded";
import { createCondaEnvironment, findConda, installOnce, onPath, run, getToolPath } from "./tools";

const CODE_SERVER_VERSION = "4.114.0";

/** Settings that keep an editor off the network and its window free of anything but the work. */
const QUIET_SETTINGS = {
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "extensions.ignoreRecommendations": true,
  "json.schemaDownload.enable": false,
  "workbench.enableExperiments": false,
  "workbench.startupEditor": "none",
  "workbench.tips.enabled": false,
  "workbench.welcomePage.walkthroughs.openOnInstall": false,
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "chat.disableAIFeatures": true,
  "git.openRepositoryInParentFolders": "never",
};

/** conda-forge builds code-server for Linux and macOS. */
export const canHaveCodeServer = (): boolean => process.platform !== "win32" && findConda() !== undefined;

/** code-server is VS Code's workbench and extension host, served to a browser. Gives the directory of its programs. */
export async function ensureCodeServer(): Promise<string> {
  const directory = await installOnce(`code-server-${CODE_SERVER_VERSION}`, (target) => {
    const conda = findConda();
    if (!conda) throw new Error("Installing code-server needs micromamba or conda on the PATH.");
    return createCondaEnvironment(conda, target, `code-server=${CODE_SERVER_VERSION}`);
  });
  return path.join(directory, "bin");
}

export const ensureDesktopCode = (): Promise<string> => downloadAndUnzipVSCode({ cachePath: getToolPath("vscode") });

export async function ensureChromium(): Promise<string> {
  const find = () =>
    ["chromium", "chromium-browser", "google-chrome"].map(onPath).find(Boolean) ??
    [chromium.executablePath()].find(existsSync);
  if (!find()) {
    if (process.getuid?.() === 0 && onPath("apt-get")) {
      const env = { ...process.env, DEBIAN_FRONTEND: "noninteractive" };
      await run("apt-get", ["update", "-qq"], { env });
      await run("apt-get", ["install", "-y", "-qq", "--no-install-recommends", "chromium", "fonts-liberation"], {
        env,
      });
    } else {
      await run(process.execPath, [
        getAssetPath("node_modules/playwright-core/cli.js"),
        "install",
        "--no-shell",
        "chromium",
      ]);
    }
  }
  const browser = find();
  if (!browser) throw new Error("Could not install Chromium. Put it on the PATH and try again.");
  return browser;
}

/** Makes `directory` an editor's profile, and gives the arguments that select it. */
export async function writeProfile(directory: string, settings: Record<string, unknown>): Promise<string[]> {
  const userData = path.join(directory, "user-data");
  // On a server, settings of scope "machine" are read from Machine alone.
  for (const scope of ["User", "Machine"]) {
    await mkdir(path.join(userData, scope), { recursive: true });
    await writeFile(
      path.join(userData, scope, "settings.json"),
      JSON.stringify({ ...QUIET_SETTINGS, ...settings }, null, 2),
    );
  }
  return ["--user-data-dir", userData, "--extensions-dir", path.join(directory, "extensions")];
}

export interface CodeServerOptions {
  /** A directory for this editor's settings and extensions. */
  profile: string;
  vsix?: string;
  settings?: Record<string, unknown>;
  /** Overrides for this process's environment. */
  env?: NodeJS.ProcessEnv;
  /** Whether Workspace Trust is on, so that a workspace opens in Restricted Mode. */
  trust?: boolean;
  /** Without one, any user of this machine can use the editor and its terminal. */
  password?: string;
}

/** Serves an editor on a free loopback port. */
export async function startCodeServer(options: CodeServerOptions): Promise<{ url: string; stop: () => Promise<void> }> {
  const { profile, vsix, settings = {}, trust = false, password } = options;
  const programs = await ensureCodeServer();
  const program = path.join(programs, "code-server");
  const baseEnv = { ...process.env, ...options.env };
  const env = {
    ...baseEnv,
    // code-server needs the Node that came with it.
    PATH: [programs, baseEnv.PATH].join(path.delimiter),
    // Without this the extension host takes a login shell's PATH, which lacks our Ollama.
    VSCODE_CLI: "1",
    EXTENSIONS_GALLERY: "{}",
    PASSWORD: password,
    // These two would override the address below, or hand the command to an editor that is open.
    PORT: undefined,
    VSCODE_IPC_HOOK_CLI: undefined,
  };
  const config = path.join(profile, "config.yaml");
  const args = [...(await writeProfile(profile, settings)), "--config", config];
  await writeFile(config, `bind-addr: 127.0.0.1:0\nauth: ${password ? "password" : "none"}\n`);
  if (vsix) await promisify(execFile)(program, [...args, "--install-extension", vsix, "--force"], { env });

  const off = ["telemetry", "update-check", "getting-started-override", "proxy", ...(trust ? [] : ["workspace-trust"])];
  // code-server logs to standard output, and the watchdog hands on only standard error.
  const command = ["-c", 'exec "$0" "$@" >&2', program, ...args, ...off.map((feature) => `--disable-${feature}`)];
  const { lines, ended, stop } = spawnGuarded("/bin/sh", command, env);
  const url = await new Promise<string>((resolve, reject) => {
    let lastLine = "";
    lines.on("line", (line) => {
      lastLine = line;
      const address = /HTTP server listening on (http:\/\/[\d.:]+)/.exec(line)?.[1];
      if (address) resolve(address);
    });
    void ended.then(() => reject(new Error(`code-server did not start: ${lastLine}`)));
  });
  return { url, stop };
}
