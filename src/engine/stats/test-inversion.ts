import type { Interval } from "../../core/analysis";

const BISECTION_STEP_COUNT = 50;

/** The interval around `estimate`, within `range`, of the hypothesised values for which `isAccepted` is true. */
export function invertTest(estimate: number, range: Interval, isAccepted: (value: number) => boolean): Interval {
  const findBound = (outside: number) => {
    let inside = estimate;
    for (let step = 0; step < BISECTION_STEP_COUNT; step++) {
      const middle = (inside + outside) / 2;
      if (isAccepted(middle)) inside = middle;
      else outside = middle;
    }
    return inside;
  };
  return [findBound(range[0]), findBound(range[1])];
}
