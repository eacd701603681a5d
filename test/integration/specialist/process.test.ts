// These run dist/specialist.js.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { afterAll, expect, test, vi } from "vitest";
import { getAssetPath } from "../../../src/engine/assets";
import { SpecialistProcess, readTrainingState } from "../../../src/engine/specialist";
import { readTensors } from "../../../src/engine/specialist/safetensors";
import { createTinyConfig } from "../../support/specialist";
import { writeExamples, createPathFactory, omitTimings } from "../../unit/specialist/support";

const createPath = createPathFactory();
const config = await createTinyConfig(createPath(), { epochs: 30 });
const examples = await writeExamples(createPath(), 16, 2);
const createJob = (changes = {}) => ({
  directory: createPath(),
  recipe: { ...config, ...changes },
  train: examples,
  validation: examples,
});
const specialist = new SpecialistProcess(() => undefined);
afterAll(() => specialist.dispose());

/** Starts a training that will not end by itself, and waits for its first epoch. */
async function startLongTraining(specialist, signal) {
  const job = createJob({ epochs: 1000, batchSize: 1 });
  let done;
  await new Promise((resolve) => (done = specialist.train(job, { signal, onCurve: ({ best }) => best && resolve() })));
  return { job, done };
}

test("it writes an image's features, and refuses what is not an image", async () => {
  const file = createPath();
  await specialist.extractFeatures(config, readFileSync(getAssetPath("media", "sample-chest.png")), file);
  expect(readTensors(file, "").tensors.get("features").dims).toEqual([5, 16]);
  await expect(specialist.extractFeatures(config, Buffer.from("no"), file)).rejects.toMatchObject({
    name: "UserError",
    code: "badImage",
  });
});

test("after a kill it starts again, and the training ends as an uninterrupted one does", async () => {
  const curve = await specialist.train(createJob(), {});
  const job = createJob();
  const onCurve = ({ epochs }) => epochs.length === 2 && specialist.child.kill("SIGKILL");
  await expect(specialist.train(job, { onCurve })).rejects.toMatchObject({ name: "UserError", code: "callFailed" });
  expect(readTrainingState(job.directory).finished).toBe(false);
  const resumed = await specialist.train(job, {});
  expect(omitTimings(resumed)).toEqual(omitTimings(curve));
  expect(await specialist.train({ ...job, train: [] }, {})).toEqual(resumed);
});

test("answers are served while it trains, a bad one fails alone, and an abort gives the signal's reason", async () => {
  const trained = createJob();
  await specialist.train(trained, {});
  const controller = new AbortController();
  const queuedController = new AbortController();
  const { job, done } = await startLongTraining(specialist, controller.signal);
  const waiting = specialist.train(createJob(), { signal: queuedController.signal });
  const inputs = [examples[0], { ...examples[1], features: createPath() }, examples[2]];
  expect(
    await Promise.allSettled(inputs.map((input) => specialist.answer(trained.directory, config, input))),
  ).toMatchObject([
    { value: { text: examples[0].answer } },
    { reason: { code: "badFile" } },
    { value: { text: examples[2].answer } },
  ]);
  queuedController.abort("not this one");
  await expect(waiting).rejects.toBe("not this one");
  controller.abort("enough");
  await expect(done).rejects.toBe("enough");
  expect(readTrainingState(job.directory).curve.step).toBeGreaterThanOrEqual(16);
});

test("disposing rejects what is under way, and all later calls", async () => {
  const other = new SpecialistProcess(() => undefined);
  const { job, done } = await startLongTraining(other);
  await Promise.all([expect(done).rejects.toMatchObject({ name: "AbortError" }), other.dispose()]);
  await expect(other.answer(job.directory, config, examples[0])).rejects.toMatchObject({ name: "AbortError" });
});

test("the child ends when its parent is killed in the middle of a training", async () => {
  const script = `
    const specialist = new (require("./src/engine/specialist").SpecialistProcess)(() => {});
    specialist.train(JSON.parse(process.argv[1]), { onCurve: () => process.send(specialist.child.pid) });`;
  const args = ["--import", "tsx", "-e", script, JSON.stringify(createJob({ epochs: 1000, batchSize: 1 }))];
  const parent = spawn(process.execPath, args, { cwd: getAssetPath(), stdio: ["ignore", "ignore", "inherit", "ipc"] });
  const [pid] = await once(parent, "message");
  parent.kill("SIGKILL");
  await vi.waitFor(() => expect(() => process.kill(pid, 0)).toThrow("ESRCH"), { timeout: 30_000 });
});
