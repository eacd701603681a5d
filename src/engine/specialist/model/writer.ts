// T5's encoder and greedy decoder, for inference.
import { createZeros, type Floats, type Tensors } from "../safetensors";
import { createDecoderFeeds, flattenBatch, stackTensors, createTextMask } from "./batch";
import { TYPES, type Value } from "./graph";
import { Layers } from "./layers";
import { Encoder } from "./learner";
import { Program, type Feeds } from "./runtime";
import { T5 } from "./t5";
import { MAX_ANSWER_TOKENS, type TextModel } from "./text";

export class Writer {
  readonly encoder: Encoder;
  private readonly step: Program;
  /** Each block's keys and values so far: an output of one step is the input of that name to the next. */
  private readonly kvCache: Record<string, Value> = {};

  constructor(
    readonly model: TextModel,
    weights: Tensors,
  ) {
    this.encoder = new Encoder(model.config, weights);
    const g = new Layers((name) => weights.get(name)!);
    const t5 = new T5(g, model.config);
    const states = t5.decoder(g.addInput("fused"), (heads) => {
      const name = `past ${Object.keys(this.kvCache).length}`;
      return (this.kvCache[name] = g.addOp("Concat", [g.addInput(name), heads], { axis: 2 }));
    });
    const next = g.addOp("Cast", [g.addOp("ArgMax", [t5.computeLogits(states)], { axis: 1 })], { to: TYPES.float });
    this.step = new Program(g, { ...this.kvCache, next });
  }

  /** The greedy answer to each text, from its F_F. */
  async write(batch: { text: number[]; fused: Floats }[]): Promise<string[]> {
    const { config } = this.model;
    const encoderOutputs = {
      fused: flattenBatch(stackTensors(batch.map(({ fused }) => fused))),
      textMask: createTextMask(batch.map(({ text }) => text)),
    };
    const emptyCache = createZeros(batch.length, config.num_heads, 0, config.d_kv);
    let past: Feeds = Object.fromEntries(Object.keys(this.kvCache).map((name) => [name, emptyCache]));
    const answers = batch.map(() => [config.decoder_start_token_id]);
    const isOpen = (ids: number[]) => ids.at(-1) !== config.eos_token_id;
    for (let length = 0; length < MAX_ANSWER_TOKENS && answers.some(isOpen); length++) {
      const last = answers.map((ids) => ids.slice(-1));
      past = await this.step.run({ ...past, ...encoderOutputs, ...createDecoderFeeds(config, last, length) });
      for (const [row, ids] of answers.entries()) if (isOpen(ids)) ids.push(past.next!.data[row]!);
    }
    return answers.map((ids) => this.model.decodeTokens(ids));
  }

  async release(): Promise<void> {
    await Promise.all([this.encoder.release(), this.step.release()]);
  }
}
