import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { describeImage } from "../../../src/core/format";
import { createImageFixture } from "./support";
import { createDicomFile, createGreyImage, createNiftiFile } from "./writers";

const { renderPixels } = createImageFixture();
const createRamp = (low, high, length = 4096) =>
  Uint16Array.from({ length }, (_, index) => Math.round(low + ((high - low) * index) / (length - 1)));
const createRow = (values) => createGreyImage(values.length, 1, values);
const createWindow = (center, width) => ({ WindowCenter: [center].flat(), WindowWidth: [width].flat() });
const createLut = (bits, entries, first = 0) => ({
  VOILUTSequence: [{ LUTDescriptor: [entries.length, first, bits], LUTData: entries }],
});
const createPng = (samples, channels, colourSpace) =>
  sharp(samples, { raw: { width: samples.length / channels, height: 1, channels } })
    .toColourspace(colourSpace)
    .png()
    .toBuffer();
const getRange = (levels) => [Math.min(...levels), Math.max(...levels)];

describe("bit depth", () => {
  test.each([
    ["12-bit entries declared as 16", 16, createRamp(0, 4095), [0, 255]],
    ["15-bit entries declared as 16", 16, createRamp(0, 32767), [0, 255]],
    ["16-bit entries declared as 12", 12, createRamp(0, 65535), [0, 255]],
    ["16-bit entries declared as 8", 8, createRamp(0, 65535), [0, 255]],
    ["packed 8-bit entries declared as 16", 16, Uint8Array.from(createRamp(0, 255)), [0, 255]],
    ["a correct depth that stops short of white", 16, createRamp(0, 51400), [0, 200]],
  ])("a VOI LUT with %s", async (_, bits, entries, expected) => {
    const { grey, info } = await renderPixels(
      createDicomFile({ ...createRow(createRamp(0, 4095)), ...createLut(bits, entries) }),
    );
    expect(info.display).toBe("voi-lut");
    expect(getRange(grey)).toEqual(expected);
    expect(grey[2048]).toBeCloseTo(expected[1] / 2, -0.5);
  });

  test.each([
    [16, 255],
    [16, 4095],
    [16, 65535],
    [8, 65535],
  ])("a palette declared as %i bits with entries up to %i", async (bits, max) => {
    const descriptor = [2, 0, bits];
    const file = createDicomFile({
      ...createRow(Uint8Array.of(0, 1)),
      PhotometricInterpretation: "PALETTE COLOR",
      RedDescriptor: descriptor,
      GreenDescriptor: descriptor,
      BlueDescriptor: descriptor,
      RedData: Uint16Array.of(0, max),
      GreenData: Uint16Array.of(0, max / 5),
      BlueData: Uint16Array.of(0, 0.4 + max / 300),
    });
    expect((await renderPixels(file)).rgb).toEqual([0, 0, 0, 255, 51, 1]);
  });

  test("12-bit colour in 16-bit samples spans black to white", async () => {
    const samples = Uint16Array.of(0, 0, 0, 4095, 819, 0);
    const tags = { ...createGreyImage(2, 1, samples), SamplesPerPixel: [3], PhotometricInterpretation: "RGB" };
    for (const file of [createDicomFile(tags), await createPng(samples, 3, "rgb16")]) {
      expect((await renderPixels(file)).rgb).toEqual([0, 0, 0, 255, 51, 0]);
    }
  });
});

