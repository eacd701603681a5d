import type { Case } from "../../core/case";
import type { Split, Subset } from "../../core/data";
import { UserError } from "../../core/errors";
import type { RunRecord } from "../../core/run";
import type { Task } from "../../core/task";
import { countPatientSources, groupCases } from "../datasets/groups";
import { selectHeldOut } from "../datasets/select";
import { formatList, groupBy, normalizeKey, quoteText } from "../datasets/text";
import { suggestName } from "../files/suggest";
import type { Services } from "../services";
import type { IdentifyOptions } from "../store/identities";
import type { LoadedSet } from "../tasks/evaluator";
import { drawExamples } from "./examples";
import type { Study } from "./study";

interface Selection {
  split?: Split;
  subset?: Subset;
  part: RunRecord["split"];
  seed: number;
  /** The most examples of a class that any arm shows. */
  exampleCount: number;
}

export interface Partition extends Pick<Study, "cases" | "patientSources" | "examples" | "skipped"> {
  /** The held-out part, whichever part is run; empty without a split. */
  heldOut: Case[];
  /** The cases of the part that is run, before any subset is drawn. */
  partCount: number;
}

type Role = "tuning" | "heldOut" | "examples";

/** Some of the drawn examples may turn out to be unreadable, or copies of other cases. */
const EXAMPLE_MARGIN = 4;

/** The cases of each part that the table's own column names. */
function groupByColumn(cases: Case[], split: Split): Record<Role, Case[]> {
  const columns = Object.keys(cases[0]!.metadata);
  const column = columns.find((name) => normalizeKey(name) === normalizeKey(split.column!));
  if (!column)
    throw new UserError(
      "badData",
      `The split's column "${split.column}" is not among the table's other columns.`,
      suggestName(split.column!, columns) || "A split by column needs a table.",
    );
  const casesByValue = groupBy(cases, ({ metadata }) => normalizeKey(metadata[column]!));
  const select = (role: Role) => {
    const values = [split[role] ?? []].flat().map(String);
    const selected = values.flatMap((value) => casesByValue.get(normalizeKey(value)) ?? []);
    if (values.length === 0 || selected.length > 0) return selected;
    throw new UserError(
      "badData",
      `No case has ${formatList(values.map(quoteText))} in the column "${column}".`,
      `Its values are ${formatList([...casesByValue.keys()].map(quoteText))}.`,
    );
  };
  return { tuning: select("tuning"), heldOut: select("heldOut"), examples: select("examples") };
}

/** The cases whose files must be read: those that can be run, and a few drawn ones that may serve as examples. */
function listCandidates(set: LoadedSet & { task: Task }, { split, subset, seed, exampleCount }: Selection) {
  const parts = split?.column ? groupByColumn(set.cases, split) : undefined;
  // Without a split, the files outside the subset decide nothing.
  const runnable = parts ? [...parts.tuning, ...parts.heldOut] : split ? set.cases : set.selectCases(set.cases, subset);
  const pool = parts?.examples.length ? parts.examples : split ? undefined : set.cases;
  const examples =
    pool &&
    new Set(exampleCount > 0 ? drawExamples(pool, set.task, exampleCount + 1 + EXAMPLE_MARGIN, seed).flat() : []);
  const runnableSet = new Set(examples?.size ? runnable : []);
  const officialHeldOut = new Set(parts?.heldOut);
  return [
    ...runnable.map((item) => ({
      item,
      isRunnable: true,
      isExample: examples?.has(item) ?? true,
      isHeldOut: officialHeldOut.has(item),
    })),
    ...[...(examples ?? [])].flatMap((item) =>
      runnableSet.has(item) ? [] : { item, isRunnable: false, isExample: true, isHeldOut: false },
    ),
  ];
}

/** Finds the patients of a study's sets and splits all sets together, so that a patient has one side in the study. */
export async function partitionSets(
  { identities }: Services,
  sets: (LoadedSet & { task: Task })[],
  selection: Selection,
  options: IdentifyOptions,
): Promise<Partition[]> {
  const { split, subset, part, seed, exampleCount } = selection;
  const candidates = sets.flatMap((set, setIndex) =>
    listCandidates(set, selection).map((candidate) => Object.assign(candidate, { setIndex })),
  );
  const found = await identities.identifyCases(
    candidates.map(({ item }) => item),
    options,
  );
  const members = candidates.map((candidate, index) =>
    Object.assign(candidate, found[index]!, { groupId: null as string | null, isOnHeldOutSide: false }),
  );
  const groups = groupCases(members);
  const heldOutGroups = new Set(
    split?.column
      ? groups.filter((group) => group.members.some(({ isHeldOut }) => isHeldOut))
      : split && selectHeldOut(groups, split),
  );
  for (const group of groups)
    for (const member of group.members)
      Object.assign(member, { groupId: group.name, isOnHeldOutSide: heldOutGroups.has(group) });

  const createCase = ({
    item,
    groupId,
    pixelHash,
    contentHash,
    hasBurnedInText,
    frameCounts,
  }: (typeof members)[number]): Case => ({ ...item, groupId, pixelHash, contentHash, hasBurnedInText, frameCounts });
  return sets.map((set, setIndex) => {
    const setMembers = members.filter((member) => member.setIndex === setIndex);
    const runnable = setMembers.filter(({ isRunnable }) => isRunnable);
    const heldOut = runnable
      .filter((member) => (split?.column ? member.isHeldOut : member.isOnHeldOutSide))
      .map(createCase);
    const others = runnable.filter(({ isOnHeldOutSide }) => !isOnHeldOutSide).map(createCase);
    const leaks = runnable.filter(
      (member) => split?.column && part === "tuning" && member.isOnHeldOutSide && !member.isHeldOut,
    );
    // The subset is for quick iteration; the held-out part is scored whole.
    const cases = !split ? others : part === "held-out" ? set.selectCases(heldOut) : set.selectCases(others, subset);
    if (split && cases.length === 0)
      throw new UserError(
        "badData",
        `The ${part} part is empty: the ${runnable.length} cases have too few patients to split.`,
        'If the files give different patients one Patient ID, name the patients with "patientColumn:" or "patientPattern:".',
      );
    const listExamples = () =>
      setMembers
        .filter(({ isExample, isOnHeldOutSide, pixelHash }) => isExample && !isOnHeldOutSide && pixelHash)
        .map(createCase);
    return {
      cases,
      heldOut,
      partCount: !split ? set.cases.length : part === "held-out" ? heldOut.length : others.length,
      patientSources: countPatientSources(runnable, set.hasPattern),
      examples: exampleCount > 0 ? drawExamples(listExamples(), set.task, exampleCount + 1, seed) : undefined,
      skipped: [
        ...set.skipped,
        ...leaks.map(({ item }) => ({ where: item.id, reason: "shares a patient or pixels with a held-out case" })),
      ],
    };
  });
}
