import path from "node:path";
import { expect, test } from "vitest";
import { parse } from "yaml";
import * as z from "zod";
import { DataSpec } from "../../../src/core/data";
import { suggestData } from "../../../src/engine/datasets/suggest";
import { countClasses, createDirectoryWith, load, pneumonia } from "./support";

async function suggestSpec(root, target) {
  const text = await suggestData(path.join(root, target), pneumonia, root);
  return { data: parse(text).data, notes: text.replace(/\n\s*#/g, "") };
}

test("an unambiguous directory loads as suggested, on its test part", async () => {
  const tests = ["NORMAL/a.png", "PNEUMONIA/person1_a.png", "PNEUMONIA/person1_b.png", "PNEUMONIA/person2_a.png"];
  const root = createDirectoryWith({}, ["x #1/train/NORMAL/a.png", ...tests.map((name) => `x #1/test/${name}`)]);
  const { data, notes } = await suggestSpec(root, "x #1");
  expect(data).toEqual({ folder: "x #1/test" });
  expect(notes).toContain("Found: 1 normal and 3 pneumonia.");
  expect(countClasses((await load(root, data)).cases)).toEqual([1, 3]);
});

test("numbers are listed, and left for the user to map", async () => {
  const root = createDirectoryWith({ "t.csv": 'image,label\na.png,0\nb.png,1\nb.png,"x\nsheet: 1"' }, [
    "a.png",
    "b.png",
  ]);
  const { data, notes } = await suggestSpec(root, "t.csv");
  expect(data).toEqual({ table: "t.csv", labels: { normal: [], pneumonia: [] } });
  expect(notes).toContain('The labels are 0, 1, "sheet: 1" and "x"');
  await expect(load(root, data)).rejects.toThrow("no label is known to mean");
});

test("unclear columns are listed", async () => {
  const { data, notes } = await suggestSpec(createDirectoryWith({ "t.csv": "image;grade\na.png;0" }), "t.csv");
  expect(data).toEqual({ table: "t.csv" });
  expect(notes).toContain('has "image" and "grade". Add "labelColumn: NAME"');
});

test.each([
  [{}, "Say where the data is"],
  [{ folder: "a", table: "b" }, "either folder or table"],
  [{ folder: "a", size: 28 }, "size goes with medmnist"],
  [{ table: "a", labelColumn: "x", findingColumn: "y" }, "not both"],
  [{ folder: "a", patientPattern: "(" }, "Invalid regular expression"],
])("the schema rejects %j", (spec, message) => {
  expect(DataSpec.safeParse(spec).error.issues[0].message).toContain(message);
});

test("the schema describes every key for completion", () => {
  const { properties } = z.toJSONSchema(DataSpec, { io: "input" });
  expect(Object.keys(properties).filter((key) => properties[key].description)).toEqual(Object.keys(DataSpec.shape));
});
