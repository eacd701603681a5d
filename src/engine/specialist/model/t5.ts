// Flan-T5 (T5 version 1.1). States are rows, [batch × length, width]; a mask is added to scores, and has the batch's shape.
import * as z from "zod";
import type { Value } from "./graph";
import type { Layers } from "./layers";

const Size = z.int().positive();

export const T5Config = z.object({
  model_type: z.literal("t5"),
  feed_forward_proj: z.literal("gated-gelu"),
  d_model: Size,
  d_kv: Size,
  d_ff: Size,
  num_heads: Size,
  num_layers: Size,
  num_decoder_layers: Size,
  vocab_size: Size,
  relative_attention_num_buckets: Size,
  relative_attention_max_distance: Size.default(128),
  layer_norm_epsilon: z.number(),
  decoder_start_token_id: z.int(),
  eos_token_id: z.int(),
});
export type T5Config = z.infer<typeof T5Config>;

type Stack = "encoder" | "decoder";

const getBiasName = (stack: Stack) => `${stack}.block.0.layer.0.SelfAttention.relative_attention_bias.weight`;

/** Every weight's shape, by its name in Hugging Face's files. */
export function getT5Shapes(config: T5Config): Map<string, number[]> {
  const { d_model: width, d_ff: wide, num_heads: heads, vocab_size: words } = config;
  const inner = heads * config.d_kv;
  const shapes = new Map<string, number[]>();
  const put = (name: string, ...dims: number[]) => shapes.set(`${name}.weight`, dims);
  put("shared", words, width);
  put("lm_head", words, width);
  for (const stack of ["encoder", "decoder"] as const) {
    const attentions = stack === "encoder" ? ["SelfAttention"] : ["SelfAttention", "EncDecAttention"];
    for (let block = 0; block < (stack === "encoder" ? config.num_layers : config.num_decoder_layers); block++) {
      const getLayerName = (index: number) => `${stack}.block.${block}.layer.${index}`;
      for (const [index, attention] of attentions.entries()) {
        for (const part of "qkv") put(`${getLayerName(index)}.${attention}.${part}`, inner, width);
        put(`${getLayerName(index)}.${attention}.o`, width, inner);
        put(`${getLayerName(index)}.layer_norm`, width);
      }
      const last = getLayerName(attentions.length);
      for (const part of ["wi_0", "wi_1"]) put(`${last}.DenseReluDense.${part}`, wide, width);
      put(`${last}.DenseReluDense.wo`, width, wide);
      put(`${last}.layer_norm`, width);
    }
    shapes.set(getBiasName(stack), [config.relative_attention_num_buckets, heads]);
    put(`${stack}.final_layer_norm`, width);
  }
  return shapes;
}

/** The row of the position bias for a key `offset` positions after its query. */
export function getPositionBucket(config: T5Config, stack: Stack, offset: number): number {
  const isBidirectional = stack === "encoder";
  const count = config.relative_attention_num_buckets >> (isBidirectional ? 1 : 0);
  const distance = isBidirectional ? Math.abs(offset) : Math.max(0, -offset);
  const exact = count >> 1;
  const share = Math.log2(distance / exact) / Math.log2(config.relative_attention_max_distance / exact);
  const bucket = distance < exact ? distance : Math.min(count - 1, exact + Math.floor(share * (count - exact)));
  return bucket + (isBidirectional && offset > 0 ? count : 0);
}

export class T5 {
  constructor(
    private readonly g: Layers,
    private readonly config: T5Config,
  ) {}

  /** F_T, from the inputs `tokens`, `encoderBuckets` and `textMask` ([batch, 1, length]). */
  buildEncoder(): Value {
    const { g } = this;
    const textMask = g.addInput("textMask");
    const batch = g.getLength(textMask, 0);
    const bias = this.computePositionBias("encoder", g.reshape(textMask, batch, 1, 1, -1));
    let x = g.gatherRows(g.getWeight("shared.weight"), g.addInput("tokens", "int32"));
    for (let block = 0; block < this.config.num_layers; block++) {
      x = this.selfAttention(x, `encoder.block.${block}.layer.0`, batch, bias);
      x = this.applyFeedForward(x, `encoder.block.${block}.layer.1`);
    }
    return this.applyNorm(x, "encoder.final_layer_norm");
  }

