import { expect, test } from "vitest";
import { addBaselines } from "../../../../src/engine/datasets/questions/baselines";
import { createDirectoryWith, listSkips, encodeXlsx } from "../support";
import { load } from "./fixtures";
import pickles from "./pickles.json";

const IMAGES = ["a.png", "b.png", "c.png"];
const loadContent = (content, spec = {}, images = IMAGES) =>
  load(createDirectoryWith({ questions: content }, images), { vqa: "questions", ...spec });
const summarizeQuestions = (questions) =>
  questions.map(({ image, question, answers, closed }) => [image, question, answers.join("|"), closed]);
const listImages = (questions) => new Set(questions.map(({ image }) => image));

test.each(["2", "3", "4", "5"])("PathVQA's pickles in protocol %s", async (protocol) => {
  const set = await loadContent(Buffer.from(pickles[protocol], "base64"), {}, ["images/test/test_0001.jpg"]);
  expect(summarizeQuestions(set.test)).toEqual([
    ["test_0001", "Is it 5 µm?", "yes", true],
    ["test_0001", "What?", "skin", false],
  ]);
  expect(listSkips(set)).toEqual(['questions record 3: missing or malformed "answer"']);
});

test("VQA-Med's training lines, alternatives and optional parts", async () => {
  const set = await loadContent("synpic1|what?|ct (with iv)#cta\r\nsynpic1|oops\r\nsynpic1|is it ct?|no\r\n", {}, [
    "synpic1.jpg",
  ]);
  expect(summarizeQuestions(set.test)).toEqual([
    ["synpic1", "what?", "ct (with iv)|ct|cta", false],
    ["synpic1", "is it ct?", "no", true],
  ]);
  expect(listSkips(set)).toEqual(["questions line 2: not 3 fields"]);
});

test.each([
  ["commas", "image,question,answer\na.png,Is it a CT?,yes\nb.png,Where?,lung"],
  [
    "a title, semicolons and a BOM",
    "\uFEFFMy set\r\n\r\nAnswer;File Name;Question\r\nyes;A;Is it  a CT?\r\nlung;b.png;Where?",
  ],
  ["truth values", "image\tquestion\tanswer\na.png\tIs it a CT?\tTRUE\nb.png\tWhere?\tlung"],
  [
    "a type column of categories",
    "image,type,question,answer\na.png,modality,Is it a CT?,yes\nb.png,organ,Where?,lung",
  ],
  [
    "stated columns",
    "Bild,Frage,Antwort\na.png,Is it a CT?,yes\nb.png,Where?,lung",
    { imageColumn: "Bild", questionColumn: "Frage", answerColumn: "Antwort" },
  ],
])("a table with %s", async (_, text, spec = {}) => {
  expect(summarizeQuestions((await loadContent(text, spec)).test)).toEqual([
    ["a.png", "Is it a CT?", "yes", true],
    ["b.png", "Where?", "lung", false],
  ]);
});

test("a workbook", async () => {
  const book = encodeXlsx({
    Notes: [["About"]],
    Questions: [
      ["image", "question", "answer"],
      ["a.png", "How many?", 2],
    ],
  });
  expect(
    summarizeQuestions((await load(createDirectoryWith({ "q.xlsx": book }, IMAGES), { vqa: "q.xlsx" })).test),
  ).toEqual([["a.png", "How many?", "2", false]]);
});

