// Answers with trained specialists. Those over the same frozen T5 share one copy of it.
import { LRUCache } from "lru-cache";
import type PQueue from "p-queue";
import { UserError } from "../../core/errors";
import type { TrainingConfig } from "../../core/specialist";
import { readEpochWeights, readProgress } from "./checkpoint";
import { readScaledFeatures } from "./features";
import type { Answer, Input } from "./messages";
import { stackTensors } from "./model/batch";
import { fuse } from "./model/fusion";
import { Layers } from "./model/layers";
import { Program } from "./model/runtime";
import { TextModel } from "./model/text";
import { Writer } from "./model/writer";
import type { Floats, Tensors } from "./safetensors";
import { computeSourceId, requireSource, verifyChecksums } from "./sources";
import { computeModelId } from "./training";

const MAX_BATCH = 16;

interface PendingAnswer {
  input: Input;
  resolve: (answer: Answer) => void;
  reject: (reason: unknown) => void;
}

interface Fusion {
  program: Program;
  weights: Tensors;
}

function computeColumnMeans({ dims, data }: Floats): number[] {
  const [rows, columns] = dims as [number, number];
  const means = Array<number>(columns).fill(0);
  data.forEach((value, index) => (means[index % columns]! += value / rows));
  return means;
}

export class AnswerBatcher {
  /** The batches that still accept inputs, by specialist. */
  private readonly openBatches = new Map<string, PendingAnswer[]>();
  private readonly writers = new LRUCache<string, Writer>({ max: 2, dispose: (writer) => void writer.release() });
  private readonly fusions = new LRUCache<string, Fusion>({
    max: 16,
    dispose: ({ program }) => void program.release(),
  });

  constructor(private readonly queue: PQueue) {}

  answer(directory: string, config: TrainingConfig, input: Input): Promise<Answer> {
    const key = JSON.stringify([directory, config]);
    const close = (batch: PendingAnswer[]) => this.openBatches.get(key) === batch && this.openBatches.delete(key);
    if (!this.openBatches.has(key)) {
      const batch: PendingAnswer[] = [];
      this.openBatches.set(key, batch);
      const run = async () => {
        // Lets the messages that are already received join the batch.
        await new Promise(setImmediate);
        close(batch);
        await this.answerAll(directory, config, batch);
      };
      this.queue.add(run).catch((error: unknown) => batch.forEach(({ reject }) => reject(error)));
    }
    const batch = this.openBatches.get(key)!;
    return new Promise((resolve, reject) => {
      if (batch.push({ input, resolve, reject }) === MAX_BATCH) close(batch);
    });
  }

  private async answerAll(directory: string, config: TrainingConfig, batch: PendingAnswer[]): Promise<void> {
    const { writer, fusion } = await this.load(directory, config);
    const encoded = [];
    for (const { input, resolve, reject } of batch) {
      try {
        const text = writer.model.encodePrompt(input);
        const image = stackTensors([readScaledFeatures(input.features, fusion.weights)]);
        const { fused, shares } = await fusion.program.run({ text: await writer.encoder.encode(text), image });
        encoded.push({ text, fused: fused!, experts: shares ? computeColumnMeans(shares) : null, resolve });
      } catch (error) {
        reject(error);
      }
    }
    if (encoded.length === 0) return;
    const texts = await writer.write(encoded);
    encoded.forEach(({ resolve, experts }, index) => resolve({ text: texts[index]!, experts }));
  }

  private async load(directory: string, config: TrainingConfig): Promise<{ writer: Writer; fusion: Fusion }> {
    const source = requireSource(config, "textModel");
    const [modelId, textId] = [await computeModelId(config), await computeSourceId(source)];
    await verifyChecksums(source);
    // Nothing is awaited from here on, so a running training cannot replace the best epoch meanwhile.
    const progress = readProgress(directory);
    const best = progress?.curve.best;
    if (!best)
      throw new UserError(
        "modelMissing",
        `The specialist in ${directory} has not finished an epoch.`,
        "Train it first.",
      );
    if (progress.model !== modelId) {
      const message = `The specialist in ${directory} was trained with other layers, or other weights than ${source.name} has.`;
      throw new UserError("modelUnsuitable", message, "Restore the weights that it was trained on, or train it again.");
    }
    const key = `${progress.job} ${best}`;
    const writerKey = config.trains === "all" ? key : textId;
    let bestWeights: Tensors | undefined;
    const getBestWeights = () => (bestWeights ??= readEpochWeights(directory, best));
    if (!this.writers.has(writerKey)) {
      const model = new TextModel(source);
      this.writers.set(writerKey, new Writer(model, config.trains === "all" ? getBestWeights() : model.readWeights()));
    }
    const writer = this.writers.get(writerKey)!;
    if (!this.fusions.has(key)) {
      const weights = new Map([...getBestWeights()].filter(([name]) => /^(fusion|features)\./.test(name)));
      const g = new Layers((name) => weights.get(name)!);
      this.fusions.set(key, {
        weights,
        program: new Program<string>(g, fuse(g, config, writer.model.config.d_model, g.addInput("text"))),
      });
    }
    return { writer, fusion: this.fusions.get(key)! };
  }
}
