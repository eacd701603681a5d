import { mkdtemp, rm } from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { runTests } from "@vscode/test-electron";
import { build } from "esbuild";
import { chromium, type FrameLocator, type Page } from "playwright-core";
import { VSIX } from "../../scripts/build/vsix";
import {
  canHaveCodeServer,
  ensureChromium,
  ensureDesktopCode,
  startCodeServer,
  writeProfile,
  type CodeServerOptions,
} from "../../scripts/setup/editor";
import { getAssetPath } from "../../src/engine/assets";

/** `openEditor` drives code-server, so tests that use it are skipped where that cannot be installed. */
export const canOpenEditor = canHaveCodeServer();

export interface EditorOptions extends Pick<CodeServerOptions, "settings" | "env" | "trust" | "vsix"> {
  workspace: string;
  viewport?: { width: number; height: number };
}

export interface Editor {
  page: Page;
  /** The content of the webview that is showing. */
  panel: FrameLocator;
  /** Runs a command from the palette by its title, such as "Second Read: Rerun". */
  runCommand(title: string): Promise<void>;
  /** Right-clicks a file that the Explorer shows, and chooses an item. */
  chooseContextMenuItem(fileName: string, item: string): Promise<void>;
  /** Loads another workspace in this window, with a new extension host. */
  openFolder(workspace: string): Promise<void>;
  close(): Promise<void>;
}

/** How long a step may wait. EDITOR_TIMEOUT_MS overrides it. */
export const TIMEOUT_MS = Number(process.env.EDITOR_TIMEOUT_MS ?? 60_000);
const CHROMIUM_FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-proxy-server",
  "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
];

/** The editor would poll for new ports and run git, on the cores that the tests need. */
const NO_BACKGROUND_WORK = { "remote.autoForwardPorts": false, "git.enabled": false };

const createTempDirectory = () => mkdtemp(path.join(os.tmpdir(), "second-read-"));
const removeDirectory = (directory: string) => rm(directory, { recursive: true, force: true, maxRetries: 5 });

/** A fresh code-server, and a blank page in a browser that can reach only loopback. */
async function launchBrowser({
  viewport = { width: 1440, height: 900 },
  ...options
}: Omit<EditorOptions, "workspace">) {
  const cleanups: (() => Promise<void>)[] = [];
  const close = async () => {
    for (const step of cleanups.splice(0).reverse()) await step();
  };
  try {
    const profile = await createTempDirectory();
    cleanups.push(() => removeDirectory(profile));
    const settings = { ...NO_BACKGROUND_WORK, ...options.settings };
    const { url, stop } = await startCodeServer({ ...options, settings, profile });
    cleanups.push(stop);
    const browser = await chromium.launch({ executablePath: await ensureChromium(), args: CHROMIUM_FLAGS });
    cleanups.push(() => browser.close());
    const page = await browser.newPage({ viewport });
    page.setDefaultTimeout(TIMEOUT_MS);
    return { page, url, close };
  } catch (error) {
    await close();
    throw error;
  }
}

/** Menus list an extension's items only once it has registered, so they are opened until the item is there. */
async function retryUntilOffered(page: Page, label: string, attempt: () => Promise<void>): Promise<void> {
  const deadline = Date.now() + TIMEOUT_MS;
  for (;;) {
    try {
      return await attempt();
    } catch (cause) {
      if (process.env.SCREENSHOTS)
        await page.screenshot({ path: path.join(process.env.SCREENSHOTS, "not-offered.png") });
      if (Date.now() > deadline) throw new Error(`The editor does not offer "${label}".`, { cause });
      await page.keyboard.press("Escape");
    }
  }
}

function runCommand(page: Page, title: string): Promise<void> {
  const palette = page.locator(".quick-input-widget");
  return retryUntilOffered(page, title, async () => {
    await page.keyboard.press("F1");
    await palette.locator("input").first().fill(`>${title}`, { timeout: 2000 });
    const labels = palette.locator(".label-name");
    await labels.filter({ hasText: title }).first().waitFor({ timeout: 2000 });
    const exact = labels.getByText(title, { exact: true });
    await ((await exact.count()) > 0 ? exact : labels.filter({ hasText: title })).first().click({ timeout: 2000 });
  });
}

