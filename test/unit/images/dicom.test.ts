import path from "node:path";
import { deflateRawSync } from "node:zlib";
import { Context, NativeCodecs } from "dcmjs-codecs";
import sharp from "sharp";
import { describe, expect, test } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { createImageFixture } from "./support";
import {
  toBuffer,
  encodeDataSet,
  DEFLATED,
  createDicomFile,
  EXPLICIT,
  createGreyImage,
  IMPLICIT,
  type Tags,
} from "./writers";

const { renderPixels, writeTestFile, directory } = createImageFixture();
const createRow = (values) => createGreyImage(values.length, 1, values);
const ramp = createRow(Uint16Array.of(0, 100, 200, 400));
const RAMP_MIN_MAX = [0, 64, 128, 255];
const createWindow = (center, width) => ({ WindowCenter: [center], WindowWidth: [width] });
const floats = { ...createRow(new Uint8Array(3)), PixelData: undefined, BitsStored: undefined, HighBit: undefined };

test.each<[string, Tags, number[]]>([
  ["min-max", ramp, RAMP_MIN_MAX],
  ["a LINEAR window", { ...createRow(Uint16Array.of(0, 1, 2, 3)), ...createWindow(2, 4) }, [0, 85, 170, 255]],
  [
    "a LINEAR_EXACT window",
    { ...createRow(Uint16Array.of(0, 1, 2, 3)), ...createWindow(2, 4), VOILUTFunction: "LINEAR_EXACT" },
    [0, 64, 128, 191],
  ],
  ["a SIGMOID window", { ...ramp, ...createWindow(200, 400), VOILUTFunction: "SIGMOID" }, [30, 69, 128, 225]],
  ["a window of width 1", { ...ramp, ...createWindow(200, 1) }, [0, 0, 255, 255]],
  ["a window of width 0, which is no window", { ...ramp, ...createWindow(0, 0) }, RAMP_MIN_MAX],
  ["a negative slope", { ...ramp, RescaleSlope: [-1] }, [255, 191, 128, 0]],
  ["INVERSE", { ...ramp, PresentationLUTShape: "INVERSE" }, [255, 191, 128, 0]],
  [
    "INVERSE with MONOCHROME1, inverted once",
    { ...ramp, PresentationLUTShape: "INVERSE", PhotometricInterpretation: "MONOCHROME1" },
    [255, 191, 128, 0],
  ],
  [
    "signed 12 bits under unused ones",
    { ...createRow(Int16Array.of(0x7800, 0x1000, 0x27ff)), BitsStored: [12], HighBit: [11] },
    [0, 128, 255],
  ],
  [
    "stored bits at the top of the word",
    {
      ...createRow(Uint16Array.of(0x000f, 0x0101, 0x0ff0)),
      BitsStored: [12],
      HighBit: [15],
      ...createWindow(128, 256),
    },
    [0, 16, 255],
  ],
  ["floats", { ...floats, BitsAllocated: [32], FloatPixelData: Float32Array.of(0.5, NaN, -0.5) }, [255, 0, 0]],
  ["doubles", { ...floats, BitsAllocated: [64], DoubleFloatPixelData: Float64Array.of(-1, 0, 3) }, [0, 64, 255]],
  [
    "a packed 8-bit VOI LUT that starts below zero",
    {
      ...createRow(Int16Array.of(-9, -2, -1, 0, 9)),
      VOILUTSequence: [{ LUTDescriptor: [4, -2, 8], LUTData: Uint8Array.of(10, 20, 70, 250) }],
    },
    [10, 10, 20, 70, 250],
  ],
])("grey: %s", async (_, tags, expected) => {
  for (const syntax of [EXPLICIT, IMPLICIT])
    expect((await renderPixels(createDicomFile(tags, syntax))).grey).toEqual(expected);
});

test.each([
  ["deflated", createDicomFile(ramp, DEFLATED)],
  ["with no preamble", createDicomFile(ramp).subarray(132)],
  ["with no meta group, explicit", encodeDataSet(ramp)],
  ["with no meta group, implicit", encodeDataSet(ramp, false)],
  ["with junk at its end", Buffer.concat([createDicomFile(ramp), Buffer.from("junk!")])],
  [
    "with deflated frames and an extended offset table",
    createDicomFile(
      {
        ...ramp,
        PixelData: undefined,
        ExtendedOffsetTable: BigUint64Array.of(0n),
        Fragments: [new Uint8Array(), deflateRawSync(Uint16Array.of(0, 100, 200, 400))],
      },
      `${IMPLICIT}.8.1`,
    ),
  ],
])("opens a file %s", async (_, file) => {
  expect((await renderPixels(file)).grey).toEqual(RAMP_MIN_MAX);
});

