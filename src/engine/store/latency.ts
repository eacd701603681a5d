import * as z from "zod";
import type { ArmStage } from "../../core/run";
import type { Store } from "./store";

const LatencyFile = z.record(z.string(), z.number());

/** A prompt that was never timed is taken to last as long as the last one of its stage. */
const listKeys = ({ model, stage, prompt }: ArmStage) => [
  `${model.digest} ${stage} ${prompt}`,
  `${model.digest} ${stage}`,
];

/** How many seconds of a run each kind of call took last time, for the estimate before the next run. */
export class LatencyStats {
  private readonly measured = new Map<string, { seconds: number; calls: number }>();
  private stored?: Record<string, number>;

  constructor(private readonly store: Store) {}

  private load(): Record<string, number> {
    return this.store.readJson(this.store.getPath("pace.json"), LatencyFile) ?? {};
  }

  getSeconds(stage: ArmStage): number | undefined {
    const stored = (this.stored ??= this.load());
    return listKeys(stage)
      .map((key) => stored[key])
      .find((seconds) => seconds !== undefined);
  }

  add(stage: ArmStage, seconds: number): void {
    for (const key of listKeys(stage)) {
      const sum = this.measured.get(key) ?? { seconds: 0, calls: 0 };
      this.measured.set(key, { seconds: sum.seconds + seconds, calls: sum.calls + 1 });
    }
  }

  save(): void {
    if (this.measured.size === 0) return;
    const means = [...this.measured].map(([key, { seconds, calls }]) => [key, seconds / calls] as const);
    try {
      this.store.write(
        this.store.getPath("pace.json"),
        JSON.stringify({ ...this.load(), ...Object.fromEntries(means) }),
      );
    } catch {
      // It serves only the next estimate, which is no reason to fail a run whose calls are all stored.
    }
  }
}
