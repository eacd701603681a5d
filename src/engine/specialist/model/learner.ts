// The whole model with its loss: a step of training, and the scoring of validation examples.
import { totalmem } from "node:os";
import type { TrainingConfig } from "../../../core/specialist";
import type { Floats, Tensors } from "../safetensors";
import { createEncoderFeeds, flattenBatch, stackTensors, createTargetFeeds, createTextMask } from "./batch";
import { fuse, type FusionShape } from "./fusion";
import { TYPES } from "./graph";
import { Layers } from "./layers";
import { type Feeds, Program } from "./runtime";
import { T5, type T5Config } from "./t5";

export interface TrainingExample {
  text: number[];
  target: number[];
  image: Floats;
}

const MAX_CACHE_BYTES = Math.min(2 ** 32, Math.min(totalmem(), process.constrainedMemory() || Infinity) / 4);

/** Encodes one text at a time: it needs no padding then, and its result cannot depend on any other. */
export class Encoder {
  private readonly program: Program<"text">;

  constructor(
    private readonly config: T5Config,
    weights: Tensors,
  ) {
    const g = new Layers((name) => weights.get(name)!);
    this.program = new Program(g, { text: new T5(g, config).buildEncoder() });
  }

  async encode(text: number[]): Promise<Floats> {
    return (await this.program.run(createEncoderFeeds(this.config, [text]))).text;
  }

  release(): Promise<void> {
    return this.program.release();
  }
}

export class Learner {
  private readonly backward: Program;
  private readonly forward: Program<"losses" | "predictions" | "logits">;
  /** Only for a frozen T5, whose encodings never change. Those that do not fit are made again each epoch. */
  private readonly encoder: Encoder | undefined;
  private readonly encodings = new Map<string, Floats>();

  /** `trained` holds the fusion's weights, and T5's if they are trained; they are read anew at each call. */
  constructor(
    private readonly config: T5Config,
    training: FusionShape & Pick<TrainingConfig, "trains">,
    pretrained: Tensors,
    trained: Tensors,
    private freeCacheBytes = MAX_CACHE_BYTES,
  ) {
    if (training.trains === "fusion") this.encoder = new Encoder(config, pretrained);
    const g = new Layers((name) => pretrained.get(name)!, trained);
    const t5 = new T5(g, config);
    const { fused } = fuse(g, training, config.d_model, this.encoder ? g.addInput("text") : t5.buildEncoder());
    const logits = t5.computeLogits(g.gatherRows(t5.decoder(fused), g.addInput("positions", "int32")));
    const { each: losses, mean: loss } = g.crossEntropy(logits, g.addInput("labels", "int32"));
    const predictions = g.addOp("Cast", [g.addOp("ArgMax", [logits], { axis: 1 })], { to: TYPES.float });
    this.forward = new Program(g, { losses, predictions, logits });

    const gradients = g.computeGradients(loss);
    const squares = [...gradients.values()].map((gradient) => {
      // Row by row first: one long sum in 32 bits would lose the small terms.
      const rows = g.addOp("ReduceSumSquare", [gradient, g.addInts(-1)]);
      return g.addOp("ReduceSum", [rows], { keepdims: 0 });
    });
    this.backward = new Program(g, {
      ...Object.fromEntries(gradients),
      loss,
      norm: g.addOp("Sqrt", [g.addOp("Sum", squares)]),
    });
  }

  get device(): string {
    return this.backward.device ?? "cpu";
  }

  /** The mean loss of the answers' tokens, its gradient for each trained weight, and their global norm. */
  async computeGradients(
    batch: TrainingExample[],
  ): Promise<{ loss: number; norm: number; gradients: Record<string, Floats> }> {
    const { loss, norm, ...gradients } = await this.backward.run(await this.createFeeds(batch));
    return { loss: loss!.data[0]!, norm: norm!.data[0]!, gradients };
  }

  /** One pass is enough: greedy decoding writes the target exactly when each of its tokens is the likeliest. */
  async score(
    batch: TrainingExample[],
  ): Promise<{ loss: number; tokenCount: number; correctCount: number; logits: Floats }> {
    const { losses, predictions, logits } = await this.forward.run(await this.createFeeds(batch));
    let tokenCount = 0;
    const correct = batch.filter(({ target }) => {
      const start = tokenCount;
      tokenCount += target.length;
      return target.every((id, position) => predictions.data[start + position] === id);
    });
    return { loss: losses.data.reduce((sum, loss) => sum + loss, 0), tokenCount, correctCount: correct.length, logits };
  }

  async release(): Promise<void> {
    await Promise.all([this.backward.release(), this.forward.release(), this.encoder?.release()]);
  }

  private async createFeeds(batch: TrainingExample[]): Promise<Feeds> {
    const texts = batch.map(({ text }) => text);
    const targets = batch.map(({ target }) => target);
    const feeds = { image: stackTensors(batch.map(({ image }) => image)), ...createTargetFeeds(this.config, targets) };
    if (!this.encoder) return { ...feeds, ...createEncoderFeeds(this.config, texts) };
    const encodings: Floats[] = [];
    for (const text of texts) encodings.push(await this.getEncoding(this.encoder, text));
    return { ...feeds, text: flattenBatch(stackTensors(encodings)), textMask: createTextMask(texts) };
  }

  private async getEncoding(encoder: Encoder, text: number[]): Promise<Floats> {
    const key = text.join();
    const cached = this.encodings.get(key);
    if (cached) return cached;
    const encoding = await encoder.encode(text);
    if ((this.freeCacheBytes -= encoding.data.byteLength) >= 0) this.encodings.set(key, encoding);
    return encoding;
  }
}
