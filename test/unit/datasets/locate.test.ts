import { expect, test } from "vitest";
import { encodeDicom, createDirectoryWith, getImageNames, labelsById, load, listSkips } from "./support";

function loadNames(names, images, files = {}) {
  const table = ["image,label", ...names.map((name) => `${name},normal`)].join("\n");
  return load(createDirectoryWith({ "t.csv": table, ...files }, images), { table: "t.csv" });
}

test("an id that a spreadsheet altered is shown with the likely cause", async () => {
  const names = ["10001", "2", "3.jpeg", "10001.0", "1.23457E+17", "4"];
  expect(listSkips(await loadNames(names, ["10001.jpeg", "00002.jpeg", "x/00003.jpeg"]))).toEqual([
    "t.csv line 3 (2, but there is 00002.jpeg): image not found, probably because a spreadsheet removed the id's leading zeros",
    "t.csv line 4 (3.jpeg, but there is 00003.jpeg): image not found, probably because a spreadsheet removed the id's leading zeros",
    "t.csv line 5 (10001.0, but there is 10001.jpeg): image not found, probably because the id was saved as a decimal number",
    "t.csv line 6 (1.23457E+17): image not found, probably because a spreadsheet rounded the id",
    "t.csv line 7 (4): image not found",
  ]);
});

test("if every id lost its zeros, the error shows the name sought and the cause", async () => {
  await expect(loadNames(["2", "3"], ["00002.jpeg", "00003.jpeg"])).rejects.toThrow(
    /2 × .*leading zeros\. The first is t.csv line 2 \(2, but there is 00002.jpeg\)/,
  );
});

test("a row that names a directory of radiographs is one case, frontal first and without masks", async () => {
  const study = ["p1/s1/b_pa.jpg", "p1/s1/a_lateral.jpg", "p1/s1/b_pa_mask.png", "p1/s1/report.txt"];
  const dataset = await loadNames(["a", "p1/s1/", "S2", "p1"], ["a.png", "a/x.png", ...study, "p1/s2/pa.jpg"]);
  expect(getImageNames(dataset)).toEqual({
    "a.png": ["image a.png"],
    "p1/s1": ["image1 b_pa.jpg", "image2 a_lateral.jpg"],
    "p1/s2": ["image pa.jpg"],
  });
  expect(listSkips(dataset)).toEqual(["t.csv line 5 (p1): row names a directory without images"]);
});

test("a name without an extension that fits two files is skipped", async () => {
  expect(listSkips(await loadNames(["a", "b"], ["a.png", "a.jpg", "b.png"]))).toEqual([
    "t.csv line 2 (a): several images have this name",
  ]);
});

test("a directory of slices is found at any depth", async () => {
  const slices = { "p1/series7/IM1": encodeDicom("1.1", 1), "p1/series7/IM2": encodeDicom("1.1", 2) };
  expect(labelsById(await loadNames(["series7"], [], slices))).toEqual({ "p1/series7": 0 });
  expect(getImageNames(await loadNames(["p1/series7"], [], slices))).toEqual({ "p1/series7": ["image series7"] });
});
