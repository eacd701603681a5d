import fc from "fast-check";
import { expect, test } from "vitest";
import { groupCases } from "../../../src/engine/datasets/groups";
import { selectHeldOut, selectSubset } from "../../../src/engine/datasets/select";
import { countClasses } from "./support";

const createCase = (id, label, patient = null) => ({
  id: String(id),
  target: label,
  groupId: patient,
  images: { image: { kind: "blank" } },
});
const chest = Array.from({ length: 624 }, (_, index) => createCase(index, Number(index >= 234)));
function selectPart(cases, name, split, { subset, seed = 0 } = {}) {
  const groups = split ? selectHeldOut(groupCases(cases.map((item) => ({ setIndex: 0, item }))), split) : [];
  const heldOut = new Set(groups.flatMap(({ members }) => members.map(({ item }) => item)));
  return selectSubset(
    cases.filter((item) => heldOut.has(item) === (name === "held-out")),
    subset,
    seed,
  );
}
const listIds = (cases) => cases.map(({ id }) => id);
const check = (...parts) => fc.assert(fc.property(...parts), { seed: 1 });

const anyCases = fc
  .array(fc.tuple(fc.nat(2), fc.option(fc.nat(20).map(String))), { minLength: 1, maxLength: 60, size: "max" })
  .map((rows) => rows.map(([label, patient], index) => createCase(index, label, patient)));
const anySplit = fc.record({ heldOut: fc.constantFrom(0.1, 0.3, 0.5, 0.9), seed: fc.nat() });

test("splits and subsets keep the class proportions, and each follows only its own seed", () => {
  const split = { heldOut: 0.3, seed: 0 };
  const heldOut = selectPart(chest, "held-out", split);
  expect(countClasses(heldOut)).toEqual([70, 117]);
  expect(selectPart(chest, "held-out", split, { seed: 9 })).toEqual(heldOut);
  expect(selectPart(chest, "held-out", { ...split, seed: 9 })).not.toEqual(heldOut);
  const subset = selectPart(chest, "tuning", split, { subset: 40 });
  expect(countClasses(subset)).toEqual([15, 25]);
  expect(subset.filter((member) => heldOut.includes(member))).toEqual([]);
  expect(selectPart(chest, "tuning", split, { subset: 40, seed: 9 })).not.toEqual(subset);
});

test("a small subset still holds a rare class", () => {
  expect(countClasses(selectPart(chest.slice(0, 236), "all", undefined, { subset: 2 }))).toEqual([1, 1]);
});

test("every case is on one side, with its patient's others, in whatever order they come", () =>
  check(anyCases, anySplit, (cases, split) => {
    const [tuning, heldOut] = [selectPart(cases, "tuning", split), selectPart(cases, "held-out", split)];
    expect(listIds([...tuning, ...heldOut]).sort()).toEqual(listIds(cases).sort());
    const patients = new Set(tuning.map(({ groupId }) => groupId));
    expect(heldOut.filter(({ groupId }) => groupId !== null && patients.has(groupId))).toEqual([]);
    expect(selectPart(cases.toReversed(), "held-out", split)).toEqual(heldOut.toReversed());
  }));

test("a new patient moves at most one other", () =>
  check(anyCases, anySplit, fc.nat(2), (cases, split, label) => {
    const before = new Set(selectPart(cases, "held-out", split));
    const after = new Set(selectPart([...cases, createCase("new", label)], "held-out", split));
    const moved = cases.filter((member) => before.has(member) !== after.has(member));
    expect(new Set(moved.map(({ id, groupId }) => groupId ?? `case ${id}`)).size).toBeLessThanOrEqual(1);
  }));

test("a subset has its size, keeps the order, and lies within the next larger one", () =>
  check(anyCases, fc.integer({ min: 1, max: 70 }), fc.nat(), (cases, subset, seed) => {
    const [small, large] = [subset, subset + 1].map((size) => selectSubset(cases, size, seed));
    expect(small).toHaveLength(Math.min(subset, cases.length));
    expect(cases.filter((member) => small.includes(member) && large.includes(member))).toEqual(small);
  }));
