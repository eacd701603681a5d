import { execFile } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import sharp from "sharp";
import { getAssetPath } from "../../src/engine/assets";

/** A distinct small PNG for each number. */
export function createPng(number, side = 32) {
  const background = { r: number % 256, g: (number >> 8) % 256, b: (number >> 16) % 256 };
  return sharp({ create: { width: side, height: side, channels: 3, background } })
    .png()
    .toBuffer();
}

export function createWorkspace(files = {}) {
  const root = mkdtempSync(path.join(tmpdir(), "second-read-"));
  const workspace = {
    root,
    path: (...parts) => path.join(root, ...parts),
    write(name, content) {
      mkdirSync(path.dirname(path.join(root, name)), { recursive: true });
      writeFileSync(path.join(root, name), content);
      return path.join(root, name);
    },
    /** Class folders under `data/`, half normal and half pneumonia. */
    async addCases(count) {
      for (let number = 0; number < count; number++)
        workspace.write(`data/${number % 2 ? "pneumonia" : "normal"}/${number}.png`, await createPng(number));
    },
    remove: () => rmSync(root, { recursive: true, force: true }),
  };
  for (const [name, content] of Object.entries(files)) workspace.write(name, content);
  return workspace;
}

/** Runs the built command line. The promise's `child` is the process. */
export function spawnCli(cwd, args, env = {}) {
  let child;
  const finished = new Promise((resolve) => {
    const options = { cwd, env: { ...process.env, OLLAMA_HOST: "", ...env }, maxBuffer: 1 << 28 };
    child = execFile(process.execPath, [getAssetPath("dist/cli.js"), ...args], options, (error, stdout, stderr) =>
      resolve({ status: error ? (error.code ?? error.signal) : 0, stdout, stderr, json: () => JSON.parse(stdout) }),
    );
  });
  return Object.assign(finished, { child });
}
