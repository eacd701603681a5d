import { createBenchStudy } from "../support/scripted-bench";
import { startScriptedProcess } from "../support/scripted-process";

const LATENCY_MS = 200;
const SAMPLES = 16;
const CASES_PER_SERVER = 25;

/** Each server gets the same share of cases, so that both runs are equally long and start-up weighs the same. */
export async function run(): Promise<void> {
  const { urls, stop } = await startScriptedProcess(LATENCY_MS, 8);
  console.log(
    `| Servers (${LATENCY_MS} ms a call, 4 in flight each) | Calls | Seconds | Calls a second | Against one |`,
  );
  console.log("| --: | --: | --: | --: | --: |");
  let single;
  try {
    for (const count of [1, 8]) {
      const study = createBenchStudy(count * CASES_PER_SERVER, SAMPLES);
      const { seconds } = await study.measure(urls.slice(0, count)).finally(study.remove);
      const calls = count * CASES_PER_SERVER * SAMPLES * 2;
      const rate = calls / seconds;
      single ??= rate;
      console.log(
        `| ${count} | ${calls} | ${seconds.toFixed(1)} | ${rate.toFixed(1)} | ${(rate / single).toFixed(2)} |`,
      );
    }
  } finally {
    stop();
  }
}
