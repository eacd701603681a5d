// Opens a real editor with the extension, on a scratch workspace. The user's profile is left alone.
import { randomBytes } from "node:crypto";
import { once } from "node:events";
import { copyFile, mkdir } from "node:fs/promises";
import path from "node:path";
import { getErrorMessage } from "../src/core/errors";
import { getAssetPath } from "../src/engine/assets";
import { buildAll } from "./build/bundles";
import { packageExtension, VSIX } from "./build/vsix";
import { ensureDesktopCode, startCodeServer, writeProfile } from "./setup/editor";
import { chooseFirstModel, SAMPLE_IMAGE } from "./setup/first-model";
import { runScript, onPath, printStderr, runForStatus, getToolPath } from "./setup/tools";

const workspace = getToolPath("scratch", "workspace");
const sample = path.join(workspace, path.basename(SAMPLE_IMAGE));
const HINT = `Right-click ${path.basename(sample)} in the Explorer and choose "Diagnose image".`;

type Setup = { settings: Record<string, unknown>; env: NodeJS.ProcessEnv };

async function findDesktop(): Promise<{ program: string; flags: string[] } | undefined> {
  if (process.platform === "linux" && !process.env.DISPLAY && !process.env.WAYLAND_DISPLAY) return undefined;
  const launcher = onPath("code");
  // On Windows the launcher is a batch file, one directory below the program.
  if (launcher && process.platform === "win32") return { program: path.join(launcher, "../../Code.exe"), flags: [] };
  if (launcher) return { program: launcher, flags: ["--wait"] };
  try {
    // A downloaded build lacks the root-owned helper that its sandbox needs on Linux.
    return { program: await ensureDesktopCode(), flags: process.platform === "linux" ? ["--no-sandbox"] : [] };
  } catch (error) {
    printStderr(`Could not download VS Code: ${getErrorMessage(error)}`);
    return undefined;
  }
}

async function openDesktop({ program, flags }: { program: string; flags: string[] }, { settings, env }: Setup) {
  const profile = await writeProfile(getToolPath("scratch", "desktop"), settings);
  printStderr(HINT);
  const args = [...flags, ...profile, `--extensionDevelopmentPath=${getAssetPath()}`, workspace];
  return runForStatus(program, args, { env: { ...env, ELECTRON_RUN_AS_NODE: undefined } });
}

async function serveInBrowser(setup: Setup): Promise<void> {
  await packageExtension();
  const password = randomBytes(12).toString("hex");
  const { url, stop } = await startCodeServer({
    ...setup,
    profile: getToolPath("scratch", "browser"),
    vsix: VSIX,
    password,
  });
  console.log(`Open ${url}/?${new URLSearchParams({ folder: workspace }).toString()}\nPassword: ${password}`);
  printStderr(`${HINT} Ctrl-C stops the editor.`);
  await once(process, "SIGINT");
  await stop();
}

runScript(async () => {
  await buildAll();
  await mkdir(workspace, { recursive: true });
  await copyFile(SAMPLE_IMAGE, sample);
  const { name, env, release } = await chooseFirstModel();
  const setup = { settings: { "secondRead.model": name }, env };
  const desktop = await findDesktop();
  return (desktop ? openDesktop(desktop, setup) : serveInBrowser(setup)).finally(release);
});
