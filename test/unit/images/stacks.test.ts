import path from "node:path";
import { describe, expect, test } from "vitest";
import { createImageFixture } from "./support";
import { createDicomFile, createGreyImage, createNiftiFile } from "./writers";

const { renderPixels, writeTestFile, directory } = createImageFixture();
const AXIAL = [1, 0, 0, 0, 1, 0];
const CORONAL = [1, 0, 0, 0, 0, -1];
const IDENTITY_WINDOW = { WindowCenter: [128], WindowWidth: [256] };

/** A slice of one pixel, whose grey level identifies it. */
const createSlice = (level, z, tags = {}) => ({
  ...createGreyImage(1, 1, Uint16Array.of(level)),
  ...IDENTITY_WINDOW,
  ImagePositionPatient: [0, 0, z],
  ImageOrientationPatient: AXIAL,
  ...tags,
});

const createEnhanced = (frames) => ({
  ...createGreyImage(1, 1, Uint16Array.from(frames.map(({ level }) => level))),
  ...IDENTITY_WINDOW,
  NumberOfFrames: [frames.length],
  SharedFunctionalGroupsSequence: [{ PlaneOrientationSequence: [{ ImageOrientationPatient: AXIAL }] }],
  PerFrameFunctionalGroupsSequence: frames.map(({ z, echoTime = 5 }) => ({
    MREchoSequence: [{ EffectiveEchoTime: Float64Array.of(echoTime) }],
    PlanePositionSequence: [{ ImagePositionPatient: [0, 0, z] }],
  })),
});

let seriesCount = 0;
function saveSeries(slices) {
  const name = `series-${seriesCount++}`;
  slices.forEach((tags, index) =>
    writeTestFile(createDicomFile({ InstanceNumber: [index + 1], ...tags }), `${name}/${99 - index}`),
  );
  return path.join(directory, name);
}

/** The grey level of each frame of each stack. */
async function readStacks(source) {
  const stackCount = (await renderPixels(source)).info.stack?.count ?? 1;
  const stacks = [];
  for (let stack = 1; stack <= stackCount; stack++) {
    const { frames } = (await renderPixels(source, { stack })).info;
    const levels = [];
    for (let frame = 1; frame <= frames; frame++) levels.push((await renderPixels(source, { stack, frame })).grey[0]);
    stacks.push(levels);
  }
  return stacks;
}

describe("a series", () => {
  const TWO_STACKS = [
    [10, 11, 12],
    [20, 21, 22],
  ];

  test.each([
    ["echoes", { EchoTime: [2.4] }, { EchoTime: [4.8] }],
    ["time points", { TemporalPositionIdentifier: [1] }, { TemporalPositionIdentifier: [2] }],
    ["cardiac phases", { TriggerTime: [0] }, { TriggerTime: [40] }],
    ["acquisitions", { AcquisitionNumber: [1] }, { AcquisitionNumber: [2] }],
    ["components", { ImageType: "ORIGINAL\\PRIMARY\\M\\ND" }, { ImageType: "ORIGINAL\\PRIMARY\\P\\ND" }],
  ])("of two %s is two stacks, whatever the instance numbers", async (_, first, second) => {
    const series = saveSeries([
      createSlice(22, 2, second),
      createSlice(12, 2, first),
      createSlice(10, 0, first),
      createSlice(20, 0, second),
      createSlice(21, 1, second),
      createSlice(11, 1, first),
    ]);
    expect(await readStacks(series)).toEqual(TWO_STACKS);
    expect(await renderPixels(series)).toMatchObject({ grey: [11], info: { stack: { number: 1, count: 2 } } });
  });

  test("of passes that no attribute separates is split by instance number", async () => {
    const slices = [12, 11, 10, 22, 21, 20].map((level) => createSlice(level, level % 10, { TriggerTime: [level] }));
    expect(await readStacks(saveSeries(slices))).toEqual(TWO_STACKS);
  });

  test("of two acquisitions at offset positions is two stacks", async () => {
    const slices = [0, 1, 2].flatMap((index) => [
      createSlice(10 + index, index * 5, { AcquisitionNumber: [1] }),
      createSlice(20 + index, index * 5 + 1, { AcquisitionNumber: [2] }),
    ]);
    expect(await readStacks(saveSeries(slices))).toEqual(TWO_STACKS);
  });

  test.each([
    ["interleaved acquisitions", (z) => ({ AcquisitionNumber: [z % 2] })],
    ["consecutive acquisitions", (z) => ({ AcquisitionNumber: [Math.floor(z / 3)] })],
    ["a trigger time for each slice", (z) => ({ TriggerTime: [100 - z] })],
  ])("of one pass with %s is one stack", async (_, getTags) => {
    const series = saveSeries([5, 0, 3, 1, 4, 2].map((z) => createSlice(z, z, getTags(z))));
    expect(await readStacks(series)).toEqual([[0, 1, 2, 3, 4, 5]]);
  });

  test("at one location is a cine loop in instance order", async () => {
    const series = saveSeries([7, 5, 6].map((level, index) => createSlice(level, 0, { TriggerTime: [index] })));
    expect(await readStacks(series)).toEqual([[7, 5, 6]]);
  });

  test("with a reference image in another plane keeps its spatial order", async () => {
    const reference = createSlice(99, 0, { ImageOrientationPatient: CORONAL });
    const series = saveSeries([reference, ...[2, 0, 1].map((z) => createSlice(z, z))]);
    expect(await readStacks(series)).toEqual([[0, 1, 2], [99]]);
  });

  test("of slices at several angles keeps its instance order", async () => {
    const slices = [4, 3, 2, 1].map((z) => createSlice(z, z, { ImageOrientationPatient: z > 2 ? AXIAL : CORONAL }));
    slices[3].ImagePositionPatient = [0, 5, 0];
    expect(await readStacks(saveSeries(slices))).toEqual([[4, 3, 2, 1]]);
  });

  test("with bolus tracking opens at its volume", async () => {
    const tracking = createSlice(99, 2, { AcquisitionNumber: [1] });
    const series = saveSeries([tracking, ...[0, 1, 2, 3].map((z) => createSlice(z, z, { AcquisitionNumber: [2] }))]);
    expect(await readStacks(series)).toEqual([[0, 1, 2, 3], [99]]);
  });

  test("of one enhanced file for each echo is one stack for each", async () => {
    const files = [20, 10].map((base) =>
      createEnhanced([2, 1, 0].map((z) => ({ level: base + z, z, echoTime: base }))),
    );
    expect(await readStacks(saveSeries(files))).toEqual(TWO_STACKS);
  });

  test("rejects a stack or a plane that it lacks", async () => {
    const series = saveSeries([0, 1].map((z) => createSlice(z, z)));
    await expect(renderPixels(series, { stack: 2 })).rejects.toThrow("it has no stack 2");
    await expect(renderPixels(series, { plane: "coronal" })).rejects.toThrow("no coronal slices, only axial ones");
    expect((await renderPixels(series, { plane: "axial" })).grey).toEqual([1]);
  });
});

