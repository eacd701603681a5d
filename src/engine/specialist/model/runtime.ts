// Runs graphs in ONNX Runtime, on a GPU where that works and is faster.
import { availableParallelism } from "node:os";
import * as Ort from "onnxruntime-node";
import { getErrorMessage, UserError } from "../../../core/errors";
import { type Floats, toBytes, createZeros } from "../safetensors";
import { Graph, type Value } from "./graph";

export type Feeds = Record<string, Floats | { dims: readonly number[]; data: Int32Array }>;

/** By itself the runtime counts the machine's cores, which may be more than a container or a Slurm job has. */
export const THREADS = Math.min(availableParallelism(), 16);

const GPUS: Partial<Record<NodeJS.Platform, string[]>> = {
  linux: ["cuda", "webgpu"],
  win32: ["dml", "webgpu"],
  darwin: ["webgpu"],
};

async function loadRuntime(): Promise<typeof Ort> {
  process.env.ORT_DISABLE_TELEMETRY = "1";
  try {
    const ort = await import("onnxruntime-node");
    // Errors are thrown as well, and a missing GPU is not one.
    ort.env.logLevel = "fatal";
    return ort;
  } catch (cause) {
    const remedy = "Delete its directory so that it is downloaded again. Windows also needs the Visual C++ runtime.";
    throw new UserError("modelUnsuitable", `ONNX Runtime could not be loaded: ${getErrorMessage(cause)}.`, remedy, {
      cause,
    });
  }
}

/** A graph made ready to compute the float values that `outputs` names. */
export class Program<Name extends string = string> {
  private session: Ort.InferenceSession | undefined;

  constructor(
    private readonly graph: Graph,
    private readonly outputs: Record<Name, Value>,
    /** "cpu", or the runtime's name for a GPU. It is settled by the first run. */
    public device?: string,
  ) {}

  /** The graph's live weights are fed as they are now, unless `feeds` has others. */
  async run(feeds: Feeds): Promise<Record<Name, Floats>> {
    this.device ??= await (bestDevice ??= chooseDevice());
    try {
      return await this.runOn(this.device, feeds);
    } catch (error) {
      if (this.device === "cpu") throw error;
      console.error(`The specialist cannot use ${this.device}: ${getErrorMessage(error).trim()}`);
      await this.release();
      this.device = "cpu";
      return this.run(feeds);
    }
  }

  async release(): Promise<void> {
    const { session } = this;
    this.session = undefined;
    await session?.release();
  }

  private async runOn(device: string, feeds: Feeds): Promise<Record<Name, Floats>> {
    const { InferenceSession, Tensor } = await loadRuntime();
    const outputs = Object.entries<Value>(this.outputs);
    const session = (this.session ??= await InferenceSession.create(
      this.graph.encode([...new Set(outputs.map(([, value]) => value))]),
      {
        executionProviders: [device],
        externalData: [...this.graph.frozen].map(([path, { data }]) => ({ path, data: toBytes(data) })),
        // An arena never gives memory back, but without one a training step spends up to half its time on page faults.
        enableCpuMemArena: this.graph.live.size > 0,
        enableMemPattern: false,
        // The cores may be shared with a model server.
        extra: { session: { intra_op: { allow_spinning: "0" } } },
        intraOpNumThreads: THREADS,
        logSeverityLevel: 4,
      },
    ));
    const tensors = session.inputNames.map((name) => {
      const { data, dims } = feeds[name] ?? this.graph.live.get(name)!;
      return [name, data instanceof Float32Array ? new Tensor(data, dims) : new Tensor(data, dims)] as const;
    });
    const results = await session.run(Object.fromEntries(tensors));
    const floats = outputs.map(([name, value]) => [name, { dims: results[value]!.dims, data: results[value]!.data }]);
    return Object.fromEntries(floats) as Record<Name, Floats>;
  }
}

let bestDevice: Promise<string> | undefined;

/** Milliseconds for some large products, or Infinity if the device refuses them or gets them wrong. */
async function benchmarkDevice(device: string): Promise<number> {
  const side = 1024;
  const x = createZeros(side, side);
  x.data.fill(1 / side);
  const graph = new Graph(() => x);
  let product = graph.addInput("x");
  for (let count = 0; count < 4; count++) product = graph.addOp("MatMul", [product, graph.getWeight("w")]);
  const program = new Program(graph, { product }, device);
  await program.run({ x });
  const start = performance.now();
  const { data } = (await program.run({ x })).product;
  const time = performance.now() - start;
  await program.release();
  return program.device === device && Math.abs(data.at(-1)! * side - 1) < 1e-3 ? time : Infinity;
}

/** A provider may start on a software renderer or a weak built-in GPU, so it has to beat the CPU. */
async function chooseDevice(): Promise<string> {
  if (process.env.SECOND_READ_DEVICE) return process.env.SECOND_READ_DEVICE;
  for (const device of GPUS[process.platform] ?? []) {
    const time = await benchmarkDevice(device);
    if (time < Infinity && time < (await benchmarkDevice("cpu"))) return device;
  }
  return "cpu";
}
