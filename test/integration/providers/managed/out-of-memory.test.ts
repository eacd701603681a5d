import { chmodSync } from "node:fs";
import path from "node:path";
import { afterEach, describe, expect, test, vi } from "vitest";
import { getAssetPath } from "../../../../src/engine/assets";
import { formatError } from "../../../../src/core/errors";
import { createFixture } from "../../../support/fixture";

afterEach(() => vi.unstubAllEnvs());

async function createPrivateFixture(maxSlots) {
  const created = await createFixture(undefined, { settings: { host: "" } });
  const command = [
    process.execPath,
    "--require",
    getAssetPath("node_modules/tsx/dist/cjs/index.cjs"),
    getAssetPath("test/support/scripted-binary.ts"),
  ];
  chmodSync(created.workspace.write("bin/ollama", `#!/bin/sh\nexec "${command.join('" "')}"`), 0o755);
  vi.stubEnv("PATH", [created.workspace.path("bin"), process.env.PATH].join(path.delimiter));
  vi.stubEnv("SCRIPTED_MAX_SLOTS", String(maxSlots));
  created.engine.servers.usesRunningOllama = false;
  return created;
}

describe.skipIf(process.platform === "win32")("a private server that runs out of memory", () => {
  test("is restarted with fewer slots, and no read is lost", async () => {
    const { diagnose, engine } = await createPrivateFixture(5);
    const { arms, error } = await diagnose({ samples: 16 });
    expect(error).toBeUndefined();
    expect(arms[0].filter(({ vote }) => vote !== null)).toHaveLength(16);
    expect(engine.servers.inUse.slots).toEqual([4]);
  });

  test("ends the run with its cause once one slot does not fit", async () => {
    const { diagnose, engine } = await createPrivateFixture(0);
    expect(formatError((await diagnose()).error)).toMatch(/ran out of memory for "vision:1b".*smaller model/);
    expect(engine.servers.inUse.slots).toEqual([1]);
  });
});

test("a named server that runs out of memory ends the run with that cause", async () => {
  const { diagnose } = await createFixture(() => ({ status: 500, error: "model requires more system memory (9 GiB)" }));
  expect((await diagnose()).error).toMatchObject({ code: "outOfMemory" });
});
