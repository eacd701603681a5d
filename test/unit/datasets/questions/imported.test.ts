import path from "node:path";
import { expect, test } from "vitest";
import { findRationale, loadRationales } from "../../../../src/engine/datasets/questions/imported";
import { createDirectoryWith } from "../support";
import { createQuestion } from "./fixtures";

const createFileQuestion = (id, image, question) =>
  createQuestion(image, question, "yes", { id, source: { kind: "file", path: `/data/imgs/${image}` } });
const SET = {
  train: [createFileQuestion("1", "p1/source.jpg", "Is it a CT?")],
  validation: [createFileQuestion("2", "p2/source.jpg", "Is it a CT?")],
  test: [createFileQuestion("3", "x.jpg", "Where?"), createFileQuestion("4", "x.jpg", "Where?")],
};
const writeTable = (text) => path.join(createDirectoryWith({ "r.csv": text }), "r.csv");
const loadTexts = async (text) =>
  Object.fromEntries([...(await loadRationales(writeTable(text), SET))].map(([id, { rationale }]) => [id, rationale]));

test.each([
  ["ids", "qid;Rationale\n1.0;A\n3;B\n4;\n99;C", { 1: "A", 3: "B" }],
  [
    "images and questions",
    "image,question,rationale\np2/source,is it a ct,A\nx.jpg,Where?,B",
    { 2: "A", 3: "B", 4: "B" },
  ],
  [
    "paths from elsewhere",
    "image,question,rationale\nC:\\set\\p1\\source.jpg,Is it a CT?,A\np9/source.jpg,Is it a CT?,B",
    { 1: "A" },
  ],
  ["a row for each repeat of a question", "image,question,rationale\nx,Where?,A\nx,Where?,B", { 3: "A", 4: "B" }],
  ["ids of its own", "id,image,question,rationale\n1,p2/source.jpg,Is it a CT?,A", { 2: "A" }],
])("a table keyed by %s", async (_, text, expected) => expect(await loadTexts(text)).toEqual(expected));

test.each([
  ["id,rationale\n1,A\n1,B", /line 3: question "1" has another rationale on line 2/],
  ["image,question,rationale\nsource.jpg,Is it a CT?,A", /line 2: several images have this name/],
  ["id,rationale\n1,Bright, so CT", /line 2: more cells than the header/],
  ["id,rationale\n99,A", /no rationale for any of the questions/],
  ["question,rationale\nWhere?,A", /does not say which question/],
  ["id,text\n1,A", /no column of rationales/],
])("rejects %j", (text, message) => expect(loadTexts(text)).rejects.toThrow(message));

test("one typed question finds its row", async () => {
  const file = writeTable(
    'image,question,rationale,caption\np1/source.jpg,Where?,A,\np2/source.jpg,Where?,"Two\nlines",A film',
  );
  expect(await findRationale(file, "/data/p2/source.jpg", "where")).toEqual({
    rationale: "Two\nlines",
    caption: "A film",
  });
  expect(await findRationale(file, "/data/p1/source.jpg", "Where?")).toEqual({ rationale: "A", caption: null });
  await expect(findRationale(file, "/data/p3/source.jpg", "Where?")).rejects.toThrow(/no rationale for "Where\?"/);
});
