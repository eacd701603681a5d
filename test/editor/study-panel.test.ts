import { cpSync, readdirSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { poll, readDefaultPrompt, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { addQuestions, replyAsChain } from "../support/medcot";
import { replyByParity } from "../support/scripted";
import { createWorkspace } from "../support/workspace";

const STUDY_FILE = "s.study.yaml";
const STUDY = "data: { folder: data }\ntask: pneumonia\nsamples: 4\nsplit: { heldOut: 0.5 }\narms:\n  mine: {}\n";

function script(request) {
  if (request.kind !== "describe") return replyByParity(request);
  const number = Math.floor(request.seed / 3);
  return `Finding ${number}. ${number % 2 ? "A hazy opacity" : "Clear lungs"} in read ${request.seed}.`;
}

describe.skipIf(!canOpenEditor)("the study panel", () => {
  const openWorkspace = useEditor();

  /** Opens the panel on a study whose tuning part the command line has run. */
  async function openFinishedStudy(options) {
    const session = await openWorkspace({
      files: { [STUDY_FILE]: STUDY },
      script,
      async prepare({ workspace, runCli }) {
        await workspace.addCases(12);
        expect((await runCli(["study", STUDY_FILE])).status).toBe(0);
      },
      ...options,
    });
    await session.chooseContextMenuItem(STUDY_FILE, "Run study");
    await session.user.waitForPhase("done");
    return session;
  }

  test("Evaluate… writes a study, which is previewed, run beside its file, searched, marked and exported", async () => {
    const { user, panel, page, server, workspace, readFile, chooseContextMenuItem } = await openWorkspace({
      files: {},
      script,
      prepare: ({ workspace }) => workspace.addCases(40),
    });
    await chooseContextMenuItem("data", "Evaluate…");
    await user.pickItem("pneumonia");
    await user.clickCodeLens("Run");
    await user.waitForText(
      ".preview",
      /tuning split\): 20 cases \(10 normal, 10 pneumonia\), 2 arms.*Up to 320 calls/s,
    );
    expect(server.requests).toEqual([]);
    await user.getButton("Start").click();
    await user.waitForPhase("done");
    await user.waitForText("figure.table", /20 of 20/);
    expect(await panel.locator("figure.plot svg").count()).toBe(1);
    expect(server.take().describe).toBe(160);
    await user.takeThemedScreenshots("study-beside-file");
    const countClippedTables = () =>
      panel
        .locator("table")
        .evaluateAll((tables) => tables.filter((table) => table.getBoundingClientRect().right > innerWidth).length);
    expect(await panel.locator("html").evaluate((html) => html.clientWidth)).toBeLessThan(700);
    expect.soft(await countClippedTables()).toBe(0);

    await user.selectTab("Cases");
    await panel.locator(".thumbnail img").nth(5).waitFor();
    await user.takeScreenshot("study-cases");
    expect.soft(await countClippedTables()).toBe(0);
    const errors = (await panel.locator(".line td:nth-child(5)").allInnerTexts()).map((text) => Number.parseInt(text));
    expect(errors).toEqual(errors.toSorted((a, b) => b - a));
    await panel.locator(".line td:nth-child(3) button").first().click();
    const caseView = user.getWebview(1);
    await caseView.getButton("Mark read 2").first().click();
    await user.pickItem("made-up finding");
    await caseView.getButton("☆ Pin").click();
    await caseView.getButton("★ Unpin").waitFor();
    await caseView.getButton("Rerun").click();
    await caseView.waitForText(".status", /0 calls made, 16 reused/);
    await caseView.waitForText("main", /label (normal|pneumonia) · ★ Unpin.*⚑ made-up finding/s);
    await page.locator(".tab").filter({ hasText: ".png" }).click({ button: "middle" });
    await poll(() => page.locator("iframe.webview").count()).toBe(1);
    await user.waitForText(".line td:first-child", /^★/);

    await user.selectTab("Reads");
    await user.waitForText(".findings", /opacity/);
    await user.waitForText(".sr-table", /made-up finding.*unconstrained\s+1.*dictated\s+0/s);
    await panel.getByPlaceholder("Search all reads").last().fill("FINDING");
    await page.keyboard.press("Enter");
    await user.waitForText(".search", /160 reads/);
    expect(server.requests).toEqual([]);

    await user.getButton("Export").click();
    await user
      .getNotification(/Wrote \d+ files/)
      .getByRole("button", { name: "Show" })
      .click();
    await page.locator(".tab.active").filter({ hasText: "Report: " }).waitFor();
    await poll(() => page.locator("iframe.webview").count()).toBeGreaterThan(0);
    await poll(() =>
      panel
        .locator("h1")
        .allInnerTexts()
        .catch(() => []),
    ).toEqual([expect.not.stringContaining(".yaml")]);
    await user.waitForText("table", /20 of 20/);
    expect(readFile(`reports/${readdirSync(workspace.path("reports"))[0]}/report.html`)).toMatch(/tuning/);
  });

  test("saving a prompt reruns, and versions are noted, compared and restored with their prompt and model", async () => {
    const settings = { "secondRead.rerunOnSave": true };
    const { user, panel, page, server, workspace, readFile } = await openFinishedStudy({ settings });
    await user.getButton("diagnose.prompt").click();
    await user.goToLine("Below are the findings");
    await page.keyboard.insertText("Finding 1. ");
    await page.keyboard.press("Control+S");
    await user.waitForText(".summary", /versions tried: 2 of "mine"\. The held-out part was scored 0 times/);
    await user.waitForPhase("done");
    expect(server.take().describe).toBe(0);
    await user.selectTab("Prompt versions");
    const versions = panel.locator(".versions li");
    await poll(() => versions.count()).toBe(2);
    const earlier = versions.filter({ hasNotText: "in this run" });
    await earlier.getByPlaceholder("Note").last().fill("the default");
    await page.keyboard.press("Enter");
    await earlier.getByRole("checkbox").check();
    await versions.filter({ hasText: "in this run" }).getByRole("checkbox").check();
    await user.getButton("Compare the two").click();
    await user.waitForText(".comparison", /On the 6 cases that both scored, AUC goes from [\d.]+ to 0\.500/);
    await user.takeScreenshot("study-versions");

    workspace.write(STUDY_FILE, STUDY.replace("{}", "{ describe: describe.dictated, model: 'vision:2b' }"));
    await user.getButton("Rerun").click();
    await poll(() => versions.count()).toBe(3);
    const notes = await versions.evaluateAll((items) =>
      items.map((item) => item.querySelector("vscode-text-field").value),
    );
    await versions.nth(notes.indexOf("the default")).getByRole("button", { name: "Restore" }).click();
    await user.getNotification("Restored diagnose.prompt, s.study.yaml.").waitFor();
    expect(readFile("prompts/diagnose.prompt")).toBe(readDefaultPrompt("diagnose"));
    expect(readFile(STUDY_FILE)).not.toMatch(/dictated|vision:2b/);
    expect(server.take().describe).toBe(24);
    await user.getButton("Rerun").click();
    await user.waitForText(".status", /no call made/);
  });

  test("only its own confirmed step scores the held-out part, and failed calls leave a study incomplete", async () => {
    let isFailing = false;
    const { user, server, workspace, runCli } = await openFinishedStudy({
      script: (request) =>
        isFailing && request.seed % 4 > 0 ? { status: 400, error: "CUDA error: device lost" } : script(request),
    });
    await user.getButton(STUDY_FILE).click();
    await user.clickCodeLens("Score the held-out part…");
    await user.getButton("Score the held-out part").waitFor();
    expect(server.requests).toEqual([]);
    expect((await runCli(["study", STUDY_FILE, "--held-out"])).status).toBe(0);
    await user.waitForText(".summary", /held-out split.*scored 1 time\./);
    await user.getButton("Score the held-out part").click();
    await user.getButton("Rerun the tuning part").click();
    await user.waitForText(".summary", /tuning split.*scored 1 time\./);

    workspace.write(STUDY_FILE, `${STUDY}seeed: 1\n`);
    await user.clickCodeLens("Score the held-out part…");
    await user.waitForText(".notice.error", /seeed/);
    workspace.write(STUDY_FILE, `${STUDY}seed: 1\n`);
    server.take();
    await user.getButton("Continue…").click();
    await user.waitForText(".preview", /held-out split/);
    expect(server.requests).toEqual([]);

    isFailing = true;
    await user.getButton("Score the held-out part").click();
    await user.waitForText(".notice.error", /incomplete: 18 reads of 6 cases failed.*device lost/);
    await user.getButton("Continue…").waitFor();
  });

  test("a question study has cases, marks, pins, prompt versions and a held-out part", async () => {
    const { user, panel, page, workspace, chooseContextMenuItem } = await openWorkspace({
      files: { [STUDY_FILE]: "data: { vqa: questions.csv }\nsamples: 2\nsplit: { heldOut: 0.5 }\nsubgroups: [topic]" },
      script: replyAsChain,
      prepare: ({ workspace }) => addQuestions(workspace, 16),
    });
    await chooseContextMenuItem(STUDY_FILE, "Run study");
    await user.getButton("Start").click();
    await user.waitForPhase("done");
    await user.waitForText("[role=tabpanel]", /majority/i);
    await user.takeScreenshot("question-study");
    await panel.getByText("Subgroups", { exact: true }).click();
    await panel.locator("[data-figure=subgroups-1]").scrollIntoViewIfNeeded();
    await user.takeThemedScreenshots("question-subgroups");
    await panel
      .locator("[data-figure=subgroups-1]")
      .getByRole("button", { name: /^finding:/ })
      .click();
    await user.waitForText(".selected-cases h2", /topic: finding, scored by medcot \(2 cases\)/);
    await user.takeThemedScreenshots("question-subgroup-cases");
    await user.selectTab("Cases");
    await panel.locator(".thumbnail img").first().waitFor();
    await user.getButton("Is there a mass?").first().click();
    const caseView = user.getWebview(1);
    await caseView.waitForText(".heading", /right answer no/);
    await caseView.getButton("Mark read 1").click();
    await user.pickItem("good read");
    await caseView.getButton("☆ Pin").click();
    await caseView.waitForText("main", /★ Unpin.*⚑ good read/s);
    await user.takeScreenshot("question-case");
    await page.locator(".tab").filter({ hasText: "Ask: " }).click({ button: "middle" });
    await poll(() => page.locator("iframe.webview").count()).toBe(1);
    await user.waitForText(".line td:first-child", /★/);

    const prompt = readDefaultPrompt("medcot.caption").replace(/^Caption/m, "Caption, briefly,");
    workspace.write("prompts/medcot.caption.prompt", prompt);
    await user.getButton("Rerun").click();
    await user.selectTab("Prompt versions");
    await poll(() => panel.locator(".versions li").count()).toBe(2);
    await user.getButton(STUDY_FILE).click();
    await user.clickCodeLens("Score the held-out part…");
    await user.getButton("Score the held-out part").click();
    await user.waitForText(".summary", /held-out split.*scored 1 time\./);
  });

  test("a moved workspace shows its history, thumbnails and reads with no call", async () => {
    const { user, panel, server } = await openWorkspace({
      files: {},
      script,
      async prepare({ workspace, runCli }) {
        const original = createWorkspace({ [STUDY_FILE]: STUDY });
        onTestFinished(original.remove);
        await original.addCases(12);
        expect((await runCli(["study", STUDY_FILE], original.root)).status).toBe(0);
        cpSync(original.root, workspace.root, { recursive: true });
        original.remove();
      },
    });
    await (await user.showHistory()).filter({ hasText: "6 cases × 1 arm" }).click();
    await user.waitForText("figure.table", /6 of 6/);
    await user.getButton("Rerun").click();
    await user.waitForText(".status", /no call made/);
    await user.selectTab("Cases");
    await poll(() => panel.locator(".thumbnail img").count()).toBe(6);
    await panel.locator(".line td:nth-child(3) button").first().click();
    await user.getWebview(1).waitForText("dd[data-stage=describe]", /Finding/);
    await user.getWebview(1).panel.locator(".picture img").waitFor();
    expect(server.requests).toEqual([]);
  });
});
