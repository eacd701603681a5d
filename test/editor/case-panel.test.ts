import { describe, expect, test } from "vitest";
import { CHEST_PNG, poll, readDefaultPrompt, useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";
import { replyByParity } from "../support/scripted";
import { createPng } from "../support/workspace";

const MARKUP = '<img src=x onerror="document.body.remove()"> **bold**';

function script(request) {
  if (request.kind === "describe")
    return `Finding ${request.seed}. ${/pneumonia/.test(request.prompt) ? "Consolidation suggests pneumonia." : MARKUP}`;
  return /Always/.test(request.prompt) ? { text: "\\boxed{1}", p: 0.9 } : replyByParity(request);
}

describe.skipIf(!canOpenEditor)("the case panel", () => {
  const openWorkspace = useEditor();

  test("a missing model is downloaded, and its reads are shown as text, filtered and compared", async () => {
    const settings = { "secondRead.model": "new:1b" };
    const { user, panel, page, server, chooseContextMenuItem } = await openWorkspace({ script, settings });
    await chooseContextMenuItem("chest.png", "Diagnose image");
    await user.pickItem("pneumonia");
    await user.waitForText(".notice.error", /no model named "new:1b"/);
    expect(await panel.locator(".picture img").evaluate((image) => image.naturalWidth)).toBe(512);
    await user.getButton("Download new:1b").click();
    await user.waitForPhase("done");
    await user.waitForText(".verdict", /tied: normal and pneumonia, 2 of 4 each/);
    await user.waitForText(".status", /8 calls made.*Images stay on.*on the CPU/s);
    expect(server.take()).toMatchObject({ describe: 4, verdict: 4 });
    expect(await panel.locator(".rationale").first().innerText()).toContain(MARKUP);
    expect(await panel.locator(".reads img").count()).toBe(0);

    await user.getButton("pneumonia").focus();
    const focusedLabels = [];
    while (focusedLabels.length < 30 && !/^pneumonia: 2/.test(focusedLabels.at(-1))) {
      await page.keyboard.press("Tab");
      focusedLabels.push(
        await panel
          .locator("body")
          .evaluate(({ ownerDocument: { activeElement } }) => activeElement.ariaLabel ?? activeElement.textContent),
      );
    }
    expect(focusedLabels.join("|")).toMatch(
      /^Rerun\|More reads\|New seed\|Compare dictated.*\|Crop\|.*describe.prompt\|new:1b\|diagnose.prompt/,
    );
    await page.keyboard.press("Enter");
    await poll(() => panel.locator(".read .vote").allInnerTexts()).toEqual(["pneumonia", "pneumonia"]);
    await page.keyboard.press("Space");
    await poll(() => panel.locator(".read").count()).toBe(4);

    await user.getButton("Compare dictated vs unconstrained").click();
    await user.waitForText(".difference", /dictated: 0 points for pneumonia.*0 of 4 votes differ\. Within sampling/s);
    await user.waitForText(".arm:nth-child(2) mark", /^Consolidation\npneumonia/);
    await page.setViewportSize({ width: 1050, height: 1000 });
    const getWidths = () => panel.locator("html").evaluate((html) => [html.clientWidth, html.scrollWidth]);
    await poll(async () => (await getWidths())[0]).toBeLessThan(760);
    const [clientWidth, scrollWidth] = await getWidths();
    const [left, right] = await Promise.all((await panel.locator(".arm").all()).map((arm) => arm.boundingBox()));
    expect(scrollWidth).toBe(clientWidth);
    expect(right.y).toBe(left.y);
  });

  test("a prompt edit reruns only its stage, survives a reload, and is undone from the history", async () => {
    const { user, panel, page, server, readFile } = await openWorkspace({
      script,
      settings: { "secondRead.samples": 16 },
    });
    await user.diagnose("chest.png");
    server.take();
    await user.getButton("diagnose.prompt").click();
    await user.goToLine("Below are the findings");
    await page.keyboard.insertText("Always say 1. ");
    await page.keyboard.press("Control+Enter");
    await user.waitForText(
      ".change",
      /Before 50%, now 100% \(\+50 points\).*8 votes flipped of 16\. More than sampling/s,
    );
    await user.waitForText(".change ins", /Always say 1/);
    await user.waitForPhase("done");
    expect(server.take()).toMatchObject({ describe: 0, verdict: 16 });
    await user.getButton("8 votes flipped").click();
    await poll(() => panel.locator(".read .tag").allInnerTexts()).toEqual(new Array(8).fill("was normal"));

    await user.reloadWindow();
    await user.waitForText(".change", /Before 50%, now 100%/);
    const firstRun = (await user.showHistory()).filter({ hasText: "pneumonia 8/16" });
    await firstRun.hover();
    await firstRun.getByRole("button", { name: "Restore prompts" }).dispatchEvent("click");
    await poll(() => readFile("prompts/diagnose.prompt")).toBe(readDefaultPrompt("diagnose"));
    await user.getButton("Rerun").click();
    await user.waitForText(".status", /no call made/);
    await user.waitForText(".verdict", /tied/);
    expect(server.requests).toEqual([]);

    await user.goToLine("Findings:");
    await page.keyboard.insertText("{{disease}}");
    await user.clickCodeLens("Preview");
    await page
      .locator(".view-line")
      .filter({ hasText: /^pneumoniaFindings:/ })
      .waitFor();
  });

  test("a drag does not stop a run, a double click on Cancel does not restart it, and New seed is unused", async () => {
    let describeCount = 0;
    let release;
    const released = new Promise((resolve) => (release = resolve));
    const { user, panel, page, server, chooseContextMenuItem } = await openWorkspace({
      files: { "chest.png": CHEST_PNG },
      async script(request) {
        if (request.kind === "describe" && ++describeCount > 2) await released;
        return replyByParity(request);
      },
    });
    await chooseContextMenuItem("chest.png", "Diagnose image");
    await user.pickItem("pneumonia");
    await poll(() => panel.locator(".read[data-status=done]").count()).toBe(2);
    await user.getButton("Crop").click();
    const box = await panel.locator(".picture").boundingBox();
    await page.mouse.move(box.x + 50, box.y + 50);
    await page.mouse.down();
    await page.mouse.move(box.x + 150, box.y + 150);
    await page.mouse.up();
    await user.getButton("Remove crop").click();
    await user.getButton("Remove crop").waitFor({ state: "detached" });
    expect(await panel.locator("main").getAttribute("data-phase")).toBe("running");
    await poll(() => server.state.inFlight.size).toBe(2);

    const { x, y, height } = await user.getButton("Cancel").boundingBox();
    await page.mouse.click(x + 10, y + height / 2);
    await user.waitForText(".status", /Stopped at 2 of 4 reads/);
    server.take();
    await page.mouse.down({ clickCount: 2 });
    await page.mouse.up({ clickCount: 2 });
    const rows = await user.showHistory();
    await rows.filter({ hasText: /pneumonia \d\/2, unfinished/ }).waitFor();
    expect(await panel.locator("main").getAttribute("data-phase")).toBe("stopped");
    expect(server.requests).toEqual([]);
    release();
    await user.getButton("Continue").click();
    await user.waitForText(".verdict", /2 of 4/);

    await user.getButton("New seed").click();
    await user.waitForText(".change", /Only the seed changed, so this is sampling noise.*from 0 to 1/s);
    await user.waitForPhase("done");
    await rows.filter({ hasText: "seed 1" }).waitFor();
    await rows.filter({ hasText: "pneumonia 2/4", hasNotText: "seed" }).click();
    await user.waitForText(".heading", /seed 0/);
    await user.getButton("New seed").click();
    await user.waitForText(".heading", /seed 2/);
    await user.waitForPhase("done");
    await user.getButton("More reads").click();
    await user.waitForText(".verdict", /4 of 8/);
  });

  test("a change that fails leaves the header and the results as they were, and can be retried or removed", async () => {
    const { user, panel, page, server, runCommand } = await openWorkspace();
    await user.diagnose("chest.png");
    await user.getButton("Compare…").click();
    await user.pickItem("Another vision model");
    await page.locator(".quick-input-list").getByText("vision:2b").waitFor();
    expect(await page.locator(".quick-input-list").innerText()).not.toMatch(/text:1b|stub/);
    await server.stop();
    await user.pickItem("vision:2b");
    await user.waitForText(".arm[aria-label='vision:2b']", /✕[^]*127\.0\.0\.1/);
    await user.takeScreenshot("failed-column");
    await user.getButton("Remove vision:2b").click();
    await user.waitForPhase("done");
    expect(await panel.locator(".arm").count()).toBe(1);

    await user.getButton("New seed").click();
    await user.waitForText(".notice.error", /127\.0\.0\.1/);
    await user.waitForText(".heading", /seed 0/);
    await runCommand("Second Read: Choose model…");
    const retryButton = user.getNotification("127.0.0.1").getByRole("button", { name: "Try again" });
    await retryButton.waitFor();
    await server.restart();
    await retryButton.click();
    await user.waitForQuickInput("Choose a vision model");
    await page.keyboard.press("Escape");
    await panel.locator(".notice.error").getByRole("button", { name: "Try again" }).click();
    await user.waitForText(".heading", /seed 1/);
    await user.waitForPhase("done");
  });

  test("a second image replaces one whose task picker is open, and a new task is written and used", async () => {
    const { user, page, server, readFile, chooseContextMenuItem } = await openWorkspace({
      files: { "a.png": await createPng(1), "b.png": CHEST_PNG, "fake.png": "not an image" },
      script: (request) => (request.kind === "describe" ? replyByParity(request) : "\\boxed{2}"),
    });
    await chooseContextMenuItem("a.png", "Diagnose image");
    await user.waitForQuickInput("What is the question?");
    await chooseContextMenuItem("b.png", "Diagnose image");
    await user.waitForText("h1", /^b\.png$/);
    await user.pickItem("New task…");
    await user.waitForQuickInput("1 of 3");
    await user.submitInput("brain MRI");
    await user.waitForQuickInput("2 of 3");
    await user.submitInput("normal, glioma, meningioma");
    await user.pickItem("No single class");
    await user.waitForQuickInput("Name the new task");
    await user.submitInput("tumor");
    await user.waitForText(".verdict", /meningioma, 4 of 4/);
    expect(readFile("prompts/tasks/tumor.task.yaml")).toMatch(/- meningioma/);
    expect(server.take().describe).toBe(4);

    await chooseContextMenuItem("fake.png", "Diagnose image");
    await user.waitForText(".notice.error", /fake\.png/);
    expect(await page.locator(".quick-input-widget").isVisible()).toBe(false);
    const rows = await user.showHistory();
    await poll(() => rows.allInnerTexts()).toEqual([
      expect.stringMatching(/^b\.png/),
      expect.stringMatching(/^meningioma 4\/4/),
    ]);
  });

  test("the walkthrough's steps are completed by success, not by a command that fails", async () => {
    const { user, page, server, runCommand } = await openWorkspace();
    await server.stop();
    await runCommand("Welcome: Open Walkthrough...");
    await page.locator(".quick-input-widget input").first().fill("Second Read");
    await user.pickItem("Get started with Second Read");
    const steps = page.locator(".getting-started-step");
    await poll(() => steps.count()).toBe(6);
    // Progress is stored in the editor's profile, where other tests have completed steps.
    await runCommand("Reset Welcome Page Walkthrough Progress");
    await runCommand("Second Read: Choose model…");
    const retryButton = user.getNotification("127.0.0.1").getByRole("button", { name: "Try again" });
    await retryButton.waitFor();
    const countCompletedSteps = () => steps.locator(".codicon.complete").count();
    expect(await countCompletedSteps()).toBe(0);
    await server.restart();
    await retryButton.click();
    await poll(countCompletedSteps).toBe(1);
    await user.pickItem("vision:1b");
    await poll(countCompletedSteps).toBe(2);
  });
});
