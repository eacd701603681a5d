// Usage: npx tsx test/bench/optimize/index.ts [findings] [race] [null] [gepa]
import { measureFindings } from "./findings-speed";
import { simulateFalseGainRate } from "./null-simulation";
import { runGepa, runOurs, summarizeRuns } from "./optimizers";
import { simulateRaces } from "./race-simulation";

/** Settings were tuned on seeds below 1,000. */
const FIRST_SEED = 10_000;

const benchmarks = {
  findings: async () => [await measureFindings()],
  race: async () => ({
    independent: await simulateRaces(FIRST_SEED, 1000, 0),
    "correlation 0.5": await simulateRaces(FIRST_SEED, 1000, 0.5),
  }),
  null: async () => ({
    auc: await simulateFalseGainRate("auc", FIRST_SEED, 1000),
    accuracy: await simulateFalseGainRate("accuracy", FIRST_SEED, 1000),
  }),
  async gepa() {
    const seeds = Array.from({ length: 50 }, (_, index) => FIRST_SEED + index);
    const ours = await runOurs(seeds);
    console.log(
      `Second Read confirmed a gain in ${ours.filter((run) => run.isImproved).length} of ${seeds.length} runs.`,
    );
    return {
      "Second Read": summarizeRuns(ours),
      "gepa, 150 validation cases": summarizeRuns(await runGepa(seeds, 150)),
      "gepa, 40 validation cases": summarizeRuns(await runGepa(seeds, 40)),
    };
  },
};

async function runBenchmarks(names) {
  for (const name of names) {
    if (!Object.hasOwn(benchmarks, name)) {
      throw new Error(`Unknown benchmark "${name}"; expected one of ${Object.keys(benchmarks).join(", ")}.`);
    }
    console.table(await benchmarks[name]());
  }
}

void runBenchmarks(process.argv.length > 2 ? process.argv.slice(2) : Object.keys(benchmarks));
