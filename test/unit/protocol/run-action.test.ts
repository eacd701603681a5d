import { expect, test } from "vitest";
import { getRunAction } from "../../../src/protocol/run-action";

test("only the button of a held-out preview scores the held-out part, and only it says so", () => {
  const states = ["preparing", "ready", "running", "done", "stopped"].flatMap((phase) =>
    [false, true].map((isHeldOut) => ({ phase, isHeldOut })),
  );
  const expected = [{ phase: "ready", isHeldOut: true }];
  expect(states.filter((state) => getRunAction(state).kind === "scoreHeldOut")).toEqual(expected);
  expect(states.filter((state) => getRunAction(state).label.includes("held-out"))).toEqual(expected);
});
