import { expect, test } from "vitest";
import { createDirectoryWith, labelsById, load, pneumonia, listSkips, createTask } from "./support";

const REST_IS_NORMAL = { other: "normal" };
const DISAGREEMENT = "rows disagree about the case's class";
const DOUBT = "another row for the case is uncertain or malformed";

function loadRows(rows, spec, forTask = pneumonia) {
  const root = createDirectoryWith({ "t.csv": ["image,label", ...rows].join("\n") }, ["a.png", "n.png", "p.png"]);
  return load(root, { table: "t.csv", ...spec }, forTask);
}

/** Returns the class name of an image that has one row for each of `cells`, or else its first skip reason. */
async function classifyImage(cells, spec = REST_IS_NORMAL) {
  const rows = cells.map((cell) => `a.png,"${cell.replaceAll('"', '""')}"`);
  const dataset = await loadRows([...rows, "n.png,normal", "p.png,pneumonia"], spec);
  return pneumonia.classes[labelsById(dataset)["a.png"]] ?? dataset.skipped[0].reason;
}

test.each([
  "['infiltrates', 'pneumonia']",
  "['pneumonia', ' pleural effusion', '']",
  "['exclude', 'unchanged', 'pneumonia']",
  "['non axial articular degenerative changes', 'pneumonia']",
  "['atypical pneumonia']",
  '["Mass","Pneumonia"]',
  "{'mass', 'pneumonia'}",
  "('pneumonia',)",
  'c("mass", "pneumonia")',
  "Mass|Pneumonia",
  "Possible nodule|Pneumonia",
  "Mass; Pneumonia",
  "Mass, pneumonia",
  "Mass\nPneumonia",
  "Effusion and right lower lobe pneumonia",
  "Pneumonia/Viral/COVID-19",
  "Pneumonia (viral)",
  "Pneumonia, no effusion",
  "Pneumonia, normal heart size",
])("%j is diseased, with or without other: normal", async (cell) => {
  expect(await classifyImage([cell])).toBe("pneumonia");
  expect(await classifyImage([cell], {})).toBe("pneumonia");
});

test.each([
  "Pneumonia, ruled out",
  "Pneumonia; unlikely",
  "Pneumonia, r/o",
  "Pneumonia, no evidence",
  "Pneumonia, no longer seen",
  "Pneumonia, 0",
  "Pneumonia|uncertain",
  "Pneumonia (resolved)",
  "Pneumonia?",
  "Pneumonia vs atelectasis",
  "Pneumonie, ausgeschlossen",
  "['pneumonia', 'ruled out']",
  "['mass', 'possible pneumonia']",
  "{'pneumonia': False, 'mass': True}",
  "r/o pneumonia",
  "No pneumonia",
  "non-pneumonia",
  "No effusion, pneumonia, edema",
  "Not normal",
])("%j is skipped as negated or uncertain", async (cell) => {
  expect(await classifyImage([cell])).toBe("label is negated or uncertain");
});

test.each([
  "Bronchopneumonia",
  "Pnuemonia",
  "Mass Pneumonia",
  "{'pneumonia': 1}",
  "['mass', 'pneumonia",
  "Normal, early pneumonia",
])("%j does not become normal", async (cell) => {
  expect(await classifyImage([cell])).toBe("label has a class's name among other words");
});

test.each([
  ["['scoliosis', 'pneumothorax']", "normal"],
  ["Mass, no effusion", "normal"],
  ["['normal']", "normal"],
  ["['normal', 'pneumonia']", "labels of two classes"],
  ["[]", "blank label"],
  ["['']", "blank label"],
  ["['unknown']", "uncertain label (unknown)"],
])("%j gives %j", async (cell, expected) => {
  expect(await classifyImage([cell])).toBe(expected);
});

