import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { writeFile } from "node:fs/promises";
import path from "node:path";
import PQueue from "p-queue";
import { expect, test, vi } from "vitest";
import { readTrainingState } from "../../../src/engine/specialist";
import { AnswerBatcher } from "../../../src/engine/specialist/answering";
import { train } from "../../../src/engine/specialist/training";
import { createTinyConfig } from "../../support/specialist";
import { writeExamples, createPathFactory, omitTimings } from "../../unit/specialist/support";

vi.mock("node:fs/promises", { spy: true });
const real = await vi.importActual("node:fs/promises");

const createPath = createPathFactory();
const tiny = await createTinyConfig(createPath(), { epochs: 4 });
const examples = await writeExamples(createPath(), 30);
const createJob = (changes = {}) => ({
  directory: createPath(),
  recipe: { ...tiny, ...changes },
  train: examples.slice(0, 20),
  validation: examples.slice(20, 30),
});
const createQueue = () => new PQueue({ concurrency: 1 });
const runTraining = (job, signal = new AbortController().signal, onCurve = () => undefined, queue = createQueue()) =>
  train(job, queue, signal, onCurve);
const readBestWeights = ({ directory }) =>
  readFileSync(path.join(directory, `epoch-${readTrainingState(directory).curve.best}.safetensors`));

/** Aborts a training as it enqueues its task number `count`. */
async function abortBeforeTask(job, count) {
  const controller = new AbortController();
  const queue = createQueue().on("add", () => --count === 0 && controller.abort());
  await expect(runTraining(job, controller.signal, undefined, queue)).rejects.toMatchObject({ name: "AbortError" });
}

test.each(["experts", "gate"])("with %s, it learns to tell new images apart", async (fusion) => {
  const examples = await writeExamples(createPath(), 32, 2);
  const job = { ...createJob({ fusion, epochs: 25 }), train: examples.slice(0, 24), validation: examples.slice(0, 8) };
  await runTraining(job);
  const answerBatcher = new AnswerBatcher(createQueue());
  const answers = await Promise.all(
    examples.map((example) => answerBatcher.answer(job.directory, job.recipe, example)),
  );
  expect(answers.map(({ text }) => text)).toEqual(examples.map(({ answer }) => answer));
  const total = answers[0].experts?.reduce((sum, share) => sum + share) ?? null;
  expect(total).toEqual(fusion === "gate" ? null : expect.closeTo(1, 5));
});

test.each(["fusion", "all"])("a resumed training of %s equals an uninterrupted one", async (trains) => {
  const [baseline, resumed] = [createJob({ trains }), createJob({ trains })];
  const curve = await runTraining(baseline);
  // An epoch is 3 steps and 2 validation batches: stop before any step, between steps, in validation, and later.
  const steps = [];
  for (const count of [1, 3, 3, 4]) {
    await abortBeforeTask(resumed, count);
    steps.push(readTrainingState(resumed.directory).curve.step);
  }
  expect(steps).toEqual([0, 2, 3, 4]);
  expect(omitTimings(await runTraining(resumed))).toEqual(omitTimings(curve));
  expect(readBestWeights(resumed).equals(readBestWeights(baseline))).toBe(true);
});

test("it keeps the best epoch alone, which answers as validation said, and no text", async () => {
  const job = createJob({ epochs: 12 });
  expect(readTrainingState(job.directory)).toBeUndefined();
  const curve = await runTraining(job);
  const [best] = curve.epochs.toSorted(
    (a, b) => b.validationAccuracy - a.validationAccuracy || a.validationLoss - b.validationLoss,
  );
  expect(curve).toMatchObject({ best: best.epoch, step: 36, steps: 36 });
  expect(best.epoch).toBeLessThan(12);
  expect(readTrainingState(job.directory)).toEqual({ curve, finished: true });
  const files = readdirSync(job.directory);
  expect(files).toEqual(["checkpoint.safetensors", `epoch-${best.epoch}.safetensors`]);
  expect(files.filter((name) => readFileSync(path.join(job.directory, name)).includes(examples[0].question))).toEqual(
    [],
  );

  const answerBatcher = new AnswerBatcher(createQueue());
  const answers = await Promise.all(
    job.validation.map((example) => answerBatcher.answer(job.directory, job.recipe, example)),
  );
  const correct = answers.filter(({ text }, index) => text === job.validation[index].answer);
  expect(correct.length / 10).toBe(best.validationAccuracy);
  await expect(answerBatcher.answer(job.directory, { ...job.recipe, topK: 1 }, examples[0])).rejects.toThrow(
    "other layers",
  );
});

test.each(["checkpoint", "epoch-"])("a full disk while writing %s leaves the last checkpoint intact", async (name) => {
  const [baseline, job] = [createJob(), createJob()];
  const curve = await runTraining(baseline);
  const writeUntilFull = async (file, chunks, options) => {
    if (!path.basename(file).startsWith(name)) return real.writeFile(file, chunks, options);
    await real.writeFile(file, chunks.slice(0, 3));
    throw new Error("ENOSPC: no space left on device, write");
  };
  let last;
  const onCurve = () => {
    last = readTrainingState(job.directory);
    if (last.curve.epochs.length === 1) vi.mocked(writeFile).mockImplementation(writeUntilFull);
  };
  const failure = { name: "UserError", code: "store", message: expect.stringContaining("no space left") };
  await expect(runTraining(job, undefined, onCurve)).rejects.toMatchObject(failure);
  vi.mocked(writeFile).mockImplementation(real.writeFile);
  expect(readTrainingState(job.directory)).toEqual(last);
  expect(readdirSync(job.directory).join()).not.toContain(".tmp");
  expect(readBestWeights(job).length).toBe(readBestWeights(baseline).length);

  // What a kill in the middle of a write leaves.
  writeFileSync(path.join(job.directory, "checkpoint.safetensors.1.tmp"), "half");
  expect(omitTimings(await runTraining(job))).toEqual(omitTimings(curve));
  expect(readdirSync(job.directory)).toEqual(readdirSync(baseline.directory));
});

test("a checkpoint of other examples is not resumed", async () => {
  const job = createJob();
  await abortBeforeTask(job, 2);
  await expect(runTraining({ ...job, train: examples.slice(1, 21) })).rejects.toThrow("other examples or settings");
});

test("a loss that is not a number is an error, and nothing can answer", async () => {
  const job = createJob({ learningRate: 1e30 });
  await expect(runTraining(job)).rejects.toMatchObject({
    name: "UserError",
    message: expect.stringContaining("diverged"),
  });
  expect(readTrainingState(job.directory)).toMatchObject({ finished: false, curve: { best: null } });
  await expect(new AnswerBatcher(createQueue()).answer(job.directory, job.recipe, examples[0])).rejects.toThrow(
    "not finished an epoch",
  );
});

test.each([
  ["expected at most experts (3), got 4", { recipe: { ...tiny, topK: 4 } }],
  ["no training questions", { train: [] }],
  ["no validation questions", { validation: [] }],
  [
    "gone.features cannot be used",
    { validation: [{ ...examples[0], features: path.join(createPath(), "gone.features") }] },
  ],
])("it refuses before it begins: %s", async (message, changes) => {
  const job = { ...createJob(), ...changes };
  await expect(runTraining(job)).rejects.toMatchObject({
    name: "UserError",
    message: expect.stringContaining(message),
  });
  expect(readTrainingState(job.directory)).toBeUndefined();
});
