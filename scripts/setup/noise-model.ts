// Models of gemma3's design, and so of MedGemma's, with random weights. They need no download, cost a server what the
// real ones cost, and describe an image in noise until their token limit. An opened box they close: "0}".
import { createCipheriv } from "node:crypto";
import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { GGMLQuantizationType, GGUFValueType } from "@huggingface/gguf";
import { getAssetPath } from "../../src/engine/assets";
import {
  toFloat,
  createFloat32Tensor,
  toHalfBits,
  toList,
  toText,
  toUint,
  writeGguf,
  type Metadata,
  type Tensor,
} from "./gguf";
import { createToolModel, hasToolModel } from "./ollama";
import { printStderr, getToolPath } from "./tools";

const SHAPES = {
  "noise:4b": { width: 2560, inner: 10240, layers: 34, encoder: { width: 1152, inner: 4304, layers: 27, heads: 16 } },
  "noise:tiny": { width: 256, inner: 512, layers: 6, encoder: { width: 64, inner: 128, layers: 1, heads: 1 } },
};
type Shape = (typeof SHAPES)[keyof typeof SHAPES];

export const isNoiseModel = (name: string): name is keyof typeof SHAPES => name in SHAPES;

const VOCABULARY = 262_144;
const HEADS = 8;
const KV_HEADS = 4;
const HEAD_WIDTH = 256;
const PATCH = 14;
/** llama-server derives an image's 256 tokens from this. */
const IMAGE_SIDE = 896;
const TOKEN_TYPE = { normal: 1, control: 3, byte: 6 };
const { F16, Q4_K, Q6_K } = GGMLQuantizationType;

/** It leaves a last assistant turn open, as gemma3's own does. */
const MODELFILE = `FROM ./model.gguf
TEMPLATE """{{ range $index, $turn := .Messages }}{{ $last := eq (len (slice $.Messages $index)) 1 }}
{{- if eq .Role "assistant" }}<start_of_turn>model
{{ .Content }}{{ if not $last }}<end_of_turn>
{{ end }}{{ else }}<start_of_turn>user
{{ .Content }}<end_of_turn>
{{ if $last }}<start_of_turn>model
{{ end }}{{ end }}{{ end }}"""
`;

/** Each word of the default prompts is one token, as is each word that the model writes. */
async function createVocabulary(): Promise<{ tokens: string[]; types: number[] }> {
  const listIndices = (count: number) => [...Array(count).keys()];
  // Ollama knows gemma3's turn and image markers by their numbers.
  const unused = listIndices(101).map((index) => `<unused${index}>`);
  const control = ["<pad>", "<eos>", "<bos>", "<unk>", ...unused, "<start_of_turn>", "<end_of_turn>"];
  const bytes = listIndices(256).map((index) => `<0x${index.toString(16).toUpperCase().padStart(2, "0")}>`);
  const words = new Set(["\n", "\n\n", "▁", ...listIndices(94).map((index) => String.fromCharCode(33 + index))]);
  for (const file of (await readdir(getAssetPath("prompts"))).filter((name) => name.endsWith(".prompt")).sort())
    for (const word of (await readFile(getAssetPath("prompts", file), "utf8")).match(/[a-z]+/gi) ?? [])
      // The tokenizer gets to a word by joining one letter at a time.
      for (const index of listIndices(word.length)) words.add(`▁${word.slice(0, index + 1)}`);
  const expected = VOCABULARY - control.length - bytes.length;
  for (let stems = ["▁"]; words.size < expected;) {
    stems = stems.flatMap((stem) => listIndices(26).map((index) => stem + String.fromCharCode(97 + index)));
    for (const word of stems) if (words.size < expected) words.add(word);
  }
  const types = [
    ...control.map(() => TOKEN_TYPE.control),
    ...bytes.map(() => TOKEN_TYPE.byte),
    ...listIndices(expected).map(() => TOKEN_TYPE.normal),
  ];
  return { tokens: [...control, ...bytes, ...words], types };
}

