import { gzipSync } from "node:zlib";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { IMAGE_FILE_PATTERN } from "../../../src/core/image";
import { looksLikeImage } from "../../../src/engine/images/sniff";
import { createImageFixture } from "./support";
import { encodeDataSet, createDicomFile, createGreyImage, createNiftiFile, createTiffFile } from "./writers";

const { renderPixels, writeTestFile, directory } = createImageFixture();
const createRow = (samples, channels) =>
  sharp(samples, { raw: { width: samples.length / channels, height: 1, channels } });

test("12-bit data in a 16-bit PNG spans black to white, and the mapping is recorded", async () => {
  const png = await createRow(Uint16Array.of(0, 1365, 4095), 1)
    .toColourspace("grey16")
    .png()
    .toBuffer();
  const { grey, info } = await renderPixels(png);
  expect(grey).toEqual([0, 85, 255]);
  expect(info).toMatchObject({ display: "min-max", window: { center: 2048, width: 4096 } });
  expect((await renderPixels(png, { window: info.window! })).info.hash).toBe(info.hash);
});

test.each([Int16Array, Int32Array, Float32Array])("a TIFF of %o keeps its values below zero", async (Type) => {
  const tiff = createTiffFile(Type.of(-1000, -500, 1000));
  expect((await renderPixels(tiff)).grey).toEqual([0, 64, 255]);
  expect((await renderPixels(tiff, { window: "lung" })).grey).toEqual([60, 145, 255]);
});

test("a window on fractions is exact", async () => {
  const { grey } = await renderPixels(createTiffFile(Float32Array.of(0, 0.25, 1)), {
    window: { center: 0.5, width: 1 },
  });
  expect(grey).toEqual([0, 64, 255]);
});

test("a 64-bit TIFF is rejected as unsupported", async () => {
  await expect(renderPixels(createTiffFile(Float64Array.of(0, 1)))).rejects.toThrow(
    "over 32 bits a sample is not supported",
  );
});

test("grey with alpha is blended onto black", async () => {
  const png = await createRow(Uint8Array.of(200, 255, 200, 51), 2)
    .toColourspace("b-w")
    .png()
    .toBuffer();
  expect((await renderPixels(png)).grey).toEqual([200, 40]);
});

test("8-bit grey takes a window, also when stored as RGB; colour takes none", async () => {
  const window = { center: 100, width: 50 };
  const grey = await createRow(Uint8Array.of(70, 70, 70, 130, 130, 130), 3)
    .png()
    .toBuffer();
  expect((await renderPixels(grey)).grey).toEqual([70, 130]);
  expect((await renderPixels(grey, { window })).grey).toEqual([0, 255]);
  const colour = await createRow(Uint8Array.of(255, 0, 0), 3)
    .png()
    .toBuffer();
  await expect(renderPixels(colour, { window })).rejects.toThrow("colour image, which takes no window");
});

describe("NIfTI", () => {
  const eight = Int16Array.of(0, 1, 2, 3, 4, 5, 6, 7);
  const exact = { window: { center: 128, width: 256 } };

  test.each([
    ["RAS", [1, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0], [7, 6, 5, 4]],
    ["LPI", [-1, 0, 0, 0, 0, -1, 0, 0, 0, 0, -1, 0], [0, 1, 2, 3]],
    ["SRA", [0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0], [7, 5, 3, 1]],
  ])("stored as %s is shown in the radiological convention", async (_, sform, expected) => {
    expect((await renderPixels(gzipSync(createNiftiFile([2, 2, 2], eight, sform)), exact)).grey).toEqual(expected);
  });

  test("a single coronal slice is shown face on", async () => {
    expect(await renderPixels(createNiftiFile([4, 1, 2], eight), exact)).toMatchObject({
      grey: [7, 6, 5, 4, 3, 2, 1, 0],
    });
  });

  test("voxel size sets the aspect ratio", async () => {
    const { info } = await renderPixels(createNiftiFile([2, 2, 2], eight, [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 5, 0]), {
      size: 64,
    });
    expect(info.placed).toEqual({ x: 0, y: 16, width: 64, height: 32 });
  });

  test.each([
    [gzipSync(createNiftiFile([2000, 2000, 2000], eight)), "limit of 2000 MiB"],
    [gzipSync(createNiftiFile([2, 2, 9], eight)), "truncated"],
    [gzipSync(createNiftiFile([2, 2, 2], eight), { level: 0 }).subarray(0, -12), "truncated"],
  ])("rejects bad volume %#", async (file, cause) => {
    await expect(renderPixels(file)).rejects.toThrow(cause);
  });
});

test("looksLikeImage detects the format from content", async () => {
  const tags = createGreyImage(1, 1, Uint8Array.of(0));
  const images = [createDicomFile(tags), encodeDataSet(tags, false), gzipSync(createNiftiFile([1], Int16Array.of(0)))];
  const others = [
    "",
    "BMI,age\n25,60\n31,44\n",
    gzipSync("text"),
    createDicomFile({ SOPClassUID: "1.2.840.10008.1.3.10" }),
  ];
  for (const image of images) expect(await looksLikeImage(writeTestFile(image))).toBe(true);
  for (const other of others) expect(await looksLikeImage(writeTestFile(other, "other.png"))).toBe(false);
  expect(await looksLikeImage(directory)).toBe(false);
});

test.each([
  ["scan.NII.GZ", ".NII.GZ"],
  ["a.png.dcm", ".dcm"],
  ["labels.csv.gz", undefined],
  ["scanpng", undefined],
])("IMAGE_FILE_PATTERN on %s matches %s", (name, expected) => {
  expect(IMAGE_FILE_PATTERN.exec(name)?.[0]).toBe(expected);
});
