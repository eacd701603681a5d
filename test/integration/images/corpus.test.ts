import { existsSync, readFileSync } from "node:fs";
import sharp from "sharp";
import { expect, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { createImageFixture } from "../../unit/images/support";

const getCorpusPath = (file: string) => getAssetPath("..", "shared", "images", file);
const CAUSES = { "no-image": /no image in it/, truncated: /is truncated/, empty: /is empty/ };

const { renderer } = createImageFixture();
const files = existsSync(getCorpusPath("index.json"))
  ? JSON.parse(readFileSync(getCorpusPath("index.json"), "utf8")).files
  : [];
const render = (file: string) => renderer.render({ kind: "file", path: getCorpusPath(file) }, { size: "native" });

if (files.length === 0) test.skip("the reference images, which are not at ../shared/images", () => {});

for (const { file, error, expected, tolerance, width, height, frames, format } of files) {
  test(file, async () => {
    if (error) return expect(render(file)).rejects.toThrow(CAUSES[error]);
    const { info, png } = await render(file);
    expect(info).toMatchObject({ width, height, frames, format });
    const actual = await sharp(png).raw().toBuffer();
    const expectedPixels = await sharp(getCorpusPath(expected)).toColourspace("srgb").raw().toBuffer();
    const difference = actual.reduce((sum, value, i) => sum + Math.abs(value - expectedPixels[i]), 0);
    expect(difference / expectedPixels.length).toBeLessThanOrEqual(tolerance);
  });
}