function chooseContextMenuItem(page: Page, fileName: string, item: string): Promise<void> {
  const file = page.locator(".explorer-folders-view").getByText(fileName, { exact: true }).first();
  return retryUntilOffered(page, item, async () => {
    // The tooltip of the row under the pointer would cover the next row.
    await page.mouse.move(0, 0);
    await file.click({ button: "right", timeout: 5000 });
    // A menu ignores clicks for a moment after it opens, but not keys.
    await page.locator(".monaco-menu").getByText(item, { exact: true }).hover({ timeout: 2000 });
    await page.keyboard.press("Enter");
  });
}

/** Opens a folder in a real editor that has the built VSIX installed. */
export async function openEditor({ workspace, vsix = VSIX, ...options }: EditorOptions): Promise<Editor> {
  const { page, url, close } = await launchBrowser({ ...options, vsix });
  const editor = wrapPage(page, url, close);
  try {
    await editor.openFolder(workspace);
  } catch (error) {
    await close();
    throw error;
  }
  return editor;
}

function wrapPage(page: Page, url: string, close: () => Promise<void>): Editor {
  return {
    page,
    panel: page.locator("iframe.webview:visible").contentFrame().frameLocator("#active-frame"),
    runCommand: (title) => runCommand(page, title),
    chooseContextMenuItem: (fileName, item) => chooseContextMenuItem(page, fileName, item),
    async openFolder(workspace) {
      await page.goto(`${url}/?${new URLSearchParams({ folder: workspace })}`);
      await page.locator(".explorer-folders-view").waitFor({ state: "attached" });
    },
    close,
  };
}

/** A further window of the same editor, with its own extension host: on a folder, or with none. */
export async function openWindow(editor: Editor, workspace?: string): Promise<Editor> {
  const page = await editor.page.context().browser()!.newPage({ viewport: editor.page.viewportSize() });
  page.setDefaultTimeout(TIMEOUT_MS);
  const query = new URLSearchParams(workspace ? { folder: workspace } : { ew: "true" });
  const { origin } = new URL(editor.page.url());
  await page.goto(`${origin}/?${query}`);
  await page.locator(".monaco-workbench").waitFor();
  return wrapPage(page, origin, () => page.close());
}

interface SuiteOptions extends Pick<CodeServerOptions, "settings" | "env"> {
  /** The extension's folder; this checkout by default. */
  extension?: string;
}

async function runInCodeServer(suite: string, workspace: string, extension: string, options: SuiteOptions) {
  const { page, url, close } = await launchBrowser(options);
  try {
    const output: string[] = [];
    let finish: (status: number) => void;
    const finished = new Promise<number>((resolve) => (finish = resolve));
    await page.exposeFunction("codeAutomationLog", (level: string, parts: unknown[]) => {
      if (level === "error") output.push(parts.join(" "));
    });
    await page.exposeFunction("codeAutomationExit", (status: number) => finish(status));
    const toRemoteUri = (file: string) => `vscode-remote://${new URL(url).host}${encodeURI(file)}`;
    const payload = JSON.stringify([
      ["extensionDevelopmentPath", toRemoteUri(extension)],
      ["extensionTestsPath", toRemoteUri(suite)],
    ]);
    await page.goto(`${url}/?${new URLSearchParams({ folder: workspace, payload })}`);
    if ((await finished) !== 0) throw new Error(`The suite failed in the editor:\n${output.join("\n")}`);
  } finally {
    await close();
  }
}

/** Runs a module that exports `run(): Promise<void>` inside the extension host, and rejects if that does. */
export async function runExtensionTests(
  suitePath: string,
  workspace: string,
  options: SuiteOptions = {},
): Promise<void> {
  const { extension = getAssetPath(), settings = {}, env } = options;
  const profile = await createTempDirectory();
  try {
    const suite = path.join(profile, "suite.js");
    await build({ entryPoints: [suitePath], outfile: suite, bundle: true, platform: "node", external: ["vscode"] });
    if (canOpenEditor && process.env.SECOND_READ_DESKTOP !== "1") {
      await runInCodeServer(suite, workspace, extension, { settings, env });
    } else {
      await runTests({
        vscodeExecutablePath: await ensureDesktopCode(),
        extensionDevelopmentPath: extension,
        extensionTestsPath: suite,
        extensionTestsEnv: env,
        launchArgs: [workspace, ...(await writeProfile(profile, settings))],
      });
    }
  } finally {
    await removeDirectory(profile);
  }
}
