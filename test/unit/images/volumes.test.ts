import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { ImageInfo, View } from "../../../src/core/image";
import { createImageFixture } from "./support";
import { createDicomFile, createGreyImage, createNiftiFile } from "./writers";

const { renderAll, saveDirectory, writeTestFile, renderPixels } = createImageFixture();
const IDENTITY_WINDOW = { center: 128, width: 256 };
const getFrameNumbers = (images) => images.map(({ info }) => info.frame);
const getLevels = (images) => images.map(({ grey }) => grey);

/** A multi-frame file of 1 × 1 frames, each of which holds its frame number. */
const createNumberedVolume = (frameCount) =>
  createDicomFile({
    ...createGreyImage(
      1,
      1,
      Uint16Array.from({ length: frameCount }, (_, index) => index + 1),
    ),
    NumberOfFrames: [frameCount],
    WindowCenter: [128],
    WindowWidth: [256],
  });
const createSlice = (z, values, tags = {}) =>
  createDicomFile({
    ...createGreyImage(values.length, 1, Int16Array.from(values)),
    ImagePositionPatient: [0, 0, z],
    ImageOrientationPatient: [1, 0, 0, 0, 1, 0],
    ...tags,
  });

describe("renderAll", () => {
  test("by default shows a lesion in slices 31 to 35 of 40", async () => {
    const voxels = new Int16Array(16 * 16 * 40).map((_, index) => index % 50);
    for (let slice = 30; slice < 35; slice++) voxels.fill(400, slice * 256 + 100, slice * 256 + 104);
    const images = await renderAll(createNiftiFile([16, 16, 40], voxels));
    expect(images).toHaveLength(16);
    expect(getFrameNumbers(images.filter(({ grey }) => grey.includes(255)))).toEqual([32, 34]);
  });

  test("returns the image of render for a 2-D source and for a view with a frame", async () => {
    const radiograph = writeTestFile(createSlice(0, [0, 10, 40]));
    expect(await renderAll(radiograph, { slices: 4, layout: "montage" })).toEqual([await renderPixels(radiograph)]);
    const volume = writeTestFile(createNumberedVolume(9));
    expect(await renderAll(volume, { frame: 2, layout: "slabs" })).toEqual([await renderPixels(volume, { frame: 2 })]);
  });

  test("returns `slices` frames in order", async () => {
    expect(getLevels(await renderAll(createNumberedVolume(12), { slices: 4 }))).toEqual([[2], [5], [8], [11]]);
  });

  test.each([undefined, "min-max"])("computes one range over all slices with window %s", async (window) => {
    const images = await renderAll(saveDirectory([createSlice(0, [0, 100]), createSlice(1, [200, 400])]), { window });
    expect(getLevels(images)).toEqual([
      [0, 64],
      [128, 255],
    ]);
  });

  test("applies each slice's rescale and padding before the shared range", async () => {
    const series = saveDirectory([
      createSlice(0, [-9999, 0, 100], { RescaleSlope: [1], PixelPaddingValue: [-9999] }),
      createSlice(1, [0, 50, 100], { RescaleSlope: [4] }),
    ]);
    expect(getLevels(await renderAll(series))).toEqual([
      [0, 0, 64],
      [0, 128, 255],
    ]);
  });

  test("applies the middle slice's file window to all slices", async () => {
    const slices = [50, 128, 900].map((center, z) =>
      createSlice(z, [10, 200], { WindowCenter: [center], WindowWidth: [256] }),
    );
    expect(getLevels(await renderAll(saveDirectory(slices)))).toEqual(Array(3).fill([10, 200]));
  });

  test("covers a colour cine loop", async () => {
    const tags = createGreyImage(1, 1, Uint8Array.of(255, 0, 0, 0, 255, 0, 0, 0, 255));
    const file = createDicomFile({
      ...tags,
      NumberOfFrames: [3],
      SamplesPerPixel: [3],
      PhotometricInterpretation: "RGB",
    });
    expect((await renderAll(file, { slices: 2 })).map(({ rgb }) => rgb)).toEqual([
      [255, 0, 0],
      [0, 0, 255],
    ]);
  });

  test("covers a multi-page TIFF", async () => {
    const raw = { width: 1, height: 3, channels: 1, pageHeight: 1 };
    const file = await sharp(Uint8Array.of(10, 20, 30), { raw })
      .tiff({ compression: "none" })
      .toBuffer();
    expect(getLevels(await renderAll(file))).toEqual([[10], [20], [30]]);
  });

  test.each([
    ["an undecodable slice", createSlice(2, [1, 2], { BitsAllocated: [12] }), "slice 3 cannot be read: in c.dcm, "],
    [
      "a truncated slice that is not selected",
      createSlice(-1, [1, 2]).subarray(0, -2),
      "in c.dcm, the file is truncated",
    ],
    ["an empty slice file", "", "in c.dcm, the file is damaged"],
  ])("names %s", async (_, badFile, expected) => {
    const series = saveDirectory({
      "a.dcm": createSlice(0, [1, 2]),
      "b.dcm": createSlice(1, [1, 2]),
      "c.dcm": badFile,
    });
    await expect(renderAll(series, { slices: 2 })).rejects.toThrow(expected);
    expect((await renderPixels(series, { frame: 2 })).grey).toEqual([0, 255]);
  });
});

