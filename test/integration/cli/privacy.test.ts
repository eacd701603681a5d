import { existsSync, readdirSync, readFileSync, symlinkSync } from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { startSilentProxy } from "../../support/proxy";
import { replyByParity } from "../../support/scripted";
import { startScriptedOpenAi } from "../../support/scripted-openai";
import { spawnCli, createPng } from "../../support/workspace";

test("no variable of the environment reroutes a request, adds a header or exposes the key", async () => {
  const proxy = await startSilentProxy();
  const openai = await startScriptedOpenAi(replyByParity, { key: "s3cret" });
  onTestFinished(() => openai.stop());
  const { workspace, server } = await createFixture();

  const routes = ["HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY"].flatMap((name) => [name, name.toLowerCase()]);
  const env = {
    ...Object.fromEntries([...routes, "OPENAI_BASE_URL"].map((name) => [name, proxy.url])),
    ...{ NO_PROXY: "", no_proxy: "", NODE_USE_ENV_PROXY: "1", SECOND_READ_API_KEY: "s3cret", OPENAI_LOG: "debug" },
    ...{ OPENAI_API_KEY: "a", OPENAI_ORG_ID: "b", OPENAI_PROJECT_ID: "c", OPENAI_CUSTOM_HEADERS: "X-Extra: d" },
  };
  for (const { url } of [server, openai]) {
    const args = ["diagnose", "x.png", "--samples", "2", "--json", "--verbose", "--model", "vision:1b", "--host", url];
    const { json, stdout, stderr } = await spawnCli(workspace.root, args, env);
    expect(json().arms[0].score).toBe(0.5);
    expect(stdout + stderr).not.toContain("s3cret");
  }
  expect(proxy.received).toEqual([]);
  const names = [...new Set(openai.headers.flatMap(Object.keys))].sort();
  expect(names).toEqual(["authorization", "connection", "content-length", "content-type", "host"]);
  for (const entry of readdirSync(workspace.root, { recursive: true, withFileTypes: true }))
    if (entry.isFile()) expect(readFileSync(path.join(entry.parentPath, entry.name), "latin1")).not.toContain("s3cret");
});

test("picture replaces only its own output, unless forced", async () => {
  const original = await createPng(5);
  const { cli, workspace } = await createFixture(replyByParity, { files: { "b.png": original } });
  const readOutput = () => readFileSync(workspace.path("b.png"));
  expect(await cli("picture", "x.png", "--out", "b.png")).toMatchObject({
    status: 1,
    stderr: expect.stringContaining("--force"),
  });
  expect(readOutput()).toEqual(original);
  await cli("picture", "x.png", "--out", "b.png", "--force");
  const forced = readOutput();
  expect(forced).not.toEqual(original);
  await cli("picture", "x.png", "--out", "b.png", "--size", "64");
  expect(readOutput()).not.toEqual(forced);
  expect((await cli("picture", "b.png", "--out", "b.png", "--force")).stderr).toContain("would overwrite the image");
});

test("a study of questions refuses to overwrite its table before any call", async () => {
  const files = {
    "questions.csv": "image,question,answer\nx.png,Is it?,yes\n",
    "q.study.yaml": "data: { vqa: questions.csv }",
  };
  const { cli, server } = await createFixture(replyByParity, { files });
  expect((await cli("study", "q.study.yaml", "--out", ".")).stderr).toContain("could overwrite questions.csv");
  expect(server.requests).toEqual([]);
});

test.skipIf(process.platform === "win32")("init does not write through a broken symbolic link", async () => {
  const { cli, workspace } = await createFixture();
  symlinkSync(workspace.path("elsewhere.yaml"), workspace.path("pneumonia.study.yaml"));
  expect((await cli("init")).status).toBe(0);
  expect(existsSync(workspace.path("elsewhere.yaml"))).toBe(false);
});
