// The real weights against Hugging Face Transformers and PyTorch: see reference/make.py.
import sharp from "sharp";
import { afterAll, describe, expect, test } from "vitest";
import { PRESETS } from "../../src/core/specialist";
import { getAssetPath } from "../../src/engine/assets";
import { createEncoderFeeds, createTargetFeeds } from "../../src/engine/specialist/model/batch";
import { Detr } from "../../src/engine/specialist/model/detr";
import { Layers } from "../../src/engine/specialist/model/layers";
import { Program } from "../../src/engine/specialist/model/runtime";
import { T5 } from "../../src/engine/specialist/model/t5";
import { TextModel } from "../../src/engine/specialist/model/text";
import { Writer } from "../../src/engine/specialist/model/writer";
import { requireSource } from "../../src/engine/specialist/sources";
import { SPECIALIST_ENV } from "../support/specialist";
import { parseNumbers, sampleError, computeStepErrors } from "./reference/compare";
import reference from "./reference/real.json";

Object.assign(process.env, SPECIALIST_ENV);

describe("Flan-T5", () => {
  const model = new TextModel(requireSource(PRESETS.quick, "textModel"));
  const [texts, targets] = [reference.steps[0].texts.map(parseNumbers), reference.steps[0].targets.map(parseNumbers)];

  test.each(reference.tokens)("has the same tokens for text %#", ({ text, ids }) => {
    expect(model.encodeTarget(text)).toEqual(parseNumbers(ids).slice(0, 128));
  });

  test("builds a prompt from the tokens of its whole text", () => {
    const context = { question: "Is there a pneumothorax?", options: ["yes", "no"], caption: null, rationale: " " };
    expect(model.encodePrompt(context)).toEqual(
      model.encodeTarget("Question: Is there a pneumothorax? OPTIONS: - yes - no Answer:"),
    );
  });

  test("reads the names of its own marks as text", () => {
    const ids = model.encodeTarget("a </s> b <pad> <extra_id_0>");
    expect(ids.filter((id) => id < 2 || id >= 32000)).toEqual([1]);
    // T5 has no token for "<".
    expect(model.decodeTokens(ids)).toBe("a /s> b pad> extra_id_0>");
  });

  test("has the same logits, in a padded batch", async () => {
    const weights = model.readWeights();
    const g = new Layers((name) => weights.get(name));
    const t5 = new T5(g, model.config);
    const program = new Program(g, {
      logits: t5.computeLogits(g.gatherRows(t5.decoder(t5.buildEncoder()), g.addInput("positions", "int32"))),
    });
    const { logits } = await program.run({
      ...createEncoderFeeds(model.config, texts),
      ...createTargetFeeds(model.config, targets),
    });
    await program.release();
    expect(sampleError(logits, reference.logits)).toBeLessThan(1e-3);
  });

  test("writes the same greedy answers, in a padded batch", async () => {
    const writer = new Writer(model, model.readWeights());
    const batch = [];
    for (const text of texts) batch.push({ text, fused: await writer.encoder.encode(text) });
    expect(await writer.write(batch)).toEqual(reference.greedy);
    await writer.release();
  });

  test.each(reference.steps)("has the same gradients and AdamW steps when it trains $config.trains", async (steps) => {
    const errors = await computeStepErrors(model, steps, [100, 256]);
    expect(errors.loss).toBeLessThan(1e-4);
    expect(errors.gradients).toBeLessThan(1e-4);
    // A change is a small difference of 32-bit numbers.
    expect(errors.changes).toBeLessThan(1e-2);
  });
});

describe("DETR", () => {
  const detr = new Detr(requireSource(PRESETS.quick, "imageModel"));
  afterAll(() => detr.release());

  test.each(reference.images)(
    "has the same features at $width × $height",
    async ({ width, height, tint, features }) => {
      const crop = sharp(getAssetPath("media", "sample-chest.png")).extract({ left: 0, top: 0, width, height });
      const pixels = (await crop.raw().toBuffer()).map((level, index) => (tint ? level >> (index % 3) : level));
      const ours = await detr.computeFeatures(
        await sharp(pixels, { raw: { width, height, channels: 3 } })
          .png()
          .toBuffer(),
      );
      expect(ours.dims).toEqual([100, 256]);
      expect(sampleError(ours, features)).toBeLessThan(1e-3);
    },
  );
});
