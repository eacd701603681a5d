// A running process holds a lease in `active/`, so that `forget` and `clear` never remove what it is about to rewrite.
import { randomBytes } from "node:crypto";
import { rmSync, statSync, utimesSync } from "node:fs";
import { hostname } from "node:os";
import * as z from "zod";
import { UserError } from "../../core/errors";
import { listDirectory } from "./log";
import type { Store } from "./store";

const RENEWAL_INTERVAL_MS = 20_000;
/** Allows for a network file system's attribute cache, and for clock skew between hosts. */
const EXPIRY_MS = 180_000;

const Lease = z.object({ host: z.string(), pid: z.int().positive() });
type Lease = z.infer<typeof Lease>;

function ignoreErrors(operation: () => void): void {
  try {
    operation();
  } catch {
    // A full or read-only store is reported by the run's own writes.
  }
}

/** Holds a lease until `work` settles. */
export async function withLease<T>(store: Store, work: () => Promise<T>): Promise<T> {
  const file = store.getPath("active", `${randomBytes(8).toString("hex")}.json`);
  ignoreErrors(() => {
    store.open();
    store.write(file, JSON.stringify({ host: hostname(), pid: process.pid }));
  });
  const renew = () => ignoreErrors(() => utimesSync(file, new Date(), new Date()));
  const timer = setInterval(renew, RENEWAL_INTERVAL_MS).unref();
  try {
    return await work();
  } finally {
    clearInterval(timer);
    ignoreErrors(() => rmSync(file));
  }
}

function isOtherLiveProcess({ host, pid }: Lease): boolean {
  if (host !== hostname()) return true;
  try {
    return pid !== process.pid && process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

/** Throws while another process holds an unexpired lease. The caller stops its own process's runs. */
export function assertNoActiveRun(store: Store): void {
  for (const name of listDirectory(store.getPath("active"))) {
    const file = store.getPath("active", name);
    const renewedAt = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    const lease = Date.now() - renewedAt < EXPIRY_MS ? store.readJson(file, Lease) : undefined;
    if (lease && isOtherLiveProcess(lease))
      throw new UserError(
        "store",
        `Nothing was removed: process ${lease.pid} on ${lease.host} is running, and could store the same data again.`,
        "Stop that run or wait for it to end, then try again.",
      );
  }
}