  /**
   * The last states for the inputs `written`, `decoderBuckets`, `causalMask` ([batch, 1, queries, keys]) and
   * `textMask`. `prependCache` may put earlier steps' keys or values before those of this step.
   */
  decoder(memory: Value, prependCache?: (heads: Value) => Value): Value {
    const { g } = this;
    const batch = g.getLength(g.addInput("textMask"), 0);
    const texts = g.reshape(memory, batch, -1, this.config.d_model);
    const bias = this.computePositionBias("decoder", g.addInput("causalMask"));
    let x = g.gatherRows(g.getWeight("shared.weight"), g.addInput("written", "int32"));
    for (let block = 0; block < this.config.num_decoder_layers; block++) {
      x = this.selfAttention(x, `decoder.block.${block}.layer.0`, batch, bias, prependCache);
      x = this.applyCrossAttention(x, `decoder.block.${block}.layer.1`, batch, texts);
      x = this.applyFeedForward(x, `decoder.block.${block}.layer.2`);
    }
    return this.applyNorm(x, "decoder.final_layer_norm");
  }

  computeLogits(states: Value): Value {
    return this.g.linear(states, "lm_head");
  }

  private applyNorm(x: Value, name: string): Value {
    return this.g.rmsNorm(x, name, this.config.layer_norm_epsilon);
  }

  private computePositionBias(stack: Stack, mask: Value): Value {
    const { g } = this;
    const biases = g.transpose(
      g.gatherRows(g.getWeight(getBiasName(stack)), g.addInput(`${stack}Buckets`, "int32")),
      1,
      0,
    );
    return g.add(mask, g.reshape(biases, 1, this.config.num_heads, -1, g.getLength(mask, 3)), [0]);
  }

  private selfAttention(
    x: Value,
    layer: string,
    batch: Value,
    bias: Value,
    prependCache = (heads: Value) => heads,
  ): Value {
    const { g } = this;
    const { num_heads: heads, d_kv: size } = this.config;
    const normed = this.applyNorm(x, `${layer}.layer_norm`);
    const project = (part: string) =>
      g.transpose(g.reshape(g.linear(normed, `${layer}.SelfAttention.${part}`), batch, -1, heads, size), 0, 2, 1, 3);
    const weights = g.softmax(g.add(g.matmul(project("q"), prependCache(project("k")), 4, true), bias));
    const mixed = g.transpose(g.matmul(weights, prependCache(project("v")), 4), 0, 2, 1, 3);
    return g.add(x, g.linear(g.reshape(mixed, -1, heads * size), `${layer}.SelfAttention.o`));
  }

  /**
   * An answer has a few tokens and its text has hundreds, so the key and value matrices are applied on the answer's
   * side: q (M K)ᵀ = (q Kᵀ) Mᵀ, and P (M V) = (P M) V. The result is the same, for a fraction of the work.
   */
  private applyCrossAttention(x: Value, layer: string, batch: Value, texts: Value): Value {
    const { g } = this;
    const { num_heads: heads, d_kv: size, d_model: width } = this.config;
    const name = `${layer}.EncDecAttention`;
    const applyPerHead = (rows: Value, part: "k" | "v") => {
      const byHead = g.transpose(g.reshape(rows, -1, heads, part === "k" ? size : width), 1, 0, 2);
      const matrices = g.reshape(g.getWeight(`${name}.${part}.weight`), heads, size, width);
      return g.transpose(g.matmul(byHead, matrices, 3, part === "v"), 1, 0, 2);
    };
    const queries = applyPerHead(g.linear(this.applyNorm(x, `${layer}.layer_norm`), `${name}.q`), "k");
    const scores = g.matmul(g.reshape(queries, batch, -1, width), texts, 3, true);
    const mixed = applyPerHead(g.matmul(g.softmax(g.add(scores, g.addInput("textMask"))), texts, 3), "v");
    return g.add(x, g.linear(g.reshape(mixed, -1, heads * size), `${name}.o`));
  }

  private applyFeedForward(x: Value, layer: string): Value {
    const { g } = this;
    const normed = this.applyNorm(x, `${layer}.layer_norm`);
    const name = `${layer}.DenseReluDense`;
    const gated = g.multiply(g.gelu(g.linear(normed, `${name}.wi_0`)), g.linear(normed, `${name}.wi_1`));
    return g.add(x, g.linear(gated, `${name}.wo`));
  }
}
