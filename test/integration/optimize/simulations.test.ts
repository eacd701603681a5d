import { expect, test } from "vitest";
import { simulateFalseGainRate } from "../../bench/optimize/null-simulation";
import { simulateRaces } from "../../bench/optimize/race-simulation";

const TIMEOUT_MS = 120_000;

test.each([0, 0.5])(
  "at a correlation of %d, 95% of races end within 0.01 of the sweep's best, with at most 40% of its calls",
  async (correlation) => {
    const { successRate, meanCallShare } = await simulateRaces(10_000, 150, correlation);
    expect(successRate).toBeGreaterThanOrEqual(0.95);
    expect(meanCallShare).toBeLessThanOrEqual(0.4);
  },
  TIMEOUT_MS,
);

test.each(["auc", "accuracy"])(
  "where all candidates have equal %s, at most 5% of runs claim a gain",
  async (metricName) => {
    expect(await simulateFalseGainRate(metricName, 10_000, 200)).toBeLessThanOrEqual(0.05);
  },
  TIMEOUT_MS,
);
