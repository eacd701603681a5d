import { adjustHolm } from "../core/holm";
import type { SubgroupAnalysis } from "../core/metrics";
import { formatP } from "./format";
import { groupRows } from "./table-data";

interface SubgroupedArm<Group> {
  name: string;
  subgroups: (Omit<SubgroupAnalysis, "groups"> & { groups: Group[] })[];
}

/** A subgroup table's rows: the arm, the column, the cells of `formatGroup`, p, and Holm's p over all the table's tests. */
export function createSubgroupRows<Group>(
  arms: readonly SubgroupedArm<Group>[],
  formatGroup: (group: Group) => string[],
): string[][] {
  const tested = arms.flatMap(({ subgroups }) => subgroups);
  const adjusted = adjustHolm(tested.map(({ test }) => test && test.p));
  const createRows = (subgroup: (typeof tested)[number]) => {
    const { column, groups, test } = subgroup;
    const pValues = test ? [test.p, adjusted[tested.indexOf(subgroup)]!].map(formatP) : ["not tested", ""];
    const rows = groups.map((group, index) => [...formatGroup(group), ...(index === 0 ? pValues : ["", ""])]);
    return groupRows(column, rows);
  };
  return arms.flatMap(({ name, subgroups }) => groupRows(name, subgroups.flatMap(createRows)));
}
