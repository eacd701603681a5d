import { readdirSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { createSkilledScript, formatClinicalStudy, writeClinicalData } from "../support/clinical";
import { useEditor } from "../support/drive";
import { canOpenEditor } from "../support/editor";

describe.skipIf(!canOpenEditor)("the study panel's results", () => {
  const openWorkspace = useEditor();

  test("open on one table and one plot, and list the cases of a confusion cell and of a subgroup", async () => {
    let cases;
    const { user, panel, workspace, readFile, chooseContextMenuItem } = await openWorkspace({
      files: { "x.study.yaml": formatClinicalStudy("threshold: youden\nsubgroups: [Sex]") },
      script: createSkilledScript(),
      async prepare({ workspace, runCli }) {
        cases = await writeClinicalData(workspace, 60);
        expect((await runCli(["study", "x.study.yaml"])).status).toBe(0);
      },
    });
    await chooseContextMenuItem("x.study.yaml", "Run study");
    await user.waitForPhase("done");
    await user.waitForText("[data-figure=roc]", /resident, sensitivity/);
    expect(await panel.locator("figure").count()).toBe(2);
    await user.takeThemedScreenshots("results-headline");

    await panel.getByText("Operating point").click();
    await user.waitForText("[data-figure=decisions]", /on the same cases that are reported here/);
    const missedCount = cases.filter(({ label, decision }) => label === 1 && decision === 0).length;
    const cell = panel
      .locator("[data-figure=confusion-3]")
      .getByRole("button", { name: /^pneumonia predicted as normal/ });
    await cell.scrollIntoViewIfNeeded();
    await user.takeThemedScreenshots("results-operating-point");
    await cell.click();
    await user.waitForText(".selected-cases h2", new RegExp(`called normal by resident \\(${missedCount} cases?\\)`));
    await panel.locator(".selected-cases .thumbnail img").first().waitFor();
    expect(await panel.locator(".selected-cases .line").count()).toBe(missedCount);
    await user.takeThemedScreenshots("results-cases");

    await user.getButton("← Back to the results").click();
    await panel.getByText("Subgroups", { exact: true }).click();
    const group = panel.locator("[data-figure=subgroups-2]").getByRole("button", { name: /^F:/ });
    await group.scrollIntoViewIfNeeded();
    await user.takeThemedScreenshots("results-subgroups");
    await group.press("Enter");
    const womenCount = cases.filter(({ sex }) => sex === "F").length;
    await user.waitForText(".selected-cases h2", new RegExp(`Sex: F, scored by densenet \\(${womenCount} cases\\)`));

    await user.getButton("← Back to the results").click();
    await user.getButton("Write one without paths or patient ids").click();
    await user.getNotification(/Wrote \d+ files/).waitFor();
    const rows = readFile(`reports/${readdirSync(workspace.path("reports"))[0]}/cases.csv`);
    expect(rows).toContain("patient-");
    expect(rows).not.toContain("MRN");
  });
});
