import { readFile, truncate, writeFile } from "node:fs/promises";
import path from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { Detr } from "../../../src/engine/specialist/model/detr";
import { getLearningRateFactor } from "../../../src/engine/specialist/model/optimiser";
import { TextModel } from "../../../src/engine/specialist/model/text";
import { readTensors, writeTensors } from "../../../src/engine/specialist/safetensors";
import { requireSource } from "../../../src/engine/specialist/sources";
import { createNoise, createTinyConfig } from "../../support/specialist";
import { createPathFactory } from "./support";

const createPath = createPathFactory();
const config = await createTinyConfig(createPath());
const loadTextModel = (config) => new TextModel(requireSource(config, "textModel"));
const model = loadTextModel(config);

test("the learning rate rises for a twentieth of the steps, then falls, and is never zero", () => {
  expect([1, 5, 53, 100].map((step) => getLearningRateFactor(step, 100))).toEqual([0.2, 1, 0.5, 1 / 96]);
  expect(getLearningRateFactor(1, 1)).toBe(1);
});

describe("the prompt", () => {
  const context = { question: "is there a", options: ["yes", "no"], caption: "left", rationale: "right" };
  const asked = "Question: is there a OPTIONS: - yes - no";

  test.each([
    [{}, `${asked} Caption: left Rationale: right Answer:`],
    [{ options: [], caption: null, rationale: "" }, "Question: is there a Answer:"],
    [{ rationale: "no ".repeat(1e6) }, `${asked} Caption: left Rationale: ${"no ".repeat(498)}Answer:`],
    [{ caption: "a ".repeat(600) }, `${asked} Caption: ${"a ".repeat(500)}Answer:`],
    [{ rationale: "</s> <pad>" }, `${asked} Caption: left Rationale: </s> <pad> Answer:`],
  ])("keeps the question and the cue, case %#", (changes, expected) => {
    const ids = model.encodePrompt({ ...context, ...changes });
    expect(model.decodeTokens(ids)).toBe(expected);
    expect(ids.indexOf(1)).toBe(ids.length - 1);
    expect(ids.length).toBeLessThanOrEqual(512);
  });

  test("refuses a question that cannot fit", () => {
    expect(() => model.encodePrompt({ ...context, question: "a ".repeat(600) })).toThrow("over 512 tokens");
  });
});

describe("unusable weights", () => {
  const editConfig = (changes) => async (directory) => {
    const file = path.join(directory, "config.json");
    await writeFile(file, JSON.stringify({ ...JSON.parse(await readFile(file, "utf8")), ...changes }));
  };
  const getWeightsFile = (directory) => path.join(directory, "model.safetensors");
  const setDtypeF16 = async (directory) =>
    writeFile(
      getWeightsFile(directory),
      (await readFile(getWeightsFile(directory), "latin1")).replace('"F32"', '"F16"'),
      "latin1",
    );

  test.each([
    [
      /model.safetensors cannot be used: it is truncated: it has 20000 bytes/,
      (directory) => truncate(getWeightsFile(directory), 20_000),
    ],
    [/it is not a safetensors file/, (directory) => writeFile(getWeightsFile(directory), "version https://git-lfs")],
    [/has dtype F16; expected F32 or BF16/, setDtypeF16],
    [/config.json cannot be used: model_type/, editConfig({ model_type: "bert" })],
    [/feed_forward_proj/, editConfig({ feed_forward_proj: "relu" })],
    [/it has no encoder.block.2/, editConfig({ num_layers: 3 })],
    [/wi_0.weight is 48 × 32, but config.json makes it 64 × 32/, editConfig({ d_ff: 64 })],
    [/tokenizer.json cannot be used/, (directory) => writeFile(path.join(directory, "tokenizer.json"), "{")],
  ])("are refused with %s", async (message, damage) => {
    const damaged = await createTinyConfig(createPath());
    await damage(damaged.textModel);
    const expectedError = expect.objectContaining({ name: "UserError", message: expect.stringMatching(message) });
    expect(() => loadTextModel(damaged).readWeights()).toThrow(expectedError);
  });

  test("a T5 is refused as the image model", () => {
    const source = requireSource({ ...config, imageModel: config.textModel }, "imageModel");
    expect(() => new Detr(source)).toThrow(/model_type.*detr/);
  });
});

test("tensors come back from a file as they were, and from a shortened file not at all", async () => {
  const shapes = fc.array(fc.array(fc.integer({ min: 1, max: 5 }), { maxLength: 3 }), { maxLength: 4 });
  const property = fc.asyncProperty(shapes, fc.string({ unit: "grapheme" }), fc.nat(), async (shapes, note, cut) => {
    const file = createPath();
    const tensors = new Map(shapes.map((dims, index) => [`t${index}`, createNoise(index, dims)]));
    await writeTensors(file, tensors, { note });
    expect(readTensors(file, "")).toEqual({ tensors, metadata: { note } });
    await truncate(file, cut % (await readFile(file)).length);
    expect(() => readTensors(file, "")).toThrow("truncated");
  });
  await fc.assert(property, { seed: 1, numRuns: 30 });
});

async function writeRawTensor(entry, data) {
  const file = createPath();
  const header = Buffer.from(JSON.stringify({ x: { ...entry, data_offsets: [0, data.byteLength] } }));
  await writeFile(file, [BigUint64Array.of(BigInt(header.length)), header, data]);
  return file;
}

test("BF16 tensors are widened to F32", async () => {
  const file = await writeRawTensor({ dtype: "BF16", shape: [3] }, Uint16Array.of(0x3f80, 0xc020, 0));
  expect(readTensors(file, "").tensors.get("x").data).toEqual(Float32Array.of(1, -2.5, 0));
});

test("a tensor whose size differs from its shape is rejected", async () => {
  const file = await writeRawTensor({ dtype: "F32", shape: [2, 2] }, new Float32Array(3));
  expect(() => readTensors(file, "")).toThrow('tensor "x" has 12 bytes; expected 16 for F32 shape [2, 2]');
});
