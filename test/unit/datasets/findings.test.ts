import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  createMultilabelTask,
  createDirectoryWith,
  getFindingNames,
  labelsById,
  load,
  noShared,
  encodeNpy,
  encodeNpz,
  pneumonia,
  readShippedTask,
  shared,
  listSkips,
} from "./support";

const IMAGES = ["a.png", "b.png", "c.png", "d.png"];
const TASK = createMultilabelTask("edema", "pleural effusion", "mass");
const loadRows = (rows, spec = {}, task = TASK) =>
  load(createDirectoryWith({ "t.csv": rows.join("\n") }, IMAGES), { table: "t.csv", ...spec }, task);

const COLUMNS = ["Path,Mass,Pleural_Effusion,Edema,Fracture", "a.png,1.0,0.0,-1.0,1.0", "b.png,,-1.0,,"];

test.each([
  [{}, [null, 0, 1], [0, null, 0]],
  [{ uncertain: "present", blank: "skip" }, [1, 0, 1], [null, 1, null]],
  [{ uncertain: { Edema: "absent" }, blank: { mass: "skip" } }, [0, 0, 1], [0, null, null]],
])("finding columns are matched by name, with %j", async (spec, first, second) => {
  expect(labelsById(await loadRows(COLUMNS, spec))).toEqual({ "a.png": first, "b.png": second });
});

test("the mapping states each rule", async () => {
  expect((await loadRows(COLUMNS, { uncertain: { edema: "present" } })).mapping).toBe(
    "In the finding columns of t.csv, 1 became present and 0 absent; " +
      "uncertain labels became present for edema, otherwise unknown; blank labels became absent.",
  );
});

test("labels names a finding's columns, of which any may be present", async () => {
  const rows = ["image,edema,left,right,mass", "a.png,0,0,1,0", "b.png,0,0,-1,0"];
  const dataset = await loadRows(rows, { labels: { "pleural effusion": ["left", "right"] } });
  expect(labelsById(dataset)).toEqual({ "a.png": [0, 1, 0], "b.png": [0, null, 0] });
});

test("a row with an invalid value or without any known finding is skipped", async () => {
  expect(listSkips(await loadRows([...COLUMNS, "c.png,2,0,0,0", "d.png,-1,-1,-1,0"]))).toEqual([
    `t.csv line 4 ("2"): a finding's value is not 1, 0, -1 or blank`,
    "t.csv line 5: every finding is blank or uncertain",
  ]);
});

test.each([
  ["Effusion|Mass|Hernia", [0, 1, 1]],
  ["['mass', ' pleural effusion', '']", [0, 1, 1]],
  ["No Finding", [0, 0, 0]],
  ["Mild edema", [1, 0, 0]],
  ["Mass, possible effusion", [0, null, 1]],
  ["['soft tissue mass']", [0, 0, null]],
  ["Nodule/Mass", [0, 0, null]],
  ["['unchanged']", undefined],
  ["", undefined],
])("the list %j gives %j", async (cell, expected) => {
  expect(labelsById(await loadRows(["image,labels", `a.png,"${cell}"`, "b.png,Edema"]))["a.png"]).toEqual(expected);
});

test("the mapping names findings that no row lists, and labels that are not used", async () => {
  const { mapping } = await loadRows(["image,labels", "a.png,Edema|Tumour", "b.png,possible edema"]);
  expect(mapping).toContain('no row lists pleural effusion and mass; the task has no class for "Tumour"');
  expect(mapping).toContain('unknown where it is named as in "possible edema"');
});

test("columns, lists and one row for each finding give the same targets", async () => {
  const root = createDirectoryWith({}, IMAGES);
  const targets = fc.array(fc.array(fc.constantFrom(0, 1), { minLength: 3, maxLength: 3 }), {
    minLength: 1,
    maxLength: 4,
  });
  const listNames = (target) =>
    target.includes(1) ? TASK.classes.filter((_, index) => target[index]) : ["No Finding"];
  const formats = [
    [`image,${TASK.classes}`, (image, target) => `${image},${target}`],
    ["image,label", (image, target) => `${image},${listNames(target).join("|")}`],
    ["image,label", (image, target) => listNames(target).map((name) => `${image},${name}`)],
  ];
  const property = fc.asyncProperty(targets, async (expected) => {
    for (const [header, formatRows] of formats) {
      writeFileSync(
        path.join(root, "t.csv"),
        [header, ...expected.flatMap((target, index) => formatRows(IMAGES[index], target))].join("\n"),
      );
      const { cases, skipped } = await load(root, { table: "t.csv" }, TASK);
      expect(cases.map(({ target }) => target)).toEqual(expected);
      expect(skipped).toEqual([]);
    }
  });
  await fc.assert(property, { seed: 1, numRuns: 15 });
});

