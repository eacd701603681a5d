import { createRead } from "../../src/core/read";
import type { Settings } from "../../src/core/settings";
import { computeHash } from "../../src/engine/hash";
import { createFormat } from "../../src/engine/store/run-format";
import { StoredRun } from "../../src/engine/store/runs";
import { createEngine } from "../../src/index";

const STUDY = `data: { folder: data }
task: pneumonia
samples: 16
arms:
  unconstrained: {}
  dictated: { describe: describe.dictated }
  paper: { describe: describe.paper, diagnose: diagnose.paper }
  zero-shot: { method: zero-shot }
  chain-of-thought: { method: chain-of-thought }
  one-round: { method: describe-and-diagnose }
`;

/** Stores a finished study of so many cases × 6 arms × 16 reads: its votes and call keys, but not the calls' texts. */
export async function writeStudy(workspace, settings: Partial<Settings>, cases: number): Promise<void> {
  await workspace.addCases(64);
  const engine = createEngine({ workspaceDirectory: workspace.root, ...settings });
  const [study] = await engine.loadStudies(workspace.write("large.study.yaml", STUDY));
  const { record } = (await engine.planStudy(study)).run;
  const classCounts = [Math.ceil(cases / 2), Math.floor(cases / 2)];
  const run = new StoredRun(engine.store, createFormat({ ...record, cases, classCounts }));
  run.start([]);
  let state = 1;
  const drawNoise = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32 - 0.5;
  for (let index = 0; index < cases; index++) {
    const label = index % 2;
    const evidence = label - 0.5 + 3 * drawNoise();
    const arms = record.arms.map(({ samples }) => {
      const shares = Array.from({ length: samples }, () => 1 / (1 + Math.exp(-evidence - 5 * drawNoise())));
      return { votes: shares.map(Math.round), soft: shares.map((share) => [1 - share, share]) };
    });
    const reads = record.arms.map(({ samples, stages }, armIndex) =>
      Array.from({ length: samples }, (_, readIndex) => ({
        ...createRead(readIndex),
        status: "done" as const,
        steps: stages.map(({ stage }) => ({ stage, text: "", call: computeHash([index, armIndex, readIndex, stage]) })),
      })),
    );
    const item = study.cases[index % study.cases.length];
    const id = `${record.task.classes[label]}/${index}.png`;
    run.append({ ...item, index, id, target: label, groupId: null, imageHashes: [computeHash([index])], arms }, reads);
  }
  await engine.dispose();
}
