import { expect, test } from "vitest";
import { initializeFusion } from "../../../src/engine/specialist/model/fusion";
import { Learner } from "../../../src/engine/specialist/model/learner";
import { TextModel } from "../../../src/engine/specialist/model/text";
import { requireSource } from "../../../src/engine/specialist/sources";
import { computeStepErrors } from "../../specialist/reference/compare";
import reference from "../../specialist/reference/tiny.json";
import { createTinyConfig, createNoise } from "../../support/specialist";
import { createPathFactory } from "../../unit/specialist/support";

const config = await createTinyConfig(createPathFactory()());
const model = new TextModel(requireSource(config, "textModel"));

test.each(reference)(
  "gradients and AdamW steps are PyTorch's: $config.trains, $config.fusion, $config.topK of $config.experts",
  async (steps) => {
    const errors = await computeStepErrors(model, steps, [5, 16]);
    expect(errors.loss).toBeLessThan(1e-5);
    expect(errors.gradients).toBeLessThan(1e-4);
    expect(errors.changes).toBeLessThan(1e-2);
  },
);

test("padding adds nothing to the loss, whether or not encodings are kept", async () => {
  const batch = [9, 2, 30].map((length, index) => ({
    text: Array.from({ length }, (_, index) => 3 + index),
    target: [...Array(3 * index).fill(5), 1],
    image: createNoise(index, [5, 16]),
  }));
  for (const cacheBytes of [0, Infinity]) {
    const trained = initializeFusion(config, 32, 16, 0);
    const learner = new Learner(
      model.config,
      { ...config, trains: "fusion" },
      model.readWeights(),
      trained,
      cacheBytes,
    );
    let alone = 0;
    for (const example of batch) alone += (await learner.score([example])).loss;
    expect(await learner.score(batch)).toMatchObject({ loss: expect.closeTo(alone, 3), tokenCount: 12 });
  }
});
