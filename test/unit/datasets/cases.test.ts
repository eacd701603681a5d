import { existsSync, writeFileSync } from "node:fs";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { DataSpec } from "../../../src/core/data";
import { createDirectoryWith, getImageNames, labelsById, load, listSkips } from "./support";

const IMAGES = ["a.png", "b.png", "c.png", "d.png"];
const loadRows = (rows, spec, files = {}, images = IMAGES) =>
  load(createDirectoryWith({ "t.csv": rows.join("\n"), ...files }, images), { table: "t.csv", ...spec });

describe("where", () => {
  const ROWS = [
    "image,label,View Position,site",
    "a.png,normal,PA,1.0",
    "b.png,pneumonia,ap,1",
    "c.png,normal,LL,2",
    "gone.png,normal,,2",
  ];

  test("ignores letter case and number format, and counts the removed rows in one sentence", async () => {
    const dataset = await loadRows(ROWS, { where: { ViewPosition: ["pa", "AP", "LATERL"], site: 1 } });
    expect(labelsById(dataset)).toEqual({ "a.png": 0, "b.png": 1 });
    expect(dataset.skipped).toEqual([]);
    expect(dataset.mapping).toContain('"where:" removed 2 of 4 rows; no row has ViewPosition "LATERL".');
  });

  test("selects empty cells, and still reports a malformed row", async () => {
    const dataset = await loadRows([...ROWS, "d.png,normal,,1", "a.png,normal,x,y,z"], {
      where: { "View Position": null },
    });
    expect(labelsById(dataset)).toEqual({ "d.png": 0 });
    expect(dataset.skipped.map(({ reason }) => reason)).toEqual(["image not found", "more cells than the header"]);
  });

  test.each([
    [{ view: "PA" }, 'has no column "view". Its header, on line 1, has "image", "label", "View Position" and "site"'],
    [{ site: 3 }, 'column "site" is never "3". Its values are "1", "1.0" and "2"'],
    [{ site: 1, "View Position": "LL" }, 'the earlier conditions keep, its values are "PA" and "ap"'],
  ])("%j is an error that lists the alternatives", async (where, message) => {
    await expect(loadRows(ROWS, { where })).rejects.toThrow(message);
  });
});

describe("caseColumn", () => {
  const HEADER = "study,image,label,ViewPosition,patient";
  const SPEC = { caseColumn: "study" };

  test("names and orders a case's images by view, in any order of rows", async () => {
    const rows = [
      "7,a.png,pneumonia,LATERAL,p",
      "7,c.png,pneumonia,PA,p",
      "7,b.png,pneumonia,AP,p",
      "7,d.png,,SWIMMERS,p",
    ];
    const root = createDirectoryWith({}, IMAGES);
    const property = fc.asyncProperty(fc.shuffledSubarray(rows, { minLength: 4 }), async (shuffled) => {
      writeFileSync(path.join(root, "t.csv"), [HEADER, ...shuffled].join("\n"));
      const dataset = await load(root, { table: "t.csv", ...SPEC });
      expect(getImageNames(dataset)).toEqual({
        7: ["frontal b.png", "frontal2 c.png", "lateral a.png", "image4 d.png"],
      });
      expect(dataset.cases[0]).toMatchObject({
        target: 1,
        groupId: "p",
        metadata: { study: "7", ViewPosition: "AP|LATERAL|PA|SWIMMERS" },
      });
      expect(dataset.skipped).toEqual([]);
    });
    await fc.assert(property, { seed: 1, numRuns: 15 });
  });

  test("numbers the images where there is no view column", async () => {
    const dataset = await loadRows(
      ["study,image,label", "1,b.png,normal", "2,c.png,pneumonia", "1.0,a.png,normal"],
      SPEC,
    );
    expect(getImageNames(dataset)).toEqual({ 1: ["image1 a.png", "image2 b.png"], 2: ["image c.png"] });
  });

  test.each([
    ["1,b.png,pneumonia,LL,p", "rows disagree about the case's class"],
    ["1,b.png,normal,LL,q", "the case's rows name different patients"],
  ])("the row %j skips its case", async (row, reason) => {
    const dataset = await loadRows([HEADER, "1,a.png,normal,PA,p", row, "2,c.png,pneumonia,PA,r"], SPEC);
    expect(labelsById(dataset)).toEqual({ 2: 1 });
    expect(dataset.skipped).toMatchObject([{ reason }, { reason }]);
  });

  test("a case with a missing view is kept to fail by name, and one without any image is skipped", async () => {
    const rows = ["1,a.png,normal,PA,p", "1,gone.png,normal,LL,p", "2,lost.png,normal,PA,q", ",b.png,normal,PA,r"];
    const dataset = await loadRows([HEADER, ...rows], SPEC);
    expect(getImageNames(dataset)).toEqual({ 1: ["frontal a.png", "lateral gone.png"] });
    expect(listSkips(dataset)).toEqual(["t.csv line 4 (lost.png): image not found", "t.csv line 5: empty case cell"]);
  });

  test("an excluded view leaves the rest of its case", async () => {
    const dataset = await loadRows([HEADER, "1,a.png,normal,PA,p", "1,b.png,normal,LL,p"], {
      ...SPEC,
      exclude: "b.png",
    });
    expect(getImageNames(dataset)).toEqual({ 1: ["frontal a.png"] });
  });

  test("a casePattern that matches nothing is an error", async () => {
    await expect(loadRows(["image,label", "a.png,normal"], { casePattern: "study\\d+" })).rejects.toThrow(
      "such as a.png",
    );
  });
});

