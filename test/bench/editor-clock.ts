import { EventEmitter, on } from "node:events";
import { readFileSync } from "node:fs";
import { getAssetPath } from "../../src/engine/assets";
import { openEditor, type EditorOptions } from "../support/editor";
import { waitUntilIdle } from "./quiet";

const TIMEOUT_MS = 15 * 60_000;

/** Holds once the panel has been busy and is done again. */
export function createFinishedTest() {
  let began = false;
  return ({ phase }) => (began ||= phase !== "done") && phase === "done";
}

/** An editor whose clock is read inside the browser. Nothing polls it, so waiting costs the cores nothing. */
async function openTimedEditor(options: EditorOptions) {
  // Without a GPU, every animation is drawn by the cores that are being timed.
  const settings = { "workbench.reduceMotion": "on", "editor.cursorBlinking": "solid", ...options.settings };
  const editor = await openEditor({ viewport: { width: 1280, height: 800 }, ...options, settings });
  const { page, panel } = editor;
  const marks = new EventEmitter();
  const probe = readFileSync(getAssetPath("test/bench/editor-probe.js"), "utf8");
  await page.emulateMedia({ reducedMotion: "reduce" });
  await page.exposeFunction("benchMark", (mark) => void marks.emit("mark", mark));
  await page.addInitScript(probe);
  await page.evaluate(probe);

  /** Milliseconds from the last key or click of `act` to the first painted screen that `holds`. */
  async function measureAction(act, holds): Promise<number> {
    const stream = on(marks, "mark", { signal: AbortSignal.timeout(TIMEOUT_MS) });
    await act();
    let began;
    for await (const [{ timestamp, input, screen }] of stream) {
      if (input) began = timestamp;
      else if (screen.error) throw new Error(`The panel says: ${screen.error}`);
      else if (began !== undefined && holds(screen)) return timestamp - began;
    }
  }

  const diagnose = (file: string) => editor.chooseContextMenuItem(file, "Diagnose image");
  const chooseTask = () =>
    page.locator(".quick-input-list-row:first-child .label-name").filter({ hasText: "pneumonia" }).first().click();
  return {
    ...editor,
    chooseTask,
    measureAction,
    diagnose,
    /** The first image of a folder is asked for its task. */
    async diagnoseFirst(file: string) {
      await diagnose(file);
      await chooseTask();
    },
    press: (name: string) => panel.getByRole("button", { name, exact: true }).click(),
    async settle() {
      await panel.locator("main[data-phase=done], main[data-phase=stopped]").waitFor();
      await page.waitForTimeout(1000);
    },
  };
}

export async function withEditor(options: EditorOptions, work) {
  const editor = await openTimedEditor(options);
  try {
    // A new window is busy for some seconds with its own start.
    await waitUntilIdle();
    return await work(editor);
  } finally {
    await editor.close();
  }
}
