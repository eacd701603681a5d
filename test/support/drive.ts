import { readFileSync } from "node:fs";
import path from "node:path";
import { afterAll, expect, onTestFinished } from "vitest";
import { getAssetPath } from "../../src/engine/assets";
import { type Editor, type EditorOptions, openEditor, TIMEOUT_MS } from "./editor";
import { replyByParity, MODELS, startScriptedOllama } from "./scripted";
import { spawnCli, createWorkspace } from "./workspace";

export const POLL_OPTIONS = { timeout: TIMEOUT_MS, interval: 100 };
/** The timeout of a step that waits for a real model. */
export const MODEL_TIMEOUT_MS = 5 * 60_000;
export const CHEST_PNG = readFileSync(getAssetPath("media/sample-chest.png"));

export const poll = (getValue, options = {}) => expect.poll(getValue, { ...POLL_OPTIONS, ...options });
export const readDefaultPrompt = (name) => readFileSync(getAssetPath(`prompts/${name}.prompt`), "utf8");

/** User actions and waits. Those that concern a webview apply to `panel`. */
export function createDriver({ page, panel, runCommand, chooseContextMenuItem }: Editor) {
  const driver = {
    /** Chooses from the quick pick that is open or about to open. */
    pickItem: (label) =>
      page.locator(".quick-input-list-row:first-child .label-name").filter({ hasText: label }).first().click(),
    waitForQuickInput: (title) => page.locator(".quick-input-title").filter({ hasText: title }).waitFor(),
    async submitInput(text) {
      await page.locator(".quick-input-widget input[type=text]").first().fill(text);
      await page.keyboard.press("Enter");
    },
    getButton: (name) => panel.getByRole("button", { name, exact: true }),
    getNotification: (text) => page.locator(".notification-toast").filter({ hasText: text }),
    selectTab: (name) => panel.getByRole("tab", { name }).click(),
    waitForPhase: (phase, timeout?) => panel.locator(`main[data-phase=${phase}]`).waitFor({ timeout }),
    /** Matches `pattern` against the texts of all elements that match `selector`, joined by newlines. */
    waitForText: (selector, pattern, timeout = POLL_OPTIONS.timeout) =>
      poll(async () => (await panel.locator(selector).allInnerTexts()).join("\n"), { timeout }).toMatch(pattern),
    /** A driver for the webview at `index`, where several are open. */
    getWebview(index) {
      const frame = page.locator("iframe.webview").nth(index).contentFrame().frameLocator("#active-frame");
      return { ...createDriver({ page, panel: frame, runCommand, chooseContextMenuItem }), panel: frame };
    },
    /** Diagnoses the first image of a directory, which is asked for its task, and waits for the result. */
    async diagnose(fileName, task = "pneumonia", timeout?) {
      await chooseContextMenuItem(fileName, "Diagnose image");
      await driver.pickItem(task);
      await driver.waitForPhase("done", timeout);
    },
    async submitQuestion(question) {
      await panel.getByRole("textbox", { name: "Question" }).fill(question);
      await driver.getButton("Ask").click();
    },
    async openFile(name) {
      const quickInput = page.locator(".quick-input-widget");
      await runCommand("Go to File...");
      await quickInput.locator("input").first().fill(name);
      await driver.pickItem(path.basename(name));
      await page
        .locator(".tab.active")
        .filter({ hasText: path.basename(name) })
        .waitFor();
    },
    /** Puts the cursor at the start of the text editor's line that contains `text`. */
    goToLine: (text) =>
      page
        .locator(".monaco-editor .view-line")
        .filter({ hasText: text })
        .first()
        .click({ position: { x: 1, y: 5 } }),
    /** Only a CodeLens whose command is resolved is a link with an id. */
    clickCodeLens: (title) => page.locator(".codelens-decoration a[id]").getByText(title, { exact: true }).click(),
    async closeAllEditors() {
      await runCommand("View: Close All Editors");
      await page.locator("iframe.webview").first().waitFor({ state: "detached" });
    },
    reloadWindow: () => Promise.all([page.waitForEvent("load"), runCommand("Developer: Reload Window")]),
    async showHistory() {
      await page.locator(".activitybar").getByLabel("Second Read").first().click();
      return page.locator(".sidebar .monaco-list-row");
    },
    async setTheme(name) {
      await runCommand("Preferences: Color Theme");
      await page.locator(".quick-input-widget input").first().fill(name);
      await page.locator(".quick-input-list .label-name").getByText(name, { exact: true }).first().click();
    },
    /** Saves a screenshot in the directory that SCREENSHOTS names, if it is set. */
    async takeScreenshot(name) {
      if (!process.env.SCREENSHOTS) return;
      await page.waitForTimeout(900);
      await page.screenshot({ path: path.join(process.env.SCREENSHOTS, `${name}.png`) });
    },
    async takeThemedScreenshots(name) {
      for (const theme of process.env.SCREENSHOTS ? ["Dark", "Light"] : []) {
        await driver.setTheme(`${theme} Modern`);
        await driver.takeScreenshot(`${name}-${theme.toLowerCase()}`);
      }
    },
  };
  return driver;
}

