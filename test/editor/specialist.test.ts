import { existsSync, readdirSync, symlinkSync } from "node:fs";
import path from "node:path";
import sharp from "sharp";
import { afterAll, describe, expect, test } from "vitest";
import { CHEST_PNG, MODEL_TIMEOUT_MS, poll, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { replyAsChain } from "../support/medcot";
import { ensureSpecialistWeights, SPECIALIST_ENV } from "../support/specialist";
import { createWorkspace } from "../support/workspace";

const SPLITS = ["train", "train", "validation", "test"];
const ANSWERS = { "Is this a chest X-ray?": "yes", "Is this an MRI?": "no" };
const STUDY =
  "data: { vqa: questions.csv }\narms:\n  trained: { import: rationales.csv, train: { name: mine, epochs: 2 } }\n";

async function createFiles() {
  const files = { "chest.png": CHEST_PNG, "tiny.study.yaml": STUDY };
  const questions = ["image,question,answer,organ,split"];
  const rationales = ["image,question,rationale"];
  for (const [index, split] of SPLITS.entries()) {
    files[`${index}.png`] = await sharp(CHEST_PNG)
      .linear(1, 5 * index + 5)
      .png()
      .toBuffer();
    for (const [question, answer] of Object.entries(ANSWERS)) {
      questions.push(`${index}.png,${question},${answer},chest,${split}`);
      rationales.push(`${index}.png,${question},The ribs and both lungs are seen on a radiograph.`);
    }
  }
  return { ...files, "questions.csv": questions.join("\n"), "rationales.csv": rationales.join("\n") };
}

describe.skipIf(!canOpenEditor)("the Diagnostic Specialist in the installed VSIX, on real weights", () => {
  const cache = createWorkspace();
  afterAll(cache.remove);
  const openWorkspace = useEditor({
    env: { SECOND_READ_CACHE_DIR: cache.root },
    settings: { "secondRead.samples": 2 },
  });

  test("is downloaded on request, trained, answers in a reloaded tab, and stops answering once forgotten", async () => {
    // The weights are in the cache, but the runtime is not.
    await ensureSpecialistWeights();
    symlinkSync(path.join(SPECIALIST_ENV.SECOND_READ_CACHE_DIR, "models"), cache.path("models"));
    const { user, panel, page, workspace, runCommand, runCli, chooseContextMenuItem } = await openWorkspace({
      files: await createFiles(),
      script: replyAsChain,
    });
    await chooseContextMenuItem("chest.png", "Ask about image");
    await user.waitForPhase("ready");
    await user.submitQuestion("Is this an MRI?");
    await user.waitForText(".answerer", /No trained specialist is in use/);
    await user.waitForPhase("done");

    await chooseContextMenuItem("tiny.study.yaml", "Train specialist…");
    await poll(() => page.locator("iframe.webview").count()).toBe(2);
    await user.getWebview(1).waitForText(".notice.error", /needs ONNX Runtime \(115 MB\)/);
    await runCommand("View: Join All Editor Groups");
    await page.locator(".tab").filter({ hasText: "tiny.study.yaml" }).click();
    await user.reloadWindow();
    await user.waitForText(".notice.error", /needs ONNX Runtime \(115 MB\)/);
    expect(readdirSync(cache.root)).toEqual(["models"]);
    await user.getButton("Download").click();
    await user.waitForText(
      ".preview",
      /To train "mine": the fusion layers over google\/flan-t5-small/,
      MODEL_TIMEOUT_MS,
    );
    await user.getButton("Start").click();
    await user.waitForPhase("done", MODEL_TIMEOUT_MS);
    await user.waitForText("[data-figure^=training]", /Epoch \d of 2 is kept/);
    await user.takeScreenshot("training");

    await page.locator(".tab").filter({ hasText: "tiny.study.yaml" }).click({ button: "middle" });
    await panel.getByRole("textbox", { name: "Question" }).waitFor();
    await user.submitQuestion("Is this an MRI?");
    await user.waitForText(".answerer", /The trained specialist "mine" gives/);
    await user.waitForPhase("done", MODEL_TIMEOUT_MS);
    await user.waitForText(".experts", /#\d \d+%, #\d \d+%/);
    await user.takeScreenshot("ask-trained");

    // A specialist is removed with any image that it was trained on.
    expect((await runCli(["forget", "0.png", "--yes"])).status).toBe(0);
    await user.getButton("Ask").click();
    await user.waitForText(".answerer", /No trained specialist is in use/);
    await user.waitForPhase("done");

    const confirm = (name) => page.locator(".monaco-dialog-box").getByRole("button", { name, exact: true }).click();
    await chooseContextMenuItem("chest.png", "Forget this image…");
    await confirm("Forget");
    await user.getNotification("chest.png is forgotten").waitFor();
    await page.locator("iframe.webview").waitFor({ state: "detached" });
    await runCommand("Second Read: Clear store…");
    await confirm("Clear");
    await poll(() => existsSync(workspace.path(".second-read"))).toBe(false);
  });
});
