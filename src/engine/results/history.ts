import { formatCount } from "../../core/format";
import type { RunRecord } from "../../core/run";
import { formatList, quoteText } from "../datasets/text";
import { type CaseKeys, type LedgerEntry, readHeldOut, readLedger } from "../store/ledger";
import { Notes } from "../store/notes";
import type { Store } from "../store/store";

/** How much choosing preceded a result. A reader needs it to judge a held-out score. */
export interface History {
  /** The largest of the arms' `versionCount`. */
  versionsTried: number;
  armVersions: { arm: string; versionCount: number }[];
  /** Versions of arms that this run does not have. */
  otherVersionCount: number;
  /** The runs that showed new results for held-out cases, whichever part they were runs of. */
  heldOutScorings: number;
  /** Those of them that were not runs of the held-out part, and how many held-out cases they covered. */
  earlierLooks: { split: "all" | "tuning"; lookCount: number; caseCount: number }[];
  /** Held-out cases that were also read with "Diagnose image". */
  singleCaseCount: number;
}

/** The held-out cases of a study, and the ledger's entries that concern the study. */
function findEntries(store: Store, record: RunRecord, plannedHeldOut?: readonly CaseKeys[]) {
  const ledger = readLedger(store, record);
  const ownCases = ledger.find((entry) => entry.record.id === record.id)?.cases ?? [];
  const listed = plannedHeldOut ?? readHeldOut(store, record);
  // A run from a release without the list has only the held-out runs on its subject to go by.
  const isFallback = ({ record: other }: LedgerEntry) =>
    listed.length === 0 && other.subject === record.subject && other.split === "held-out";
  const all = [
    ...listed,
    ...(record.split === "tuning" ? ledger.filter(isFallback).flatMap(({ cases }) => cases) : ownCases),
  ];
  const heldOut = [...new Map(all.map((keys) => [keys.nameHash, keys])).values()];
  const studyCases = [...ownCases, ...heldOut];
  const entries = ledger.filter(
    (entry) =>
      (entry.record.subject === record.subject && entry.cases.length > 0) ||
      studyCases.some((keys) => entry.includes(keys)),
  );
  return { heldOut, entries };
}

/** The studies that have shown results on the data of `record`, oldest first. */
export function listRelatedStudies(store: Store, record: RunRecord): LedgerEntry[] {
  return findEntries(store, record).entries.filter((entry) => entry.record.kind === "study");
}

/** The versions of each arm name, oldest first. An arm that was renamed without an edit keeps its versions. */
export function traceVersions(records: readonly RunRecord[]): Map<string, string[]> {
  const versionsByName = new Map<string, string[]>();
  for (const { arms, candidate } of records)
    for (const { name, version } of arms.filter(({ blank }) => !blank)) {
      const wasRenamed = ([oldName, versions]: [string, string[]]) =>
        !candidate && versions.includes(version) && arms.every((arm) => arm.name !== oldName);
      const versions = versionsByName.get(name) ?? [...versionsByName].find(wasRenamed)?.[1] ?? [];
      versionsByName.set(name, versions.includes(version) ? versions : [...versions, version]);
    }
  return versionsByName;
}

/** A run counts unless earlier runs of its part had shown all its arms, with its seed and as many reads. */
function countLooks(records: readonly RunRecord[]): number {
  const shownSamples = new Map<string, number>();
  return records.filter(({ arms, seed }) => {
    const newArms = arms.filter((arm) => !arm.blank && arm.samples > (shownSamples.get(`${arm.version} ${seed}`) ?? 0));
    for (const { version, samples } of newArms.toSorted((a, b) => a.samples - b.samples))
      shownSamples.set(`${version} ${seed}`, samples);
    return newArms.length > 0;
  }).length;
}

