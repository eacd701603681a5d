import { readdirSync, readFileSync, renameSync } from "node:fs";
import { expect, onTestFinished, test, vi } from "vitest";
import { replaceFile } from "../../../src/engine/files/replace";
import { createFixture } from "../../support/fixture";
import { listFilesBelow } from "../../support/proof";
import { createWorkspace } from "../../support/workspace";

vi.mock("node:fs", { spy: true });

test("on Windows, a file that another program has open for a moment is still replaced", () => {
  const workspace = createWorkspace({ "run.json": "old" });
  onTestFinished(workspace.remove);
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("win32");
  onTestFinished(() => platform.mockRestore());
  const failOnce = (code) =>
    renameSync.mockImplementationOnce(() => {
      throw Object.assign(new Error(code), { code });
    });
  ["EPERM", "EBUSY"].forEach(failOnce);
  replaceFile(workspace.path("run.json"), "new");
  failOnce("EIO");
  expect(() => replaceFile(workspace.path("run.json"), "newer")).toThrow("EIO");
  expect([readdirSync(workspace.root), readFileSync(workspace.path("run.json"), "utf8")]).toEqual([
    ["run.json"],
    "new",
  ]);
});

test("a store that Finder or Explorer has looked into still opens", async () => {
  const { study, spawnCli, workspace } = await createFixture();
  await workspace.addCases(2);
  await study("samples: 1");
  for (const name of [".DS_Store", "._a", "Thumbs.db", "desktop.ini"]) workspace.write(`.second-read/runs/${name}`, "");
  expect(await spawnCli("report")).toMatchObject({ status: 0, stdout: expect.stringContaining("2 of 2 scored") });
});

test("every name in a store is short, and valid in any letter case on any system", async () => {
  const { study, diagnose, workspace, engine } = await createFixture();
  await workspace.addCases(2);
  await Promise.all([study("samples: 1\narms: { 'CON: a/b?': {} }"), diagnose({ samples: 1 })]);
  for (const file of listFilesBelow(engine.store.root))
    expect(file.slice(engine.store.root.length)).toMatch(/^[a-z\d./\\-]{1,100}$/);
});
