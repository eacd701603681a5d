import { mkdtemp, rm, writeFile } from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import { afterAll, afterEach, describe, expect, test, vi } from "vitest";
import { startPrivateServer } from "../../../../src/engine/providers/managed";
import { findOllama } from "../../../../src/engine/providers/managed/find";
import { guessMachine, measureHostBytes } from "../../../../src/engine/providers/managed/machine";
import { parseDevice } from "../../../../src/engine/providers/managed/serve";

const directory = await mkdtemp(path.join(os.tmpdir(), "local-server-"));
afterAll(() => rm(directory, { recursive: true }));
afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const formatDeviceLine = (library, free) =>
  `level=INFO source=types.go:42 msg="inference compute" id=0 library=${library} total="24.0 GiB" available="${free}"`;

test.each([
  [formatDeviceLine("cpu", "22.5 GiB"), { isGpu: false, usesHostMemory: true, freeBytes: 22.5 * 2 ** 30 }],
  [formatDeviceLine("CUDA", "512.0 MiB"), { isGpu: true, usesHostMemory: false, freeBytes: 2 ** 29 }],
  [formatDeviceLine("Vulkan type=iGPU", "1.0 GiB"), { isGpu: true, usesHostMemory: true, freeBytes: 2 ** 30 }],
  [formatDeviceLine("Metal", "0 B"), { isGpu: true, usesHostMemory: true, freeBytes: 0 }],
  ['level=INFO msg="discovering available GPUs..."', undefined],
])("parseDevice(%j)", (line, expected) => {
  expect(parseDevice(line)).toEqual(expected);
});

test("a Mac offers half of its memory, less the models that are loaded", () => {
  vi.spyOn(os, "totalmem").mockReturnValue(16e9);
  expect(measureHostBytes(3e9, "darwin")).toBe(5e9);
});

const machine = {
  version: "0.24.0",
  device: { isGpu: false, usesHostMemory: true, freeBytes: 1e10 },
  hostBytes: 2 ** 34,
};
const start = (binary, models = []) =>
  startPrivateServer({ binary, modelsDirectory: directory, models, machine, log() {} });

test("a program that is not there is reported", async () => {
  await expect(start(path.join(directory, "absent"))).rejects.toMatchObject({
    code: "serverDown",
    message: expect.stringContaining("ENOENT"),
  });
});

describe.skipIf(process.platform === "win32")("with a scripted ollama", () => {
  async function writeProgram(name, body) {
    const file = path.join(directory, name);
    await writeFile(file, `#!/usr/bin/env node\n${body}`, { mode: 0o755 });
    return file;
  }

  /** Reports a GPU, lists one model, and answers any other request with its environment. */
  const onGpu = `
    const [host, port] = process.env.OLLAMA_HOST.split(":");
    require("http")
      .createServer((q, r) => r.end(JSON.stringify(q.url === "/api/tags" ? { models: [{ name: "a:latest", digest: "d" }] } : process.env)))
      .listen(port, host, () => {
        console.error('msg="Listening on x (version 0.40.25)"');
        console.error(${JSON.stringify(formatDeviceLine("ROCm", "20.0 GiB"))});
      });`;
  const modelInfo = {
    "general.architecture": "x",
    "x.block_count": 2,
    "x.embedding_length": 64,
    "x.attention.head_count": 2,
  };
  const model = { name: "a:latest", bytes: 1, families: ["x"], modelInfo, contextTokens: 2048 };

  test("findOllama takes the one on the PATH", async () => {
    const binary = await writeProgram("ollama", "");
    vi.stubEnv("PATH", directory);
    expect(await findOllama()).toBe(binary);
  });

  test("the server is planned for the version and device that it reports, whatever the environment says", async () => {
    vi.stubEnv("OLLAMA_DEBUG_LOG_REQUESTS", "1");
    vi.stubEnv("LLAMA_ARG_CACHE_RAM", "-1");
    const unsafe = [
      "LLAMA_ARG_CACHE_DISK",
      "LLAMA_ARG_CACHE_TYPE_K",
      "LLAMA_API_KEY",
      "OLLAMA_FLASH_ATTENTION",
      "OLLAMA_MULTIUSER_CACHE",
    ];
    for (const name of unsafe) vi.stubEnv(name, "1");
    vi.stubEnv("OLLAMA_HOST", "0.0.0.0");
    const started = await start(await writeProgram("gpu", onGpu), [model]);
    const { url, plan } = started;
    const env = await (await fetch(url)).json();
    await started.stop();
    expect(plan.slots).toBe(16);
    expect(env).toMatchObject({
      OLLAMA_HOST: `127.0.0.1:${new URL(url).port}`,
      OLLAMA_NUM_PARALLEL: "16",
      LLAMA_ARG_KV_UNIFIED: "1",
      LLAMA_ARG_CACHE_RAM: "1024",
      OLLAMA_KV_CACHE_DISK_SIZE: "0",
      OLLAMA_NOPRUNE: "1",
      OLLAMA_NO_CLOUD: "1",
      OLLAMA_DEBUG_LOG_REQUESTS: "0",
    });
    expect(unsafe.filter((name) => name in env)).toEqual([]);
    await expect(fetch(url)).rejects.toThrow("fetch failed");
  });

  async function stubNvidiaSmi(report, status = 0) {
    await writeProgram("nvidia-smi", `console.log(${JSON.stringify(report)}); process.exit(${status})`);
    vi.stubEnv("PATH", [directory, process.env.PATH].join(path.delimiter));
  }

  test.each([
    ["1024\n2048", { usesHostMemory: false, freeBytes: 2 ** 31 }],
    ["[N/A]", { usesHostMemory: true, freeBytes: Infinity }],
  ])("nvidia-smi's report %j", async (report, expected) => {
    await stubNvidiaSmi(report);
    expect((await guessMachine("0.40.25", 0)).device).toEqual({ isGpu: true, ...expected });
  });

  test.runIf(process.platform === "linux")("an nvidia-smi without its driver means a CPU", async () => {
    await stubNvidiaSmi("NVIDIA-SMI has failed", 9);
    expect((await guessMachine("0.40.25", 0)).device.isGpu).toBe(false);
  });

  test("a server that cannot see the model is refused", async () => {
    const binary = await writeProgram("gpu", onGpu);
    await expect(start(binary, [{ ...model, name: "b" }])).rejects.toMatchObject({ code: "modelMissing" });
  });

  test("a server that ends at once is reported with its last log line", async () => {
    const binary = await writeProgram(
      "broken",
      'console.error("Error: mkdir /models: permission denied"); process.exit(1)',
    );
    await expect(start(binary)).rejects.toThrow("mkdir /models: permission denied");
  });
});
