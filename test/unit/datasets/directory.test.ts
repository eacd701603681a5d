import { symlinkSync } from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import {
  countClasses,
  colorectal,
  encodeDicom,
  createDirectoryWith,
  labelsById,
  load,
  noShared,
  shared,
  listSkips,
} from "./support";

test("reads nested class directories in any letter case, in a fixed order and without system files", async () => {
  const images = ["Pneumonia/b.PNG", "Pneumonia/viral/normal/c.png", "NORMAL/a.jpeg", "NORMAL/B.jpg", "COVID/d.png"];
  const litter = ["NORMAL/._a.jpeg", "NORMAL/Thumbs.db", "NORMAL/notes.txt", "__MACOSX/NORMAL/a.png", ".git/x.png"];
  const data = await load(createDirectoryWith({}, [...images, ...litter, "loose.png"]), { folder: "." });
  expect(data.cases.map(({ id, target }) => `${id} ${target}`)).toEqual([
    "NORMAL/B.jpg 0",
    "NORMAL/a.jpeg 0",
    "Pneumonia/b.PNG 1",
    "Pneumonia/viral/normal/c.png 1",
  ]);
  expect(listSkips(data)).toEqual(["loose.png: not in a class directory", 'COVID/d.png: label "COVID" is in no class']);
  expect(data.mapping).toMatch(/"NORMAL" became normal; "Pneumonia" became pneumonia; the disease is pneumonia\.$/);
});

test("numbered directories need a stated mapping, which may run either way", async () => {
  const root = createDirectoryWith({}, ["0/a.png", "1/b.png"]);
  await expect(load(root, { folder: "." })).rejects.toMatchObject({
    message: expect.stringContaining("The labels are 0 and 1."),
    remedy: expect.stringContaining("\n  labels:\n    normal: []\n    pneumonia: []"),
  });
  const data = await load(root, { folder: ".", labels: { normal: 1, Pneumonia: 0 } });
  expect(labelsById(data)).toEqual({ "0/a.png": 1, "1/b.png": 0 });
});

test("pools sites, but not a set's training and test parts", async () => {
  const sites = await load(createDirectoryWith({}, ["x/normal/a.png", "y/pneumonia/a.png"]), { folder: "." });
  expect(labelsById(sites)).toEqual({ "x/normal/a.png": 0, "y/pneumonia/a.png": 1 });
  const parts = createDirectoryWith({}, ["train/normal/a.png", "test/normal/b.png"]);
  await expect(load(parts, { folder: "." })).rejects.toThrow('is divided into "test" and "train"');
});

test("one class is a data set", async () => {
  expect(labelsById(await load(createDirectoryWith({}, ["normal/a.png"]), { folder: "." }))).toEqual({
    "normal/a.png": 0,
  });
});

test("a directory of one examination's slices is one case; radiographs and unrelated slices are a case each", async () => {
  const root = createDirectoryWith({
    "normal/p1/IM1": encodeDicom("1.1", 1),
    "normal/p1/IM2": encodeDicom("1.1", 2),
    "normal/p2/lateral.dcm": encodeDicom("1.2"),
    "normal/p2/pa.dcm": encodeDicom("1.2"),
    "pneumonia/batch/a.dcm": encodeDicom("1.3", 1),
    "pneumonia/batch/b.dcm": encodeDicom("1.4", 1),
    "labels.csv": "path,label\nnormal/p1,normal\nnormal/p2,normal",
  });
  const { cases } = await load(root, { folder: ".", patientPattern: "^normal/([^/]+)" });
  expect(cases.map(({ id, groupId }) => [id, groupId])).toEqual([
    ["normal/p1", "p1"],
    ["normal/p2/lateral.dcm", "p2"],
    ["normal/p2/pa.dcm", "p2"],
    ["pneumonia/batch/a.dcm", null],
    ["pneumonia/batch/b.dcm", null],
  ]);
  expect(labelsById(await load(root, { table: "labels.csv" }))).toEqual({ "normal/p1": 0, "normal/p2": 0 });
});

test("follows links, but not a cycle", async () => {
  const root = createDirectoryWith({}, ["set/normal/a.png", "store/b.png"]);
  symlinkSync(path.join(root, "store"), path.join(root, "set/pneumonia"), "junction");
  symlinkSync(path.join(root, "set"), path.join(root, "set/normal/loop"), "junction");
  expect(labelsById(await load(root, { folder: "set" }))).toEqual({ "normal/a.png": 0, "pneumonia/b.png": 1 });
});

test.each([
  [{ folder: "gone" }, "gone does not exist"],
  [{ folder: "normal" }, "has no subdirectories with images"],
  [{ folder: ".", patientPattern: "person\\d+" }, "matches no image's path"],
  [{ folder: ".", labels: { healthy: "normal" } }, 'names the class "healthy"'],
  [{ folder: ".", labels: { normal: "x", pneumonia: "X" } }, "to two classes"],
])("rejects %j", async (spec, message) => {
  await expect(load(createDirectoryWith({}, ["normal/a.png"]), spec)).rejects.toThrow(message);
});

test.skipIf(noShared)("reads the real chest X-ray and histology directories", async () => {
  const { cases } = await load(shared, { folder: "pneumonia\\test", patientPattern: "person\\d+" });
  expect(countClasses(cases)).toEqual([234, 390]);
  expect(new Set(cases.flatMap(({ groupId }) => groupId ?? [])).size).toBe(202);
  const tissue = await load(shared, { folder: "colorectal" }, colorectal);
  expect(tissue.cases.map(({ id, target }) => id[0] + target).join()).toBe("N0,N0,N0,N0,T1,T1,T1,T1");
  expect(tissue.skipped).toHaveLength(12);
});