interface SharedEditorOptions extends Omit<EditorOptions, "workspace"> {
  /** With this, the editor is not pointed at the scripted server. */
  getEnv?: () => Promise<NodeJS.ProcessEnv>;
  getHost?: (serverUrl: string) => string;
}

/**
 * Shares one editor and one scripted server among a file's tests, and returns `openWorkspace`. Each test calls that
 * once, for a new workspace in a new window with its own extension host. Its options are:
 * - `files`: contents by relative path;
 * - `settings`: workspace settings;
 * - `script`: the server's replies;
 * - `prepare({ workspace, server, runCli })`: runs before the window opens.
 * A test fails if a webview violates its content security policy.
 */
export function useEditor({
  settings: userSettings,
  getEnv,
  getHost = (url) => url,
  ...options
}: SharedEditorOptions = {}) {
  let editor, server, currentScript;
  const workspaces = [];
  const models = {};
  const { viewport = { width: 1600, height: 1000 } } = options;

  afterAll(async () => {
    await editor?.close();
    await server?.stop();
    for (const workspace of workspaces) workspace.remove();
  });

  async function startEditor(workspace) {
    const scriptedSettings = { "secondRead.host": getHost(server.url), "secondRead.model": "vision:1b" };
    const settings = {
      ...(getEnv ? {} : scriptedSettings),
      "secondRead.samples": 4,
      "files.autoSave": "off",
      "window.dialogStyle": "custom",
      "workbench.reduceMotion": "on",
      "editor.cursorBlinking": "solid",
      ...userSettings,
    };
    editor = await openEditor({ ...options, viewport, workspace, settings, env: (await getEnv?.()) ?? options.env });
  }

  return async function openWorkspace({
    files = { "chest.png": CHEST_PNG },
    settings,
    script = replyByParity,
    prepare,
  } = {}) {
    currentScript = script;
    for (const name of Object.keys(models)) delete models[name];
    Object.assign(models, MODELS);
    server ??= await startScriptedOllama((...args) => currentScript(...args), { models });
    const workspace = createWorkspace(files);
    workspaces.push(workspace);
    if (settings) workspace.write(".vscode/settings.json", JSON.stringify(settings));
    const runCli = (args, directory = workspace.root) =>
      spawnCli(directory, [...args, "--host", server.url, "--model", "vision:1b"]);
    await prepare?.({ workspace, server, runCli });
    server.take();
    await editor?.page.setViewportSize(viewport);
    await (editor ? editor.openFolder(workspace.root) : startEditor(workspace.root));

    const user = createDriver(editor);
    const violations = [];
    const onConsole = (message) => /Content Security Policy/.test(message.text()) && violations.push(message.text());
    editor.page.on("console", onConsole);
    onTestFinished(async ({ task }) => {
      editor.page.off("console", onConsole);
      if (task.result?.state === "fail")
        await user.takeScreenshot(`failure-${task.name.replace(/\W+/g, "-").slice(0, 40)}`);
      // The test may have stopped the server, or left requests unanswered.
      await editor.page.goto("about:blank");
      await server.stop();
      await server.restart();
      expect(violations).toEqual([]);
    });
    const readFile = (name) => readFileSync(workspace.path(name), "utf8");
    return { ...editor, editor, user, server, workspace, runCli, readFile };
  };
}
