import { expect, test } from "vitest";
import {
  createDirectoryWith,
  labelsById,
  load,
  noShared,
  readShippedTask,
  shared,
  listSkips,
  createTask,
} from "./support";

const RETINOPATHY = readShippedTask("retinopathy-grade");
const BI_RADS = { ...createTask(["BI-RADS 1", "BI-RADS 2", "BI-RADS 3"], null), kind: "ordinal" };

function loadGrades(cells, spec = {}, gradedTask = RETINOPATHY) {
  const images = cells.map((_, index) => `${index}.png`);
  const text = ["image;level", ...cells.map((cell, index) => `${images[index]};${cell}`)].join("\n");
  return load(createDirectoryWith({ "t.csv": text }, images), { table: "t.csv", ...spec }, gradedTask);
}

test.each([
  [["0", "1.0", "2", "3,0", "4"]],
  [["No_DR", "Mild", "Moderate", "Severe", "Proliferate_DR"]],
  [["normal", "Mild NPDR", "moderate nonproliferative diabetic retinopathy", "severe diabetic retinopathy", "PDR"]],
  [
    ["1", "2", "3", "4", "5"],
    { labels: Object.fromEntries(RETINOPATHY.classes.map((name, index) => [name, index + 1])) },
  ],
])("%j are the five grades", async (cells, spec) => {
  expect((await loadGrades(cells, spec)).cases.map(({ target }) => target)).toEqual([0, 1, 2, 3, 4]);
});

test("a number in a class's name is its grade's number", async () => {
  expect(labelsById(await loadGrades(["3", "1"], {}, BI_RADS))).toEqual({ "0.png": 2, "1.png": 0 });
});

test("a scale from 1 is not shifted silently", async () => {
  await expect(loadGrades(["1", "2", "3", "4", "5"])).rejects.toThrow("Grades are numbered from 0.");
});

test("a label outside the scale is skipped", async () => {
  expect(listSkips(await loadGrades(["0", "1", "2", "3", "4", "5", "1.5", "DR"]))).toEqual([
    "t.csv line 7: label 5 is in no class",
    "t.csv line 8: label 1.5 is in no class",
    't.csv line 9: label "DR" is in no class',
  ]);
});

test("numbered directories are grades", async () => {
  expect(labelsById(await load(createDirectoryWith({}, ["0/a.png", "3/b.png"]), { folder: "." }, RETINOPATHY))).toEqual(
    {
      "0/a.png": 0,
      "3/b.png": 3,
    },
  );
});

test.skipIf(noShared)("reads RetinaMNIST's five grades, but not as three", async () => {
  const spec = { npz: "medmnist/retinamnist.npz" };
  const { cases } = await load(shared, spec, RETINOPATHY);
  expect(RETINOPATHY.classes.map((_, grade) => cases.filter(({ target }) => target === grade).length)).toEqual([
    174, 46, 92, 68, 20,
  ]);
  await expect(load(shared, spec, BI_RADS)).rejects.toThrow("no label is known to mean");
});
