// A training step, ours and PyTorch's in turn: the same model, tokens and threads, with clipping and AdamW.
// With T5 frozen, both sides keep the text's encoding from step to step.
import { spawn } from "node:child_process";
import { createInterface } from "node:readline";
import { setTimeout } from "node:timers/promises";
import { ensurePyTorch, ensureSpecialistWeights } from "../../scripts/setup/specialist";
import { PRESETS } from "../../src/core/specialist";
import { getAssetPath } from "../../src/engine/assets";
import { initializeFusion } from "../../src/engine/specialist/model/fusion";
import { Learner } from "../../src/engine/specialist/model/learner";
import { AdamW } from "../../src/engine/specialist/model/optimiser";
import { THREADS } from "../../src/engine/specialist/model/runtime";
import { TextModel } from "../../src/engine/specialist/model/text";
import { requireSource } from "../../src/engine/specialist/sources";
import { createNoise } from "../support/specialist";
import { computeMedian, formatGoal, printMachine, printTable, formatSpread } from "./table";

const [BATCH, TEXT_TOKENS, ANSWER_TOKENS] = [8, 150, 2];
const WARM_UP = 4;
/** Long enough for PyTorch's threads to stop spinning. */
const PAUSE_MS = 250;

const createTokens = (seed, length) => Array.from(createNoise(seed, [length], 15000, 15010).data, Math.floor);

async function compare(python, trains, repeats) {
  const config = { ...PRESETS.quick, trains, learningRate: PRESETS.paper.learningRate };
  const source = requireSource(config, "textModel");
  const batch = Array.from({ length: BATCH }, (_, index) => ({
    text: createTokens(index, TEXT_TOKENS),
    target: createTokens(`answer ${index}`, ANSWER_TOKENS),
    image: createNoise(index, [100, 256], 0.17),
  }));

  const env = {
    ...process.env,
    HF_HUB_OFFLINE: "1",
    HF_HUB_DISABLE_PROGRESS_BARS: "1",
    TRANSFORMERS_VERBOSITY: "error",
  };
  const peer = spawn(python, ["-B", getAssetPath("test/bench/training.py")], {
    env,
    stdio: ["pipe", "pipe", "inherit"],
  });
  const lines = createInterface({ input: peer.stdout })[Symbol.asyncIterator]();
  const ask = async (message) => {
    peer.stdin.write(`${JSON.stringify(message)}\n`);
    const { done, value } = await lines.next();
    if (done) throw new Error("PyTorch stopped.");
    return value;
  };
  const version = await ask({
    reference: getAssetPath("test/specialist/reference"),
    directory: source.directory,
    recipe: config,
    threads: THREADS,
    texts: batch.map(({ text }) => text),
    targets: batch.map(({ target }) => target),
  });

  const model = new TextModel(source);
  const pretrained = model.readWeights();
  const trained = new Map([
    ...(trains === "all" ? pretrained : []),
    ...initializeFusion(config, model.config.d_model, 256, 0),
  ]);
  const learner = new Learner(model.config, config, pretrained, trained);
  const optimiser = new AdamW(trained);
  const [ours, theirs] = [[], []];
  for (let step = 1; step <= WARM_UP + repeats; step++) {
    const start = performance.now();
    const { gradients, norm } = await learner.computeGradients(batch);
    optimiser.update(gradients, norm, { step, rate: config.learningRate, weightDecay: config.weightDecay });
    ours.push(performance.now() - start);
    theirs.push(Number(await ask("step")));
    await setTimeout(PAUSE_MS);
  }
  peer.stdin.end();
  await learner.release();
  for (const times of [ours, theirs]) times.splice(0, WARM_UP);
  return {
    Trains: trains,
    "Second Read, ms a step": formatSpread(ours),
    [`PyTorch ${version}, ms a step`]: formatSpread(theirs),
    "No slower": formatGoal(computeMedian(ours) <= computeMedian(theirs)),
  };
}

export async function run() {
  await ensureSpecialistWeights();
  const python = await ensurePyTorch();
  process.env.SECOND_READ_DEVICE = "cpu";
  printMachine(
    `${PRESETS.quick.textModel}, batch ${BATCH}, ${TEXT_TOKENS} + ${ANSWER_TOKENS} tokens, ${THREADS} threads`,
  );
  printTable([await compare(python, "fusion", 15), await compare(python, "all", 5)]);
}
