import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import { MEAN_METRIC } from "../../../src/engine/optimize/metrics";
import { optimizePrompt } from "../../../src/engine/optimize/optimize";
import { CASE_COUNT, createTask, getTrueAccuracy, INITIAL_PROMPT } from "./task";

const BUDGET = 6000;
/** Four fifths of the attainable gain. */
export const TARGET_ACCURACY = 0.57 + 0.8 * (0.9 - 0.57);

/** A run is the history of an optimizer's own choice of best prompt: the calls so far, and its true accuracy. */
export async function runOurs(seeds) {
  const runs = [];
  for (const seed of seeds) {
    const task = createTask(seed);
    const history = [];
    const result = await optimizePrompt({
      prompt: INITIAL_PROMPT,
      cases: task.cases,
      metric: MEAN_METRIC,
      budget: BUDGET,
      seed,
      estimateCost: () => 1,
      validate: () => null,
      evaluate: async (prompts, indices) => prompts.map((prompt) => indices.map((i) => task.scoreCase(prompt, i))),
      propose: async ({ prompt, errors }) => {
        const errorIndices = errors.map(({ caseIndex }) => caseIndex);
        return { prompt: task.proposeEdit(prompt, errorIndices) };
      },
      onProgress: ({ candidates, bestIndex }) =>
        history.push({ calls: task.getCallCount(), accuracy: getTrueAccuracy(candidates[bestIndex].prompt) }),
    });
    runs.push({ history, confirmationCalls: 2 * result.confirmationCases.length, isImproved: result.isImproved });
  }
  return runs;
}

function installGepa() {
  const directory = fileURLToPath(new URL("../../../.tools/gepa-venv", import.meta.url));
  const python = `${directory}/bin/python`;
  if (!existsSync(python)) execFileSync("python3", ["-m", "venv", directory], { stdio: "inherit" });
  execFileSync(python, ["-m", "pip", "install", "-q", "--disable-pip-version-check", "gepa==0.1.4"], {
    stdio: "inherit",
  });
  return python;
}

/** The first `validationCount` cases are gepa's validation set, and the others its training set. */
export async function runGepa(seeds, validationCount, options = {}) {
  const script = fileURLToPath(new URL("run_gepa.py", import.meta.url));
  const child = spawn(installGepa(), [script], { stdio: ["pipe", "pipe", "inherit"] });
  const exit = once(child, "exit");
  const indices = Array.from({ length: CASE_COUNT }, (_, index) => index);
  const runs = [];
  let task;
  const handlers = {
    startRun() {
      const seed = seeds[runs.length];
      if (seed === undefined) return null;
      task = createTask(seed);
      runs.push({ history: [], confirmationCalls: 0 });
      const valset = indices.slice(0, validationCount);
      return { seed, prompt: INITIAL_PROMPT, valset, trainset: indices.slice(validationCount), options };
    },
    evaluate: ({ prompt, caseIndices }) => caseIndices.map((index) => task.scoreCase(prompt, index)),
    propose: ({ prompt, caseIndices }) => task.proposeEdit(prompt, caseIndices),
    reportBest: ({ prompt }) =>
      runs.at(-1).history.push({ calls: task.getCallCount(), accuracy: getTrueAccuracy(prompt) }),
    shouldStop() {
      const hasReachedTarget = runs.at(-1).history.some(({ accuracy }) => accuracy >= TARGET_ACCURACY);
      return task.getCallCount() >= (hasReachedTarget ? 2000 : BUDGET);
    },
  };
  for await (const line of createInterface({ input: child.stdout })) {
    const request = JSON.parse(line);
    child.stdin.write(`${JSON.stringify(handlers[request.method](request))}\n`);
  }
  const [exitCode] = await exit;
  if (exitCode !== 0) throw new Error(`run_gepa.py exited with code ${exitCode}; expected 0.`);
  return runs;
}

/** A run that never reaches the target counts as infinitely many calls in the quartiles. */
export function summarizeRuns(runs) {
  const calls = runs
    .map(({ history }) => history.find(({ accuracy }) => accuracy >= TARGET_ACCURACY)?.calls ?? Infinity)
    .sort((a, b) => a - b);
  const getQuantile = (share) => calls[Math.floor(share * calls.length)];
  const getMeanAccuracy = (limit) => {
    const accuracies = runs.map(({ history }) => history.findLast((entry) => entry.calls <= limit)?.accuracy ?? 0.57);
    return Number((accuracies.reduce((sum, accuracy) => sum + accuracy) / runs.length).toFixed(3));
  };
  return {
    reached: calls.filter(Number.isFinite).length,
    median: getQuantile(0.5),
    quartiles: `${getQuantile(0.25)}-${getQuantile(0.75)}`,
    withConfirmation: getQuantile(0.5) + runs[0].confirmationCalls,
    at1000: getMeanAccuracy(1000),
    at2000: getMeanAccuracy(2000),
  };
}
