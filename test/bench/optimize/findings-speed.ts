import { readFileSync } from "node:fs";
import { collectVotes, createReads } from "../../../src/core/read";
import { createEngine } from "../../../src/engine/engine";
import { computeHash } from "../../../src/engine/hash";
import { createRandom } from "../../../src/engine/optimize/sampling";
import { Calls, createReference } from "../../../src/engine/store/calls";
import { createFormat } from "../../../src/engine/store/run-format";
import { StoredRun } from "../../../src/engine/store/runs";
import { startScriptedOllama } from "../../support/scripted";
import { createWorkspace } from "../../support/workspace";

const READ_COUNT = 16;

/** Writes a finished run of one two-stage arm. Each description has four random test sentences. */
export async function writeLargeRun(workspace, caseCount) {
  const sentences = readFileSync("test/unit/findings/held-out.txt", "utf8")
    .replace(/\[[-+?]|\]/g, "")
    .split("\n")
    .filter((line) => line.length > 60 && !line.startsWith("//"))
    .map((line) => line.replaceAll("\\n", "\n"));
  const random = createRandom(1);
  const drawSentence = () => sentences[Math.floor(random() * sentences.length)];
  const server = await startScriptedOllama();
  const engine = createEngine({ workspaceDirectory: workspace.root, host: server.url, model: "vision:1b" });
  await workspace.addCases(2);
  const [study] = await engine.loadStudies(
    workspace.write("s.study.yaml", "data: { folder: data }\ntask: pneumonia\n"),
  );
  const { record } = (await engine.planStudy(study)).run;
  await Promise.all([server.stop(), engine.dispose()]);

  const run = new StoredRun(engine.store, createFormat({ ...record, cases: caseCount }));
  run.start([]);
  for (let index = 0; index < caseCount; index++) {
    const imageHash = computeHash(index);
    const calls = new Calls(engine.store.getImageDirectory(imageHash));
    const reads = createReads(READ_COUNT).map((read) => {
      const createStep = (stage, text, alternatives?) => {
        const key = computeHash([index, read.index, stage]);
        const call = {
          key,
          at: Date.now(),
          stage,
          model: "vision:1b",
          seed: read.index,
          text,
          finish: "stop",
          alternatives,
        };
        return { stage, text, call: createReference(calls.put(call)) };
      };
      const probability = random();
      const vote = Number(probability > 0.5);
      const alternatives = Array.from({ length: 10 }, (_, digit) => [`${digit}`, Math.log(random())]);
      const steps = [
        createStep("describe", Array.from({ length: 4 }, drawSentence).join(" ")),
        createStep("diagnose", `\\boxed{${vote}}`, alternatives),
      ];
      return { ...read, status: "done", steps, vote, soft: [1 - probability, probability] };
    });
    const item = { ...study.cases[index % 2], id: `${index}.png`, groupId: null };
    run.append({ ...item, index, imageHashes: [imageHash], arms: [collectVotes(reads)] }, [reads]);
  }
  return record.id;
}

/** CPU time, from opening the run, until the first figures and until the last. */
export async function timeFindings(workspaceDirectory, runId) {
  const results = await createEngine({ workspaceDirectory }).openResults(runId);
  const getCpuMs = () => (process.cpuUsage().user + process.cpuUsage().system) / 1000;
  const startCpuMs = getCpuMs();
  const startMs = performance.now();
  let firstFiguresMs;
  const onProgress = () => (firstFiguresMs ??= performance.now() - startMs);
  const { arms } = await results.analyzeFindings({ onProgress });
  return {
    readCount: arms[0].totals.reads,
    firstFiguresMs: Math.round(firstFiguresMs),
    wallMs: Math.round(performance.now() - startMs),
    cpuMs: Math.round(getCpuMs() - startCpuMs),
  };
}

export async function measureFindings() {
  const workspace = createWorkspace();
  try {
    return await timeFindings(workspace.root, await writeLargeRun(workspace, 2000));
  } finally {
    workspace.remove();
  }
}
