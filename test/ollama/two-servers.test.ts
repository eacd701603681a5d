import { expect, onTestFinished, test } from "vitest";
import { SMALL_MODEL, startOllama } from "../support/ollama";
import { expectEveryReadOnce, readStoredCalls, createTinyStudy } from "../support/scripted-store";
import { spawnCli } from "../support/workspace";

test("a study on two Ollama servers ends on one when the other is stopped", async () => {
  const servers = await Promise.all([startOllama(), startOllama()]);
  onTestFinished(() => Promise.all(servers.map(({ stop }) => stop())));
  const workspace = await createTinyStudy(4);
  const host = servers.map(({ url }) => url).join();
  const flags = ["--host", host, "--model", SMALL_MODEL, "--parallel", "1", "--out", "report", "--verbose"];
  const running = spawnCli(workspace.root, ["study", "s.study.yaml", ...flags]);
  onTestFinished(() => running.child.kill());

  await expect.poll(() => readStoredCalls(workspace).length, { timeout: 900_000, interval: 100 }).toBeGreaterThan(0);
  await servers[1].stop();
  expect((await running).stderr).toContain(`${servers[1].url} does not answer`);
  expectEveryReadOnce(workspace, 4);
}, 1_800_000);