test("MONOCHROME1 with mirrored values and window renders the same as MONOCHROME2", async () => {
  const values = Uint16Array.of(0, 700, 1500, 2200, 4095);
  const positive = await renderPixels(createDicomFile({ ...createRow(values), ...createWindow(1500, 2000) }));
  const mirrored = { ...createRow(values.map((value) => 4095 - value)), ...createWindow(4096 - 1500, 2000) };
  const negative = await renderPixels(createDicomFile({ ...mirrored, PhotometricInterpretation: "MONOCHROME1" }));
  expect(positive.grey).toEqual([0, 26, 128, 217, 255]);
  expect(negative.info.hash).toBe(positive.info.hash);
});

test.each([
  ["RGB", 1, [254, 254, 254, 254, 0, 0, 0, 0, 0, 0, 0, 0]],
  ["YBR_FULL", 1, [76, 76, 76, 76, 85, 85, 85, 85, 255, 255, 255, 255]],
  ["YBR_FULL_422", 0, [76, 76, 85, 255, 76, 76, 85, 255]],
  ["YBR_PARTIAL_422", 0, [81, 81, 90, 240, 81, 81, 90, 240]],
])("red stays red as %s with planar configuration %i", async (photometric, planar, bytes) => {
  const colour = { SamplesPerPixel: [3], PhotometricInterpretation: photometric, PlanarConfiguration: [planar] };
  const { rgb } = await renderPixels(createDicomFile({ ...createGreyImage(2, 2, Uint8Array.from(bytes)), ...colour }));
  expect(rgb).toEqual(Array(4).fill([254, 0, 0]).flat());
});

test("expands a segmented palette", async () => {
  const descriptor = [4, 0, 16];
  const file = createDicomFile({
    ...createRow(Uint8Array.of(0, 1, 3)),
    PhotometricInterpretation: "PALETTE COLOR",
    RedDescriptor: descriptor,
    GreenDescriptor: descriptor,
    BlueDescriptor: descriptor,
    SegmentedRed: Uint16Array.of(0, 1, 0, 1, 3, 65535),
    SegmentedGreen: Uint16Array.of(0, 4, 257, 514, 771, 1028),
    SegmentedBlue: Uint16Array.of(0, 2, 65535, 0, 2, 1, 0, 0),
  });
  expect((await renderPixels(file)).rgb).toEqual([0, 1, 255, 85, 2, 0, 255, 4, 0]);
});

describe("frames", () => {
  test("each has its own functional groups, then the shared ones", async () => {
    const file = createDicomFile({
      ...createGreyImage(2, 1, Uint16Array.of(10, 20, 10, 20)),
      NumberOfFrames: [2],
      SharedFunctionalGroupsSequence: [{ FrameVOILUTSequence: [createWindow(128, 256)] }],
      PerFrameFunctionalGroupsSequence: [1, 3].map((slope) => ({
        PixelValueTransformationSequence: [{ RescaleSlope: [slope], RescaleIntercept: [5] }],
      })),
    });
    expect((await renderPixels(file)).grey).toEqual([15, 25]);
    expect((await renderPixels(file, { frame: 2 })).grey).toEqual([35, 65]);
    await expect(renderPixels(file, { frame: 3 })).rejects.toMatchObject({ remedy: "Choose one from 1 to 2." });
  });

  test("1-bit frames start in the middle of a byte", async () => {
    const bits = { BitsAllocated: [1], BitsStored: [1], HighBit: [0], NumberOfFrames: [2] };
    const file = createDicomFile({ ...createGreyImage(3, 1, Uint8Array.of(0b110_001)), ...bits });
    expect((await renderPixels(file, { frame: 2 })).grey).toEqual([0, 255, 255]);
  });

  test("JPEG frames in several fragments are found with no offset table", async () => {
    const jpegs = await Promise.all(
      [40, 200].map((level) =>
        sharp(Buffer.alloc(64, level), { raw: { width: 8, height: 8, channels: 1 } })
          .toColourspace("b-w")
          .jpeg({ quality: 100 })
          .toBuffer(),
      ),
    );
    const Fragments = [new Uint8Array(), ...jpegs.flatMap((jpeg) => [jpeg.subarray(0, 50), jpeg.subarray(50)])];
    const tags = { ...createGreyImage(8, 8, new Uint8Array()), PixelData: undefined, Fragments, NumberOfFrames: [2] };
    const { grey } = await renderPixels(createDicomFile({ ...tags, ...createWindow(128, 256) }, `${IMPLICIT}.4.50`), {
      frame: 2,
    });
    expect(grey).toEqual(Array(64).fill(200));
  });
});

