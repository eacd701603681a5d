import { afterEach, beforeEach, describe, expect, test, vi } from "vitest";
import { describeRate, describeReadProgress, formatInteger } from "../../../src/core/format";
import { ProgressTracker } from "../../../src/engine/run/progress";
import { createFixture } from "../../support/fixture";
import { replyByParity } from "../../support/scripted";

describe("the meter", () => {
  beforeEach(() => void vi.useFakeTimers({ toFake: ["performance"] }));
  afterEach(() => void vi.useRealTimers());

  function getProgressAfter(seconds, { fresh = 0, stored = 0, described = 0, total = 100 }) {
    const meter = new ProgressTracker(1, total);
    for (let read = 0; read < fresh + stored; read++) meter.addRead(read < fresh);
    meter.counts.described = described;
    vi.advanceTimersByTime(1000 * seconds);
    return meter.progress;
  }

  test("counts descriptions that wait for their votes", () => {
    const progress = getProgressAfter(30, { described: 25 });
    expect(progress.share).toBeCloseTo(0.2);
    expect(describeReadProgress(progress)).toBe("0 of 100 reads and 25 more described");
    expect([progress.readsPerMinute, progress.secondsLeft]).toEqual([40, 120]);
  });

  test("leaves stored reads out of the rate", () => {
    expect(getProgressAfter(60, { fresh: 20, stored: 60 })).toMatchObject({
      readsPerMinute: 20,
      secondsLeft: 60,
      share: 0.8,
    });
  });

  test.each([
    ["the first reads of a study", 10, { fresh: 2 }, false],
    ["a slow model's first reads", 60, { fresh: 2 }, true],
    ["a quarter of a small job", 10, { fresh: 4, total: 16 }, true],
    ["nothing but stored reads", 600, { stored: 50 }, false],
  ])("whether %s give a time left", (_, seconds, counts, known) => {
    expect(describeRate(getProgressAfter(seconds, counts)) !== "").toBe(known);
  });
});

test("a study's progress rises before its first vote, and failed votes leave nothing waiting", async () => {
  const rejectOddVerdicts = (request) =>
    /Finding \d*[13579]\./.test(request.prompt) ? { status: 400, error: "refused" } : replyByParity(request);
  const { study, workspace } = await createFixture(rejectOddVerdicts, { settings: { parallel: 1 } });
  await workspace.addCases(2);
  const seen = [];
  const { progress } = await study("samples: 8", { onProgress: (now) => seen.push(now) });
  expect(seen.findLast(({ reads }) => reads === 0)).toMatchObject({ described: 8 });
  const shares = seen.map(({ share }) => share);
  expect(shares).toEqual(shares.toSorted((a, b) => a - b));
  expect(progress).toMatchObject({ reads: 16, described: 0, share: 1 });
  expect(progress.calls).toBeLessThan(32);
});

test("descriptions from the store are not counted as work done", async () => {
  const { study, workspace } = await createFixture();
  await workspace.addCases(2);
  await study("samples: 4");
  const waiting = new Set();
  const { progress } = await study("samples: 4\ndiagnoseModel: 'text:1b'", {
    onProgress: ({ described }) => waiting.add(described),
  });
  expect([progress.calls, [...waiting]]).toEqual([8, [0]]);
});

test("counts have their commas where English puts them", () => {
  for (const count of [0, 7, 999, 1000, 12_345, 100_000, 1_234_567, -1000])
    expect(formatInteger(count)).toBe(count.toLocaleString("en"));
});