/** Random blocks, with their scales set so that the weights lie around 0 with a spread of about 0.02. */
function createNoiseBlocks(type: GGMLQuantizationType, count: number, seed: number): Buffer {
  const block = type === F16 ? 2 : type === Q4_K ? 144 : 210;
  const size = type === F16 ? 2 * count : (count / 256) * block;
  const data = createCipheriv("aes-128-ctr", Buffer.alloc(16, seed), Buffer.alloc(16)).update(Buffer.alloc(size));
  const scale = toHalfBits(8e-5);
  const offset = toHalfBits(6e-4);
  const q6Scale = toHalfBits(1.5e-5);
  for (let index = 0; index < size; index += block) {
    if (type === F16) data[index + 1] = (data[index + 1]! & 0x83) | 0x24;
    else if (type === Q4_K) data.writeUInt16LE(offset, data.writeUInt16LE(scale, index));
    else data.writeUInt16LE(q6Scale, index + 208);
  }
  return data;
}

const createConstantTensor = (name: string, width: number, value: number) =>
  createFloat32Tensor(name, [width], new Float32Array(width).fill(value));

/** The layers add little to a token's embedding, so a token whose output row is that embedding comes next. */
function createEmbeddings({ width }: Shape, tokens: string[]): Tensor[] {
  const [input, output] = [1, 2].map((seed) => createNoiseBlocks(Q6_K, VOCABULARY * width, seed)) as [Buffer, Buffer];
  const size = input.length / VOCABULARY;
  const getTokenRow = (table: Buffer, token: string) => table.subarray(size * tokens.indexOf(token)).subarray(0, size);
  for (const [token, next] of Object.entries({ "{": "0", "0": "}", "}": "<eos>" }))
    getTokenRow(output, next).set(getTokenRow(input, token));
  return [
    { name: "token_embd.weight", shape: [VOCABULARY, width], type: Q6_K, data: input },
    { name: "output.weight", shape: [VOCABULARY, width], type: Q6_K, data: output },
    createConstantTensor("output_norm.weight", width, Math.sqrt(2560 / width)),
  ];
}

/** Layers have the types of Q4_K_M, and differ only in their names. */
function createLayers({ width, inner, layers, encoder }: Shape): Tensor[] {
  const blockCache = new Map<string, Buffer>();
  const createMatrix = (name: string, shape: number[], type: GGMLQuantizationType): Tensor => {
    const key = `${name.replace(/\.\d+\./, ".")} ${type}`;
    const count = shape.reduce((product, size) => product * size);
    if (!blockCache.has(key)) blockCache.set(key, createNoiseBlocks(type, count, 3 + blockCache.size));
    return { name: `${name}.weight`, shape, type, data: blockCache.get(key)! };
  };
  const createNormTensors = (name: string) => [
    createConstantTensor(`${name}.weight`, encoder.width, 1),
    createConstantTensor(`${name}.bias`, encoder.width, 0),
  ];
  const createLinearTensors = (name: string, ...shape: number[]) => [
    createMatrix(name, shape, F16),
    createConstantTensor(`${name}.bias`, shape[0]!, 0),
  ];
  const text = Array.from({ length: layers }, (_, index) => {
    const finer = index % 2 ? Q6_K : Q4_K;
    return [
      createMatrix(`blk.${index}.attn_q`, [HEADS * HEAD_WIDTH, width], Q4_K),
      createMatrix(`blk.${index}.attn_k`, [KV_HEADS * HEAD_WIDTH, width], Q4_K),
      createMatrix(`blk.${index}.attn_v`, [KV_HEADS * HEAD_WIDTH, width], finer),
      createMatrix(`blk.${index}.attn_output`, [width, HEADS * HEAD_WIDTH], Q4_K),
      createMatrix(`blk.${index}.ffn_gate`, [inner, width], Q4_K),
      createMatrix(`blk.${index}.ffn_up`, [inner, width], Q4_K),
      createMatrix(`blk.${index}.ffn_down`, [width, inner], finer),
      ...["attn_q", "attn_k"].map((name) => createConstantTensor(`blk.${index}.${name}_norm.weight`, HEAD_WIDTH, 1)),
      ...["attn", "ffn"].map((name) => createConstantTensor(`blk.${index}.${name}_norm.weight`, width, 1)),
      ...["attention", "ffw"].map((name) =>
        createConstantTensor(`blk.${index}.post_${name}_norm.weight`, width, 0.005),
      ),
    ];
  });
  const vision = Array.from({ length: encoder.layers }, (_, index) => [
    ...["q", "k", "v", "output"].flatMap((name) =>
      createLinearTensors(`v.blk.${index}.attn_${name}`, encoder.width, encoder.width),
    ),
    ...createLinearTensors(`v.blk.${index}.mlp.fc1`, encoder.inner, encoder.width),
    ...createLinearTensors(`v.blk.${index}.mlp.fc2`, encoder.width, encoder.inner),
    ...[1, 2].flatMap((number) => createNormTensors(`v.blk.${index}.layer_norm${number}`)),
  ]);
  return [
    ...text.flat(),
    ...vision.flat(),
    ...createLinearTensors("v.patch_embedding", encoder.width, 3, PATCH, PATCH),
    createMatrix("v.position_embedding", [(IMAGE_SIDE / PATCH) ** 2, encoder.width], F16),
    ...createNormTensors("v.post_layernorm"),
    createConstantTensor("mm.mm_soft_emb_norm.weight", encoder.width, 1),
    createMatrix("mm.mm_input_projection", [encoder.width, width], F16),
  ];
}