test("a table's optional columns, and the rows that cannot be used", async () => {
  const set = await loadContent(
    [
      "id,image,question,answer,options,type,organ,split",
      "7,a.png,Which side?,B,left|right,,Chest,test",
      `8,a.png,Which?,CT,"['MRI', 'CT']",closed,chest,Test`,
      "8,b.png,What?,cyst|a cystic mass,,open,,train",
      "10,c.png,What?,cyst,,,,val",
      "11,a.png,Which side?,both,left|right,,,test",
      "12,a.png,What?,cyst,,,,later",
      "13,z.png,What?,cyst,,,,test",
      "14,a.png,What, exactly?,cyst,,,,test",
      "15,a.png,What?,,,,,test",
    ].join("\n"),
  );
  expect(set.test).toMatchObject([
    { id: "7", answers: ["right"], options: ["left", "right"], closed: true, organ: "Chest" },
    { id: "a.png#1", answers: ["CT"], options: ["MRI", "CT"], organ: "Chest" },
  ]);
  expect(set.train).toMatchObject([{ id: "b.png#1", answers: ["cyst", "a cystic mass"], closed: false, organ: null }]);
  expect(set.validation).toMatchObject([{ id: "10" }]);
  expect(listSkips(set)).toEqual([
    "questions line 6: answer is not among the options",
    "questions line 7: split is not train, validation or test",
    "questions line 9: more cells than the header",
    "questions line 10: no answer",
    "questions line 8 (z.png): image not found",
  ]);
});

test("answers and options may be list literals", async () => {
  const rows = [`a.png,What?,"['cyst', 'a cystic mass']",`, 'a.png,How many?,2,"[1, 2, 3]"', "a.png,Where?,(left),"];
  const set = await loadContent(["image,question,answer,options", ...rows].join("\n"));
  expect(set.test).toMatchObject([
    { answers: ["cyst", "a cystic mass"] },
    { answers: ["2"], options: ["1", "2", "3"] },
    { answers: ["(left)"] },
  ]);
});

test("files that number and name alike keep their questions and images apart", async () => {
  const table = "id,image,question,answer\n1,1.png,What?,cyst\n2,2.png,What?,mass";
  const images = { "test/1.png": "one", "test/2.png": "two", "train/1.png": "six", "train/2.png": "two" };
  const set = await load(createDirectoryWith({ "test/q.csv": table, "train/q.csv": table, ...images }), {
    vqa: "test/q.csv",
    train: "train/q.csv",
  });
  const training = [...set.train, ...set.validation];
  expect([set.train.length, set.validation.length]).toEqual([1, 1]);
  expect([...set.test, ...training].map(({ id }) => id).sort()).toEqual(["test/1", "test/2", "train/1", "train/2"]);
  expect(addBaselines(set.test, training).map(({ seen }) => seen)).toEqual([false, true]);
});

test("test questions never become training questions", async () => {
  const table = "image,question,answer,split\na.png,What?,cyst,test\nb.png,What?,mass,train";
  const set = await loadContent(table, { train: "questions" });
  expect([set.test, set.train, set.validation].map((part) => [...listImages(part)])).toEqual([
    ["a.png"],
    ["b.png"],
    [],
  ]);
});

test.each([
  ['[{"image_name": "a.png",', {}, /cannot be read as JSON/],
  ['[{"image": "a.png"}]', {}, /not a list of VQA-RAD, SLAKE or PathVQA records/],
  [
    '[null, {"image_name": "a.png", "phrase_type": "test_para"}]',
    {},
    /1 × not a record and 1 × missing or malformed "qid". See questions record 1/,
  ],
  [Buffer.from(pickles.object, "base64"), {}, /holds a collections.Counter/],
  [Buffer.from(pickles[4], "base64").subarray(0, 40), {}, /cannot be read as pickle/],
  ["", {}, /has no rows/],
  ["image,label\na.png,normal", {}, /no column that is clearly the question/],
  ["image,question,Antwort\na.png,What?,cyst", {}, /no column that is clearly the answer/],
  ["image,question,answer\nz.png,What?,cyst", {}, /1 × image not found. See questions line 2 \(z.png\)/],
  ["image,question,answer\na.png,What?,cyst", { questions: "closed" }, /no usable closed test question/],
  ["image,question,answer\na.png,What?,cyst", { validation: "questions" }, /named for both "vqa:" and "validation:"/],
  ["image,question,answer\na.png,What?,cyst", { images: "nowhere" }, /nowhere does not exist/],
])("bad input %#", async (content, spec, message) => {
  await expect(loadContent(content, spec)).rejects.toMatchObject({
    name: "UserError",
    message: expect.stringMatching(message),
  });
});
