import { describe, expect, test } from "vitest";
import { CHEST_PNG, MODEL_TIMEOUT_MS, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { getOllamaEnvironment, SMALL_MODEL } from "../support/ollama";
import { USER_PIPELINE_FILES } from "../support/pipelines";
import { spawnCli } from "../support/workspace";

describe.skipIf(!canOpenEditor)("the installed VSIX with a real model", () => {
  const settings = { "secondRead.model": SMALL_MODEL, "secondRead.samples": 2 };
  const openWorkspace = useEditor({ settings, getEnv: getOllamaEnvironment });

  test("starts Ollama and runs a user's pipelines, whose calls the command line shares", async () => {
    // The default pipeline's first stage then makes the same calls as those of the user's pipelines.
    const describePrompt = USER_PIPELINE_FILES["prompts/brief.prompt"];
    const files = { "chest.png": CHEST_PNG, ...USER_PIPELINE_FILES, "prompts/describe.prompt": describePrompt };
    const { user, panel, page, workspace, editor } = await openWorkspace({ files });
    const getTexts = (armName, stage) =>
      panel.locator(`.arm[aria-label=${armName}] dd[data-stage=${stage}]`).allInnerTexts();

    await user.diagnose("chest.png", "pneumonia", MODEL_TIMEOUT_MS);
    await user.waitForText(".status", /4 calls made.*model runs on the [CG]PU/s);
    const descriptions = await getTexts("unconstrained", "describe");
    expect(new Set(descriptions).size).toBe(2);
    expect(descriptions.join(" ")).toMatch(/x-ray|chest|rib|lung/i);

    for (const name of ["second-look", "panel"]) {
      await user.getButton("Compare…").click();
      await user.pickItem("Another method");
      await user.waitForQuickInput("Choose a pipeline");
      await user.submitInput(name);
      await user.waitForText(`.arm[aria-label=${name}] .verdict`, /normal|pneumonia/, MODEL_TIMEOUT_MS);
      await user.waitForPhase("done", MODEL_TIMEOUT_MS);
      expect(await getTexts(name, "describe")).toEqual(descriptions);
    }
    expect(await getTexts("second-look", "critique")).toHaveLength(2);
    expect(await getTexts("panel", "merge")).toHaveLength(1);
    await user.takeScreenshot("real-pipelines");

    await user.getButton("diagnose.prompt").first().click();
    await user.goToLine("Below are the findings");
    await page.keyboard.insertText("You are a careful radiologist. ");
    await page.keyboard.press("Control+S");
    await page.locator(".tab.dirty").waitFor({ state: "detached" });
    // The command line runs the edited stage itself, and takes the earlier stages from the editor's calls.
    await editor.page.goto("about:blank");
    for (const [method, voteCount] of Object.entries({ "second-look": 2, panel: 1 })) {
      const options = `--task pneumonia --method ${method} --samples 2 --model ${SMALL_MODEL} --json`.split(" ");
      const { status, stderr, json } = await spawnCli(
        workspace.root,
        ["diagnose", "chest.png", ...options],
        await getOllamaEnvironment(),
      );
      expect(status, stderr).toBe(0);
      expect(json().arms[0].reads.filter(({ vote }) => vote !== null)).toHaveLength(voteCount);
      expect(json().arms[0].reads[0].steps[0].text).toBe(descriptions[0].replace(/cut off$/, ""));
    }
  });
});
