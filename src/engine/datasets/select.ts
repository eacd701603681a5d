import { createHash } from "node:crypto";
import type { Case } from "../../core/case";
import type { Split, Subset } from "../../core/data";
import type { CaseGroup } from "./groups";
import { groupBy } from "./text";

/** A number from 0 up to 1 that depends on nothing but its arguments, so it survives any change to other cases. */
export function draw(...key: (string | number)[]): number {
  return createHash("sha256").update(JSON.stringify(key)).digest().readUIntBE(0, 6) / 2 ** 48;
}

/**
 * Groups with the same classes in each set are ranked by their draws, and the first are held out. A new group moves
 * the cut past at most one other.
 */
export function selectHeldOut<G extends CaseGroup>(groups: readonly G[], split: Pick<Split, "heldOut" | "seed">): G[] {
  const { seed } = split;
  const heldOut = Number(split.heldOut);
  const drawn = groups.map((group) => ({ group, lot: draw("split", seed, group.drawKey) }));
  const strata = groupBy(drawn, ({ group }) =>
    [
      ...new Set(
        group.members.map(({ setIndex, item }) => `${setIndex}:${typeof item.target === "number" ? item.target : ""}`),
      ),
    ]
      .sort()
      .join(),
  );
  const chosen = [...strata.values()].flatMap((stratum) => {
    if (stratum.length === 1) return stratum.filter(({ lot }) => lot < heldOut);
    const count = Math.min(Math.max(Math.round(stratum.length * heldOut), 1), stratum.length - 1);
    return stratum.sort((a, b) => a.lot - b.lot).slice(0, count);
  });
  return chosen.map(({ group }) => group);
}

/** The start of one queue of all cases, in which every class comes once and then in proportion to its size. */
function drawSubset(cases: readonly Case[], size: number, seed: number): Set<Case> {
  const queue = [...groupBy(cases, ({ target }) => (typeof target === "number" ? target : null)).values()].flatMap(
    (members) =>
      members
        .map((member) => ({ member, lot: draw("subset", seed, member.id) }))
        .sort((a, b) => a.lot - b.lot)
        .map((entry, rank) => ({ ...entry, turn: rank === 0 ? 0 : (rank + 0.5) / members.length })),
  );
  queue.sort((a, b) => a.turn - b.turn || a.lot - b.lot);
  return new Set(queue.slice(0, size).map(({ member }) => member));
}

/** `size` of the cases, in their given order; all of them without a `size`. */
export function selectSubset(cases: Case[], size: Subset | undefined, seed: number): Case[] {
  if (size === undefined || size >= cases.length) return cases;
  const drawn = drawSubset(cases, size, seed);
  return cases.filter((member) => drawn.has(member));
}
