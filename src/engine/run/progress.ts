import type { Progress } from "../../core/progress";

/** About how much of a read's time is its description's: three quarters on a CPU, nine tenths on a GPU. */
const DESCRIBED_SHARE = 0.8;
/** The first replies include the model's loading, so a rate waits for this many reads, or this many seconds. */
const WARM_UP_READS = 12;
const WARM_UP_SECONDS = 60;

/** Counts a run's work. Its rate leaves out reads that came from the store. */
export class ProgressTracker {
  readonly counts = { reads: 0, described: 0, cases: 0, calls: 0, reused: 0 };
  private newReadCount = 0;
  private startTime = performance.now();

  constructor(
    private readonly totalCases: number,
    /** A race lowers it as it drops arms. */
    public totalReads: number,
  ) {}

  /** Leaves the time so far, such as a training's, out of the rate. */
  restartClock(): void {
    this.startTime = performance.now();
  }

  addRead(isNew: boolean): void {
    this.counts.reads++;
    if (isNew) this.newReadCount++;
  }

  get progress(): Progress {
    const { totalCases, totalReads, counts } = this;
    const partial = DESCRIBED_SHARE * counts.described;
    const made = this.newReadCount + partial;
    const seconds = (performance.now() - this.startTime) / 1000;
    const remaining = totalReads - counts.reads - partial;
    const hasRate = made > 0 && (made >= Math.min(WARM_UP_READS, remaining / 3) || seconds >= WARM_UP_SECONDS);
    const { reads, described, cases, calls, reused } = counts;
    return {
      reads,
      described,
      cases,
      calls,
      reused,
      totalCases,
      totalReads,
      share: 1 - remaining / (totalReads || 1),
      readsPerMinute: hasRate ? (60 * made) / seconds : null,
      secondsLeft: hasRate ? (remaining * seconds) / made : null,
    };
  }
}
