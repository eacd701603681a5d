import path from "node:path";
import { gzipSync } from "node:zlib";
import { expect, test } from "vitest";
import { readUserFile } from "../../../src/engine/files/text";
import { load as loadQuestions } from "./questions/fixtures";
import { createDirectoryWith, labelsById, load, encodeXlsx } from "./support";

const IMAGES = ["a.png", "Röntgen_1.jpeg"];
const TABLE = "image,label\r\na.png,normal\r\nRöntgen_1.jpeg,pneumonia\r\n";
const encodeWindows1252 = (text) => Buffer.from(text, "latin1");
const encodeUtf16 = (text) => Buffer.from(`\uFEFF${text}`, "utf16le");
const loadFile = (name, content, spec = {}) =>
  load(createDirectoryWith({ [name]: content }, IMAGES), { table: name, ...spec });

test.each([
  ["gzipped.csv.gz", gzipSync(TABLE)],
  ["gzipped.csv", gzipSync(TABLE)],
  ["decompressed.csv.gz", TABLE],
  ["workbook.xlsx.gz", gzipSync(encodeXlsx({ Labels: TABLE.split("\r\n", 3).map((line) => line.split(",")) }))],
  ["utf-16le.csv", encodeUtf16(TABLE)],
  ["utf-16be.csv", encodeUtf16(TABLE).swap16()],
  ["declares-a-charset.csv", `<meta charset=windows-1252>\n${TABLE}`],
])("%s loads", async (name, content) => {
  expect(labelsById(await loadFile(name, content))).toEqual({ "a.png": 0, "Röntgen_1.jpeg": 1 });
});

test.each([
  ["truncated.csv.gz", gzipSync(TABLE).subarray(0, 30), "cannot be decompressed as gzip"],
  ["labels.csv.zip", "PK", "is a compressed archive"],
  ["windows.csv", encodeWindows1252(TABLE), /not valid UTF-8 on line 3.*Windows-1252/],
  ["label.csv", encodeWindows1252("image,label\na.png,unauffällig"), /line 2.*Windows-1252/],
  ["header.csv", encodeWindows1252("Röntgenbild,label\na.png,normal"), /line 1.*Windows-1252/],
])("%s is rejected", async (name, content, message) => {
  await expect(loadFile(name, content)).rejects.toThrow(message);
});

test.each([
  ["Windows-1252 in an unused column", encodeWindows1252("image,label,Größe\na.png,normal,groß")],
  ["ASCII as UTF-16 without a byte order mark", Buffer.from("image,label\r\na.png,normal", "utf16le")],
])("%s loads", async (_, content) => {
  expect(labelsById(await loadFile("t.csv", content))).toEqual({ "a.png": 0 });
});

test.each([
  ["a table", "image,question,answer\na.png,Größe?,yes"],
  ["VQA-Med", "synpic1|Größe?|yes"],
  [
    "JSON",
    JSON.stringify([
      { qid: 1, img_name: "a.png", question: "Größe?", answer: "yes", answer_type: "CLOSED", q_lang: "en" },
    ]),
  ],
])("questions in %s are decoded like labels", async (_, text) => {
  const loadContent = (content) =>
    loadQuestions(createDirectoryWith({ q: content }, ["a.png", "synpic1.jpg"]), { vqa: "q" });
  expect((await loadContent(gzipSync(encodeUtf16(text)))).test).toMatchObject([{ question: "Größe?" }]);
  await expect(loadContent(encodeWindows1252(text))).rejects.toThrow("Windows-1252");
});

test("a prompt, task or study file is decoded like a table", () => {
  const text = "# notes\nimage: Röntgenbild";
  const root = createDirectoryWith({
    utf16: encodeUtf16(text),
    windows: encodeWindows1252(text),
    replacement: "\uFFFD",
  });
  expect(readUserFile(path.join(root, "utf16"))).toBe(text);
  expect(readUserFile(path.join(root, "replacement"))).toBe("\uFFFD");
  expect(() => readUserFile(path.join(root, "windows"))).toThrow(/line 2.*Windows-1252/);
});
