import path from "node:path";
import sharp from "sharp";
import { expect, test, vi } from "vitest";
import { UserError } from "../../../src/core/errors";
import { Renderer } from "../../../src/engine/images/renderer";
import { encodeNpy, encodeNpz } from "../datasets/support";
import { decodePixels, createImageFixture } from "./support";
import { createDicomFile, createGreyImage } from "./writers";

const { renderer, renderPixels, writeTestFile, directory } = createImageFixture();
const AS_IS = { WindowCenter: [128], WindowWidth: [256] };
const createUniformImage = (width, height, level = 200) => ({
  ...createGreyImage(width, height, new Uint8Array(width * height).fill(level)),
  ...AS_IS,
});
const createRectangle = (x, y, width, height) => ({ x, y, width, height });

test.each([
  [
    "pads a wide image",
    createUniformImage(400, 200),
    {},
    400,
    createRectangle(0, 0, 400, 200),
    createRectangle(0, 100, 400, 200),
  ],
  [
    "enlarges a small one",
    createUniformImage(28, 14),
    {},
    224,
    createRectangle(0, 0, 28, 14),
    createRectangle(0, 56, 224, 112),
  ],
  [
    "shrinks a large one",
    createUniformImage(500, 1000),
    {},
    896,
    createRectangle(0, 0, 500, 1000),
    createRectangle(224, 0, 448, 896),
  ],
  [
    "cuts the center",
    createUniformImage(80, 40),
    { fit: "center-crop", size: 32 },
    32,
    createRectangle(20, 0, 40, 40),
    createRectangle(0, 0, 32, 32),
  ],
  [
    "crops",
    createUniformImage(80, 40),
    { crop: createRectangle(5, 6, 10, 20), size: 40 },
    40,
    createRectangle(5, 6, 10, 20),
    createRectangle(10, 0, 20, 40),
  ],
  ...["PixelSpacing", "ImagerPixelSpacing", "PixelAspectRatio"].map((tag) => [
    `obeys ${tag}`,
    { ...createUniformImage(40, 40), [tag]: [2, 1] },
    { size: 40 },
    40,
    createRectangle(0, 0, 40, 40),
    createRectangle(10, 0, 20, 40),
  ]),
  [
    "cuts a physical square",
    { ...createUniformImage(40, 40), PixelSpacing: [2, 1] },
    { fit: "center-crop", size: 32 },
    32,
    createRectangle(0, 10, 40, 20),
    createRectangle(0, 0, 32, 32),
  ],
])("%s", async (_, tags, view, side, region, placed) => {
  const { info, grey } = await renderPixels(createDicomFile(tags), { size: undefined, ...view });
  expect(info).toMatchObject({ width: side, height: side, region, placed });
  const isInside = (x, y) => x >= 0 && x < placed.width && y >= 0 && y < placed.height;
  const isExpectedLevel = (level, i) =>
    level === (isInside((i % side) - placed.x, Math.floor(i / side) - placed.y) ? 200 : 0);
  expect(grey.every(isExpectedLevel)).toBe(true);
});

test("a crop keeps exactly its pixels, and may not leave the image", async () => {
  const file = createDicomFile({ ...createGreyImage(3, 2, Uint8Array.of(1, 2, 3, 4, 5, 6)), ...AS_IS });
  expect((await renderPixels(file, { crop: createRectangle(1, 1, 2, 1) })).grey).toEqual([5, 6]);
  expect(new Set((await renderPixels(file, { crop: createRectangle(1, 1, 1, 1), size: 32 })).grey)).toEqual(
    new Set([5]),
  );
  await expect(renderPixels(file, { crop: createRectangle(2, 0, 2, 1) })).rejects.toThrow("reaches outside the image");
});

test("the blank image is mid-grey RGB, and uses only the size", async () => {
  const { info, png, rgb } = await decodePixels(await renderer.render({ kind: "blank" }, { frame: 9, window: "lung" }));
  expect(new Set(rgb)).toEqual(new Set([128]));
  expect(await sharp(png).metadata()).toMatchObject({ width: 224, height: 224, channels: 3, depth: "uchar" });
  expect(info.format).toBe("blank");
  expect((await renderer.render({ kind: "blank" }, { size: 64 })).info.width).toBe(64);
});

test("a thumbnail is a small JPEG", async () => {
  const jpeg = await renderer.renderThumbnail(
    { kind: "file", path: writeTestFile(createDicomFile(createUniformImage(300, 200))) },
    {},
  );
  expect(await sharp(jpeg).metadata()).toMatchObject({ format: "jpeg", width: 96, height: 96 });
});

test("a file that changed is read again", async () => {
  expect((await renderPixels(writeTestFile(createDicomFile(createUniformImage(1, 1, 10)), "changing"))).grey).toEqual([
    10,
  ]);
  expect((await renderPixels(writeTestFile(createDicomFile(createUniformImage(1, 1, 20)), "changing"))).grey).toEqual([
    20,
  ]);
});

test.each([
  [writeTestFile("words"), "it is not an image in a known format"],
  [path.join(directory, "missing"), "it does not exist"],
])("an error keeps its fields and names the file %#", async (file, cause) => {
  const error = await renderPixels(file).catch((error) => error);
  expect(error).toBeInstanceOf(UserError);
  expect(error).toMatchObject({
    code: "badImage",
    message: `Cannot show ${file}: ${cause}.`,
    details: { subject: file },
  });
});

test("a job that times out fails alone, and a new worker takes the next", async () => {
  const shortTimeoutRenderer = new Renderer(5000);
  vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
  const [first, second] = [32, 33].map((size) =>
    shortTimeoutRenderer.render({ kind: "blank" }, { size }).catch((error) => error),
  );
  await Promise.resolve();
  vi.advanceTimersByTime(5000);
  expect((await first).message).toContain("decoding took over 5 s");
  expect((await second).info.width).toBe(33);
  vi.useRealTimers();
  await shortTimeoutRenderer.dispose();
  await expect(shortTimeoutRenderer.render({ kind: "blank" }, {})).rejects.toMatchObject({ name: "AbortError" });
});

test("reads one image of an .npz archive", async () => {
  const archive = writeTestFile(encodeNpz({ test_images: encodeNpy([2, 1, 3], [1, 2, 3, 4, 5, 6]) }));
  const source = { kind: "npz", path: archive, array: "test_images", index: 1 } as const;
  expect((await decodePixels(await renderer.render(source, { size: "native" }))).grey).toEqual([4, 5, 6]);
});
