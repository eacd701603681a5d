import { cpSync, existsSync, readFileSync, rmSync } from "node:fs";
import { expect, test } from "vitest";
import { createFixture, finishRun, openEngine } from "../../support/fixture";
import { listFilesBelow } from "../../support/proof";
import { createPng } from "../../support/workspace";

const runStudy = async (engine, options) =>
  (await finishRun(engine, (await engine.loadStudies("s.study.yaml", options))[0])).record;

const LAYOUTS = [
  { name: "inside it", dataPath: "data", before: "old/study/data", after: "new/study/data" },
  { name: "beside it", dataPath: "../data", before: "old/data", after: "new/data" },
  { name: "at an absolute path", before: "fixed/data", after: "fixed/data" },
];

test.each(LAYOUTS.flatMap((layout) => ["moved", "copied"].map((action) => ({ ...layout, action }))))(
  "a $action workspace with data $name is the same study",
  async ({ dataPath, before, after, action }) => {
    const { workspace, settings, server } = await createFixture();
    await workspace.addCases(4);
    cpSync(workspace.path("data"), workspace.path(before), { recursive: true });
    const data = JSON.stringify({ folder: dataPath ?? workspace.path(before) });
    workspace.write("old/study/s.study.yaml", `data: ${data}\ntask: pneumonia\nsamples: 2\nsplit: { heldOut: 0.5 }`);
    const original = openEngine(workspace.path("old/study"), settings);
    await runStudy(original, { heldOut: true });
    const { id } = await runStudy(original);
    const results = await original.openResults(id);
    const [{ id: caseId, imageHashes }] = results.run.listResults();
    results.markRead({ caseId, arm: results.record.arms[0].name, read: 1, mark: "made-up finding" });
    const expected = { history: results.getHistory(), annotations: results.getAnnotations() };
    expect(expected.history.heldOutScorings).toBe(1);
    server.take();

    // A copy has new inodes and file times, as another mount has.
    cpSync(workspace.path("old"), workspace.path("new"), { recursive: true });
    if (action === "moved") rmSync(workspace.path("old"), { recursive: true });
    const engine = openEngine(workspace.path("new/study"), settings);
    const expectSameStudy = async () => {
      const reopened = await engine.openResults(id);
      expect({ history: reopened.getHistory(), annotations: reopened.getAnnotations() }).toEqual(expected);
      expect(reopened.record.path).toBe(workspace.path("new/study/s.study.yaml"));
      return reopened.run.listResults()[0].images.image.path;
    };
    // Until the copy is run, data outside the workspace may be read from where it still is.
    expect(readFileSync(await expectSameStudy())).toEqual(readFileSync(workspace.path(after, caseId)));
    expect((await runStudy(engine)).id).toBe(id);
    expect(await expectSameStudy()).toBe(workspace.path(after, caseId));
    expect(server.requests).toEqual([]);

    rmSync(workspace.path(after, caseId));
    (await engine.findTraces(workspace.path(after, caseId))).remove();
    expect(existsSync(engine.store.getImageDirectory(imageHashes[0]))).toBe(false);
    const contents = listFilesBelow(engine.store.root)
      .map((file) => readFileSync(file, "latin1"))
      .join();
    for (const trace of [caseId, imageHashes[0], "made-up"]) expect(contents).not.toContain(trace);
  },
);

test("an edited image or label changes the run's id, and rewriting the same bytes does not", async () => {
  const { workspace, engine } = await createFixture();
  const writeLabels = (label) =>
    workspace.write("labels.csv", `image,label\ndata/normal/0.png,${label}\ndata/pneumonia/1.png,pneumonia\n`);
  workspace.write("s.study.yaml", "data: { table: labels.csv }\ntask: pneumonia\nsamples: 1");
  await workspace.addCases(2);
  writeLabels("normal");
  const { id } = await runStudy(engine);
  writeLabels("pneumonia");
  expect((await runStudy(engine)).id).not.toBe(id);
  writeLabels("normal");
  workspace.write("data/normal/0.png", await createPng(99));
  expect((await runStudy(engine)).id).not.toBe(id);
  await workspace.addCases(2);
  expect((await runStudy(engine)).id).toBe(id);
});