describe("a multi-frame file", () => {
  test("with positions opens at the middle of its first stack, in spatial order", async () => {
    const frames = [22, 12, 20, 10, 11, 21].map((level) => ({ level, z: level % 10, echoTime: level < 20 ? 2 : 4 }));
    const file = writeTestFile(createDicomFile(createEnhanced(frames)));
    expect((await renderPixels(file)).grey).toEqual([11]);
    expect(await readStacks(file)).toEqual([
      [10, 11, 12],
      [20, 21, 22],
    ]);
  });

  test.each([
    ["its first frame", {}, 1],
    ["its representative frame", { RepresentativeFrameNumber: [3] }, 3],
    ["its first frame if the representative one does not exist", { RepresentativeFrameNumber: [9] }, 1],
    ["the middle of a SPECT volume", { SliceVector: [1, 2, 3] }, 2],
  ])("without positions opens at %s", async (_, tags, expected) => {
    const file = createDicomFile({ ...createGreyImage(1, 1, Uint16Array.of(1, 2, 3)), NumberOfFrames: [3], ...tags });
    expect((await renderPixels(file)).info.frame).toBe(expected);
  });
});

describe("a NIfTI volume", () => {
  const createVolume = (shape, [x, y, z]) =>
    createNiftiFile(shape, new Int16Array(shape[0] * shape[1] * shape[2]), [x, 0, 0, 0, 0, y, 0, 0, 0, 0, z, 0]);
  const window = { center: 128, width: 256 };

  test.each([
    ["sagittal", [7, 24, 20], [4.4, 0.6, 0.7]],
    ["coronal", [24, 9, 24], [0.5, 3, 0.5]],
    ["sagittal", [16, 24, 25], [1.2, 1, 1]],
    ["sagittal", [5, 24, 24], [1, 1, 1]],
    ["axial", [24, 24, 90], [0.7, 0.7, 0.5]],
    ["axial", [18, 22, 18], [1, 1, 1]],
  ])("opens as %s with shape %j and voxel size %j", async (plane, shape, spacing) => {
    expect((await renderPixels(createVolume(shape, spacing))).info.plane).toBe(plane);
  });

  test("of cubic voxels opens in the slice dimension of its header", async () => {
    const file = createVolume([8, 8, 8], [1, 1, 1]);
    file[39] = 1 << 4;
    expect((await renderPixels(file)).info.plane).toBe("sagittal");
  });

  test.each([
    ["axial", [7, 6, 5, 4]],
    ["coronal", [7, 6, 3, 2]],
    ["sagittal", [7, 5, 3, 1]],
  ])("is sliced in the %s plane on request", async (plane, expected) => {
    const file = createNiftiFile([2, 2, 2], Int16Array.of(0, 1, 2, 3, 4, 5, 6, 7));
    expect(await renderPixels(file, { plane, window })).toMatchObject({ grey: expected, info: { plane } });
  });

  test("whose middle slice is blank opens at the nearest slice that is not", async () => {
    const file = writeTestFile(createNiftiFile([4, 4, 7], new Int16Array(112).fill(500, 20, 22)));
    expect((await renderPixels(file)).info.frame).toBe(2);
    expect((await renderPixels(file, { frame: 4 })).info.frame).toBe(4);
    expect((await renderPixels(file)).info.frame).toBe(2);
  });

  test("of four dimensions has a stack for each time point", async () => {
    const file = writeTestFile(createNiftiFile([1, 1, 1, 3], Int16Array.of(10, 20, 30)));
    expect(await renderPixels(file, { stack: 3, window })).toMatchObject({ grey: [30], info: { stack: { count: 3 } } });
    await expect(renderPixels(file, { stack: 4 })).rejects.toMatchObject({ remedy: "Choose one from 1 to 3." });
  });
});
