import { expect, test } from "vitest";
import { DataSpec } from "../../../src/core/data";
import { checkYaml } from "../../../src/engine/files/yaml";
import { createDirectoryWith, labelsById, load, listSkips, createTask } from "./support";

const getCaseIds = ({ cases }) => cases.map(({ id }) => id);

test.each([
  ["normal/images/Normal-1.png", "normal/masks/Normal-1.png"],
  ["normal/images/a.png", "normal/lung masks/a.png"],
  ["normal/a.png", "normal/ManualMask/left/a.png"],
  ["images/normal/a.png", "masks/normal/a.png"],
  ["normal/a.png", "ground_truth/a.png"],
  ["normal/imagesTr/a.nii.gz", "normal/labelsTr/a.nii.gz"],
  ["normal/normal (1).png", "normal/normal (1)_mask.png"],
  ["normal/normal (1).png", "normal/normal (1)_mask_1.png"],
  ["normal/ISIC_0000001.jpg", "normal/ISIC_0000001_segmentation.png"],
  ["normal/ISIC_0000001.jpg", "normal/ISIC_0000001_superpixels.png"],
  ["normal/BraTS_001_flair.nii.gz", "normal/BraTS_001_seg.nii.gz"],
  ["normal/train_1.bmp", "normal/train_1_anno.bmp"],
  ["Lung Segmentation/normal/a.png", "Lung Segmentation/normal/mask_a.png"],
])("%s is a case and %s is a mask", async (image, mask) => {
  const dataset = await load(createDirectoryWith({}, [image, mask]), { folder: ".", other: "pneumonia" });
  expect(getCaseIds(dataset)).toEqual([image]);
  expect(listSkips(dataset)).toEqual([`${mask}: segmentation mask`]);
});

test("names that only resemble a mask's are cases", async () => {
  const names = [
    "damask",
    "1234_k6a2gt",
    "unmasked_1",
    "segment_3",
    "lung_lesion",
    "seg_12",
    "with_GT/a",
    "labelled/a",
  ];
  const images = names.map((name) => `normal/${name}.png`);
  expect((await load(createDirectoryWith({}, images), { folder: "." })).skipped).toEqual([]);
});

test("masks are cases where the data or the task is about them", async () => {
  const onlyMasks = createDirectoryWith({}, ["normal/a_mask.png", "pneumonia/b_mask.png"]);
  expect((await load(onlyMasks, { folder: "." })).skipped).toEqual([]);
  const maskClass = createDirectoryWith({}, ["normal/a.png", "oxygen mask/b.png"]);
  expect((await load(maskClass, { folder: "." }, createTask(["normal", "oxygen mask"]))).skipped).toEqual([]);
});

test("a table's name means the image and not its mask, and a row for a mask is skipped", async () => {
  const table = "FILE NAME,label\nNormal-1,normal\nNormal/masks/Normal-1.png,normal";
  const root = createDirectoryWith({ "t.csv": table }, ["Normal/images/Normal-1.png", "Normal/masks/Normal-1.png"]);
  const dataset = await load(root, { table: "t.csv" });
  expect(getCaseIds(dataset)).toEqual(["Normal/images/Normal-1.png"]);
  expect(listSkips(dataset)).toEqual(["t.csv line 3: segmentation mask"]);
});

test.each([
  "*_lateral.png",
  "*_{lateral,oblique}.PNG",
  "side",
  "side/",
  "**/side/**",
  "./normal/side",
  "normal\\side\\*",
  ["side", "b_*"],
])("exclude: %j", async (exclude) => {
  const dataset = await load(createDirectoryWith({}, ["normal/a.png", "normal/side/b_lateral.png"]), {
    folder: ".",
    exclude,
  });
  expect(getCaseIds(dataset)).toEqual(["normal/a.png"]);
  expect(listSkips(dataset)).toEqual(['normal/side/b_lateral.png: matches "exclude"']);
});

test("an excluded directory is not a second split", async () => {
  const root = createDirectoryWith({}, ["train/normal/a.png", "test/normal/b.png"]);
  expect(getCaseIds(await load(root, { folder: ".", exclude: "train" }))).toEqual(["test/normal/b.png"]);
});

test("exclude skips a table's rows, and chooses among files with one name", async () => {
  const images = ["full/a.png", "thumbnails/a.png", "full/b.png"];
  const root = createDirectoryWith({ "t.csv": "image,label\na,normal\nb,pneumonia" }, images);
  const dataset = await load(root, { table: "t.csv", exclude: ["thumbnails", "b.png"] });
  expect(labelsById(dataset)).toEqual({ "full/a.png": 0 });
  expect(listSkips(dataset)).toEqual(['t.csv line 3: matches "exclude"']);
});

test("a pattern that matches nothing is an error", async () => {
  const loading = load(createDirectoryWith({}, ["set/normal/a.png"]), { folder: "set", exclude: "set/normal/*" });
  await expect(loading).rejects.toThrow(`"set/normal/*" matches no image's path, such as normal/a.png`);
});

test("an unquoted pattern is reported on its line", () => {
  expect(checkYaml("folder: x\nexclude: *_lateral.png", DataSpec).problems).toMatchObject([
    { line: 2, message: expect.stringContaining("Put *_lateral.png in quotes") },
  ]);
});
