import { describe, expect, test } from "vitest";
import { CHEST_PNG, poll, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { createVolume, findLesion, listSentImages } from "../support/volumes";
import { createPng } from "../support/workspace";

describe.skipIf(!canOpenEditor)("cases of several images and findings", () => {
  const openWorkspace = useEditor();

  test("a volume's slices are shown as they are sent, and a lesion off its middle is found", async () => {
    const { user, panel, server } = await openWorkspace({
      files: { "ct.nii": createVolume(true) },
      script: findLesion,
    });
    await user.diagnose("ct.nii");
    await user.waitForText(".verdict", /pneumonia/);
    expect(await panel.locator(".strip button").count()).toBe(16);
    expect(listSentImages(server.requests.find(({ kind }) => kind === "describe"))).toHaveLength(16);
    await panel.locator(".strip button").first().click();
    await user.waitForText(".strip [aria-pressed=true]", /^2$/);
    await user.takeScreenshot("volume");
  });

  test("two selected files are one case, with a bar for each finding that survives a reload", async () => {
    const script = ({ kind, prompt }) =>
      kind === "describe" ? "A large heart." : `\\boxed{${Number(prompt.includes("(cardiomegaly)"))}}`;
    const files = { "frontal.png": CHEST_PNG, "lateral.png": await createPng(90) };
    const { user, panel, page, server, chooseContextMenuItem } = await openWorkspace({ files, script });
    const getRow = (name) => page.locator(".explorer-folders-view .monaco-list-row").filter({ hasText: name });
    await getRow("frontal.png").click();
    await getRow("lateral.png").click({ modifiers: ["Control"] });
    await chooseContextMenuItem("lateral.png", "Diagnose image");
    await page.locator(".quick-input-list-row").first().waitFor();
    await user.submitInput("chexpert");
    await user.waitForPhase("done");
    expect(listSentImages(server.requests.find(({ kind }) => kind === "describe"))).toHaveLength(2);
    expect(server.take().describe).toBe(4);
    await user.takeThemedScreenshots("findings");
    await user.reloadWindow();
    await user.waitForText(".verdict", /cardiomegaly/);
    await poll(() => panel.locator(".strip button").count()).toBe(2);
    expect(await panel.getByRole("button", { name: /: \d of 4/ }).count()).toBe(14);
    expect(server.requests).toEqual([]);
  });
});
