// Weights for tests: the real ones in .tools, and tiny random ones that train in a moment.
import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { PRESETS, type TrainingConfig } from "../../src/core/specialist";
import { createRandom } from "../../src/engine/specialist/model/random";
import { getT5Shapes } from "../../src/engine/specialist/model/t5";
import { writeTensors, createZeros } from "../../src/engine/specialist/safetensors";

/** `SPECIALIST_ENV` points a process at the real weights, once `ensureSpecialistWeights()` has fetched them. */
export { ensureSpecialistWeights, SPECIALIST_ENV } from "../../scripts/setup/specialist";

const MARKS = ["<pad>", "</s>", "<unk>"];
const WORDS = "yes no Yes No left right Question: OPTIONS: Caption: Rationale: Answer: - is the there a".split(" ");
const LETTERS = ["▁", ...Array.from({ length: 94 }, (_, index) => String.fromCharCode(33 + index))];
const VOCAB = [...MARKS, ...WORDS.map((word) => `▁${word}`), ...LETTERS].map((piece) => [piece, -1]);
const SPACES = { type: "Metaspace", replacement: "▁", add_prefix_space: true };

const TOKENIZER = {
  added_tokens: MARKS.map((content, id) => ({ id, content, special: true })),
  ...{ normalizer: null, post_processor: null, pre_tokenizer: SPACES, decoder: SPACES },
  model: { type: "Unigram", unk_id: 2, vocab: VOCAB },
};

const T5 = {
  ...{ model_type: "t5", feed_forward_proj: "gated-gelu", tie_word_embeddings: false, vocab_size: VOCAB.length },
  ...{ d_model: 32, d_kv: 12, d_ff: 48, num_heads: 4, num_layers: 2, num_decoder_layers: 2 },
  ...{ relative_attention_num_buckets: 8, relative_attention_max_distance: 16, layer_norm_epsilon: 1e-6 },
  ...{ decoder_start_token_id: 0, pad_token_id: 0, eos_token_id: 1 },
};

const DETR = {
  ...{ model_type: "detr", activation_function: "relu", position_embedding_type: "sine", dilation: false },
  ...{ d_model: 16, num_queries: 5, encoder_layers: 1, decoder_layers: 1 },
  ...{ encoder_attention_heads: 2, decoder_attention_heads: 2 },
};

function listDetrShapes() {
  const width = DETR.d_model;
  const shapes = new Map([["model.query_position_embeddings.weight", [DETR.num_queries, width]]]);
  const addLayer = (name, ...dims) => shapes.set(`model.${name}.weight`, dims).set(`model.${name}.bias`, [dims[0]]);
  const addConvolution = (name, norm, inputs, side) => {
    const resnet = "model.backbone.conv_encoder.model";
    shapes.set(`${resnet}.${name}.weight`, [8, inputs, side, side]);
    for (const part of ["weight", "bias", "running_mean", "running_var"]) shapes.set(`${resnet}.${norm}.${part}`, [8]);
  };
  addConvolution("conv1", "bn1", 3, 7);
  for (const block of ["layer1.0", "layer2.0", "layer3.0", "layer4.0"]) {
    for (const index of [1, 2, 3])
      addConvolution(`${block}.conv${index}`, `${block}.bn${index}`, 8, index === 2 ? 3 : 1);
    addConvolution(`${block}.downsample.0`, `${block}.downsample.1`, 8, 1);
  }
  addLayer("input_projection", width, 8, 1, 1);
  for (const name of ["encoder.layers.0.self_attn", "decoder.layers.0.self_attn", "decoder.layers.0.encoder_attn"]) {
    for (const part of ["q", "k", "v", "out"]) addLayer(`${name}.${part}_proj`, width, width);
    addLayer(`${name}_layer_norm`, width);
  }
  for (const name of ["encoder.layers.0", "decoder.layers.0"]) {
    for (const part of ["fc1", "fc2"]) addLayer(`${name}.${part}`, width, width);
    addLayer(`${name}.final_layer_norm`, width);
  }
  addLayer("decoder.layernorm", width);
  return shapes;
}

/** Seeded numbers, uniform within `spread` of `centre`. */
export function createNoise(seed, dims, spread = 1, centre = 0) {
  const random = createRandom(seed);
  return { dims, data: createZeros(...dims).data.map(() => centre + spread * (2 * random() - 1)) };
}

async function writeModel(directory, files, shapes) {
  await mkdir(directory, { recursive: true });
  for (const [name, json] of Object.entries(files)) await writeFile(path.join(directory, name), JSON.stringify(json));
  const createTensor = (name, dims) => {
    if (dims.length === 1) return createNoise(name, dims, 0.1, /(weight|var)$/.test(name) ? 1 : 0);
    const inputs = dims.slice(1).reduce((product, length) => product * length);
    // A wide last layer lets a frozen model become sure of a token.
    return createNoise(name, dims, (name === "lm_head.weight" ? 4 : 1.7) / Math.sqrt(inputs));
  };
  const tensors = new Map([...shapes].map(([name, dims]) => [name, createTensor(name, dims)]));
  await writeTensors(path.join(directory, "model.safetensors"), tensors);
  return directory;
}

/**
 * Writes a tiny T5 and DETR under `directory`, the same every time, and gives a recipe that uses them. The T5 has a token
 * for "yes", "no", "left" and "right", and spells other ASCII text. Training them needs dist/, but no network.
 */
export async function createTinyConfig(
  directory: string,
  changes: Partial<TrainingConfig> = {},
): Promise<TrainingConfig> {
  const t5Files = { "config.json": T5, "tokenizer.json": TOKENIZER };
  return {
    ...PRESETS.quick,
    textModel: await writeModel(path.resolve(directory, "tiny-t5"), t5Files, getT5Shapes(T5)),
    imageModel: await writeModel(path.resolve(directory, "tiny-detr"), { "config.json": DETR }, listDetrShapes()),
    ...{ trains: "all", experts: 3, epochs: 20, learningRate: 1e-2 },
    ...changes,
  };
}
