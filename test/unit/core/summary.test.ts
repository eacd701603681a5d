import { expect, test } from "vitest";
import { computeRunningShare } from "../../../src/core/summary";
import { createRead } from "../../../src/core/read";

const createDonePart = (vote) => ({ status: "done", vote });
const listPoints = (parts) =>
  computeRunningShare(
    parts.map((part, index) => ({ ...createRead(index), ...part })),
    1,
  ).map(({ n, share }) => [n, share]);

test("an unreadable or failed read counts towards N, but not in the share", () => {
  expect(listPoints([createDonePart(1), createDonePart(null), { status: "failed" }, createDonePart(0)])).toEqual([
    [1, 1],
    [4, 0.5],
  ]);
});

test("while votes come out of order, N counts only the reads that have ended", () => {
  expect(listPoints([createDonePart(1), { status: "running" }, {}, createDonePart(0)])).toEqual([
    [1, 1],
    [2, 0.5],
  ]);
});
