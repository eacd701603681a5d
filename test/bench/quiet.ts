import os from "node:os";
import { setTimeout as sleep } from "node:timers/promises";

const [WINDOW_MS, MOST_WINDOWS, BUSY_CORES] = [500, 40, 0.1];

const readIdleMs = () => os.cpus().reduce((sum, { times }) => sum + times.idle, 0);

/** Waits until the machine is at rest, so that no contestant pays for what came before it. */
export async function waitUntilIdle(): Promise<void> {
  for (let window = 0; window < MOST_WINDOWS; window++) {
    const [idle, began] = [readIdleMs(), performance.now()];
    await sleep(WINDOW_MS);
    if (os.cpus().length - (readIdleMs() - idle) / (performance.now() - began) < BUSY_CORES) return;
  }
  console.log("- The machine is busy with something else, which the next time will include.");
}
