import { expect, test } from "vitest";
import { computeWilsonInterval, runSignTest } from "../../../src/core/binomial";
import { tallyVotes } from "../../../src/core/tally";

test("reads without a vote are counted and stay out of the share", () => {
  expect(tallyVotes({ votes: [1, 1, 0, -1, -1, -2, -3], soft: [] }, 2)).toEqual({
    counts: [1, 2],
    valid: 3,
    softCount: 0,
    invalid: 2,
    refused: 0,
    failed: 1,
    pending: 1,
    shares: [1 / 3, 2 / 3],
    soft: null,
  });
  expect(tallyVotes({ votes: [-1, -2], soft: [null, null] }, 2).shares).toBeNull();
});

test("a verifier's weights move both scores but not the counts", () => {
  const reads = {
    votes: [1, 0],
    soft: [
      [0, 1],
      [0.5, 0.5],
    ],
    weights: [0.75, 0.25],
  };
  expect(tallyVotes(reads, 2)).toMatchObject({ counts: [1, 1], shares: [0.25, 0.75], soft: [0.125, 0.875] });
  expect(tallyVotes(reads, 2, [1])).toMatchObject({ shares: [1, 0], soft: [0.5, 0.5] });
  expect(tallyVotes({ ...reads, weights: [0, 0] }, 2)).toMatchObject({ valid: 2, shares: null, soft: null });
});

// The expected values are SciPy's, from binomtest.
test.each([
  [12, 16, 0.5050168346449122, 0.8981793250878696],
  [0, 20, 0.0, 0.16112515805281935],
  [16, 16, 0.8063923194655637, 1.0],
  [81, 263, 0.2552885198782742, 0.36620957698280004],
])("Wilson's interval for %i of %i", (successes, trials, low, high) => {
  expect(computeWilsonInterval(successes, trials)).toEqual([expect.closeTo(low, 12), expect.closeTo(high, 12)]);
});

test.each([
  [9, 1, 0.021484375],
  [1, 9, 0.021484375],
  [5, 5, 1.0],
  [1050, 950, 0.026824146240280546],
])("the sign test for %i against %i", (up, down, p) => {
  expect(runSignTest(up, down)).toBeCloseTo(p, 10);
});