test("a skipped mention is quoted, and labels can give it a class", async () => {
  const rows = ["a.png,No Lung Opacity / Not Normal", "n.png,Normal", "p.png,Lung Opacity"];
  const skipping = await loadRows(rows, { ...REST_IS_NORMAL, labels: { pneumonia: "Lung Opacity" } });
  expect(listSkips(skipping)).toEqual(['t.csv line 2 ("No Lung Opacity / Not Normal"): label is negated or uncertain']);
  const labels = { normal: ["Normal", "No Lung Opacity / Not Normal"], pneumonia: "Lung Opacity" };
  expect(labelsById(await loadRows(rows, { labels }))).toEqual({ "a.png": 0, "n.png": 0, "p.png": 1 });
});

test("a stated label in list notation also matches inside longer lists", async () => {
  const rows = [`a.png,"['mass', 'pneumonia']"`, "p.png,['pneumonia']"];
  const dataset = await loadRows(rows, { ...REST_IS_NORMAL, labels: { pneumonia: "['pneumonia']" } });
  expect(labelsById(dataset)).toEqual({ "a.png": 1, "p.png": 1 });
});

test("stated labels exclude subtypes, which still do not become normal", async () => {
  const rows = ["a.png,Bacterial Pneumonia", "p.png,Viral Pneumonia"];
  const dataset = await loadRows(rows, { ...REST_IS_NORMAL, labels: { pneumonia: "Viral Pneumonia" } });
  expect(labelsById(dataset)).toEqual({ "p.png": 1 });
});

test("an indicator vector is not read as a list of labels", async () => {
  const loading = loadRows(['a.png,"[1, 0, 0]"', 'p.png,"[0, 0, 1]"'], { ...REST_IS_NORMAL, labels: { pneumonia: 1 } });
  await expect(loading).rejects.toThrow('no label is known to mean "pneumonia"');
});

test.each([
  [["Mass", "Pneumonia", "Edema"], REST_IS_NORMAL, "pneumonia"],
  [["Mass", "Pneumonia"], {}, "pneumonia"],
  [["", "Pneumonia"], { blank: "normal" }, "pneumonia"],
  [["Pneumonia", "uncertain"], {}, "pneumonia"],
  [["Mass", "Edema"], REST_IS_NORMAL, "normal"],
  [["No Finding", "Pneumonia"], REST_IS_NORMAL, DISAGREEMENT],
  [["Healthy", "Pneumonia"], REST_IS_NORMAL, DISAGREEMENT],
  [["Pneumonia", "Pneumonia, ruled out"], REST_IS_NORMAL, DISAGREEMENT],
  [["Mass", "Possible pneumonia"], REST_IS_NORMAL, DISAGREEMENT],
  [["Mass", "Bronchopneumonia"], REST_IS_NORMAL, DOUBT],
  [["Mass", "uncertain"], REST_IS_NORMAL, DOUBT],
])("rows %j of one image with %j give %j", async (cells, spec, expected) => {
  expect(await classifyImage(cells, spec)).toBe(expected);
});

test("the further rows of a case count as repeats", async () => {
  const dataset = await loadRows(["a.png,Mass", "n.png,normal", "a.png,Pneumonia"], {});
  expect(listSkips(dataset)).toEqual(["t.csv line 4: repeats an earlier row's image"]);
});

test("0 and 1 for one image contradict each other even if 0 is normal only through other", async () => {
  const dataset = await loadRows(["a.png,0", "a.png,1", "p.png,1"], { ...REST_IS_NORMAL, labels: { pneumonia: 1 } });
  expect(labelsById(dataset)).toEqual({ "p.png": 1 });
});

test.each([
  ["a malformed row", "a.png,Edema,Pneumonia"],
  ["a merged image cell", ",Pneumonia"],
])("an image whose disease is in %s does not become normal", async (_, row) => {
  expect(labelsById(await loadRows(["a.png,Mass", row, "p.png,Pneumonia"], REST_IS_NORMAL))).toEqual({ "p.png": 1 });
});

test("where every other label is the disease, a finding contradicts normal", async () => {
  const rows = ["a.png,No Finding|Mass", "n.png,No Finding", "n.png,Mass", "p.png,Mass"];
  const dataset = await loadRows(rows, { other: "abnormal" }, createTask(["normal", "abnormal"]));
  expect(labelsById(dataset)).toEqual({ "p.png": 1 });
});
