import { expect, onTestFinished, test, vi } from "vitest";
import { toPortablePath, resolvePath } from "../../../src/engine/datasets/files";
import { Library } from "../../../src/engine/prompts/library";
import { findOllama } from "../../../src/engine/providers/managed/find";
import { parseModelsDirectory } from "../../../src/engine/providers/managed/models-directory";
import { Store } from "../../../src/engine/store/store";

vi.mock("node:path", async (original) => ({ default: (await original()).win32 }));
vi.mock("../../../src/engine/assets", () => ({ getAssetPath: (...parts) => ["C:\\shipped", ...parts].join("\\") }));
vi.mock("which", () => ({ default: async (file) => (file.endsWith("Ollama\\ollama.exe") ? file : null) }));

test.each([
  ["data/normal", "C:\\lab\\data\\normal"],
  ["..\\scans", "C:\\scans"],
  ["D:/scans", "D:\\scans"],
  ["\\\\nas\\share\\scans", "\\\\nas\\share\\scans"],
])("the path %s in a study file is %s", (written, expected) => {
  expect(resolvePath("C:\\lab", written)).toBe(expected);
});

test("a case's id is that of other systems, whatever the drive letter's case", () => {
  expect(toPortablePath("c:\\lab\\data", "C:\\lab\\data\\normal\\1.png")).toBe("normal/1.png");
});

test("the store and the prompts lie inside the workspace", () => {
  expect(new Store("\\\\nas\\lab").getImageDirectory("abc")).toBe("\\\\nas\\lab\\.second-read\\pictures\\ab\\abc");
  const library = new Library("C:\\lab");
  expect(library.getWorkspacePath("task", "a")).toBe("C:\\lab\\prompts\\tasks\\a.task.yaml");
  for (const name of ["..\\a", "D:a", "a:stream", "\\\\nas\\a"])
    expect(() => library.getWorkspacePath("prompt", name)).toThrow(/not the name of a prompt/);
});

test("Ollama is found in a quoted entry of the PATH, and never in the workspace", async () => {
  const platform = vi.spyOn(process, "platform", "get").mockReturnValue("win32");
  vi.stubEnv("PATH", '.\\Ollama;"D:\\My Tools\\Ollama"');
  onTestFinished(() => (platform.mockRestore(), void vi.unstubAllEnvs()));
  expect(await findOllama()).toBe("D:\\My Tools\\Ollama\\ollama.exe");
  expect(parseModelsDirectory(`FROM D:\\models\\blobs\\sha256-${"a".repeat(64)}\r\n`)).toBe("D:\\models");
});
