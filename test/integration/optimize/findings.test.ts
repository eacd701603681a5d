import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { createDiagnosePrompt, createReaderScript, GOOD_RULE } from "../../support/scripted-reader";

test("a study's findings set the arms side by side, lead to their reads, and are in the report", async () => {
  const files = {
    "prompts/poor.prompt": createDiagnosePrompt(),
    "prompts/good.prompt": createDiagnosePrompt(GOOD_RULE),
  };
  const { engine, workspace, study } = await createFixture(createReaderScript(), { files });
  await workspace.addCases(40);
  const { plan } = await study(
    "samples: 2\nview: { size: 32 }\narms:\n  open: { diagnose: poor }\n  dictated: { describe: describe.dictated, diagnose: good }\n",
  );
  const results = await engine.openResults(plan.run);
  const [open, dictated] = (await results.analyzeFindings()).arms;
  const getFinding = ({ findings }, name) => findings.find((finding) => finding.name === name);

  expect(getFinding(open, "opacity")).toMatchObject({
    reportRateOnNormal: 0,
    reportRateOnDiseased: 1,
    negatedCount: 40,
  });
  expect(getFinding(open, "pleural effusion").reportRate).toBe(0);
  expect(open.stages.limitingStage).toBe("verdict");
  expect(getFinding(dictated, "opacity")).toMatchObject({
    reportRateOnNormal: 0.5,
    voteShareWith: 1,
    voteShareWithout: 0,
  });
  expect(dictated.reportingAny.falsePositives).toBe(20);

  const missed = await results.findFindingReads({ arm: "open", finding: "opacity", subset: "falseNegatives" });
  expect(missed.length).toBeGreaterThan(0);
  expect(missed).toHaveLength(open.totals.falseNegatives);
  for (const hit of missed) expect(hit).toMatchObject({ id: expect.stringMatching(/^pneumonia/), vote: 0 });
  await expect(results.findFindingReads({ arm: "opn", finding: "opacity" })).rejects.toThrow('no arm "opn"');

  const [reportFile] = await results.export(workspace.path("report"));
  const report = readFileSync(reportFile, "utf8");
  expect(report).toMatch(/Findings reported on normal cases.*?>opacity<\/th><td>0% \(0\)<\/td><td>50% \(20\)</);
  expect(report).toContain("The verdicts limit this arm");
});
