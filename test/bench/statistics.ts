// Prints the CPU time of a study's whole analysis for 6 arms of 16 reads and 3 subgroup columns.
// Run with `npx tsx --expose-gc`.
import { getEvaluator } from "../../src/engine/tasks/evaluators";
import { present } from "../../src/figures/presentation";
import { createRandom, createRun, simulate, toCaseResult } from "../unit/stats/fixtures";

const SKILLS = [0.2, 0.4, 0.6, 0.8, 1, 1.2];
const SUBGROUPS = [{ column: "sex" }, { column: "age", cutPoints: [40, 65] }, { column: "site" }];

function measureCpuSeconds(caseCount) {
  const { drawUniform } = createRandom(1);
  const drawCell = (limit) => String(Math.floor(limit * drawUniform()));
  const cases = simulate(caseCount, SKILLS, 16);
  const results = cases.map((item) => ({
    ...toCaseResult(item),
    groupId: drawCell(caseCount / 2),
    metadata: { sex: drawCell(2), age: drawCell(90), site: drawCell(20) },
  }));
  const evaluation = { thresholdRule: { specificity: 0.9 }, subgroups: SUBGROUPS, comparators: [] };
  const record = createRun(cases, { evaluation });
  const evaluator = getEvaluator(record.task);

  // The simulation's garbage is not the analysis's.
  globalThis.gc();
  const startUsage = process.cpuUsage();
  present(evaluator.analyze(record, results)).getTables();
  const { user, system } = process.cpuUsage(startUsage);
  return (user + system) / 1e6;
}

// The largest size runs first, so that its time includes JIT compilation.
for (const caseCount of [20_000, 10_000, 2000])
  console.log(`${caseCount} cases: ${measureCpuSeconds(caseCount).toFixed(2)} s`);
