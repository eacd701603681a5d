import { chmodSync } from "node:fs";
import os from "node:os";
import path from "node:path";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { findModelsDirectory, parseModelsDirectory } from "../../../../src/engine/providers/managed/models-directory";
import { createWorkspace } from "../../../support/workspace";

afterEach(() => {
  vi.unstubAllEnvs();
  vi.restoreAllMocks();
});

const blob = `sha256-${"ab".repeat(32)}`;

test.each([
  [
    `# FROM gemma3:4b\n\nFROM /usr/share/ollama/.ollama/models/blobs/${blob}\nTEMPLATE x`,
    "/usr/share/ollama/.ollama/models",
  ],
  [`FROM C:\\Users\\A B\\.ollama\\models\\blobs\\${blob}\r\n`, "C:\\Users\\A B\\.ollama\\models"],
  ["FROM gemma3:4b\n", undefined],
])("parseModelsDirectory(%j)", (modelfile, expected) => {
  expect(parseModelsDirectory(modelfile)).toBe(expected);
});

function createHome() {
  const home = createWorkspace({ ".ollama/models/manifests/registry.ollama.ai/library/old/latest": "{}" });
  onTestFinished(home.remove);
  vi.spyOn(os, "homedir").mockReturnValue(home.root);
  vi.stubEnv("LOCALAPPDATA", home.root);
  vi.stubEnv("OLLAMA_MODELS", "");
  return home;
}

test("the desktop app's model location is found, and takes downloads", async () => {
  const home = createHome();
  home.write("My Models/manifests-v2/ollama.com/library/medgemma1.5/4b", "{}");
  const formatLine = (directory) =>
    `level=INFO msg="server config" env=${JSON.stringify(`map[OLLAMA_MAX_QUEUE:512 OLLAMA_MODELS:${directory} OLLAMA_NOHISTORY:false]`)}\n`;
  const log = formatLine(home.path("earlier")) + formatLine(home.path("My Models"));
  home.write(process.platform === "win32" ? "Ollama/server.log" : ".ollama/logs/server.log", log);
  expect(await findModelsDirectory(["MedGemma1.5:4b"])).toBe(home.path("My Models"));
  expect(await findModelsDirectory(["old"])).toBe(home.path(".ollama", "models"));
  expect(await findModelsDirectory(["absent:1b"])).toBe(home.path("My Models"));
});

test.runIf(process.platform === "linux")("a stopped service's models are found, but it takes no download", async () => {
  const home = createHome();
  home.write("service data/manifests/hf.co/lab/model/Q4_K_M", "{}");
  const script = `#!/bin/sh\necho 'Environment=PATH=/bin "OLLAMA_MODELS=${home.path("service data")}"'`;
  chmodSync(home.write("bin/systemctl", script), 0o755);
  vi.stubEnv("PATH", [home.path("bin"), process.env.PATH].join(path.delimiter));
  expect(await findModelsDirectory(["hf.co/lab/model:Q4_K_M"])).toBe(home.path("service data"));
  expect(await findModelsDirectory(["absent"])).toBe(home.path(".ollama", "models"));
});

test("OLLAMA_MODELS overrides the search", async () => {
  const home = createHome();
  vi.stubEnv("OLLAMA_MODELS", home.path("chosen"));
  expect(await findModelsDirectory(["old"])).toBe(home.path("chosen"));
});
