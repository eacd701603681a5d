import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { createCaseFinder } from "../../../src/engine/datasets/case-finder";
import { joinComparators } from "../../../src/engine/datasets/comparators";
import { createWorkspace } from "../../support/workspace";

const PNEUMONIA = { kind: "classification", name: "pneumonia", classes: ["normal", "pneumonia"], positive: 1 };
const GRADES = {
  kind: "ordinal",
  name: "grades",
  classes: ["none", "mild", "severe"],
  positive: null,
  positives: [1, 2],
};

const createCase = (id, files = [id]) => ({
  id,
  images: Object.fromEntries(files.map((file, index) => [`image${index}`, { kind: "file", path: `/data/${file}` }])),
});

async function joinTable(text, { source = "scores", task = PNEUMONIA, cases, ...spec } = {}) {
  const workspace = createWorkspace({ "t.csv": text });
  onTestFinished(workspace.remove);
  const set = { task, cases: cases ?? ["p1/a.png", "p2/b.dcm", "p3/17.png"].map((id) => createCase(id)), skipped: [] };
  await joinComparators([{ name: "x", source, spec: { table: "t.csv", ...spec } }], [set], workspace.root);
  const values = set.cases.map(({ comparators }) => comparators[0]);
  return { values, scores: values.map((each) => each && each[1]), skipped: set.skipped };
}

test.each([
  "image,score\np1/a.png,0.1\np2/b.dcm,0.25\np3/17.png,-3",
  "Results\n\nFile;Probability\nA.JPG;0,1\nb;25%\n17.0;−3",
  "path,score\nC:\\gpu\\P1\\a.png,1e-1\nC:\\gpu\\p2\\b.png,.25\nC:\\gpu\\p3\\17.png,-3",
  ",id,file,score\n17,1,a,0.1\n18,2,b,0.25\n19,3,17,-3",
  ",exam,score\n17,a,0.1\n18,b,0.25\n19,17,-3",
])("joins %j", async (text) => {
  expect(await joinTable(text)).toMatchObject({ scores: [0.1, 0.25, -3], skipped: [] });
});

test("a row that names no case, or several, is listed and joins none", async () => {
  const cases = ["p1/view.png", "p2/view.png", "p3/other.png"].map((id) => createCase(id));
  const { scores, skipped } = await joinTable(
    "image,score\np1/view.png,1\nview.png,2\np9/other.png,3\np2/view.png,NA",
    { cases },
  );
  expect(scores).toEqual([1, null, null]);
  expect(skipped).toEqual([
    { where: "t.csv line 3 (view.png)", reason: "comparator x: row matches several cases" },
    { where: "t.csv line 4 (p9/other.png)", reason: "comparator x: row matches no case" },
  ]);
});

test("a case with several images is joined by its id, or gets the mean of its images' scores", async () => {
  const cases = [createCase("s1", ["pa1.png", "lat1.png"]), createCase("s2", ["pa2.png", "lat2.png"])];
  expect((await joinTable("id,score\npa1,0.5\nlat1,1\nS2,0.2", { cases })).scores).toEqual([0.75, 0.2]);
});

test("decisions are class names, yes or no, or the stated labels", async () => {
  const source = "decisions";
  expect((await joinTable("image,decision\na,Pneumonia\nb,no\n17,?", { source })).scores).toEqual([1, 0, null]);
  const labels = { normal: [1, 2], pneumonia: [4, 5] };
  expect((await joinTable("image,r\na,1\nb,5\n17,", { source, column: "r", labels })).scores).toEqual([0, 1, null]);
  expect((await joinTable("image,decision\na,2", { source, task: GRADES })).values[0]).toEqual([0, 0, 1]);
});

test("several classes or findings have a column each", async () => {
  const task = { kind: "multilabel", classes: ["edema", "pleural effusion"], positive: null };
  expect((await joinTable("image,Effusion,Edema\na,0.2,0.7\nb,,0.1", { task })).values).toEqual([
    [0.7, 0.2],
    [0.1, NaN],
    null,
  ]);
  await expect(joinTable("image,score\na,1", { task })).rejects.toThrow(
    "one column of scores for each of the task's 2 findings",
  );
});

test.each([
  ["image,score\na,high", {}, 't.csv line 2, column "score": expected a number, got "high"'],
  ["image,score\na,0.1\na.png,0.2", {}, "t.csv line 2 and t.csv line 3 give different scores"],
  ["image,score\nz,0.1", {}, 'no value for any case. Its column "image" begins with "z"'],
  ["image,p\na,0.1", {}, "no column that is clearly the scores"],
  ["image,p\na,0.1", { column: "q" }, 'has no column "q"'],
  ["image,decision\na,3", { source: "decisions" }, 'expected one of the classes "normal" and "pneumonia", got "3"'],
])("rejects %j", async (text, options, message) => {
  await expect(joinTable(text, options)).rejects.toThrow(message);
});

test("a case's own id finds it, whatever the other ids are", () => {
  const segment = fc.constantFrom("a", "A", "b", "1", "1.0", "a.png", "a.jpg");
  const ids = fc.uniqueArray(fc.array(segment, { minLength: 1, maxLength: 3 }).map((parts) => parts.join("/")));
  const property = fc.property(ids, (each) => {
    const cases = each.map((id) => createCase(id));
    const findCase = createCaseFinder(cases);
    for (const item of cases) expect(findCase(item.id, 0)).toBe(item);
  });
  fc.assert(property, { seed: 1 });
});