describe("layout", () => {
  test("montage is one grid in reading order, from render too", async () => {
    const file = writeTestFile(createNumberedVolume(5));
    const images = await renderAll(file, { layout: "montage" });
    expect(images).toMatchObject([
      { grey: [1, 2, 3, 4, 5, 0], info: { width: 3, height: 2, montage: { frames: [1, 2, 3, 4, 5], columns: 3 } } },
    ]);
    expect([await renderPixels(file, { layout: "montage" })]).toEqual(images);
  });

  test("montage scales its tiles to `size`", async () => {
    const { grey, info } = await renderPixels(createNumberedVolume(4), { layout: "montage", size: 32 });
    const expected = Array.from(
      { length: 32 * 32 },
      (_, index) => 1 + Number(index % 32 >= 16) + 2 * Number(index >= 512),
    );
    expect(grey).toEqual(expected);
    expect(ImageInfo.parse(info)).toEqual(info);
  });

  test("slabs covers every slice with `slices` images in each slab", async () => {
    const images = await renderAll(createNumberedVolume(7), { layout: "slabs", slices: 3 });
    expect(getLevels(images).flat()).toEqual([1, 2, 3, 3, 4, 5, 5, 6, 7]);
    expect(images.map(({ info }) => info.slab)).toEqual(
      [1, 1, 1, 2, 2, 2, 3, 3, 3].map((number) => ({ number, count: 3 })),
    );
  });
});

describe("three windows", () => {
  const HOUNSFIELD_VALUES = [-1000, -135, 20, 215, 1024];
  const ct = createSlice(0, HOUNSFIELD_VALUES, { Modality: "CT" });
  const mr = createSlice(0, [0, 100, 400], { Modality: "MR" });

  test("fill red, green and blue with the levels of each window alone", async () => {
    const windows = ["lung", { center: 0, width: 500 }, "brain"];
    const { rgb, info } = await renderPixels(ct, { window: windows });
    for (const [channel, window] of windows.entries()) {
      const single = await renderPixels(ct, { window });
      expect(rgb.filter((_, index) => index % 3 === channel)).toEqual(single.grey);
      expect(info.channelWindows[channel]).toEqual(single.info.window);
    }
  });

  test("of medgemma map -1024..1024, -135..215 and 0..80 linearly", async () => {
    const ranges = [
      [-1024, 1024],
      [-135, 215],
      [0, 80],
    ];
    const expected = HOUNSFIELD_VALUES.flatMap((value) =>
      ranges.map(([low, high]) => Math.round(((Math.min(Math.max(value, low), high) - low) / (high - low)) * 255)),
    );
    expect((await renderPixels(ct, { window: "medgemma" })).rgb).toEqual(expected);
    await expect(renderPixels(mr, { window: "medgemma" })).rejects.toThrow("the medgemma window is for CT");
  });

  test.each([
    ["DICOM CT", ct, {}, true],
    ["NIfTI with air", createNiftiFile([5, 1], Int16Array.from(HOUNSFIELD_VALUES)), {}, true],
    ["a view that has a window", ct, { window: "lung" }, false],
    ["DICOM MR", mr, {}, false],
    ["NIfTI without air", createNiftiFile([3, 1], Int16Array.of(0, 100, 400)), {}, false],
  ])("ctWindow for %s", async (_, file, view, isApplied) => {
    const expected = await renderAll(file, isApplied ? { window: "medgemma" } : view);
    expect(await renderAll(file, view, { ctWindow: "medgemma" })).toEqual(expected);
  });
});

test.each(["coronal", "sagittal"])(
  "a DICOM series is sliced in the %s plane as the same volume in NIfTI is",
  async (plane) => {
    const voxels = Int16Array.from({ length: 2 * 3 * 4 }, (_, index) => index);
    const slices = [0, 1, 2, 3].map((z) =>
      createSlice(z * 5, [], { ...createGreyImage(2, 3, voxels.subarray(z * 6, z * 6 + 6)), PixelSpacing: [2, 1] }),
    );
    const nifti = createNiftiFile([2, 3, 4], voxels, [-1, 0, 0, 0, 0, -2, 0, 0, 0, 0, 5, 0]);
    const view = { plane, window: IDENTITY_WINDOW, size: 32 };
    const images = await renderAll(saveDirectory(slices), view);
    expect(images[0].info.plane).toBe(plane);
    expect(getLevels(images)).toEqual(getLevels(await renderAll(nifti, view)));
  },
);

test.each([
  { slices: 0 },
  { slices: 129 },
  { window: ["lung", "bone"] },
  { window: ["medgemma", "lung", "bone"] },
  { series: 0 },
])("View rejects %j", (view) => {
  expect(View.safeParse(view).success).toBe(false);
});