describe("a default rule that hides the image", () => {
  const radiograph = createRow(createRamp(1000, 4000));
  const collimated = createRow(createRamp(1000, 4000).fill(0, 0, 500));

  test.each([
    ["a window below the values", { ...radiograph, ...createWindow(128, 256) }, "window"],
    ["a window above the values", { ...radiograph, ...createWindow(30000, 100) }, "window"],
    ["a window that leaves a silhouette", { ...collimated, ...createWindow(128, 256) }, "window"],
    ["a 16-bit window on 12-bit values", { ...radiograph, ...createWindow(32768, 65536) }, "window"],
    ["the same on a slice", { ...radiograph, ...createWindow(32768, 65536), Modality: "MR" }, "window"],
    ["a window that misses a slice", { ...radiograph, ...createWindow(40, 400), Modality: "CT" }, "window"],
    ["a window that misses a mask", { ...createRow(Uint16Array.of(0, 1)), ...createWindow(900, 10) }, "window"],
    [
      "a window that misses a mask on padding",
      { ...createRow(Uint16Array.of(0, 1)), ...createWindow(900, 10), PixelPaddingValue: [0] },
      "window",
    ],
    ["a VOI LUT for other inputs", { ...radiograph, ...createLut(8, createRamp(0, 255, 256)) }, "voi-lut"],
    ["a VOI LUT of zeros", { ...radiograph, ...createLut(16, new Uint16Array(4096)) }, "voi-lut"],
  ])("%s falls back to min-max", async (_, tags, skippedRule) => {
    const { grey, info } = await renderPixels(createDicomFile(tags));
    expect(info).toMatchObject({ display: "min-max", skippedRule });
    expect(getRange(grey)).toEqual([0, 255]);
    expect(describeImage(info)).toMatch(/min-max .*; the file's .* would hide the image/);
  });

  test("the file's next window comes before min-max", async () => {
    const { info } = await renderPixels(createDicomFile({ ...radiograph, ...createWindow([128, 2500], [256, 2000]) }));
    expect(info).toMatchObject({ display: "window", window: { center: 2500, width: 2000 }, skippedRule: "window" });
  });

  test.each([
    ["a marker", (values) => values.fill(65535, 0, 300)],
    ["hot pixels", (values) => values.fill(65535, 0, 1).fill(60000, 1, 2).fill(50000, 2, 3)],
  ])("min-max with %s falls back to the percentile range", async (_, addOutliers) => {
    const { grey, info } = await renderPixels(await createPng(addOutliers(createRamp(0, 4000)), 1, "grey16"));
    expect(info).toMatchObject({ display: "percentile", skippedRule: "min-max" });
    expect(grey[400]).toBeLessThan(30);
    expect(grey[4000]).toBeGreaterThan(240);
  });

  test.each([
    ["a uniform source", { ...createRow(createRamp(200, 200)), ...createWindow(128, 256) }, [200, 200]],
    ["a dim slice", { ...createRow(createRamp(0, 100)), ...createWindow(1500, 3000), Modality: "MR" }, [0, 9]],
    ["a window on part of the values", { ...radiograph, ...createWindow(1500, 400) }, [0, 255]],
    ["a binary mask", { ...createRow(Uint16Array.of(0, 255)), ...createWindow(128, 256) }, [0, 255]],
  ])("%s keeps the file's window", async (_, tags, expected) => {
    const { grey, info } = await renderPixels(createDicomFile(tags));
    expect(info.display).toBe("window");
    expect(info.skippedRule).toBeUndefined();
    expect(getRange(grey)).toEqual(expected);
  });

  test("the user's own window is applied, and reported if it is flat", async () => {
    const { grey, info } = await renderPixels(createDicomFile(radiograph), { window: { center: 128, width: 256 } });
    expect(getRange(grey)).toEqual([255, 255]);
    expect(info.isFlat).toBe(true);
  });

  test.each([
    ["an alpha channel of zeros is ignored", [10, 0, 200, 0], [10, 200]],
    ["black content on transparency is blended onto white", [0, 255, 0, 0], [0, 255]],
  ])("%s", async (_, samples, expected) => {
    const { grey, info } = await renderPixels(await createPng(Uint8Array.from(samples), 2, "b-w"));
    expect(grey).toEqual(expected);
    expect(info.skippedRule).toBe("transparency");
  });
});

describe("pixel padding", () => {
  test.each([
    ["below the image", { ...createRow(Int16Array.of(-2000, 0, 100, 400)), PixelPaddingValue: [-2000] }],
    ["above the image", { ...createRow(Uint16Array.of(9000, 0, 100, 400)), PixelPaddingValue: [9000] }],
    [
      "as a range, in MONOCHROME1",
      {
        ...createRow(Uint16Array.of(4000, 400, 300, 0)),
        PhotometricInterpretation: "MONOCHROME1",
        PixelPaddingValue: [4095],
        PixelPaddingRangeLimit: [3900],
      },
    ],
    [
      "of floats",
      {
        ...createRow(new Uint8Array(4)),
        PixelData: undefined,
        BitsAllocated: [32],
        FloatPixelData: Float32Array.of(-9999, 0, 0.25, 1),
        FloatPixelPaddingValue: Float32Array.of(-9999),
      },
    ],
  ])("%s is black and outside the min-max range", async (_, tags) => {
    expect((await renderPixels(createDicomFile(tags))).grey).toEqual([0, 0, 64, 255]);
  });

  test("next to the image's range changes no pixel", async () => {
    const tags = createRow(Uint16Array.of(0, 10, 100, 400));
    const { info } = await renderPixels(createDicomFile({ ...tags, PixelPaddingValue: [0] }));
    expect(info.hash).toBe((await renderPixels(createDicomFile(tags))).info.hash);
  });

  test("does not count as contrast under a window that misses the image", async () => {
    const tags = { ...createRow(Uint16Array.of(0, 1000, 1100, 1400)), PixelPaddingValue: [0] };
    expect((await renderPixels(createDicomFile({ ...tags, ...createWindow(128, 256) }))).grey).toEqual([0, 0, 64, 255]);
  });
});

test("a CT preset is rejected for a normalized NIfTI volume", async () => {
  const normalized = createNiftiFile([2, 2], Int16Array.of(-2, 0, 1, 3));
  await expect(renderPixels(normalized, { window: "lung" })).rejects.toThrow("not Hounsfield units");
  const ct = createNiftiFile([2, 1], Int16Array.of(1000, -1000));
  expect((await renderPixels(ct, { window: "lung" })).grey).toEqual([60, 255]);
});
