import { writeFileSync } from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { readNpzImage } from "../../../src/engine/datasets/npz";
import {
  countClasses,
  colorectal,
  createDirectoryWith,
  labelsById,
  load,
  noShared,
  encodeNpy,
  encodeNpz,
  retinopathy,
  shared,
  createTask,
} from "./support";

const writeArchive = (arrays, level = 1, name = "set.npz") =>
  path.join(createDirectoryWith({ [name]: encodeNpz(arrays, level) }), name);
const createBlankImages = (count, ...channels) =>
  encodeNpy([count, 1, 1, ...channels], new Uint8Array(count * (channels[0] ?? 1)));

test.each([0, 6])("any order of requests gets the right pixels at compression level %i", async (level) => {
  const pixels = Uint8Array.from({ length: 40 * 18 }, (_, index) => (index * 7) % 251);
  const bytes = encodeNpz({ images: encodeNpy([40, 2, 3, 3], pixels) }, level);
  const property = fc.asyncProperty(fc.array(fc.array(fc.nat(39))), async (batches) => {
    const file = path.join(createDirectoryWith({ "set.npz": bytes }), "set.npz");
    for (const batch of batches)
      expect(await Promise.all(batch.map((index) => readNpzImage(file, "images", index)))).toEqual(
        batch.map((index) => ({ width: 3, height: 2, channels: 3, data: pixels.slice(index * 18, index * 18 + 18) })),
      );
  });
  await fc.assert(property, { seed: 1, numRuns: 10 });
});

test("a caller's changes stay its own, and a replaced file is noticed", async () => {
  const file = writeArchive({ images: encodeNpy([1, 1, 1], [5]) });
  (await readNpzImage(file, "images", 0)).data[0] = 0;
  expect([...(await readNpzImage(file, "images", 0)).data]).toEqual([5]);
  writeFileSync(file, encodeNpz({ images: encodeNpy([1, 1, 2], [6, 7]) }));
  expect([...(await readNpzImage(file, "images", 0)).data]).toEqual([6, 7]);
});

test.each([
  [encodeNpy([2, 1, 1], new Float32Array(2), "<f4"), "has type <f4"],
  [encodeNpy([2, 3, 4, 4], new Uint8Array(96)), "not a stack of 2D images"],
  [encodeNpy([2, 1, 1], [1, 2], "|u1", "True"), "Fortran order"],
  [encodeNpy([2, 1, 1], [1]), "ends early"],
  [encodeNpy([1, 1, 1], [1]), "none at index 1"],
  [Buffer.from("plain text"), "is not an array"],
])("rejects bad images (%#)", async (images, message) => {
  for (const level of [0, 6])
    await expect(readNpzImage(writeArchive({ images }, level), "images", 1)).rejects.toMatchObject({
      code: "badData",
      message: expect.stringContaining(message),
    });
});

test.each([
  ["64-bit integers", encodeNpy([2], new BigInt64Array([1n, 0n]), "<i8")],
  ["big-endian integers", encodeNpy([2, 1], [0, 1, 0, 0], ">i2")],
  ["floats", encodeNpy([2], new Float32Array([1, 0]), "<f4")],
  ["one-hot rows", encodeNpy([2, 2], [0, 1, 1, 0])],
])("an unknown archive's labels, as %s, need a mapping", async (_, val_labels) => {
  const spec = { npz: writeArchive({ val_images: createBlankImages(2), val_labels }), split: "val" };
  await expect(load(".", spec)).rejects.toThrow("The labels are 0 and 1.");
  expect(labelsById(await load(".", { ...spec, labels: { normal: 0, pneumonia: 1 } }))).toEqual({
    "val/0": 1,
    "val/1": 0,
  });
});

test("PathMNIST is 8 against 6", async () => {
  const file = writeArchive(
    { test_images: createBlankImages(4, 3), test_labels: encodeNpy([4, 1], [8, 7, 6, 1]) },
    1,
    "pathmnist_224.npz",
  );
  const data = await load(".", { npz: file }, colorectal);
  expect(labelsById(data)).toEqual({ "test/0": 1, "test/2": 0 });
  expect(data.cases[1].images.image).toEqual({ kind: "npz", path: file, array: "test_images", index: 2 });
  expect(data.skipped[0].reason).toBe("label 7 (cancer-associated stroma) is in no class");
});

test("a renamed set is known by the sizes of its splits", async () => {
  const test_labels = encodeNpy([624, 1], new Uint8Array(624).fill(1, 234));
  const file = writeArchive({
    train_images: createBlankImages(4708),
    val_images: createBlankImages(524),
    test_images: createBlankImages(624),
    test_labels,
  });
  expect(countClasses((await load(".", { npz: file })).cases)).toEqual([234, 390]);
});

test("a ChestMNIST row with no finding is normal", async () => {
  const marks = Array.from({ length: 42 }, (_, index) => Number([14, 20, 28].includes(index)));
  const file = writeArchive(
    { test_images: createBlankImages(3), test_labels: encodeNpy([3, 14], marks) },
    1,
    "chestmnist.npz",
  );
  expect(labelsById(await load(".", { npz: file }))).toEqual({ "test/0": 0, "test/1": 1 });
});

test.skipIf(noShared)("reads the real archives, in which BreastMNIST's disease is 0", async () => {
  const read = (name, forTask) => load(shared, { npz: `medmnist/${name}.npz` }, forTask);
  expect(countClasses((await read("retinamnist", retinopathy)).cases)).toEqual([174, 226]);
  expect(countClasses((await read("pneumoniamnist-balanced-unofficial")).cases)).toEqual([234, 234]);
  const breast = await read("breastmnist", createTask(["benign", "malignant"]));
  expect(countClasses(breast.cases)).toEqual([114, 42]);
  expect(breast.mapping).toContain("1 (normal, benign) became benign; 0 became malignant; the disease is malignant.");
  await expect(read("breastmnist")).rejects.toThrow('no label is known to mean "pneumonia"');
});
