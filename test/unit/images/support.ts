import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import sharp from "sharp";
import { afterAll } from "vitest";
import type { View } from "../../../src/core/image";
import { type RenderedImage, Renderer } from "../../../src/engine/images/renderer";

export async function decodePixels({ info, png }: RenderedImage) {
  const rgb = [...(await sharp(png).raw().toBuffer())];
  return { info, png, rgb, grey: rgb.filter((_, i) => i % 3 === 0) };
}

/** A renderer and a temporary directory for one test file. */
export function createImageFixture() {
  const renderer = new Renderer();
  const directory = mkdtempSync(path.join(tmpdir(), "second-read-images-"));
  let fileCount = 0;
  afterAll(async () => {
    await renderer.dispose();
    rmSync(directory, { recursive: true });
  });
  const writeTestFile = (bytes: Uint8Array | string, name = `file-${fileCount++}`) => {
    const file = path.join(directory, name);
    mkdirSync(path.dirname(file), { recursive: true });
    writeFileSync(file, bytes);
    return file;
  };
  /** Renders a path, or bytes saved under a name with no extension; at native size unless the view says otherwise. */
  const renderPixels = async (input: Uint8Array | string, view: View = {}) => {
    const file = typeof input === "string" ? input : writeTestFile(input);
    return decodePixels(await renderer.render({ kind: "file", path: file }, { size: "native", ...view }));
  };
  /** Saves each entry of `files` under its key in a new directory, and returns that directory. */
  const saveDirectory = (files: Record<string, Uint8Array | string> | Uint8Array[]) => {
    const name = `directory-${fileCount++}`;
    for (const [fileName, bytes] of Object.entries(files)) writeTestFile(bytes, path.join(name, fileName));
    return path.join(directory, name);
  };
  /** `Renderer.renderAll`, with the defaults of `renderPixels`. */
  const renderAll = async (input: Uint8Array | string, view: View = {}, options = {}) => {
    const file = typeof input === "string" ? input : writeTestFile(input);
    const images = await renderer.renderAll({ kind: "file", path: file }, { size: "native", ...view }, options);
    return Promise.all(images.map(decodePixels));
  };
  return { renderer, directory, writeTestFile, saveDirectory, renderPixels, renderAll };
}