test("CT presets apply to Hounsfield units only", async () => {
  const ct = { ...createRow(Uint16Array.of(0, 1064, 2000)), Modality: "CT", RescaleIntercept: [-1024] };
  expect((await renderPixels(createDicomFile(ct), { window: "brain" })).grey).toEqual([0, 129, 255]);
  for (const other of [{ Modality: "MR" }, { RescaleType: "MGML" }, { RescaleIntercept: undefined }]) {
    await expect(renderPixels(createDicomFile({ ...ct, ...other }), { window: "brain" })).rejects.toThrow(
      "not Hounsfield units",
    );
  }
});

test("no tag reaches the PNG or its ImageInfo", async () => {
  const { info, png } = await renderPixels(createDicomFile({ ...ramp, PatientName: "Secret^Name" }));
  expect(JSON.stringify(info) + Buffer.from(png).toString("latin1")).not.toContain("Secret");
});

test.each([
  ["too many pixels", createDicomFile({ ...ramp, Rows: [60_000], Columns: [60_000] }), "limit of 100 megapixels"],
  ["missing frames", createDicomFile({ ...ramp, NumberOfFrames: [2e9] }), "truncated"],
  [
    "video",
    createDicomFile({ ...ramp, PixelData: undefined, Fragments: [new Uint8Array()] }, `${IMPLICIT}.4.102`),
    "video",
  ],
])("rejects %s", async (_, file, cause) => {
  await expect(renderPixels(file)).rejects.toThrow(cause);
});

describe("a directory", () => {
  /** Sagittal, so the normal points along -x. */
  const createSlice = (x: number, tags: Tags = {}) =>
    createDicomFile({
      ...createRow(Uint16Array.of(x)),
      ...createWindow(128, 256),
      SeriesInstanceUID: "1.2.3",
      InstanceNumber: [x],
      ImagePositionPatient: [x, 5, x % 20],
      ImageOrientationPatient: [0, 1, 0, 0, 0, -1],
      ...tags,
    });

  test("is ordered along the normal, opens in the middle, and follows changes", async () => {
    [20, 30, 10].forEach((x, i) => writeTestFile(createSlice(x), `series/${i}`));
    writeTestFile("notes", "series/readme.txt");
    writeTestFile(createSlice(99, { ImageType: "ORIGINAL\\PRIMARY\\LOCALIZER" }), "series/scout");
    const series = path.join(directory, "series");
    expect(await renderPixels(series)).toMatchObject({ grey: [20], info: { frame: 2, frames: 3 } });
    expect((await renderPixels(series, { frame: 1 })).grey).toEqual([30]);
    writeTestFile(createSlice(100), "series/2");
    expect((await renderPixels(series, { frame: 1 })).grey).toEqual([100]);
  });

  test.each([
    ["two series", [createSlice(1), createSlice(2, { SeriesInstanceUID: "1.2.4" })], "holds 2 DICOM series"],
    ["no images", ["text"], "holds no DICOM images"],
    ["a truncated slice", [createSlice(1), createSlice(2).subarray(0, 190)], "in 1, the file is truncated"],
  ])("with %s is rejected", async (name, files, cause) => {
    files.forEach((file, i) => writeTestFile(file, `${name}/${i}`));
    await expect(renderPixels(path.join(directory, name))).rejects.toThrow(cause);
  });
});

test("decodes JPEG XL", async () => {
  await NativeCodecs.initializeAsync({ webAssemblyModulePathOrUrl: getAssetPath("dist", "codecs", "dicom.wasm") });
  const context = new Context({
    width: 4,
    height: 1,
    bitsAllocated: 16,
    bitsStored: 12,
    samplesPerPixel: 1,
    pixelRepresentation: 0,
    planarConfiguration: 0,
    photometricInterpretation: "MONOCHROME2",
    decodedBuffer: toBuffer(Uint16Array.of(0, 100, 200, 400)),
  });
  const Fragments = [new Uint8Array(), NativeCodecs.encodeJpegXl(context, { lossy: false }).getEncodedBuffer()!];
  const tags = { ...ramp, BitsStored: [12], HighBit: [11], ...createWindow(128, 256), PixelData: undefined, Fragments };
  expect((await renderPixels(createDicomFile(tags, `${IMPLICIT}.4.110`))).grey).toEqual([0, 100, 200, 255]);
});
