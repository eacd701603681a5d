import { mkdtemp, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import path from "node:path";
import sharp from "sharp";
import { afterAll, beforeAll, expect, test } from "vitest";
import { PRESETS } from "../../src/core/specialist";
import { getAssetPath } from "../../src/engine/assets";
import { SpecialistProcess } from "../../src/engine/specialist";
import { createNoise, SPECIALIST_ENV } from "../support/specialist";

Object.assign(process.env, SPECIALIST_ENV);

const specialist = new SpecialistProcess(() => undefined);
const config = { ...PRESETS.quick, epochs: 25, learningRate: 1e-3 };
const examples = [];
let directory, curve;

beforeAll(async () => {
  directory = await mkdtemp(path.join(tmpdir(), "specialist-"));
  // One question, and answers drawn at random: only the image can tell them apart.
  for (const [index, draw] of createNoise("answers", [64]).data.entries()) {
    const region = { left: 48 * (index % 8), top: 48 * (index >> 3), width: 160, height: 160 };
    const features = path.join(directory, `${index}.features`);
    await specialist.extractFeatures(
      config,
      await sharp(getAssetPath("media", "sample-chest.png")).extract(region).png().toBuffer(),
      features,
    );
    const context = { question: "Is it marked?", options: ["yes", "no"], caption: null, rationale: null };
    examples.push({ ...context, features, answer: draw > 0 ? "yes" : "no" });
  }
  curve = await specialist.train({ directory, recipe: config, train: examples, validation: examples }, {});
});

afterAll(async () => {
  await specialist.dispose();
  await rm(directory, { recursive: true });
});

const getAnswer = (input) => specialist.answer(directory, config, input);

test("a frozen Flan-T5 fits 64 examples whose answers depend on the image alone", async () => {
  expect(curve.epochs[curve.best - 1].validationAccuracy).toBe(1);
  const answers = await Promise.all(examples.map(getAnswer));
  expect(answers.map(({ text }) => text)).toEqual(examples.map(({ answer }) => answer));
});

test("an answer does not depend on its batch", async () => {
  const inputs = [0, 3, 40, 1].map((repeats, index) => ({
    ...examples[index],
    ...(index % 2 === 1 && { question: "Translate to German: The heart is not enlarged.", options: [] }),
    rationale: "The lungs are clear. ".repeat(repeats),
  }));
  const alone = [];
  for (const input of inputs) alone.push(await getAnswer(input));
  expect(await Promise.all(inputs.map(getAnswer))).toEqual(alone);
});
