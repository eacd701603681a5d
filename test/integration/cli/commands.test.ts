import { existsSync, readFileSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import { createFixture } from "../../support/fixture";
import { replyByParity, MODELS } from "../../support/scripted";
import { runCli } from "../../support/in-process";

const replyMostlyPositive = (request) =>
  request.image ? `Finding ${request.seed % 4 ? 1 : 0} ${request.seed}.` : replyByParity(request);

test("diagnose prints the votes, and again from the store as JSON", async () => {
  const { cli, server } = await createFixture(replyMostlyPositive);
  const text = await cli("diagnose", "x.png", "--samples", "4");
  expect(text.status).toBe(0);
  expect(text.stdout).toMatch(/Finding 1 \d+\.[^]*pneumonia, 3 of 4[^]*not a medical device/);
  server.take();
  const [arm] = (await cli("diagnose", "x.png", "--samples", "4", "--json")).json().arms;
  expect(arm).toMatchObject({ score: 0.75, counts: { normal: 1, pneumonia: 3 }, invalid: 0 });
  for (const { description, vote } of arm.reads)
    expect(vote).toBe(/Finding 1/.test(description) ? "pneumonia" : "normal");
  expect(server.requests).toEqual([]);
});

test("--compare adds the dictated arm on the same seeds", async () => {
  const { cli } = await createFixture();
  const { stdout } = await cli("diagnose", "x.png", "--samples", "4", "--compare", "--brief");
  expect(stdout).toMatch(/dictated against unconstrained: .* 0 votes of 4 flipped/);
  expect(stdout).not.toMatch(/Finding/);
});

test("without a valid vote the score is null and the status 1", async () => {
  const { cli } = await createFixture(() => "Hard to say.");
  const { status, json } = await cli("diagnose", "x.png", "--samples", "2", "--json");
  expect([status, json().arms[0].score, json().arms[0].invalid]).toEqual([1, null, 2]);
});

test("control characters from a model never reach the terminal, and survive in JSON", async () => {
  const description = "A\x1b[2J\x1b]0;x\x07\rB\x9b1mC\x7f.";
  const { cli } = await createFixture((request) => (request.image ? description : replyByParity(request)));
  const text = await cli("diagnose", "x.png", "--samples", "1");
  const json = await cli("diagnose", "x.png", "--samples", "1", "--json");
  expect((text.stdout + json.stdout).replaceAll("\n", "")).not.toMatch(/\p{Cc}/u);
  expect(json.json().arms[0].reads[0].description).toBe(description);
});

test("picture writes what the model gets, and never over its source", async () => {
  const { cli, workspace, server } = await createFixture();
  await cli("diagnose", "x.png", "--samples", "1");
  await cli("picture", "x.png", "--out", "out/sent.png");
  expect(readFileSync(workspace.path("out/sent.png"), "base64")).toBe(server.requests[0].image);
  await cli("picture", "x.png", "--out", "native.png", "--native");
  expect(await sharp(workspace.path("native.png")).metadata()).toMatchObject({ width: 32, height: 32 });
  expect((await cli("picture", "x.png", "--out", "./x.png")).stderr).toMatch(/would overwrite/);
});

test("init copies the defaults and replaces nothing", async () => {
  const { cli, workspace } = await createFixture(replyByParity, { files: { "prompts/describe.prompt": "mine" } });
  expect((await cli("init", "--json")).json().written).toContain("pneumonia.study.yaml");
  expect(existsSync(workspace.path("prompts/tasks/pneumonia.task.yaml"))).toBe(true);
  expect(readFileSync(workspace.path("prompts/describe.prompt"), "utf8")).toBe("mine");
  expect((await cli("init", "--json")).json().written).toEqual([]);
});

test("doctor names a missing model, and --pull fetches it", async () => {
  const { cli } = await createFixture(replyByParity, { models: { ...MODELS }, settings: { model: "new:1b" } });
  const before = await cli("doctor");
  expect([before.status, before.stdout]).toEqual([1, expect.stringMatching(/FAIL +Model .*doctor --pull/)]);
  const after = await cli("doctor", "--pull", "--json");
  expect(after.json().checks.at(-1), after.stdout).toMatchObject({ name: "Speed", ok: true });
  expect(after.status).toBe(0);
});

test.each([
  ["diagnose x.png --samples 0", /whole number from 1/],
  ["diagnose x.png --smaples 2", /Did you mean --samples/],
  ["diagnose x.png --against colour=red", /Unknown key "colour".*describe, diagnose/],
  ["diagnose x.png --task pnemonia", /no task named "pnemonia".*pneumonia/],
  ["diagnose absent.png", /no file .*absent.png/],
  ["diagnose x.png --host ftp://x", /not a server address/],
  ["picture x.png --out y.png --native --size 64", /cannot be used with/],
  ["picture x.png --out prompts", /Cannot write/],
  ["study s.yaml --shard 3/2", /I from 1 to K/],
  ["study s.yaml --gpus 2", /--gpus goes with --slurm/],
  ["study s.yaml --slurm 0", /tasks from 1/],
  ["study s.yaml --slurm --host 127.0.0.1:1", /Leave out --host/],
  ["study s.yaml --slurm --server-command vllm", /\{port\}/],
  ["study s.yaml --slurm --partition a\nb", /one line/],
  ["study s.yaml --slurm --sbatch=--comment=a\nb", /one option/],
  ["report", /holds no study/],
])("%j is refused with the reason", async (line, message) => {
  const { workspace, server } = await createFixture(replyByParity, { files: { "prompts/.keep": "" } });
  const { status, stdout, stderr } = await runCli(workspace.root, line.split(" "), { OLLAMA_HOST: server.url });
  expect([status, stdout, stderr]).toEqual([1, "", expect.stringMatching(message)]);
  expect(stderr).not.toMatch(/^\s+at /m);
});
