import { describe, expect, test } from "vitest";
import { CHEST_PNG, poll, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { replyAsChain } from "../support/medcot";
import { USER_PIPELINE_FILES } from "../support/pipelines";
import { replyByParity } from "../support/scripted";

function script(request) {
  const { kind, prompt, seed } = request;
  if (kind === "describe") return `Finding ${seed}. There is a patchy opacity in the right lower zone.`;
  if (prompt.startsWith("Correct"))
    return `${/Finding \d+/.exec(prompt)[0]}. The opacity is faint; the heart is normal.`;
  return prompt.startsWith("Merge") ? "Finding 1. All readers report an opacity." : replyByParity(request);
}

describe.skipIf(!canOpenEditor)("pipelines", () => {
  const openWorkspace = useEditor();

  test("a user's pipelines are offered by Compare…, and each read shows its stages", async () => {
    const files = { "chest.png": CHEST_PNG, ...USER_PIPELINE_FILES };
    const { user, panel, page } = await openWorkspace({ files, script });
    await user.diagnose("chest.png");
    for (const name of ["second-look", "panel"]) {
      await user.getButton("Compare…").click();
      await user.pickItem("Another method");
      await user.waitForQuickInput("Choose a pipeline");
      await user.submitInput(name);
      await user.waitForText(`.arm[aria-label=${name}] .read[data-status=done]`, /opacity/);
      await user.waitForPhase("done");
    }
    const listStages = (armName) =>
      panel.locator(`.arm[aria-label=${armName}] dd`).evaluateAll((steps) => steps.map(({ dataset }) => dataset.stage));
    expect(await listStages("second-look")).toEqual(new Array(4).fill(["describe", "critique"]).flat());
    expect(await listStages("panel")).toEqual([...new Array(4).fill("describe"), "merge"]);
    await user.waitForText(".arm[aria-label=panel] .stages", /one vote on 4 reads/);
    await user.takeThemedScreenshots("case-pipelines");

    await user.getButton("second-look").click();
    await user.clickCodeLens("Show stages");
    await page.locator(".tab").filter({ hasText: "second-look: stages" }).waitFor();
    const diagram = user.getWebview(1).panel;
    await poll(() => diagram.locator(".id").allTextContents()).toEqual(["describe", "critique", "diagnose"]);
    await user.goToLine("critique: {");
    await page.keyboard.press("Control+End");
    await page.keyboard.insertText("  extra: { prompt: missing }");
    await diagram.getByText(/Line 6: .*missing/).waitFor();
  });

  test("MedCoT shows a rewritten rationale's change, filters by answer, survives a reload, and has a diagram", async () => {
    const settings = { "secondRead.samples": 5 };
    const { user, panel, server, chooseContextMenuItem } = await openWorkspace({ script: replyAsChain, settings });
    await chooseContextMenuItem("chest.png", "Ask about image");
    await user.waitForPhase("ready");
    await user.submitQuestion("Is there <b>a mass</b>?");
    await user.waitForText(".question", /^Is there <b>a mass<\/b>\?$/);
    await user.waitForPhase("done");
    await user.waitForText(".answerer", /No trained specialist is in use, so vision:1b gives/);
    await user.waitForText("dd[data-stage=rewrite] ins", /Second/);
    await user.takeThemedScreenshots("ask");
    await panel.getByRole("button", { name: /^no: [23] of 5/ }).click();
    await user.waitForText("dd[data-stage=review]", /^(ineffective\n?){2,3}$/);

    server.take();
    await user.reloadWindow();
    await user.waitForText(".verdict", /^(yes|no), 3 of 5$/);
    expect(server.requests).toEqual([]);

    await panel.getByTitle("Edit the pipeline").click();
    await user.clickCodeLens("Show stages");
    await poll(() => user.getWebview(1).panel.locator(".id").allTextContents()).toContain("rewrite");
    await user.takeThemedScreenshots("medcot-stages");
  });
});
