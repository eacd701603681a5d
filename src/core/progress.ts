export interface Progress {
  reads: number;
  totalReads: number;
  /** Further reads that this run has described, and that wait for their votes. */
  described: number;
  /** How much of the work is done, from 0 to 1. */
  share: number;
  cases: number;
  totalCases: number;
  /** Calls sent to a model, and calls answered from the store. */
  calls: number;
  reused: number;
  readsPerMinute: number | null;
  secondsLeft: number | null;
}