test.each([
  ["majority", [1, 0, 0], [null, 0, 0]],
  ["any", [1, 0, 1], [1, 0, 0]],
  ["unanimous", [null, 0, null], [null, 0, 0]],
])("readers vote by %s, and each counts once", async (consensus, first, second) => {
  const rows = [
    "a,R1,Mass",
    "a,R1,Mass",
    "a,R1,Edema",
    "a,R2,Edema",
    "a,R3,No finding",
    "b,R1,Edema",
    "b,R2,No finding",
  ];
  expect(labelsById(await loadRows(["image_id,rad_id,class_name", ...rows], { consensus }))).toEqual({
    "a.png": first,
    "b.png": second,
  });
});

test.each([
  [["1,a.png,Mass", "1,b.png,Edema"], "rows disagree about a finding"],
  [["1,a.png,Mass", "1,a.png,No Finding"], "rows disagree about a finding"],
  [["1,a.png,Mass", "1,a.png,Edema,Effusion"], "another row for the case is malformed"],
])("the rows %j skip their case", async (rows, reason) => {
  const dataset = await loadRows(["study,image,label", ...rows, "2,c.png,Mass", "2,d.png,"], { caseColumn: "study" });
  expect(labelsById(dataset)).toEqual({ 2: [0, 0, 1] });
  expect(dataset.skipped[0].reason).toBe(reason);
});

test.each([
  [["image,edema", "a.png,1"], {}, 'has no column for "pleural effusion" and "mass"'],
  [["image,label", "a.png,1|2"], {}, "The labels are 1 and 2."],
  [["image,edema,effusion,MASS,Mass", "a.png,1,1,1,0"], {}, "two columns named"],
  [COLUMNS, { uncertain: "edema" }, 'expected present, absent or skip, got "edema"'],
  [COLUMNS, { blank: { hernia: "skip" } }, 'names the class "hernia"'],
  [COLUMNS, { other: "edema" }, "does not apply to a multilabel task"],
  [COLUMNS, { findingColumn: "Edema" }, "does not apply to a multilabel task"],
  [COLUMNS, { fields: { hint: "mass" } }, "it holds labels"],
  [["image,label", "a.png,normal"], { blank: { pneumonia: "absent" } }, "only in a multilabel task", pneumonia],
  [["image,label", "a.png,normal"], { consensus: "any" }, "only to a multilabel task", pneumonia],
])("rejects %j with %j", async (rows, spec, message, task = TASK) => {
  await expect(loadRows(rows, spec, task)).rejects.toThrow(message);
});

test("ChestMNIST's columns are the shipped NIH findings, and lack CheXpert's", async () => {
  const indicators = Array.from({ length: 42 }, (_, index) => Number([16, 26, 28].includes(index)));
  const root = createDirectoryWith({
    "chestmnist.npz": encodeNpz({
      test_images: encodeNpy([3, 1, 1], [0, 0, 0]),
      test_labels: encodeNpy([3, 14], indicators),
    }),
  });
  const task = readShippedTask("nih-chest");
  expect(getFindingNames(await load(root, { npz: "chestmnist.npz" }, task), task)).toEqual({
    "test/0": [],
    "test/1": ["pleural effusion", "pleural thickening"],
    "test/2": ["atelectasis"],
  });
  await expect(load(root, { npz: "chestmnist.npz" }, readShippedTask("chexpert"))).rejects.toThrow('"fracture"');
});

test.skipIf(noShared)("every finding in the real NIH table is read", async () => {
  const text = readFileSync(path.join(shared, "labels/nih-Data_Entry_2017.csv"), "utf8");
  const rows = text
    .trim()
    .split("\n")
    .slice(1)
    .map((line) => line.split(","));
  const task = readShippedTask("nih-chest");
  const dataset = await load(
    createDirectoryWith(
      { "t.csv": text },
      rows.map(([image]) => image),
    ),
    { table: "t.csv" },
    task,
  );
  const normalizeName = (name) => name.toLowerCase().replace("_", " ").replace("effusion", "pleural effusion");
  const listExpected = (cell) => task.classes.filter((name) => cell.split("|").map(normalizeName).includes(name));
  expect(getFindingNames(dataset, task)).toEqual(
    Object.fromEntries(rows.map(([image, cell]) => [image, listExpected(cell)])),
  );
  expect(dataset.mapping).not.toContain("has no class");
});
