import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { createImageFixture } from "./support";
import { createDicomFile, createGreyImage } from "./writers";

const { renderer, renderAll, saveDirectory, renderPixels } = createImageFixture();
const getLevels = (images) => images.flatMap(({ grey }) => grey);
const identifyPath = (path) => renderer.identify({ kind: "file", path });
const createFile = (level, tags) =>
  createDicomFile({
    ...createGreyImage(1, 1, Uint16Array.of(level)),
    WindowCenter: [128],
    WindowWidth: [256],
    ...tags,
  });
const createPng = (level) =>
  sharp(Uint8Array.of(level), { raw: { width: 1, height: 1, channels: 1 } })
    .png()
    .toBuffer();
const createSeries = (number, description, levels, tags = {}) =>
  levels.map((level, z) =>
    createFile(level, {
      Modality: "CT",
      SeriesInstanceUID: `1.2.${9 - number}`,
      SeriesNumber: [number * 100],
      SeriesDescription: description,
      ImagePositionPatient: [0, 0, z],
      ImageOrientationPatient: [1, 0, 0, 0, 1, 0],
      ...tags,
    }),
  );

describe("several series", () => {
  const scout = createSeries(0, "Scout", [99], { ImageType: "ORIGINAL\\PRIMARY\\LOCALIZER" });
  const thinSeries = createSeries(2, "Chest thin", [20, 21, 22]);
  const directory = saveDirectory([...thinSeries, ...scout, ...createSeries(1, "Chest", [10, 11])]);
  const LIST = "1. Chest (CT, 2 files); 2. Chest thin (CT, 3 files)";

  test.each([
    [1, [10, 11]],
    [2, [20, 21, 22]],
    ["THIN", [20, 21, 22]],
    ["chest", [10, 11]],
  ])("series %j selects %j", async (series, expected) => {
    expect(getLevels(await renderAll(directory, { series }))).toEqual(expected);
  });

  test("ImageInfo lists the series", async () => {
    const names = ["Chest (CT, 2 files)", "Chest thin (CT, 3 files)"];
    expect((await renderPixels(directory, { series: "thin" })).info.series).toEqual({ number: 2, count: 2, names });
  });

  test.each([
    [undefined, "the directory holds 2 DICOM series"],
    [3, "it has no series 3, only"],
    ["head", 'it has no series "head", only'],
    ["che", '"che" matches 2 of its series'],
  ])("series %j is rejected with the list", async (series, reason) => {
    await expect(renderAll(directory, { series })).rejects.toThrow(`${reason}: ${LIST}`);
  });

  test("a scout series is ignored", async () => {
    expect(getLevels(await renderAll(saveDirectory([...scout, ...thinSeries])))).toEqual([20, 21, 22]);
  });

  test("a file has only series 1", async () => {
    expect((await renderPixels(scout[0], { series: 1 })).grey).toEqual([99]);
    await expect(renderPixels(scout[0], { series: 2 })).rejects.toThrow("it has no series 2");
  });

  test("pixelHash is that of the largest series, and contentHash covers all", async () => {
    const identity = await identifyPath(directory);
    const edited = await identifyPath(saveDirectory([...thinSeries, ...createSeries(1, "Chest", [10, 12])]));
    expect(identity.pixelHash).toBe((await identifyPath(saveDirectory(thinSeries))).pixelHash);
    expect(edited.contentHash).not.toBe(identity.contentHash);
  });
});

describe("2-D images", () => {
  const createRadiograph = (level, tags) => createFile(level, { Modality: "DX", ...tags });

  test("of several series and formats are one image each, in name order, without previews", async () => {
    const directory = saveDirectory({
      "10.dcm": createRadiograph(30, { SeriesInstanceUID: "1.1", BurnedInAnnotation: "YES" }),
      "10.png": await createPng(99),
      "2.png": await createPng(20),
      "1": createRadiograph(10, { SeriesInstanceUID: "1.2" }),
      "report.txt": "text",
    });
    const images = await renderAll(directory);
    expect(getLevels(images)).toEqual([10, 20, 30]);
    expect(images[2].info).toMatchObject({ frame: 3, frames: 3, isImageSet: true, hasBurnedInText: true });
    expect(getLevels(await renderAll(directory, { layout: "montage" }))).toEqual([10, 20, 30, 0]);
  });

  test("of one series are in name order, each with its own window", async () => {
    const directory = saveDirectory({
      frontal: createRadiograph(10, { InstanceNumber: [2] }),
      lateral: createRadiograph(1020, { InstanceNumber: [1], WindowCenter: [1128] }),
    });
    expect(getLevels(await renderAll(directory, { slices: 1 }))).toEqual([10, 20]);
  });

  test("contentHash follows their order", async () => {
    const first = await createPng(1);
    const second = await createPng(2);
    const getContentHash = async (files) => (await identifyPath(saveDirectory(files))).contentHash;
    const expected = await getContentHash({ a: first, b: second });
    expect(await getContentHash({ x: first, y: second })).toBe(expected);
    expect(await getContentHash({ a: second, b: first })).not.toBe(expected);
  });

  test("an unreadable one is named", async () => {
    const png = await createPng(1);
    const directory = saveDirectory({ "frontal.png": png, "lateral.png": png.subarray(0, 20) });
    await expect(renderAll(directory)).rejects.toThrow(/: in lateral.png, the file is (damaged|truncated)/);
  });

  test("more than 32 are rejected, unless `slices` declares them a volume", async () => {
    const directory = saveDirectory(await Promise.all(Array.from({ length: 33 }, (_, level) => createPng(level))));
    await expect(renderAll(directory)).rejects.toThrow("holds 33 2-D images");
    expect(getLevels(await renderAll(directory, { slices: 3 }))).toEqual([5, 16, 27]);
  });
});
