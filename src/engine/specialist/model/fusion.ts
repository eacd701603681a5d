// Joins text and image: Eq. 3 to 6 of MedCoT.
import type { TrainingConfig } from "../../../core/specialist";
import { type Tensors, createZeros } from "../safetensors";
import type { Value } from "./graph";
import type { Layers } from "./layers";
import { createRandom } from "./random";

export type FusionShape = Pick<TrainingConfig, "fusion" | "experts" | "topK" | "relu">;

/** The gate starts at sigmoid(-3), about 0.05, so that training begins from the pretrained T5's behaviour. */
const INITIAL_GATE_BIAS = -3;

const listExpertNames = ({ fusion, experts }: FusionShape) =>
  fusion === "gate" ? ["fusion.gate"] : Array.from({ length: experts }, (_, index) => `fusion.experts.${index}`);

/** New weights, uniform within 1 / √inputs as PyTorch's are. */
export function initializeFusion(shape: FusionShape, width: number, imageWidth: number, seed: number): Tensors {
  const random = createRandom(seed, "weights");
  const weights: Tensors = new Map();
  const put = (name: string, outputs: number, inputs: number, bias?: number) => {
    const weight = createZeros(outputs, inputs);
    for (let i = 0; i < weight.data.length; i++) weight.data[i] = (2 * random() - 1) / Math.sqrt(inputs);
    weights.set(`${name}.weight`, weight);
    if (bias !== undefined)
      weights.set(`${name}.bias`, { dims: [outputs], data: new Float32Array(outputs).fill(bias) });
  };
  put("fusion.lift", width, imageWidth, 0);
  put("fusion.query", width, width, 0);
  put("fusion.key", width, width);
  put("fusion.value", width, width, 0);
  const addLayerPair = (name: string, outputs: number, bias: number) => {
    put(`${name}.text`, outputs, width, bias);
    put(`${name}.image`, outputs, width);
  };
  // Below a ReLU, a negative start would leave the experts without any gradient.
  for (const name of listExpertNames(shape))
    addLayerPair(name, width, shape.fusion === "experts" && shape.relu ? 0 : INITIAL_GATE_BIAS);
  if (shape.fusion === "experts") addLayerPair("fusion.router", shape.experts, 0);
  return weights;
}

/** F_F from F_T and the input `image` ([batch, queries, channels]), with each token's weight for every expert. */
export function fuse(
  g: Layers,
  shape: FusionShape,
  width: number,
  text: Value,
): { fused: Value } | { fused: Value; shares: Value } {
  const image = g.addInput("image");
  const batch = g.getLength(image, 0);
  const stackRows = (rows: Value) => g.reshape(rows, batch, -1, width);
  const lifted = g.affine(g.reshape(image, -1, g.getLength(image, 2)), "fusion.lift");

  // Eq. 3
  const scores = g.matmul(
    stackRows(g.affine(text, "fusion.query")),
    stackRows(g.linear(lifted, "fusion.key")),
    3,
    true,
  );
  const attention = g.softmax(g.multiply(scores, g.addFloat(1 / Math.sqrt(width))));
  const attended = g.reshape(g.matmul(attention, stackRows(g.affine(lifted, "fusion.value")), 3), -1, width);

  // One linear layer over the two joined, as two halves: a frozen text then needs no gradient.
  const projectBoth = (name: string, texts = text, images = attended) =>
    g.add(g.affine(texts, `${name}.text`), g.linear(images, `${name}.image`));
  // Eq. 6
  const applyGate = (vote: Value) => g.add(text, g.multiply(g.sigmoid(vote), g.subtract(attended, text)));
  if (shape.fusion === "gate") return { fused: applyGate(projectBoth("fusion.gate")) };

  // Eq. 4
  const routing = projectBoth("fusion.router");
  const { values, columns } = g.topK(routing, shape.topK);
  const weights = g.softmax(values);

  // Eq. 5, in which an expert computes only the tokens that chose it
  const { dispatch, combine } = g.computeRoutes(columns, shape.topK, shape.experts, width);
  const [texts, images] = [dispatch(text), dispatch(attended)];
  const outputs = combine(listExpertNames(shape).map((name, index) => projectBoth(name, texts[index], images[index])));
  const vote = g.matmul(g.reshape(weights, -1, 1, shape.topK), shape.relu ? g.relu(outputs) : outputs, 3);
  return { fused: applyGate(g.reshape(vote, -1, width)), shares: g.scatter(routing, columns, weights) };
}
