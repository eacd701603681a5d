import { execFileSync } from "node:child_process";
import { cpSync } from "node:fs";
import path from "node:path";
import { deflateRawSync } from "node:zlib";
import { buildSync } from "esbuild";
import { expect, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { createImageFixture } from "../../unit/images/support";
import { DEFLATED, createDicomFile, createGreyImage } from "../../unit/images/writers";

const { renderPixels, writeTestFile } = createImageFixture();

test("works without node_modules, prints nothing, and lets the process exit", async () => {
  const dist = path.join(path.dirname(writeTestFile("{}", "installed/package.json")), "dist");
  for (const name of ["image-worker.js", "codecs"]) {
    cpSync(getAssetPath("dist", name), path.join(dist, name), { recursive: true });
  }
  const file = writeTestFile(createDicomFile(createGreyImage(2, 1, Uint8Array.of(0, 200))));
  const contents = `
    import { Renderer } from "./src/engine/images/renderer";
    new Renderer().render({ kind: "file", path: process.argv[2] }, {}).then(({ info }) => console.log(info.hash));`;
  const outfile = path.join(dist, "main.js");
  buildSync({ stdin: { contents, resolveDir: getAssetPath() }, bundle: true, platform: "node", outfile });
  const output = execFileSync(process.execPath, [outfile, file], { encoding: "utf8", timeout: 50_000 });
  expect(output).toBe(`${(await renderPixels(file, { size: undefined })).info.hash}\n`);
});

test("rejects a deflate bomb", async () => {
  const deflatedMebibyte = deflateRawSync(Buffer.alloc(2 ** 20), { finishFlush: 2 });
  const file = Buffer.concat([createDicomFile({}, DEFLATED).subarray(0, -2), ...Array(600).fill(deflatedMebibyte)]);
  await expect(renderPixels(file)).rejects.toThrow("limit of 512 MiB");
});
