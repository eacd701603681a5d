import { readdirSync, rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { createDriver, poll, useEditor } from "../support/drive";
import { canOpenEditor, openWindow } from "../support/editor";
import { replyWithMarkup, createMarkupStudy } from "../support/markup";
import { formatStudyFile, readUndatedReport } from "../support/proof";
import { replyByParity } from "../support/scripted";

const STUDY_COMMAND = ["study", "s.study.yaml"];

describe.skipIf(!canOpenEditor)("an untrusted workspace whose names and texts are markup", () => {
  const openWorkspace = useEditor({ trust: true, settings: { "security.workspace.trust.startupPrompt": "never" } });

  test("contacts no server, and shows its stored study with all markup as text", async () => {
    const { editor, user, page, panel, server } = await openWorkspace({
      files: await createMarkupStudy(),
      script: replyWithMarkup,
      prepare: ({ runCli }) => runCli(STUDY_COMMAND),
    });
    const connectionCount = server.state.connections;
    await page.locator(".statusbar").getByText("Restricted Mode").waitFor();
    await editor.chooseContextMenuItem("b.png", "Diagnose image");
    await user.waitForText(".notice.error", /not trusted/);
    await user.closeAllEditors();
    await editor.chooseContextMenuItem("s.study.yaml", "Run study");
    await user.waitForText("main", /s\.study\.yaml[^]*not trusted/);
    await user.closeAllEditors();
    await editor.runCommand("Second Read: Choose model…");
    await page.locator(".notification-toast").getByText("not trusted").waitFor();

    const expectText = async (view, selector, text) => {
      await poll(() => view.locator(selector).allTextContents()).toContainEqual(text);
      expect(await view.locator("a, img:not([src^='blob:'])").count()).toBe(0);
      expect(await view.locator("body").textContent()).not.toMatch(/\p{Bidi_Control}/u);
    };
    await (await user.showHistory()).filter({ hasText: "3 cases × 2 arms" }).click();
    await expectText(panel, "figure.table", expect.stringContaining("=1+1<img src=x>[a](command:b)"));
    await panel.getByRole("tab", { name: "Cases" }).click();
    await expectText(panel, ".line", expect.stringContaining("<img src=x>"));
    await panel.locator(".line td:nth-child(3) button").getByText(/^=1/).click();
    await expectText(
      user.getWebview(1).panel,
      ".rationale",
      expect.stringMatching(/^=1\+1<img src=x>.*<\/p> Finding/s),
    );
    expect(await page.locator(".monaco-workbench img[src=x]").count()).toBe(0);
    expect(server.state.connections).toBe(connectionCount);
  });
});

describe.skipIf(!canOpenEditor)("several windows", () => {
  const openWorkspace = useEditor({ settings: { "secondRead.samples": 2, "secondRead.parallel": 1 } });

  test("two windows and the command line run one study at once, and give the undisturbed report", async () => {
    let barrier = Promise.resolve();
    const { editor, server, workspace, runCli } = await openWorkspace({
      files: { "s.study.yaml": formatStudyFile(3) },
      async script(request) {
        await barrier;
        return replyByParity(request);
      },
      async prepare({ workspace, runCli }) {
        await workspace.addCases(8);
        await runCli([...STUDY_COMMAND, "--out", "whole"]);
        rmSync(workspace.path(".second-read"), { recursive: true });
      },
    });
    const secondWindow = await openWindow(editor, workspace.root);
    onTestFinished(secondWindow.close);
    let release;
    barrier = new Promise((resolve) => (release = resolve));
    for (const window of [editor, secondWindow]) {
      await window.chooseContextMenuItem("s.study.yaml", "Run study");
      await createDriver(window).getButton("Start").click();
    }
    const running = runCli([...STUDY_COMMAND, "--parallel", "1", "--out", "together"]);
    // Each has one request in flight, so none has finished a call before all three are under way.
    await poll(() => server.state.inFlight.size).toBe(3);
    release();
    expect((await running).status).toBe(0);
    for (const user of [editor, secondWindow].map(createDriver)) {
      await user.waitForPhase("done");
      await user.waitForText("figure.table", /8 of 8 scored/);
    }
    server.take();
    await runCli([...STUDY_COMMAND, "--out", "after"]);
    expect(server.requests).toEqual([]);
    expect(readdirSync(workspace.path(".second-read/runs"))).toHaveLength(1);
    for (const directory of ["together", "after"])
      expect(readUndatedReport(workspace.path(directory))).toEqual(readUndatedReport(workspace.path("whole")));
  });

  test("a remote window with no folder shows and reads an image from outside any workspace", async () => {
    const { editor, server } = await openWorkspace();
    const emptyWindow = await openWindow(editor);
    onTestFinished(emptyWindow.close);
    await emptyWindow.runCommand("Second Read: Diagnose the sample image");
    await createDriver(emptyWindow).waitForPhase("done");
    expect(await emptyWindow.panel.locator(".picture img").evaluate((image) => image.naturalWidth)).toBe(512);
    expect(server.take()).toMatchObject({ describe: 2, verdict: 2 });
  });
});
