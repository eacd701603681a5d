import { type CallRecord, Calls } from "./calls";
import type { Store } from "./store";

/** An image's stored calls and those being made, so that equal requests are sent once. */
export class ImageCalls {
  private readonly calls: Calls;
  private readonly inFlight = new Map<string, Promise<CallRecord>>();

  constructor(directory: string) {
    this.calls = new Calls(directory);
  }

  /** The stored record of a call, or else the one that `makeCall` gives for the key that it is passed. */
  async getOrCreate(
    callKey: string,
    signal: AbortSignal,
    makeCall: (key: string) => Promise<CallRecord>,
  ): Promise<CallRecord> {
    const { key, record: stored } = this.calls.findReusable(callKey);
    if (stored) return stored;
    for (let other = this.inFlight.get(key); other; other = this.inFlight.get(key)) {
      try {
        return await other;
      } catch (error) {
        // The run that asked first was cancelled, but this one still needs the call.
        if (signal.aborted || (error as Error).name !== "AbortError") throw error;
      }
    }
    const pending = makeCall(key)
      .then((record) => this.calls.put(record))
      .finally(() => this.inFlight.delete(key));
    this.inFlight.set(key, pending);
    return pending;
  }
}

/** Keeps an image's calls in memory only while some run works on it. */
export class CallCache {
  private readonly entries = new Map<string, { calls: ImageCalls; userCount: number }>();

  constructor(private readonly store: Store) {}

  /** Each call needs one of `release`. */
  acquire(imageHash: string): ImageCalls {
    const entry = this.entries.get(imageHash) ?? {
      calls: new ImageCalls(this.store.getImageDirectory(imageHash)),
      userCount: 0,
    };
    this.entries.set(imageHash, entry);
    entry.userCount++;
    return entry.calls;
  }

  release(imageHash: string): void {
    if (--this.entries.get(imageHash)!.userCount === 0) this.entries.delete(imageHash);
  }
}
