import { createHash } from "node:crypto";
import path from "node:path";
import { gzipSync } from "node:zlib";
import { encode as encodeBmp } from "bmp-ts";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { encodeNpy, encodeNpz } from "../datasets/support";
import { createImageFixture } from "./support";
import { createDicomFile, createGreyImage, createNiftiFile, createTiffFile } from "./writers";

const { renderer, writeTestFile, renderPixels, directory } = createImageFixture();
const identifyFile = (bytes) => renderer.identify({ kind: "file", path: writeTestFile(bytes) });
const getPixelHash = async (bytes) => (await identifyFile(bytes)).pixelHash;
const createPng = (samples, channels) =>
  sharp(Uint8Array.from(samples), { raw: { width: samples.length / channels, height: 1, channels } })
    .toColourspace(channels === 1 ? "b-w" : "srgb")
    .png()
    .toBuffer();

const GREYS = [0, 10, 200, 255];
const GREY_TAGS = createGreyImage(4, 1, Uint8Array.from(GREYS));
const RGB_SAMPLES = GREYS.flatMap((grey) => [grey, grey, grey]);

test("pixelHash is pinned, because stored splits depend on it", async () => {
  expect(await getPixelHash(createDicomFile(GREY_TAGS))).toBe(
    "786efd94f94b4a65dc4c72d8c0b85301cd13b478e5426afdc807580b57c5d06b",
  );
  const volume = { ...createGreyImage(2, 1, Int16Array.of(-1, 2, 300, 4, 5, 6)), NumberOfFrames: [3] };
  const expected = createHash("sha256")
    .update("2x1x1 u16\n")
    .update(Uint16Array.of(300, 4))
    .update("3 frames\n2x1x1 i16\n")
    .update(Int16Array.of(-1, 2))
    .update("2x1x1 u8\n")
    .update(Uint8Array.of(5, 6));
  expect(await getPixelHash(createDicomFile(volume))).toBe(expected.digest("hex"));
});

test("pixelHash ignores the container, the sample type and the tags", async () => {
  const abgr = Buffer.from(GREYS.flatMap((grey) => [0, grey, grey, grey]));
  const files = [
    await createPng(GREYS, 1),
    await createPng(RGB_SAMPLES, 3),
    await createPng(
      GREYS.flatMap((grey) => [grey, grey, grey, 255]),
      4,
    ),
    encodeBmp({ data: abgr, width: 4, height: 1, bitPP: 24 }).data,
    createTiffFile(Int16Array.from(GREYS)),
    createTiffFile(Float32Array.from(GREYS)),
    createDicomFile({
      ...createGreyImage(4, 1, Uint16Array.from(GREYS)),
      WindowCenter: [5],
      WindowWidth: [9],
      PatientID: "A",
    }),
    createDicomFile({
      ...createGreyImage(4, 1, Uint8Array.from(RGB_SAMPLES)),
      SamplesPerPixel: [3],
      PhotometricInterpretation: "RGB",
    }),
  ];
  const expected = await getPixelHash(createDicomFile(GREY_TAGS));
  for (const file of files) expect(await getPixelHash(file)).toBe(expected);
});

test("16-bit greys hash alike as grey and as RGB", async () => {
  const greys = [0, 1000, 4095];
  const rgb = await sharp(Uint16Array.from(greys.flatMap((grey) => [grey, grey, grey])), {
    raw: { width: 3, height: 1, channels: 3 },
  })
    .toColourspace("rgb16")
    .png()
    .toBuffer();
  expect(await getPixelHash(rgb)).toBe(
    await getPixelHash(createDicomFile(createGreyImage(3, 1, Uint16Array.from(greys)))),
  );
});

test("pixelHash depends on the shape and on each sample", async () => {
  const images = [
    GREY_TAGS,
    createGreyImage(2, 2, Uint8Array.from(GREYS)),
    createGreyImage(4, 1, Uint8Array.of(0, 11, 200, 255)),
  ];
  const hashes = await Promise.all(images.map((tags) => getPixelHash(createDicomFile(tags))));
  expect(new Set(hashes).size).toBe(3);
});

test("volumes whose first, middle and last slices are blank do not collide", async () => {
  const createVolume = (value) => createNiftiFile([4, 4, 5], new Int16Array(80).fill(value, 20, 22));
  expect(await getPixelHash(createVolume(1))).not.toBe(await getPixelHash(createVolume(2)));
});

