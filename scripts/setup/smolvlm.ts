// Ollama cannot import SmolVLM's safetensors, but it runs the model as two GGUF files: text and vision.
import { writeFile } from "node:fs/promises";
import path from "node:path";
import { GGMLFileQuantizationType, GGUFValueType } from "@huggingface/gguf";
import * as z from "zod";
import { readTensors } from "../../src/engine/specialist/safetensors";
import { toBool, toFloat, createFloat32Tensor, toList, createQ8Tensor, toText, toUint, writeGguf } from "./gguf";
import type { Metadata, Tensor } from "./gguf";

const Tower = z.object({
  hidden_size: z.int(),
  intermediate_size: z.int(),
  num_hidden_layers: z.int(),
  num_attention_heads: z.int(),
});
const Config = z.object({
  scale_factor: z.int(),
  text_config: Tower.extend({
    max_position_embeddings: z.int(),
    num_key_value_heads: z.int(),
    head_dim: z.int(),
    vocab_size: z.int(),
    rope_theta: z.number(),
    rms_norm_eps: z.number(),
  }),
  vision_config: Tower.extend({ image_size: z.int(), patch_size: z.int(), layer_norm_eps: z.number() }),
});
type Config = z.infer<typeof Config>;

const Tokenizer = z.object({
  added_tokens: z.array(z.object({ id: z.int(), content: z.string() })),
  model: z.object({
    vocab: z.record(z.string(), z.int()),
    merges: z.array(z.union([z.string(), z.array(z.string()).transform((pair) => pair.join(" "))])),
  }),
});

const END_OF_TURN = "<end_of_utterance>";
const TOKEN_TYPE = { normal: 1, control: 3 };

const MODELFILE = `FROM ./model.gguf
FROM ./mmproj.gguf
TEMPLATE """<|im_start|>User:{{ .Prompt }}${END_OF_TURN}
Assistant:{{ .Response }}"""
PARAMETER stop "${END_OF_TURN}"
`;

const ATTENTION = { "self_attn.q_proj": "attn_q", "self_attn.k_proj": "attn_k", "self_attn.v_proj": "attn_v" };
const TEXT_PARTS: Record<string, string> = {
  ...ATTENTION,
  "self_attn.o_proj": "attn_output",
  embed_tokens: "token_embd",
  input_layernorm: "attn_norm",
  post_attention_layernorm: "ffn_norm",
  "mlp.gate_proj": "ffn_gate",
  "mlp.up_proj": "ffn_up",
  "mlp.down_proj": "ffn_down",
  norm: "output_norm",
};
const VISION_PARTS: Record<string, string> = {
  ...ATTENTION,
  "self_attn.out_proj": "attn_out",
  "embeddings.patch_embedding": "patch_embd",
  "embeddings.position_embedding": "position_embd",
  layer_norm1: "ln1",
  layer_norm2: "ln2",
  "mlp.fc1": "ffn_up",
  "mlp.fc2": "ffn_down",
  post_layernorm: "post_ln",
};

function toGgufName(name: string): string {
  if (name === "lm_head.weight") return "output.weight";
  if (name.startsWith("model.connector.")) return "mm.model.fc.weight";
  const [, tower, layer, part = "", kind] =
    /^model\.(text|vision)_model\.(?:(?:encoder\.)?layers\.(\d+)\.)?(.+)\.(weight|bias)$/.exec(name) ?? [];
  const renamed = (tower === "vision" ? VISION_PARTS : TEXT_PARTS)[part];
  if (!renamed) throw new Error(`The weights hold an unknown tensor, ${name}.`);
  return `${tower === "vision" ? "v." : ""}${layer ? `blk.${layer}.` : ""}${renamed}.${kind}`;
}

/** Transformers rotates row i of a head with row i + half; GGUF's llama rotates neighbouring rows. */
function interleaveHeadHalves(values: Float32Array, { head_dim, hidden_size }: Config["text_config"]): Float32Array {
  const result = new Float32Array(values.length);
  for (let row = 0; row < values.length / hidden_size; row++) {
    const inHead = row % head_dim;
    const source = row - inHead + (inHead >> 1) + (inHead & 1) * (head_dim / 2);
    result.set(values.subarray(source * hidden_size, (source + 1) * hidden_size), row * hidden_size);
  }
  return result;
}

