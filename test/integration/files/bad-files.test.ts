import { appendFileSync, readdirSync, readFileSync, truncateSync, writeFileSync } from "node:fs";
import path from "node:path";
import { deflateSync, gzipSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { StudyFile } from "../../../src/core/study";
import { getAssetPath } from "../../../src/engine/assets";
import { listArrays, readRows } from "../../../src/engine/datasets/npy";
import { readNpzImage } from "../../../src/engine/datasets/npz";
import { readUserFile } from "../../../src/engine/files/text";
import { checkYaml } from "../../../src/engine/files/yaml";
import { BOX_FORMAT, parseVerdict } from "../../../src/engine/pipeline/verdict";
import { checkTask } from "../../../src/engine/prompts/library";
import { checkPrompt } from "../../../src/engine/prompts/prompt";
import { compilePrompt } from "../../../src/engine/prompts/render";
import { Calls } from "../../../src/engine/store/calls";
import { createValues, getDefaultStage, library, task } from "../../support/prompts";
import { checkPromptFile } from "../../../src/engine/prompts/file-support";
import { createDirectoryWith, load, encodeNpy, encodeNpz } from "../../unit/datasets/support";
import { createImageFixture } from "../../unit/images/support";
import { createDicomFile, createGreyImage, createNiftiFile } from "../../unit/images/writers";

fc.configureGlobal({ seed: 9, numRuns: 300 });
const writeTemporaryFile = (content, name = "set.npz") => path.join(createDirectoryWith({ [name]: content }), name);

/** The bytes with a few runs of them replaced, by noise or by one of `words`. */
function corruptBytes(bytes, words = ["\0"]) {
  const insert = fc.oneof(fc.uint8Array({ maxLength: 2 }), fc.constantFrom(...words.map((word) => Buffer.from(word))));
  const edits = fc.array(fc.noBias(fc.tuple(fc.nat(bytes.length), fc.nat(2), insert)), { minLength: 1, maxLength: 3 });
  return edits.map((list) =>
    list.reduce(
      (rest, [index, length, added]) => Buffer.concat([rest.subarray(0, index), added, rest.subarray(index + length)]),
      Buffer.from(bytes),
    ),
  );
}

test("labels of any type, byte order and layout are read as NumPy wrote them", async () => {
  const writers = { i1: "setInt8", u2: "setUint16", i4: "setInt32", i8: "setBigInt64", f8: "setFloat64" };
  const rows = fc.array(fc.array(fc.nat(127), { minLength: 3, maxLength: 3 }), { minLength: 1 });
  const file = writeTemporaryFile("");
  const types = fc.constantFrom(...Object.keys(writers));
  const property = fc.asyncProperty(rows, types, fc.boolean(), fc.boolean(), async (rows, type, little, fortran) => {
    const values = fortran ? [0, 1, 2].flatMap((column) => rows.map((row) => row[column])) : rows.flat();
    const view = new DataView(new ArrayBuffer(values.length * type[1]));
    values.forEach((value, index) =>
      view[writers[type]](index * type[1], type === "i8" ? BigInt(value) : value, little),
    );
    const labels = encodeNpy([rows.length, 3], view, (little ? "<" : ">") + type, fortran ? "True" : "False");
    writeFileSync(file, encodeNpz({ labels }));
    expect(await readRows((await listArrays(file)).get("labels"))).toEqual(rows);
  });
  await fc.assert(property, { numRuns: 60 });
});

test("a damaged array or archive gives its images or a refusal", async () => {
  const arrays = { test_images: encodeNpy([2, 1, 2], [1, 2, 3, 4]), test_labels: encodeNpy([2, 1], [0, 1]) };
  const words = ["0", "-1", "99999999999", ",", "(", ")", "'", "True"];
  const archives = fc.oneof(
    ...[0, 1].map((level) => corruptBytes(encodeNpz(arrays, level))),
    ...Object.entries(arrays).map(([name, bytes]) =>
      corruptBytes(bytes, words).map((it) => encodeNpz({ ...arrays, [name]: it })),
    ),
  );
  const root = createDirectoryWith();
  let count = 0;
  await fc.assert(
    fc.asyncProperty(archives, async (bytes) => {
      const file = path.join(root, `${count++}.npz`);
      writeFileSync(file, bytes);
      try {
        await load(root, { npz: file, labels: { normal: 0, pneumonia: 1 } });
        const { width, height, channels, data } = await readNpzImage(file, "test_images", 1);
        expect(data).toHaveLength(width * height * channels);
      } catch (error) {
        expect(error).toMatchObject({ name: "UserError", code: "badData" });
      }
    }),
  );
});

test("a damaged prompt renders or has an error on a line, and so does a task or a study", async () => {
  const words = ["{{", "}}", "{{#if disease}}", "{{/if}}", "---\n", "\n", ": ", "[", "&a ", "*a", "? ", "!!set ", '"'];
  const corruptShippedFiles = (directory, suffix) =>
    readdirSync(getAssetPath(directory))
      .filter((name) => name.endsWith(suffix))
      .map((name) =>
        corruptBytes(readFileSync(getAssetPath(directory, name)), words).map((bytes) => [name, String(bytes)]),
      );
  const stagesByName = new Map(
    library
      .listNames("prompt")
      .map((name) => [`${name}.prompt`, checkPromptFile(library, name, library.readFile("prompt", name).text)]),
  );
  const files = fc.oneof(
    ...corruptShippedFiles("prompts", ".prompt"),
    ...corruptShippedFiles("prompts/tasks", ""),
    ...corruptShippedFiles("examples", ".yaml"),
  );
  const property = fc.asyncProperty(files, async ([name, text]) => {
    const { value, problems } = name.endsWith(".prompt")
      ? checkPrompt(name, text, stagesByName.get(name).stage, stagesByName.get(name).task)
      : name.endsWith(".task.yaml")
        ? checkTask(name, text)
        : checkYaml(text, StudyFile);
    expect(problems.some(({ severity, line }) => severity === "error" && line >= 1)).toBe(value === undefined);
    if (value?.body) await (await compilePrompt(value))(createValues("Clear."));
  });
  await fc.assert(property, { numRuns: 1500 });
});

test("damage to a log costs only the lines that it touches", () => {
  const record = (key) => ({ key, at: 1, stage: "describe", model: "m", seed: 0, finish: "stop", text: `é ${key}` });
  const lines = [..."abcde"].map((key) => JSON.stringify(record(key)));
  const file = writeTemporaryFile("", "calls.x.jsonl");
  fc.assert(
    fc.property(corruptBytes(Buffer.from(`${lines.join("\n")}\n`), ["\n", "\0", "null\n", "[["]), (bytes) => {
      writeFileSync(file, bytes);
      const calls = new Calls(path.dirname(file));
      const whole = String(bytes).split("\n").slice(0, -1);
      for (const key of "abcde")
        if (whole.includes(JSON.stringify(record(key)))) expect(calls.get(key)).toEqual(record(key));
    }),
  );
});

test("a log's line past the limit is passed over", () => {
  const record = { key: "k", at: 1, stage: "describe", model: "m", seed: 0, finish: "stop", text: "kept" };
  const file = writeTemporaryFile("", "calls.x.jsonl");
  truncateSync(file, 130 << 20);
  appendFileSync(file, `\n${JSON.stringify(record)}\n`);
  expect(new Calls(path.dirname(file)).get("k")).toEqual(record);
});

test.each(["\\boxed{", "\\boxed ", "{", " ", "<think></think>", "1"])(
  "a megabyte of %j is read to its end",
  (piece) => {
    const text = `${piece.repeat(1e6 / piece.length)} \\boxed{0}`;
    expect(parseVerdict({ text, finish: "stop" }, task.classes).vote).toBe(0);
    expect(BOX_FORMAT.findDecisionOffset(text)).toBe(text.length - 2);
  },
);

const nestBlocks = (depth) => `${"{{#if disease}}".repeat(depth)}{{description}}${"{{/if}}".repeat(depth)}`;
const withFrontMatter = (yaml) => `---\n${yaml}\n---\n{{description}}`;

test.each([
  ["blocks at the limit", nestBlocks(20), undefined],
  ["blocks past it", nestBlocks(21), /limit of 20\./],
  ["ten thousand blocks", nestBlocks(10_000), /limit of 2000 tokens/],
  ["nested parentheses", `{{#if ${"(a ".repeat(80_000)}}}`, /limit of 2000 tokens/],
  ["nested brackets", withFrontMatter(`a: ${"[".repeat(200_000)}`), /limit of 32/],
  ["nested lists", withFrontMatter("- ".repeat(100_000)), /limit of 32/],
  [
    "many keys",
    withFrontMatter(Array.from({ length: 30_000 }, (_, key) => `k${key}:`).join("\n")),
    /limit of 20000 tokens/,
  ],
  ["a value inside itself", withFrontMatter("model: &a [*a]"), /inside the value/],
  [
    "aliases that multiply",
    withFrontMatter(
      [..."bcdefghij"].reduce(
        (all, to, index) => `${all}\n${to}: &${index + 1} [${`*${index}, `.repeat(9)}]`,
        "a: &0 x",
      ),
    ),
    /alias count/,
  ],
])("a prompt of %s", (_, text, message) => {
  const { problems } = checkPrompt("diagnose", text, getDefaultStage("diagnose"), task);
  expect(problems.map(({ message }) => message)).toEqual(message ? [expect.stringMatching(message)] : []);
});

test("a prompt, task or study file that is too long, or has no end, is not read", () => {
  expect(readUserFile(writeTemporaryFile("x".repeat(256 * 1024)))).toHaveLength(256 * 1024);
  expect(() => readUserFile(writeTemporaryFile("x".repeat(256 * 1024 + 1)))).toThrow(/limit of 256 kB/);
  expect(() => readUserFile(createDirectoryWith())).toThrow(/not a regular file/);
  if (process.platform !== "win32") expect(() => readUserFile("/dev/zero")).toThrow(/not a regular file/);
});

test.each([
  ["samples: 1025", /1024/],
  [`arms: { ${Array.from({ length: 33 }, (_, arm) => `a${arm}: {}`)} }`, /at most 32 arms/],
  ["view: { size: 4097 }", /4096/],
])("a study past a limit is refused (%#)", (yaml, message) => {
  expect(checkYaml(`data: { folder: x }\ntask: a\n${yaml}`, StudyFile).problems[0].message).toMatch(message);
});

const one = { test_images: encodeNpy([1, 1, 1], [0]), test_labels: encodeNpy([1], [0]) };

test.each([
  [{ test_labels: encodeNpy([4e9, 0], []) }, /shape \(4000000000, 0\)/],
  [{ test_labels: encodeNpy([2_000_001], []) }, /limit of 2000000 rows/],
  [{ test_labels: encodeNpy([1, 40_000_001], []) }, /40000000 labels/],
  [{ test_labels: encodeNpy([-1], [0]) }, /header of test_labels is damaged/],
  [{ test_images: encodeNpy([1, 10_001, 10_000], []) }, /100 megapixels/],
  [Object.fromEntries(Array.from({ length: 999 }, (_, index) => [index, one.test_labels])), /limit of 1000 arrays/],
])("an archive past a limit is refused by its headers (%#)", async (arrays, message) => {
  const error = await load(createDirectoryWith({ "set.npz": encodeNpz({ ...one, ...arrays }, 0) }), {
    npz: "set.npz",
  }).catch((e) => e);
  expect(`${error.message} ${error.remedy}`).toMatch(message);
});

function createOversizedPng() {
  const encodeChunk = (body) => {
    const bytes = Buffer.concat([Buffer.alloc(4), body, Buffer.alloc(4)]);
    bytes.writeUInt32BE(body.length - 4);
    // gzip ends with the same checksum, and then the length.
    bytes.writeUInt32BE(gzipSync(body).subarray(-8).readUInt32LE(), body.length + 4);
    return bytes;
  };
  const header = Buffer.from("IHDR\0\0\x27\x11\0\0\x27\x10\x08\0\0\0\0", "latin1");
  const bodies = [header, Buffer.concat([Buffer.from("IDAT"), deflateSync(Buffer.alloc(9))]), Buffer.from("IEND")];
  return Buffer.concat([Buffer.from("\x89PNG\r\n\x1a\n", "latin1"), ...bodies.map(encodeChunk)]);
}

const { renderPixels, writeTestFile } = createImageFixture();

test.each([
  ["PNG", createOversizedPng(), /100 megapixels/],
  ["DICOM", createDicomFile(createGreyImage(10_001, 10_000, Uint8Array.of(0, 0))), /100 megapixels/],
  ["NIfTI slice", createNiftiFile([10_001, 10_000, 1], new Int16Array(1)), /100 megapixels/],
  ["NIfTI volume", createNiftiFile([1024, 1024, 1024], new Int16Array(1)), /2000 MiB/],
])("a %s past a limit is refused by its header", async (_, bytes, message) => {
  await expect(renderPixels(bytes)).rejects.toThrow(message);
});

test.skipIf(process.platform === "win32")("an image or a table past its size is refused unread", async () => {
  const [image, table] = [writeTestFile(createOversizedPng()), writeTemporaryFile("", "labels.csv")];
  truncateSync(image, 2000 * 2 ** 20 + 1);
  truncateSync(table, 256 * 2 ** 20 + 1);
  await expect(renderPixels(image)).rejects.toThrow(/limit of 2000 MiB/);
  await expect(load(path.dirname(table), { table })).rejects.toThrow(/larger than 256 MB/);
});
