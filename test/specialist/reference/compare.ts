// Repeats what make.py did, with our model.
import { expect } from "vitest";
import { initializeFusion } from "../../../src/engine/specialist/model/fusion";
import { Learner } from "../../../src/engine/specialist/model/learner";
import { AdamW } from "../../../src/engine/specialist/model/optimiser";
import { createZeros } from "../../../src/engine/specialist/safetensors";

export const parseNumbers = (text) => text.split(" ").map(Number);

const getWaveValue = (seed, index) => (((((index + seed) % 1009) ** 2 % 1009) * 31 + index * 17) % 1013) / 506.5 - 1;

export function createWave(seed, dims, scale = 1) {
  return { dims, data: createZeros(...dims).data.map((_, index) => getWaveValue(seed, index) * scale) };
}

/** The largest difference between a tensor and the reference's sample of it. */
export function sampleError({ data }, sample) {
  return Math.max(
    ...parseNumbers(sample).map((value, index) => Math.abs(data[(index * 1000003) % data.length] - value)),
  );
}

/** The largest error of any tensor's length or product with a wave, as a share of its length. */
function computeDigestError(tensors, reference) {
  const [lengths, products] = [parseNumbers(reference.lengths), parseNumbers(reference.products)];
  const names = Object.keys(tensors).sort();
  expect(names).toHaveLength(lengths.length);
  const errors = names.map((name, index) => {
    const { data } = tensors[name];
    let [square, product] = [0, 0];
    for (let index = 0; index < data.length; index++) {
      square += data[index] ** 2;
      product += data[index] * getWaveValue(1, index);
    }
    const error = Math.max(Math.abs(Math.sqrt(square) - lengths[index]), Math.abs(product - products[index]));
    return error / (lengths[index] || 1);
  });
  return Math.max(...errors);
}

/** How far our loss, gradients and two AdamW steps are from the reference's. */
export async function computeStepErrors(model, reference, imageDims) {
  const { config } = reference;
  const pretrained = model.readWeights();
  const trained = new Map(config.trains === "all" ? pretrained : []);
  for (const [name, { dims }] of initializeFusion(config, model.config.d_model, imageDims[1], 0)) {
    const seed = Buffer.from(name).reduce((sum, code) => sum + code, 0);
    trained.set(name, createWave(seed, dims, dims.at(-1) ** -0.5));
  }
  const changes = Object.fromEntries([...trained].map(([name, { data }]) => [name, { data: data.slice() }]));
  const batch = reference.texts.map((text, index) => {
    return {
      text: parseNumbers(text),
      target: parseNumbers(reference.targets[index]),
      image: createWave(index, imageDims),
    };
  });
  const learner = new Learner(model.config, config, pretrained, trained);
  const optimiser = new AdamW(trained);
  const runStep = async (step) => {
    const result = await learner.computeGradients(batch);
    optimiser.update(result.gradients, result.norm, {
      step,
      rate: config.learningRate,
      weightDecay: config.weightDecay,
    });
    return result;
  };
  const { loss, gradients } = await runStep(1);
  await runStep(2);
  await learner.release();
  for (const [name, { data }] of trained) {
    const before = changes[name].data;
    for (let index = 0; index < data.length; index++) before[index] = data[index] - before[index];
  }
  return {
    loss: Math.abs(loss - reference.loss),
    gradients: computeDigestError(gradients, reference.gradients),
    changes: computeDigestError(changes, reference.changes),
  };
}