function createMetadata({ width, inner, layers, encoder }: Shape, tokens: string[], types: number[]): Metadata {
  const sizes = {
    block_count: layers,
    context_length: 131_072,
    embedding_length: width,
    feed_forward_length: inner,
    "attention.head_count": HEADS,
    "attention.head_count_kv": KV_HEADS,
    "attention.key_length": HEAD_WIDTH,
    "attention.value_length": HEAD_WIDTH,
    "attention.sliding_window": 1024,
    "mm.tokens_per_image": 256,
    "vision.block_count": encoder.layers,
    "vision.embedding_length": encoder.width,
    "vision.feed_forward_length": encoder.inner,
    "vision.attention.head_count": encoder.heads,
    "vision.image_size": IMAGE_SIDE,
    "vision.patch_size": PATCH,
    "vision.num_channels": 3,
  };
  const scores = tokens.map((_, index) => -index);
  return {
    "general.architecture": toText("gemma3"),
    "general.file_type": toUint(15),
    ...Object.fromEntries(Object.entries(sizes).map(([key, size]) => [`gemma3.${key}`, toUint(size)])),
    "gemma3.vision.attention.layer_norm_epsilon": toFloat(1e-6),
    "tokenizer.ggml.model": toText("llama"),
    "tokenizer.ggml.tokens": toList(GGUFValueType.STRING, tokens),
    "tokenizer.ggml.token_type": toList(GGUFValueType.INT32, types),
    "tokenizer.ggml.scores": toList(GGUFValueType.FLOAT32, scores),
    "tokenizer.ggml.bos_token_id": toUint(tokens.indexOf("<bos>")),
    "tokenizer.ggml.eos_token_id": toUint(tokens.indexOf("<eos>")),
  };
}

/** Builds one in .tools/models, unless it is there. */
export async function ensureNoiseModel(name: keyof typeof SHAPES): Promise<void> {
  if (hasToolModel(name)) return;
  printStderr(`Building ${name}`);
  const shape = SHAPES[name];
  const directory = getToolPath("downloads", name.replace(":", "-"));
  const { tokens, types } = await createVocabulary();
  await mkdir(directory, { recursive: true });
  const tensors = [...createEmbeddings(shape, tokens), ...createLayers(shape)];
  await writeGguf(path.join(directory, "model.gguf"), createMetadata(shape, tokens, types), tensors);
  await writeFile(path.join(directory, "Modelfile"), MODELFILE);
  await createToolModel(name, path.join(directory, "Modelfile"));
  await rm(directory, { recursive: true });
}
