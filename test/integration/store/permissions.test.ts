import { execFile, execFileSync } from "node:child_process";
import { chmodSync, chownSync, cpSync, readdirSync, readFileSync, statSync } from "node:fs";
import path from "node:path";
import { promisify } from "node:util";
import { describe, expect, onTestFinished, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { listRuns } from "../../../src/engine/store/runs";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";
import { createWorkspace } from "../../support/workspace";

const NOBODY = 65534;
const isRoot = process.getuid?.() === 0;
const getMode = (file) => statSync(file).mode & 0o777;

describe.skipIf(process.platform === "win32")("the store's permissions", () => {
  test.each([
    { workspaceMode: 0o700, forbiddenBits: 0o077 },
    { workspaceMode: 0o755, forbiddenBits: 0o027 },
  ])("a new store allows no more than its workspace, and nothing to others (%#)", async (row) => {
    const { workspace, engine, diagnose } = await createFixture();
    chmodSync(workspace.root, row.workspaceMode);
    await diagnose({ samples: 1 });
    const { root } = engine.store;
    for (const name of ["", ...readdirSync(root, { recursive: true })])
      expect(getMode(path.join(root, name)) & row.forbiddenBits, name).toBe(0);
    expect(getMode(root)).toBe(row.workspaceMode & 0o770 & ~process.umask());
  });

  test.each([
    { workspaceMode: 0o700, storeMode: 0o755, expected: 0o700 },
    { workspaceMode: 0o775, storeMode: 0o775, expected: 0o770 },
    { workspaceMode: 0o775, storeMode: 0o700, expected: 0o700 },
  ])("an existing store is restricted when it is read, and never opened up (%#)", async (row) => {
    const { workspace, engine } = await createFixture();
    cpSync(getAssetPath("test/unit/store/format-1"), engine.store.root, { recursive: true });
    chmodSync(workspace.root, row.workspaceMode);
    chmodSync(engine.store.root, row.storeMode);
    expect(listRuns(engine.store)).toHaveLength(5);
    expect(getMode(engine.store.root)).toBe(row.expected);
  });

  test.runIf(isRoot)("the store's group is the workspace's, or has no access", async () => {
    const { workspace, engine } = await createFixture();
    chmodSync(workspace.root, 0o750);
    chownSync(workspace.root, 0, NOBODY);
    engine.store.open();
    expect(statSync(engine.store.root).gid).toBe(NOBODY);
    chownSync(workspace.root, 0, 0);
    engine.store.check();
    expect(getMode(engine.store.root)).toBe(0o700);
  });

  // Root ignores modes, so the command runs as another user. A change to the images' mode makes their cache stale.
  test.for([".second-read", "."])(
    "a finished study gives its tables when %s is read-only",
    async (target, { skip }) => {
      const { workspace, server, study } = await createFixture(replyByParity);
      const output = createWorkspace();
      const user = isRoot ? { uid: NOBODY, gid: NOBODY } : {};
      const runCli = (...args) =>
        promisify(execFile)(process.execPath, [getAssetPath("dist/cli.js"), ...args], { ...user, cwd: workspace.root });
      await workspace.addCases(2);
      workspace.write("data/unsure/3.png", "");
      if (isRoot) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, workspace.root, output.root]);
      await study("samples: 2");
      if (isRoot) execFileSync("chown", ["-R", `${NOBODY}:${NOBODY}`, workspace.path(".second-read")]);
      execFileSync("chmod", ["-R", "a-w", workspace.path(target)]);
      onTestFinished(() => {
        execFileSync("chmod", ["-R", "u+w", workspace.root]);
        output.remove();
      });
      if (isRoot)
        await Promise.resolve("--version")
          .then(runCli)
          .catch(() => skip("Another user cannot run this checkout."));
      server.take();

      const runStudy = (...flags) =>
        runCli("study", "s.study.yaml", "--host", server.url, "--model", "vision:1b", ...flags);
      expect((await runStudy("--out", output.root)).stdout).toMatch(/counted, N = 2 .* 2 of 2 scored/);
      expect(server.requests).toEqual([]);
      expect(readFileSync(output.path("reads.csv"), "utf8")).toContain("Finding");
      expect(readFileSync(output.path("skipped.csv"), "utf8")).toContain("unsure/3.png");
      await expect(runStudy("--samples", "3")).rejects.toThrow(/Cannot write to the store: EACCES/);
    },
  );
});