function createTextMetadata(
  { text_config: text }: Config,
  { added_tokens, model }: z.infer<typeof Tokenizer>,
): Metadata {
  const tokens: string[] = [];
  for (const [token, id] of Object.entries(model.vocab)) tokens[id] = token;
  const types = tokens.map(() => TOKEN_TYPE.normal);
  for (const { id, content } of added_tokens) {
    tokens[id] = content;
    types[id] = TOKEN_TYPE.control;
  }
  return {
    "general.architecture": toText("llama"),
    "general.file_type": toUint(GGMLFileQuantizationType.Q8_0),
    "llama.block_count": toUint(text.num_hidden_layers),
    "llama.context_length": toUint(text.max_position_embeddings),
    "llama.embedding_length": toUint(text.hidden_size),
    "llama.feed_forward_length": toUint(text.intermediate_size),
    "llama.attention.head_count": toUint(text.num_attention_heads),
    "llama.attention.head_count_kv": toUint(text.num_key_value_heads),
    "llama.attention.layer_norm_rms_epsilon": toFloat(text.rms_norm_eps),
    "llama.rope.freq_base": toFloat(text.rope_theta),
    "llama.rope.dimension_count": toUint(text.head_dim),
    "llama.vocab_size": toUint(text.vocab_size),
    "tokenizer.ggml.model": toText("gpt2"),
    "tokenizer.ggml.pre": toText("smollm"),
    "tokenizer.ggml.tokens": toList(GGUFValueType.STRING, tokens),
    "tokenizer.ggml.token_type": toList(GGUFValueType.INT32, types),
    "tokenizer.ggml.merges": toList(GGUFValueType.STRING, model.merges),
    "tokenizer.ggml.bos_token_id": toUint(tokens.indexOf("<|im_start|>")),
    "tokenizer.ggml.eos_token_id": toUint(tokens.indexOf(END_OF_TURN)),
    "tokenizer.ggml.add_bos_token": toBool(false),
  };
}

function createVisionMetadata({ vision_config: vision, text_config, scale_factor }: Config): Metadata {
  return {
    "general.architecture": toText("clip"),
    "general.type": toText("mmproj"),
    "clip.has_vision_encoder": toBool(true),
    "clip.projector_type": toText("idefics3"),
    "clip.use_gelu": toBool(true),
    "clip.vision.projection_dim": toUint(text_config.hidden_size),
    "clip.vision.projector.scale_factor": toUint(scale_factor),
    "clip.vision.image_size": toUint(vision.image_size),
    "clip.vision.patch_size": toUint(vision.patch_size),
    "clip.vision.embedding_length": toUint(vision.hidden_size),
    "clip.vision.feed_forward_length": toUint(vision.intermediate_size),
    "clip.vision.block_count": toUint(vision.num_hidden_layers),
    "clip.vision.attention.head_count": toUint(vision.num_attention_heads),
    "clip.vision.attention.layer_norm_epsilon": toFloat(vision.layer_norm_eps),
    "clip.vision.image_mean": toList(GGUFValueType.FLOAT32, [0.5, 0.5, 0.5]),
    "clip.vision.image_std": toList(GGUFValueType.FLOAT32, [0.5, 0.5, 0.5]),
  };
}

/** Writes the two GGUF files and their Modelfile into `directory`, and gives the Modelfile's path. */
export async function convertSmolVlm(
  source: { config: unknown; tokenizer: unknown; weightsFile: string },
  directory: string,
): Promise<string> {
  const config = Config.parse(source.config);
  const text: Tensor[] = [];
  const vision: Tensor[] = [];
  const { tensors } = readTensors(source.weightsFile, "Delete it, and it will be downloaded again.");
  for (const [storedName, { dims, data }] of tensors) {
    const name = toGgufName(storedName);
    const rotated = /^blk\.\d+\.attn_[qk]\./.test(name);
    const values = rotated ? interleaveHeadHalves(data, config.text_config) : data;
    const encode = dims.length === 2 && !name.includes("position_embd") ? createQ8Tensor : createFloat32Tensor;
    (/^(v|mm)\./.test(name) ? vision : text).push(encode(name, [...dims], values));
  }
  await writeGguf(
    path.join(directory, "model.gguf"),
    createTextMetadata(config, Tokenizer.parse(source.tokenizer)),
    text,
  );
  await writeGguf(path.join(directory, "mmproj.gguf"), createVisionMetadata(config), vision);
  const modelfile = path.join(directory, "Modelfile");
  await writeFile(modelfile, MODELFILE);
  return modelfile;
}