test("reads Patient ID and Burned In Annotation of a file and of a series", async () => {
  const file = createDicomFile({ ...GREY_TAGS, PatientID: " MRN-77 ", BurnedInAnnotation: "YES" });
  const expected = { patientId: "MRN-77", hasBurnedInText: true };
  expect(await identifyFile(file)).toMatchObject(expected);
  writeTestFile(createDicomFile({ ...GREY_TAGS, PatientID: "MRN-77" }), "series/a");
  writeTestFile(file, "series/b");
  expect(await renderer.identify({ kind: "file", path: path.join(directory, "series") })).toMatchObject(expected);
  expect(JSON.stringify((await renderPixels(file)).info)).not.toContain("MRN-77");
  const anonymous = await identifyFile(createDicomFile({ ...GREY_TAGS, PatientID: "  ", BurnedInAnnotation: "NO" }));
  expect(Object.keys(anonymous)).toEqual(["pixelHash", "frameCount", "contentHash"]);
});

test("rejects a file that is no image", async () => {
  await expect(identifyFile("text")).rejects.toMatchObject({ code: "badImage" });
});

describe("contentHash", () => {
  const getContentHash = async (file) => (await renderer.identify({ kind: "file", path: file })).contentHash;
  const createVoxels = (changedIndex) =>
    Int16Array.from({ length: 20 }, (_, index) => (index === changedIndex ? 99 : index));
  const createMultiFrame = (voxels) => createDicomFile({ ...createGreyImage(2, 2, voxels), NumberOfFrames: [5] });
  const saveSeries = (name, fileNames, levels) => {
    const files = levels.map((level, index) =>
      writeTestFile(
        createDicomFile({ ...createGreyImage(2, 1, Uint8Array.of(0, level)), InstanceNumber: [index] }),
        `${name}/${fileNames[index]}`,
      ),
    );
    return path.dirname(files[0]);
  };

  test.each([
    [
      "a window tag",
      createDicomFile(GREY_TAGS),
      createDicomFile({ ...GREY_TAGS, WindowCenter: [5], WindowWidth: [9] }),
    ],
    ["the second of five DICOM frames", createMultiFrame(createVoxels()), createMultiFrame(createVoxels(5))],
    [
      "the second of five NIfTI slices",
      createNiftiFile([2, 2, 5], createVoxels()),
      createNiftiFile([2, 2, 5], createVoxels(5)),
    ],
    [
      "the last time point",
      gzipSync(createNiftiFile([2, 2, 1, 5], createVoxels())),
      gzipSync(createNiftiFile([2, 2, 1, 5], createVoxels(19))),
    ],
    [
      "the voxel size",
      createNiftiFile([4, 5], createVoxels()),
      createNiftiFile([4, 5], createVoxels(), [2, 0, 0, 0, 0, 1, 0, 0, 0, 0, 1, 0]),
    ],
  ])("changes with %s, which pixelHash ignores", async (_, original, changed) => {
    const originalIdentity = await identifyFile(original);
    const changedIdentity = await identifyFile(changed);
    expect(changedIdentity.pixelHash).toBe(originalIdentity.pixelHash);
    expect(changedIdentity.contentHash).not.toBe(originalIdentity.contentHash);
    expect(await identifyFile(original)).toEqual(originalIdentity);
  });

  test("of a NIfTI file ignores compression", async () => {
    const file = createNiftiFile([2, 2, 1, 5], createVoxels());
    expect(await getContentHash(writeTestFile(gzipSync(file)))).toBe(await getContentHash(writeTestFile(file)));
  });

  test("of a series depends on every slice and on no file name", async () => {
    const expected = await getContentHash(saveSeries("original", "abcde", [1, 2, 3, 4, 5]));
    expect(await getContentHash(saveSeries("renamed", "zxyvw", [1, 2, 3, 4, 5]))).toBe(expected);
    expect(await getContentHash(saveSeries("edited", "abcde", [1, 9, 3, 4, 5]))).not.toBe(expected);
  });

  test("of an .npz row depends on its samples only", async () => {
    const archive = writeTestFile(encodeNpz({ images: encodeNpy([3, 1, 2], [1, 2, 1, 2, 1, 3]) }));
    const getRowHash = async (index) =>
      (await renderer.identify({ kind: "npz", path: archive, array: "images", index })).contentHash;
    expect(await getRowHash(1)).toBe(await getRowHash(0));
    expect(await getRowHash(2)).not.toBe(await getRowHash(0));
  });
});