/** `plannedHeldOut` stands in for the stored list before the run has started. */
export function computeHistory(store: Store, record: RunRecord, plannedHeldOut?: readonly CaseKeys[]): History {
  const { heldOut, entries } = findEntries(store, record, plannedHeldOut);
  const studies = entries.filter((entry) => entry.record.kind === "study");
  const countCases = (among: LedgerEntry[]) =>
    heldOut.filter((keys) => among.some((entry) => entry.includes(keys))).length;
  const measureLooks = (split: RunRecord["split"]) => {
    const looks = studies.filter(
      (entry) => entry.record.split === split && heldOut.some((keys) => entry.includes(keys)),
    );
    return { lookCount: countLooks(looks.map((entry) => entry.record)), caseCount: countCases(looks) };
  };
  const isSplit = record.split !== "all";
  const earlierLooks = (isSplit ? (["all", "tuning"] as const) : [])
    .map((split) => ({ split, ...measureLooks(split) }))
    .filter(({ lookCount }) => lookCount > 0);

  const versionsByName = traceVersions([...studies.map((entry) => entry.record), record]);
  const subjects = new Set([record, ...studies.map((entry) => entry.record)].map(({ subject }) => subject));
  for (const { arm, version } of [...subjects].flatMap((subject) => new Notes(store, subject).list("candidate")))
    versionsByName.set(arm, [...new Set([...(versionsByName.get(arm) ?? []), version])]);
  const names = record.arms.flatMap(({ name, blank }) => (blank ? [] : name));
  const ownVersions = new Set(names.flatMap((name) => versionsByName.get(name)!));
  const armVersions = names.map((arm) => ({ arm, versionCount: versionsByName.get(arm)!.length }));
  return {
    versionsTried: Math.max(0, ...armVersions.map(({ versionCount }) => versionCount)),
    armVersions,
    otherVersionCount: new Set([...versionsByName.values()].flat()).size - ownVersions.size,
    heldOutScorings: earlierLooks.reduce((sum, { lookCount }) => sum + lookCount, measureLooks("held-out").lookCount),
    earlierLooks,
    singleCaseCount: isSplit ? countCases(entries.filter((entry) => entry.record.kind === "image")) : 0,
  };
}

export function describeVersions({ armVersions, otherVersionCount }: History): string {
  const counts = armVersions.map(({ arm, versionCount }) => `${versionCount} of ${quoteText(arm)}`);
  if (otherVersionCount > 0) counts.push(`${otherVersionCount} of arms that are not in this run`);
  return `Prompt versions tried: ${formatList(counts, Infinity)}.`;
}

const LOOK_NAMES = { all: "of the whole set", tuning: "of an earlier tuning part" };

export function describeHeldOutLooks({ heldOutScorings, earlierLooks, singleCaseCount }: History): string {
  const sentences = earlierLooks.map(
    ({ split, lookCount, caseCount }) =>
      `That includes ${formatCount(lookCount, "run")} ${LOOK_NAMES[split]}, in which the results of ` +
      `${formatCount(caseCount, "held-out case")} were seen before.`,
  );
  if (singleCaseCount > 0) sentences.push(`Held-out cases also diagnosed one at a time: ${singleCaseCount}.`);
  return [`The held-out part was scored ${formatCount(heldOutScorings, "time")}.`, ...sentences].join(" ");
}

/** The record that the panel, the command line and the report all show. */
export const describeHistory = (history: History) => `${describeVersions(history)} ${describeHeldOutLooks(history)}`;

/** Warns while the latest run of a split study is one that was divided without the patients that are known now. */
export function warnOfChangedSplit(store: Store, record: RunRecord, heldOut: readonly CaseKeys[]): string[] {
  if (record.split === "all") return [];
  const isEarlierSplit = ({ record: other }: LedgerEntry) => other.subject === record.subject && other.split !== "all";
  const latest = readLedger(store, record).findLast(isEarlierSplit);
  if (!latest || latest.record.patientSources) return [];
  const heldOutNames = new Set(heldOut.map(({ nameHash }) => nameHash));
  const wasHeldOut = latest.record.split === "held-out";
  const movedCount = latest.cases.filter(({ nameHash }) => heldOutNames.has(nameHash) !== wasHeldOut).length;
  if (movedCount === 0) return [];
  return [
    `${record.title}: the split has changed, because patients and identical images are now kept on one side. ` +
      `Of the last run's cases, ${movedCount} changed sides. Stored calls are reused, and the report counts the ` +
      "held-out cases whose results were seen before.",
  ];
}
