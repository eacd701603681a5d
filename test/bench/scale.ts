import { execFileSync } from "node:child_process";
import { getAssetPath } from "../../src/engine/assets";
import { createBenchStudy } from "../support/scripted-bench";
import { startScriptedProcess } from "../support/scripted-process";
import { printMachine, printTable, formatSpread } from "./table";

/** Cases, N and repeats: about 1,000, 10,000 and 100,000 calls, and 100,000 cases. A read is two calls. */
const SIZES = [
  [32, 16, 3],
  [313, 16, 3],
  [3125, 16, 1],
  [100_000, 1, 1],
];

async function measure(urls: string[], cases: number, samples: number) {
  const calls = 2 * cases * samples;
  const study = createBenchStudy(cases, samples);
  try {
    const [first, again] = [await study.measure(urls), await study.measure(urls)];
    const loopMs = Number(
      execFileSync(process.execPath, [getAssetPath("test/bench/bare-loop.mjs"), urls[0], `${calls}`]),
    );
    return { ours: first.cpuMs / calls, loop: loopMs / calls, mb: first.mb, rerun: again.cpuMs };
  } finally {
    study.remove();
  }
}

/**
 * The whole command's cost against a server that answers at once: start-up, pictures and statistics included.
 * A loop that only makes as many calls takes turns with it, and shows how fast the machine is just then.
 */
export async function run(): Promise<void> {
  printMachine();
  const { urls, stop } = await startScriptedProcess(0, 1);
  const rows = [];
  try {
    for (const [cases, samples, repeats] of SIZES) {
      const runs = [];
      while (runs.length < repeats) runs.push(await measure(urls, cases, samples));
      const formatColumn = (name: string, digits = 0) =>
        formatSpread(
          runs.map((figures) => figures[name]),
          digits,
        );
      rows.push({
        Cases: cases,
        N: samples,
        Calls: 2 * cases * samples,
        "CPU a call (ms)": formatColumn("ours", 2),
        "The bare loop's": formatColumn("loop", 2),
        "Peak memory (MB)": formatColumn("mb"),
        "CPU of a rerun (ms)": formatColumn("rerun"),
      });
    }
  } finally {
    printTable(rows);
    stop();
  }
}