describe("imageColumns", () => {
  const SPEC = { imageColumns: { frontal: "pa", prior: "Old PA" } };

  test("an empty cell or a missing file gives a path that does not exist", async () => {
    const rows = ["old_pa,pa,label", "b,a,normal", ",c.png,pneumonia", "gone.png,d.png,normal", ",,normal"];
    const dataset = await loadRows(rows, SPEC);
    expect(getImageNames(dataset)).toEqual({
      "a.png": ["frontal a.png", "prior b.png"],
      "c.png": ["frontal c.png", "prior (empty cell in column oldpa)"],
      "d.png": ["frontal d.png", "prior gone.png"],
    });
    expect(dataset.cases.map(({ images }) => existsSync(images.prior.path))).toEqual([true, false, false]);
    expect(listSkips(dataset)).toEqual(["t.csv line 5: no image name"]);
  });

  test("rows that share only their first image are different cases", async () => {
    const dataset = await loadRows(["pa,old_pa,label", "a.png,b.png,normal", "a.png,c.png,pneumonia"], SPEC);
    expect(labelsById(dataset)).toEqual({ "a.png + b.png": 0, "a.png + c.png": 1 });
  });

  test.each([
    [["pa,old,label", "a.png,b.png,normal"], 'has no column "Old PA"'],
    [["pa,old_pa,label", "a.png,gone.png,normal"], /"Old PA" of t.csv names no image in .*, such as "gone.png"/],
  ])("rejects %j", async (rows, message) => {
    await expect(loadRows(rows, SPEC)).rejects.toThrow(message);
  });
});

describe("fields and metadata", () => {
  const ROWS = ["Path,Patient ID,Reason,Age,No Finding,Pneumonia", 'a.png,7,"Cough, fever",61,,1', "b.png,8,,40,1,0"];

  test("only named columns are fields, and the other columns are metadata", async () => {
    const { cases } = await loadRows(ROWS, { fields: { indication: "reason" } });
    expect(cases.map(({ fields }) => fields)).toEqual([{ indication: "Cough, fever" }, { indication: "" }]);
    expect(cases[0].metadata).toEqual({ Reason: "Cough, fever", Age: "61", "No Finding": "" });
    expect((await loadRows(ROWS)).cases[0].fields).toEqual({});
  });

  test.each([
    ["pneumonia", "it holds labels"],
    ["No Finding", "it holds labels"],
    ["Path", "it holds image paths"],
    ["patient_id", "it holds patient ids"],
    ["History", 'has no column "History"'],
  ])("the column %s cannot be a field", async (column, message) => {
    await expect(loadRows(ROWS, { fields: { note: column } })).rejects.toThrow(message);
  });

  test("a field that was not decoded is an error", async () => {
    const root = createDirectoryWith(
      { "t.csv": Buffer.from("image,label,note\na.png,normal,Übelkeit", "latin1") },
      IMAGES,
    );
    await expect(load(root, { table: "t.csv", fields: { note: "note" } })).rejects.toThrow("not valid UTF-8 on line 2");
  });
});

describe("join", () => {
  const LABELS = ["study_id,label", "1,normal", "2,pneumonia", "3,normal"];
  const loadJoined = (text) => loadRows(LABELS, { join: "views.csv", caseColumn: "study_id" }, { "views.csv": text });

  test("repeats a row for each match on the shared id columns", async () => {
    const dataset = await loadJoined("Study ID;image;label\n1.0;a.png;x\n1;b.png;x\n2;c.png;x\n9;d.png;x");
    expect(getImageNames(dataset)).toEqual({ 1: ["image1 a.png", "image2 b.png"], 2: ["image c.png"] });
    expect(labelsById(dataset)).toEqual({ 1: 0, 2: 1 });
    expect(listSkips(dataset)).toEqual(["t.csv line 4: no image name"]);
  });

  test.each([
    ["exam_id,image\n1,a.png", "views.csv shares no id column"],
    ["study_id,image\ns1,a.png", 'Joining views.csv on "study_id" matches no row'],
    ["study_id,image\n1,a.png,PA", "views.csv line 2: more cells than the header"],
  ])("rejects %j", async (text, message) => {
    await expect(loadJoined(text)).rejects.toThrow(message);
  });
});

test.each([
  [{ fields: { description: "Report" } }, 'already have the variable "description"'],
  [{ fields: { "patient age": "Age" } }, 'Invalid name "patient age"'],
  [{ imageColumns: {} }, "at least one image"],
  [{ imageColumns: { frontal: "pa" }, caseColumn: "study" }, "not both"],
  [{ viewColumn: "view" }, "goes with caseColumn"],
  [{ casePattern: "(" }, "Invalid regular expression"],
])("the schema rejects %j", (spec, message) => {
  expect(DataSpec.safeParse({ table: "t.csv", ...spec }).error.issues[0].message).toContain(message);
});
