// The training loop. It is a function of the job and the step, so a resumed run equals an uninterrupted one.
import type PQueue from "p-queue";
import { UserError } from "../../core/errors";
import type { Epoch, TrainingConfig, TrainingCurve } from "../../core/specialist";
import { computeHash } from "../hash";
import {
  type Progress,
  readCheckpoint,
  readProgress,
  RETRAIN_REMEDY,
  writeCheckpoint,
  writeEpochWeights,
} from "./checkpoint";
import { readScaledFeatures, scanFeatures } from "./features";
import type { Example, TrainingJob } from "./messages";
import { initializeFusion } from "./model/fusion";
import { Learner } from "./model/learner";
import { AdamW, getLearningRateFactor } from "./model/optimiser";
import { createRandom } from "./model/random";
import { TextModel } from "./model/text";
import type { Tensors } from "./safetensors";
import { computeSourceId, requireSource, verifyChecksums } from "./sources";

interface Item {
  text: number[];
  target: number[];
  features: string;
}

const MAX_POINTS = 400;
/** Lengths are sorted within pools of this many batches: little padding, yet different batches each epoch. */
const POOL = 16;
const CHECKPOINT_MS = 60_000;
const REPORT_MS = 250;

/** A hash of the settings that must match between training and inference. */
export async function computeModelId(config: TrainingConfig): Promise<string> {
  const { trains, fusion, experts, topK, relu } = config;
  const shape = fusion === "experts" ? [experts, topK, relu] : [];
  return computeHash([await computeSourceId(requireSource(config, "textModel")), trains, fusion, shape]);
}

