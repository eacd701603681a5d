import { readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import {
  countClasses,
  createDirectoryWith,
  labelsById,
  load,
  noShared,
  shared,
  listSkips,
  createTask,
  encodeXlsx,
} from "./support";

const IMAGES = ["a.png", "b.png", "c.png", "d.png"];
const loadTable = (text, spec = {}, images = IMAGES, forTask = undefined) =>
  load(createDirectoryWith({ "labels.csv": text }, images), { table: "labels.csv", ...spec }, forTask);
const NUMBERS = { labels: { normal: 0, pneumonia: 1 } };

test.each([
  ["semicolons and decimal commas", "image;label\na.png;0,0\nb.png;1,0", NUMBERS],
  ["tabs and an empty first column", "\tfile\tclass\n\ta.png\tnormal\n\tb.png\tpneumonia"],
  ["NumPy's number format", "image,pneumonia\na.png,0.000000e+00\nb.png,1.000000e+00"],
  ["full stops", "image,label\na.png,Normal.\nb.png,Pneumonia."],
  ["a BOM and CRLF", "\uFEFFimage,label\r\na.png,normal\r\nb.png,pneumonia\r\n"],
  ["Excel's Unicode text", Buffer.from("\uFEFFimage\tlabel\r\na.png\tnormal\r\nb.png\tpneumonia\r\n", "utf16le")],
  ["title and empty rows", 'sep=;\n"Chest" set\nFile;2024\n\nimage;label\n;\na.png;normal\n\nb.png;pneumonia\n;'],
  ["padding and letter case", ' File Name , LABEL\n A.PNG , "Normal" \nb.png\u00a0,PNEUMONIA '],
  ["names without extensions", "id,diagnosis\na,normal\nb,pneumonia"],
  ["paths from another machine", "path,label\nC:\\scans\\a.png,normal\nC:\\scans\\b.png,pneumonia"],
  ["a repeated header", "image,label\na.png,normal\nimage,label\nb.png,pneumonia"],
  ["an inch mark", 'image,note,label\na.png,5" film,normal\nb.png,,pneumonia'],
  ["a finding column", "image,Pneumonia\na.png,FALSE\nb.png,yes"],
  ["a finding column for health", "image,No Finding\na.png,1\nb.png,0", { findingColumn: "no finding" }],
  [
    "stated columns",
    "Bild,Befund\na.png,2\nb.png,1",
    { imageColumn: "bild", labelColumn: "Befund", labels: { normal: 2, pneumonia: 1 } },
  ],
])("reads a table with %s", async (_, text, spec) => {
  const data = await loadTable(text, spec);
  expect([labelsById(data), data.skipped]).toEqual([{ "a.png": 0, "b.png": 1 }, []]);
});

test("names each bad row by its line and loads the rest", async () => {
  const rows = [
    "image,label,note",
    'a.png,normal,"two\r\nlines"',
    "",
    "gone.png,normal,",
    ",normal,",
    "a.png,normal,",
    "b.png,normal,",
    "B.png,pneumonia,",
    "c.png,normal,pneumonia,x",
    "c.png",
    "c.png,normal|pneumonia,",
    'c.png,normal,"never closed',
    "d.png,pneumonia",
    'gone.png,normal,"closed"',
  ];
  const data = await loadTable(rows.join("\r\n"));
  expect(labelsById(data)).toEqual({ "a.png": 0, "d.png": 1 });
  expect(listSkips(data)).toEqual([
    "labels.csv line 5 (gone.png): image not found",
    "labels.csv line 6: no image name",
    "labels.csv line 7: repeats an earlier row's image",
    "labels.csv line 8: rows disagree about the case's class",
    "labels.csv line 9: rows disagree about the case's class",
    "labels.csv line 10: more cells than the header",
    "labels.csv line 11: row ends before its label",
    "labels.csv line 12: labels of two classes",
    "labels.csv line 13: unmatched quotation mark",
    "labels.csv line 15 (gone.png): image not found",
  ]);
});

test("uncertain and blank CheXpert labels become a class only by choice", async () => {
  const text = "Path,No Finding,Pneumonia\na.png,,1.0\nb.png,,0.0\nc.png,,-1.0\nd.png,1.0,";
  const data = await loadTable(text);
  expect(labelsById(data)).toEqual({ "a.png": 1, "b.png": 0 });
  expect(listSkips(data)).toEqual(["labels.csv line 4: uncertain label (-1)", "labels.csv line 5: blank label"]);
  const chosen = await loadTable(text, { uncertain: "pneumonia", blank: "normal" });
  expect(labelsById(chosen)).toEqual({ "a.png": 1, "b.png": 0, "c.png": 1, "d.png": 0 });
  expect(chosen.mapping).toBe(
    'In column "Pneumonia" of labels.csv, 0 and blank labels became normal; ' +
      "1 and uncertain labels became pneumonia; the disease is pneumonia.",
  );
});

test("an NIH row with another finding is normal only by choice", async () => {
  const text = "Image Index,Finding Labels,Patient ID\na.png,No Finding,7\nb.png,Mass|Pneumonia,007\nc.png,Mass,NA";
  expect((await loadTable(text)).cases.map(({ target, groupId }) => [target, groupId])).toEqual([
    [0, "7"],
    [1, "7"],
  ]);
  expect((await loadTable(text, { other: "normal" })).cases[2]).toMatchObject({
    id: "c.png",
    target: 0,
    groupId: null,
  });
});

test("reads more than two classes", async () => {
  const data = await loadTable(
    "image,label\na.png,viral_pneumonia\nb.png,Normal",
    {},
    IMAGES,
    createTask(["normal", "tb", "viral pneumonia"], null),
  );
  expect(labelsById(data)).toEqual({ "a.png": 2, "b.png": 0 });
});

test("a row whose patient cell is empty is named, and not taken for another patient", async () => {
  const { cases, skipped } = await loadTable("image,label,patient\na.png,normal,1\nb.png,normal,\nc.png,pneumonia,2");
  expect(cases.map(({ groupId }) => groupId)).toEqual(["1", "2"]);
  expect(skipped).toEqual([{ where: expect.stringMatching(/line 3/), reason: "empty patient cell" }]);
});

test("finds images in subdirectories, but never another patient's", async () => {
  const rows = ["set/p1/view.jpg", "set/p2/view.jpg", "view.jpg", "only"].map((name) => `${name},normal`);
  const images = ["img/p1/view.jpg", "img/p3/view.jpg", "img/deep/er/only.png"];
  const data = await loadTable(["path,label", ...rows].join("\n"), { images: "img" }, images);
  expect(labelsById(data)).toEqual({ "p1/view.jpg": 0, "deep/er/only.png": 0 });
  expect(data.skipped.map(({ reason }) => reason)).toEqual(["image not found", "several images have this name"]);
});

test.each([
  ["image,label\na.png,0\nb.png,1", {}, "A number does not say which class it is"],
  ["image,label\na.png,0\nb.png,1", { labels: { pneumonia: 1 } }, 'no label is known to mean "normal"'],
  ["image,label\na.png,normal\nb.png,viral", {}, 'no label is known to mean "pneumonia"'],
  ["image,label,diagnosis\na.png,normal,pneumonia", {}, 'could have its labels in "label" and "diagnosis"'],
  ["image,label,Label\na.png,normal,pneumonia", {}, 'two columns named "label"'],
  ["a.png,normal\nb.png,pneumonia", {}, "no column that is clearly the image's name"],
  ["image,grade\na.png,1", {}, 'no column that is clearly the label. Its header, on line 1, has "image" and "grade"'],
  ["image,label\na.png,normal", { patientColumn: "who" }, 'has no column "who"'],
  ["image,label\ngone.png,normal", {}, "Skipped: 1 × image not found. The first is labels.csv line 2 (gone.png)."],
  ["\n", {}, "has no rows"],
])("rejects %j with %j", async (text, spec, message) => {
  await expect(loadTable(text, spec)).rejects.toThrow(message);
});

test("finds a workbook's sheet of labels, and asks where there are two", async () => {
  const rows = [[], ["Chest set"], [], ["File", "Pneumonia"], ["a.png", 0], [], ["b.png", 1], ["gone.png", 1]];
  const files = {
    "one.xlsx": encodeXlsx({ Notes: [["By ward 3"]], Test: rows }),
    "two.xlsx": encodeXlsx({ Train: rows.slice(0, 5), Test: rows }),
  };
  const root = createDirectoryWith({ ...files, "bad.xlsx": "image,label" }, IMAGES);
  const data = await load(root, { table: "one.xlsx" });
  expect([labelsById(data), listSkips(data)]).toEqual([
    { "a.png": 0, "b.png": 1 },
    ["one.xlsx row 8 (gone.png): image not found"],
  ]);
  await expect(load(root, { table: "two.xlsx" })).rejects.toThrow('on the sheets "Train" and "Test"');
  expect(labelsById(await load(root, { table: "two.xlsx", sheet: "train" }))).toEqual({ "a.png": 0 });
  await expect(load(root, { table: "bad.xlsx" })).rejects.toThrow("cannot be read as an xlsx workbook");
});

test("no quoted note, separator or line end changes a label or a line number", async () => {
  const root = createDirectoryWith({}, IMAGES);
  const note = fc.array(fc.constantFrom("x", ",", ";", "\t", "|", '"', " ", "\n", "é"), { maxLength: 6 });
  const rows = fc.array(fc.tuple(note, fc.constantFrom(0, 1)), { minLength: 1, maxLength: 4 });
  const property = fc.asyncProperty(
    rows,
    fc.constantFrom(",", ";", "\t", "|"),
    fc.constantFrom("\n", "\r\n", "\r"),
    async (made, mark, end) => {
      const body = made.map(([chars, label], index) => [
        `"${chars.join("").replaceAll('"', '""')}"`,
        IMAGES[index],
        label,
      ]);
      const text = [["note", "image", "label"], ...body, ["", "gone", 0]].map((cells) => cells.join(mark)).join("\n");
      writeFileSync(path.join(root, "t.csv"), text.replaceAll("\n", end));
      const data = await load(root, { table: "t.csv", ...NUMBERS });
      expect(data.cases.map(({ target }) => target)).toEqual(made.map(([, label]) => label));
      expect(listSkips(data)).toEqual([`t.csv line ${text.split("\n").length} (gone): image not found`]);
    },
  );
  await fc.assert(property, { seed: 1, numRuns: 50 });
});

test.skipIf(noShared)("reads the real NIH table", async () => {
  const text = readFileSync(path.join(shared, "labels/nih-Data_Entry_2017.csv"), "utf8");
  const images = text.match(/^\w+\.png/gm).map((name) => `images_001/images/${name}`);
  expect(countClasses((await loadTable(text, {}, images)).cases)).toEqual([64, 2]);
  const { cases } = await loadTable(text, { other: "normal" }, images);
  expect([countClasses(cases), new Set(cases.map(({ groupId }) => groupId)).size]).toEqual([[198, 2], 41]);
});
