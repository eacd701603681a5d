import { describe, expect, test } from "vitest";
import { poll, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { appendSentence, createDiagnosePrompt, createReaderScript, GOOD_RULE } from "../support/scripted-reader";

const STUDY = `data: { folder: data }
task: pneumonia
samples: 2
view: { size: 32 }
split: { heldOut: 0.2 }
arms:
  unconstrained: { diagnose: poor }
  dictated: { describe: describe.dictated, diagnose: good }
`;

describe.skipIf(!canOpenEditor)("improving prompts in the editor", () => {
  const openWorkspace = useEditor();

  test("arms race, findings lead to their reads, and a better prompt is saved as a new file", async () => {
    let releaseProposer;
    const proposerGate = new Promise((resolve) => (releaseProposer = resolve));
    const replies = [() => "No tags.", (request) => appendSentence(request, "Think.")];
    const { user, panel, page, readFile, chooseContextMenuItem } = await openWorkspace({
      files: {
        "s.study.yaml": STUDY,
        "prompts/poor.prompt": createDiagnosePrompt(),
        "prompts/good.prompt": createDiagnosePrompt(GOOD_RULE),
      },
      script: createReaderScript(async (request) => {
        await proposerGate;
        return replies.shift()?.(request) ?? appendSentence(request, GOOD_RULE);
      }),
      prepare: ({ workspace }) => workspace.addCases(60),
    });
    await chooseContextMenuItem("s.study.yaml", "Run study");
    await user.waitForPhase("ready");
    await user.getButton("Race the arms").click();
    await user.waitForPhase("done");
    await user.waitForText(".sr-notes", /"unconstrained" was dropped after 40 cases/);
    await user.waitForText("figure.table", /unconstrained \[dropped\]/);
    await user.takeThemedScreenshots("race");

    await user.selectTab("Reads");
    await user.waitForText("[data-table=findings]", /opacity\s+0% \(0\)\s+50% \(24\)/);
    await user.waitForText(".limiting-stage", /The verdicts limit this arm/);
    await user.takeThemedScreenshots("findings");
    await panel.getByTitle("Show the reads of normal cases of dictated that report opacity").first().click();
    await user.waitForText(".search", /that report opacity: 24/);
    expect(await panel.locator(".hits mark").allInnerTexts()).toEqual(new Array(24).fill("opacity"));

    await user.getButton("Improve this prompt…").click();
    await user.waitForQuickInput("Improve this prompt");
    await user.submitInput("poor");
    await user.waitForQuickInput("poor.prompt");
    await user.submitInput("600");
    await user.waitForText(".status", /of 600 calls · 0 proposed · best so far: original/);
    await user.getButton("Cancel").click();
    await user.waitForPhase("stopped");
    releaseProposer();
    await user.getButton("Continue").click();
    await user.waitForText(".optimizer .notice", /The new prompt is better/);
    await user.waitForText(".optimizer ins", /An opacity means pneumonia/);
    await user.takeThemedScreenshots("optimizer");

    await user.selectTab("Reads");
    await panel.locator(".hits .link").first().click();
    const caseView = user.getWebview(1);
    const dictated = caseView.panel.locator(".arm[aria-label=dictated]");
    await poll(() => dictated.locator("mark").allInnerTexts()).toEqual(["pneumonia"]);
    await dictated.locator(".finding-list").getByText("opacity").click();
    await poll(() => dictated.locator(".read").count()).toBe(1);
    await user.takeThemedScreenshots("case-findings");

    await user.closeAllEditors();
    await user.openFile("prompts/poor.prompt");
    await user.clickCodeLens("Improve this prompt");
    await user.waitForQuickInput("poor.prompt");
    await page.keyboard.press("Enter");
    await user.getButton("Save as a new prompt…").click();
    await user.waitForQuickInput("Name the new prompt");
    await page.keyboard.press("Enter");
    await user.getNotification("Saved poor.optimized.prompt").waitFor();
    expect(readFile("prompts/poor.optimized.prompt")).toContain(GOOD_RULE);
    expect(readFile("prompts/poor.prompt")).toBe(createDiagnosePrompt());
  });
});
