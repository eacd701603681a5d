// DETR without its heads: a ResNet, a transformer's encoder, and its decoder over the learned queries. Never trained.
import * as z from "zod";
import { createZeros, type Floats } from "../safetensors";
import type { Source } from "../sources";
import type { Value } from "./graph";
import { Layers } from "./layers";
import { preprocessImage } from "./pixels";
import { Pretrained } from "./pretrained";
import { Program } from "./runtime";

const Size = z.int().positive();

const DetrConfig = z.object({
  model_type: z.literal("detr"),
  activation_function: z.literal("relu"),
  position_embedding_type: z.literal("sine"),
  dilation: z.literal(false),
  d_model: Size,
  num_queries: Size,
  encoder_layers: Size,
  decoder_layers: Size,
  encoder_attention_heads: Size,
  decoder_attention_heads: Size,
});
type DetrConfig = z.infer<typeof DetrConfig>;
type Weights = ReturnType<Pretrained["readWeights"]>;

const RESNET = "model.backbone.conv_encoder.model";
/** The ResNet halves each side five times, rounding up. */
const STRIDE = 32;

function buildResnet(g: Layers, weights: Weights, pixels: Value): Value {
  const applyConvolution = (x: Value, convolution: string, norm: string, stride = 1) => {
    const kernel = `${convolution}.weight`;
    const pads = Array<number>(4).fill(weights.get(kernel).dims[2]! >> 1);
    const statistics = ["weight", "bias", "running_mean", "running_var"].map((part) => g.getWeight(`${norm}.${part}`));
    return g.addOp("BatchNormalization", [
      g.addOp("Conv", [x, g.getWeight(kernel)], { pads, strides: [stride, stride] }),
      ...statistics,
    ]);
  };
  const applyNumberedConvolution = (x: Value, block: string, index: number, stride?: number) =>
    applyConvolution(x, `${block}.conv${index}`, `${block}.bn${index}`, stride);
  const pooling = { kernel_shape: [3, 3], pads: [1, 1, 1, 1], strides: [2, 2] };
  let x = g.addOp("MaxPool", [g.relu(applyNumberedConvolution(pixels, RESNET, 1, 2))], pooling);
  for (const stage of [1, 2, 3, 4]) {
    for (let index = 0; index === 0 || weights.has(`${RESNET}.layer${stage}.${index}.conv1.weight`); index++) {
      const block = `${RESNET}.layer${stage}.${index}`;
      const stride = index === 0 && stage > 1 ? 2 : 1;
      const shortcut = index === 0 ? applyConvolution(x, `${block}.downsample.0`, `${block}.downsample.1`, stride) : x;
      const inner = g.relu(applyNumberedConvolution(g.relu(applyNumberedConvolution(x, block, 1)), block, 2, stride));
      x = g.relu(g.add(applyNumberedConvolution(inner, block, 3), shortcut));
    }
  }
  return x;
}

function buildTransformer(g: Layers, config: DetrConfig, map: Value): Value {
  const width = config.d_model;
  const getWeightAndBias = (name: string) => [g.getWeight(`${name}.weight`), g.getWeight(`${name}.bias`)];
  const applyLayerNorm = (x: Value, name: string) => g.addOp("LayerNormalization", [x, ...getWeightAndBias(name)]);
  const attend = (x: Value, name: string, heads: number, queries: Value, keys: Value, values: Value) => {
    const project = (rows: Value, part: string) =>
      g.transpose(g.reshape(g.affine(rows, `${name}.${part}_proj`), -1, heads, width / heads), 1, 0, 2);
    const scores = g.matmul(project(queries, "q"), project(keys, "k"), 3, true);
    const mixed = g.matmul(g.softmax(g.multiply(scores, g.addFloat((width / heads) ** -0.5))), project(values, "v"), 3);
    const result = g.affine(g.reshape(g.transpose(mixed, 1, 0, 2), -1, width), `${name}.out_proj`);
    return applyLayerNorm(g.add(x, result), `${name}_layer_norm`);
  };
  const attendSelf = (x: Value, layer: string, heads: number, positions: Value) => {
    const positioned = g.add(x, positions);
    return attend(x, `${layer}.self_attn`, heads, positioned, positioned, x);
  };
  const applyFeedForward = (x: Value, layer: string) =>
    applyLayerNorm(
      g.add(x, g.affine(g.relu(g.affine(x, `${layer}.fc1`)), `${layer}.fc2`)),
      `${layer}.final_layer_norm`,
    );

  const positions = g.addInput("positions");
  let memory = g.transpose(
    g.reshape(g.addOp("Conv", [map, ...getWeightAndBias("model.input_projection")]), width, -1),
    1,
    0,
  );
  for (let index = 0; index < config.encoder_layers; index++) {
    const layer = `model.encoder.layers.${index}`;
    memory = applyFeedForward(attendSelf(memory, layer, config.encoder_attention_heads, positions), layer);
  }
  const queries = g.getWeight("model.query_position_embeddings.weight");
  const keys = g.add(memory, positions);
  const heads = config.decoder_attention_heads;
  let x = g.addOp("ConstantOfShape", [g.addInts(config.num_queries, width)]);
  for (let index = 0; index < config.decoder_layers; index++) {
    const layer = `model.decoder.layers.${index}`;
    x = attendSelf(x, layer, heads, queries);
    x = applyFeedForward(attend(x, `${layer}.encoder_attn`, heads, g.add(x, queries), keys, memory), layer);
  }
  return applyLayerNorm(x, "model.decoder.layernorm");
}

/** Each cell's position as sines and cosines: its row's in the first half of the channels, its column's in the second. */
function createPositionEmbeddings(rows: number, columns: number, width: number): Floats {
  const positions = createZeros(rows * columns, width);
  const half = width / 2;
  for (let index = 0; index < positions.data.length; index++) {
    const cell = Math.floor(index / width);
    const channel = index % width;
    const fraction =
      channel < half ? (Math.floor(cell / columns) + 1) / (rows + 1e-6) : ((cell % columns) + 1) / (columns + 1e-6);
    const angle = (2 * Math.PI * fraction) / 10000 ** (((channel % half) & ~1) / half);
    positions.data[index] = channel % 2 === 0 ? Math.sin(angle) : Math.cos(angle);
  }
  return positions;
}

export class Detr {
  private readonly pretrained: Pretrained;
  private readonly config: DetrConfig;
  private readonly program: Program<"features">;

  constructor(source: Source) {
    this.pretrained = new Pretrained(source, "DETR with a ResNet");
    this.config = this.pretrained.readJson("config.json", DetrConfig);
    const weights = this.pretrained.readWeights();
    const g = new Layers(weights.get);
    this.program = new Program(g, {
      features: buildTransformer(g, this.config, buildResnet(g, weights, g.addInput("pixels"))),
    });
  }

  /** The last decoder layer: [queries, width]. */
  async computeFeatures(png: Uint8Array): Promise<Floats> {
    const pixels = await preprocessImage(png);
    const [rows, columns] = pixels.dims.slice(2).map((side) => Math.ceil(side / STRIDE)) as [number, number];
    try {
      const { features } = await this.program.run({
        pixels,
        positions: createPositionEmbeddings(rows, columns, this.config.d_model),
      });
      if (features.data.every(Number.isFinite)) return features;
      throw new Error("it produces non-finite features");
    } catch (error) {
      // The graph and the pixels are generated here, so only the weights can be invalid.
      return this.pretrained.withFile("model.safetensors", () => {
        throw error;
      });
    }
  }

  release(): Promise<void> {
    return this.program.release();
  }
}