function splitIntoChunks<T>(items: T[], size: number): T[][] {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

const batchByLength = (items: Item[], size: number) =>
  splitIntoChunks(
    items.toSorted((a, b) => a.text.length - b.text.length),
    size,
  );

function createBatches(items: Item[], { seed, batchSize }: TrainingConfig, epoch: number): Item[][] {
  const random = createRandom(seed, "epoch", epoch);
  const shuffleItems = <T>(list: T[]) =>
    list
      .map((item) => ({ item, key: random() }))
      .sort((a, b) => a.key - b.key)
      .map(({ item }) => item);
  return shuffleItems(
    splitIntoChunks(shuffleItems(items), POOL * batchSize).flatMap((pool) => batchByLength(pool, batchSize)),
  );
}

function isBetter(epoch: Epoch, { epochs, best }: TrainingCurve): boolean {
  const bestEpoch = epochs.find((earlier) => earlier.epoch === best);
  if (!bestEpoch) return true;
  return (
    (epoch.validationAccuracy - bestEpoch.validationAccuracy || bestEpoch.validationLoss - epoch.validationLoss) > 0
  );
}

function createDivergenceError(step: number): UserError {
  const message = `Training diverged at step ${step}: the loss or its gradient is not a finite number.`;
  return new UserError("badOption", message, "Lower the learning rate. If this is the first step, check the weights.");
}

function validateJob({ recipe: config, train, validation }: TrainingJob): void {
  if (config.fusion === "experts" && config.topK > config.experts) {
    const message = `Invalid training option "topK": expected at most experts (${config.experts}), got ${config.topK}.`;
    throw new UserError("badOption", message, "Lower topK, or raise experts.");
  }
  if (train.length === 0 || validation.length === 0) {
    const message = `There are no ${train.length === 0 ? "training" : "validation"} questions.`;
    throw new UserError("badData", message, "Give questions about more images.");
  }
}

/** Reads all that the job names, and the checkpoint if there is one. */
async function prepareTraining(job: TrainingJob) {
  validateJob(job);
  const { directory, recipe: config } = job;
  const source = requireSource(config, "textModel");
  await verifyChecksums(source);
  const model = new TextModel(source);
  const tokenizeExample = (example: Example): Item => ({
    text: model.encodePrompt(example),
    target: model.encodeTarget(example.answer),
    features: example.features,
  });
  const train = job.train.map(tokenizeExample);
  const validation = job.validation.map(tokenizeExample);
  const listFeatureFiles = (items: Item[]) => items.map(({ features }) => features);
  const { hashes, scaling } = scanFeatures(listFeatureFiles(train), listFeatureFiles(validation));

  const hashItems = (items: Item[]) =>
    items.map(({ text, target, features }) => computeHash([text, target, hashes.get(features)]));
  const modelId = await computeModelId(config);
  const { epochs, learningRate, batchSize, weightDecay, seed } = config;
  const jobId = computeHash([
    modelId,
    epochs,
    learningRate,
    batchSize,
    weightDecay,
    seed,
    hashItems(train),
    hashItems(validation),
  ]);
  const steps = epochs * Math.ceil(train.length / batchSize);
  const progress: Progress = readProgress(directory) ?? {
    job: jobId,
    model: modelId,
    finished: false,
    curve: { step: 0, steps, losses: [], epochs: [], best: null, device: "cpu" },
    epoch: { sum: 0, count: 0, seconds: 0 },
    stretch: { sum: 0, count: 0 },
  };
  if (progress.job !== jobId) {
    throw new UserError(
      "store",
      `The checkpoint in ${directory} was saved for other examples or settings.`,
      RETRAIN_REMEDY,
    );
  }

  const pretrained = model.readWeights();
  const fusion = initializeFusion(config, model.config.d_model, scaling.get("features.mean")!.dims[0]!, seed);
  const trained: Tensors = config.trains === "all" ? new Map([...pretrained, ...fusion]) : fusion;
  const moments: Tensors = new Map();
  if (progress.curve.step > 0) {
    for (const [name, tensor] of readCheckpoint(directory)) {
      if (trained.has(name)) trained.get(name)!.data.set(tensor.data);
      else moments.set(name, tensor);
    }
  }
  const learner = new Learner(model.config, config, pretrained, trained);
  return { train, validation, scaling, progress, trained, learner, optimiser: new AdamW(trained, moments) };
}

/** Each step is a separate task of `queue`, so that answers can run between steps. */
export async function train(
  job: TrainingJob,
  queue: PQueue,
  signal: AbortSignal,
  onCurve: (curve: TrainingCurve) => void,
): Promise<TrainingCurve> {
  const { directory, recipe: config } = job;
  const { train, validation, scaling, progress, trained, learner, optimiser } = await prepareTraining(job);
  const { curve } = progress;
  const perEpoch = curve.steps / config.epochs;
  const loadExamples = (batch: Item[]) =>
    batch.map((item) => ({ ...item, image: readScaledFeatures(item.features, scaling) }));
  const runTimed = (work: () => Promise<void>) =>
    queue.add(async () => {
      // Given the signal, p-queue would reject during a step, and the checkpoint would hold half of an update.
      signal.throwIfAborted();
      const start = performance.now();
      await work();
      progress.epoch.seconds += (performance.now() - start) / 1000;
    });

  let nextSaveTime = 0;
  async function save() {
    const start = performance.now();
    const resumable = curve.step > 0 && !progress.finished;
    await writeCheckpoint(directory, progress, new Map(resumable ? [...trained, ...optimiser.moments] : []));
    // A large model's checkpoints may take no more than a twentieth of the time.
    nextSaveTime = performance.now() + Math.max(CHECKPOINT_MS, 20 * (performance.now() - start));
  }

  async function runStep(batch: Item[]) {
    const { loss, norm, gradients } = await learner.computeGradients(loadExamples(batch));
    if (!Number.isFinite(loss + norm)) throw createDivergenceError(curve.step + 1);
    const rate = config.learningRate * getLearningRateFactor(++curve.step, curve.steps);
    optimiser.update(gradients, norm, { step: curve.step, rate, weightDecay: config.weightDecay });
    curve.device = learner.device;
    for (const mean of [progress.epoch, progress.stretch]) {
      mean.sum += loss;
      mean.count++;
    }
    if (curve.step % Math.ceil(curve.steps / MAX_POINTS) !== 0 && curve.step < curve.steps) return;
    curve.losses.push([curve.step, progress.stretch.sum / progress.stretch.count]);
    progress.stretch = { sum: 0, count: 0 };
  }

  async function finishEpoch(number: number) {
    const total = { loss: 0, tokenCount: 0, correctCount: 0 };
    for (const batch of batchByLength(validation, config.batchSize)) {
      await runTimed(async () => {
        const score = await learner.score(loadExamples(batch));
        for (const key of ["loss", "tokenCount", "correctCount"] as const) total[key] += score[key];
      });
    }
    if (!Number.isFinite(total.loss)) throw createDivergenceError(curve.step);
    const { sum, count, seconds } = progress.epoch;
    const validationLoss = total.loss / total.tokenCount;
    const validationAccuracy = total.correctCount / validation.length;
    const epoch = { epoch: number, loss: sum / count, validationLoss, validationAccuracy, seconds };
    if (isBetter(epoch, curve)) {
      await writeEpochWeights(directory, number, new Map([...trained, ...scaling]));
      curve.best = number;
    }
    curve.epochs.push(epoch);
    progress.epoch = { sum: 0, count: 0, seconds: 0 };
    progress.finished = number === config.epochs;
    await save();
    onCurve(curve);
  }

  try {
    await save();
    onCurve(curve);
    let nextReportTime = 0;
    for (let epoch = curve.epochs.length + 1; epoch <= config.epochs; epoch++) {
      for (const batch of createBatches(train, config, epoch).slice(curve.step - (epoch - 1) * perEpoch)) {
        await runTimed(() => runStep(batch));
        if (performance.now() > nextSaveTime) await save();
        if (performance.now() < nextReportTime) continue;
        onCurve(curve);
        nextReportTime = performance.now() + REPORT_MS;
      }
      await finishEpoch(epoch);
    }
    return curve;
  } catch (error) {
    if (error === signal.reason) await save();
    throw error;
  } finally {
    await learner.release();
  }
}
