import { once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { isManagedServer } from "../providers/address";
import type { QueuedRequest, ServerQueue } from "./server-queue";

/** How long a study waits for its last server: enough to restart a machine and load a model. */
export const MAX_OUTAGE_MINUTES = 30;
/** A call that has seen more servers go down may be the cause. */
const MAX_OUTAGES = 3;
const POLL_MS = 500;

/** Counts an outage against a request, and returns whether to poll for the server's recovery. */
export function recordOutage(queued: QueuedRequest, { server }: ServerQueue): boolean {
  // Interactive requests (`rank[0]` is 0) fail immediately instead of waiting for the server to recover.
  return ++queued.outageCount <= MAX_OUTAGES && queued.rank[0] !== 0 && !isManagedServer(server.url);
}

/** Polls a server while `shouldPoll` holds. Resolves to whether it is back with the model digests of `requests`. */
export async function waitForRecovery(
  { server }: ServerQueue,
  requests: QueuedRequest[],
  signal: AbortSignal,
  shouldPoll: () => boolean,
) {
  const digests = new Map(requests.map(({ request: { model } }) => [model.name, model.digest]));
  const stopped = once(signal, "abort").then(() => []);
  while (!signal.aborted && shouldPoll()) {
    try {
      await sleep(POLL_MS, undefined, { signal });
      // A machine that is starting may leave a request unanswered for minutes, which must not delay a cancellation.
      const found = await Promise.race([Promise.all([...digests.keys()].map((name) => server.find(name))), stopped]);
      return [...digests.values()].every((digest, index) => digest === found[index]?.digest);
    } catch {
      // It is still down, or still loading.
    }
  }
  return false;
}
