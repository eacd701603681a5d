// Builds an ONNX graph and, from the rules recorded on the way, the graph of its gradients.
import { onnx } from "onnx-proto";
import { toBytes, type Floats, type Tensors } from "../safetensors";

/** The name of a tensor in the graph. */
export type Value = string;

type Attributes = Record<string, number | number[] | string | { float: number }>;
/** Gives an input's share of the gradient from the gradients of the outputs. */
type Rule = (...gradients: Value[]) => Value;

const { FLOAT, INT32, INT64 } = onnx.TensorProto.DataType;
export const TYPES = { float: FLOAT, int32: INT32, int64: INT64 };

function toAttribute([name, value]: [string, Attributes[string]]): onnx.IAttributeProto {
  const Type = onnx.AttributeProto.AttributeType;
  if (typeof value === "number") return { name, type: Type.INT, i: value };
  if (typeof value === "string") return { name, type: Type.STRING, s: Buffer.from(value) };
  return Array.isArray(value) ? { name, type: Type.INTS, ints: value } : { name, type: Type.FLOAT, f: value.float };
}

export class Graph {
  /** Weights that the runtime takes once, and may lay out for speed. */
  readonly frozen: Tensors = new Map();
  private readonly nodes: onnx.INodeProto[] = [];
  private readonly inputs = new Map<string, onnx.IValueInfoProto>();
  private readonly constants = new Map<string, onnx.ITensorProto>();
  private readonly tape: { outputs: Value[]; input: Value; rule: Rule }[] = [];
  /** The values that depend on a live weight. */
  private readonly varying = new Set<Value>();

  /** `live` weights are fed to each run, and have gradients. Any other comes from `fixed`. */
  constructor(
    private readonly fixed: (name: string) => Floats,
    readonly live: Tensors = new Map(),
  ) {}

  addInput(name: string, type: keyof typeof TYPES = "float", dims?: readonly number[]): Value {
    const shape = dims && { dim: dims.map((dimValue) => ({ dimValue })) };
    this.inputs.set(name, { name, type: { tensorType: { elemType: TYPES[type], shape } } });
    return name;
  }

  getWeight(name: string): Value {
    const live = this.live.get(name);
    if (live) this.varying.add(this.addInput(name, "float", live.dims));
    else this.frozen.set(name, this.fixed(name));
    return name;
  }

  addFloat(value: number): Value {
    return this.addConstant(`float ${value}`, FLOAT, [], Float32Array.of(value));
  }

  addInt(value: number): Value {
    return this.addConstant(`int ${value}`, INT64, [], BigInt64Array.of(BigInt(value)));
  }

  addInts(...values: number[]): Value {
    return this.addConstant(`ints ${values.join()}`, INT64, [values.length], BigInt64Array.from(values, BigInt));
  }

  addOp(type: string, inputs: Value[], attributes: Attributes = {}): Value {
    return this.addOpWithOutputs(1, type, inputs, attributes)[0]!;
  }

  addOpWithOutputs(count: number, opType: string, input: Value[], attributes: Attributes = {}): Value[] {
    const name = `${opType} ${this.nodes.length}`;
    const output = Array.from({ length: count }, (_, index) => `${name}:${index}`);
    this.nodes.push({ name, opType, input, output, attribute: Object.entries(attributes).map(toAttribute) });
    return output;
  }

  /** Records how the gradient of `result` reaches each input. */
  derive<T extends Value | Value[]>(result: T, ...rules: [input: Value, rule: Rule][]): T {
    const outputs = [result].flat() as Value[];
    for (const [input, rule] of rules.filter(([input]) => this.varying.has(input))) {
      this.tape.push({ outputs, input, rule });
      for (const output of outputs) this.varying.add(output);
    }
    return result;
  }

  /** The gradient of the scalar `loss` for each live weight. */
  computeGradients(loss: Value): Map<string, Value> {
    const sums = new Map([[loss, this.addFloat(1)]]);
    for (const { outputs, input, rule } of this.tape.toReversed()) {
      if (!sums.has(outputs[0]!)) continue;
      const share = rule(...outputs.map((output) => sums.get(output)!));
      const before = sums.get(input);
      sums.set(input, before ? this.addOp("Add", [before, share]) : share);
    }
    return new Map([...this.live.keys()].map((name) => [name, sums.get(name)!]));
  }

  /** The model that computes `outputs`. It names each frozen weight as external data, so it stays small. */
  encode(outputs: Value[]): Uint8Array {
    const needed = new Set(outputs);
    const node: onnx.INodeProto[] = [];
    for (const candidate of this.nodes.toReversed()) {
      if (!candidate.output!.some((output) => needed.has(output))) continue;
      node.push(candidate);
      for (const input of candidate.input!) needed.add(input);
    }
    const external = [...this.frozen].map(([name, { dims }]): onnx.ITensorProto => {
      const externalData = [{ key: "location", value: name }];
      return {
        name,
        dataType: FLOAT,
        dims: [...dims],
        externalData,
        dataLocation: onnx.TensorProto.DataLocation.EXTERNAL,
      };
    });
    const isNeeded = ({ name }: { name?: string | null }) => needed.has(name!);
    const graph = {
      name: "specialist",
      node: node.reverse(),
      input: [...this.inputs.values()].filter(isNeeded),
      initializer: [...this.constants.values(), ...external].filter(isNeeded),
      output: outputs.map((name) => ({ name })),
    };
    return onnx.ModelProto.encode({ irVersion: 9, opsetImport: [{ version: 20 }], graph }).finish();
  }

  private addConstant(name: string, dataType: number, dims: number[], data: ArrayBufferView): Value {
    this.constants.set(name, { name, dataType, dims, rawData: toBytes(data) });
    return name;
  }
}
