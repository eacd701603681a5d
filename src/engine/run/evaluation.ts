// Turns a study file's `threshold`, `subgroups` and comparator arms into each set's `Evaluation`.
import { listPositiveClasses } from "../../core/binary-votes";
import type { Case } from "../../core/case";
import { UserError } from "../../core/errors";
import type { Comparator, Evaluation, SubgroupColumn, SubgroupsSpec } from "../../core/evaluation";
import type { Arms, StudyFile } from "../../core/study";
import type { Task } from "../../core/task";
import type { ComparatorRequest } from "../datasets/comparator-values";
import { normalizeColumnName } from "../datasets/header";
import { formatList, quoteText } from "../datasets/text";
import { computeHash } from "../hash";
import { groupCasesByColumn } from "../stats/grouping";
import type { LoadedSet } from "../tasks/evaluator";
import type { Partition } from "./partition";

type TaskSet = LoadedSet & { task: Task };

/** The arms that call a model. */
export const selectModelArms = (arms: Arms): Arms =>
  Object.fromEntries(Object.entries(arms).filter(([, { scores, decisions }]) => !scores && !decisions));

export function listComparatorRequests(arms: Arms = {}): ComparatorRequest[] {
  return Object.entries(arms).flatMap(([name, arm]) =>
    (["scores", "decisions"] as const).flatMap((source) => (arm[source] ? { name, source, spec: arm[source] } : [])),
  );
}

/** Adds the comparators' values to the cases of `sets`, before they are split. Returns each set's comparators. */
export async function loadComparators({ arms }: StudyFile, sets: TaskSet[], directory: string) {
  const requests = listComparatorRequests(arms);
  if (requests.length === 0) return sets.map((): Comparator[] => []);
  if (sets[0]!.task.kind === "question")
    throw new UserError(
      "badOption",
      `The arm ${quoteText(requests[0]!.name)} has "${requests[0]!.source}:", which a study of questions cannot score.`,
      "Remove that arm.",
    );
  return (await import("../datasets/comparators")).joinComparators(requests, sets, directory);
}

/** The requested columns that this set has. Throws for one that no set has, or whose cells do not fit its cut points. */
function resolveSubgroups(spec: SubgroupsSpec, { cases, task }: TaskSet, sets: TaskSet[]): SubgroupColumn[] {
  const listColumns = (of: readonly Case[]) => Object.keys(of[0]?.metadata ?? {});
  const findColumn = (name: string, columns: string[]) =>
    columns.includes(name) ? name : columns.find((each) => normalizeColumnName(each) === normalizeColumnName(name));
  const allColumns = [...new Set(sets.flatMap((set) => listColumns(set.cases)))];
  const requested = spec.flatMap<[string, number[]?]>((entry) =>
    typeof entry === "string" ? [[entry]] : Object.entries(entry),
  );
  return requested.flatMap(([name, cutPoints]) => {
    if (!findColumn(name, allColumns))
      throw new UserError(
        "badData",
        `"subgroups:" names the column ${quoteText(name)}, which the data do not have.`,
        allColumns.length > 0
          ? `Choose from ${formatList(allColumns.map(quoteText))}. The image, label and patient columns form no subgroups.`
          : task.kind === "question"
            ? "Subgroups come from the further columns of a table of questions."
            : 'Subgroups come from the further columns of a label table. Give one with "table:" under "data:".',
      );
    const column = findColumn(name, listColumns(cases));
    if (column === undefined) return [];
    groupCasesByColumn(cases, { column, cutPoints });
    return { column, cutPoints };
  });
}

export function createEvaluation(
  { threshold, subgroups = [], split }: StudyFile,
  sets: TaskSet[],
  {
    index,
    name,
    comparators,
    partition,
  }: { index: number; name: string; comparators: Comparator[]; partition: Partition },
): Evaluation {
  const set = sets[index]!;
  const { heldOut, partCount, skipped } = partition;
  const thresholdRule = typeof threshold === "number" ? undefined : threshold;
  if (thresholdRule && set.task.kind === "classification" && listPositiveClasses(set.task).length === 0)
    throw new UserError(
      "badOption",
      `"threshold:" needs a positive class, and the task ${quoteText(set.task.name)} names none.`,
      'Add "positive:" to the task, or remove "threshold:".',
    );
  return {
    set: { name, index, count: sets.length },
    thresholdRule,
    subgroups: resolveSubgroups(subgroups, set, sets),
    comparators,
    mapping: set.mapping,
    origin: set.origin,
    filteredCount: set.filteredCount ?? 0,
    // The split skips the tuning cases that share a patient with a held-out one.
    eligibleCount: set.cases.length - (skipped.length - set.skipped.length),
    partCount,
    heldOutCount: heldOut.length,
    splitSeed: split?.seed,
    splitColumn: split?.column,
    splitHash:
      split &&
      computeHash([
        set.cases.map(({ id, target }) => [id, target]),
        heldOut.map(({ id, pixelHash }) => [id, pixelHash]),
        split.tuning,
      ]),
  };
}
