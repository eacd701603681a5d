// The commands that work on stored runs, and ask no server.

import path from "node:path";
import { describeComparison, formatEstimate } from "../figures/format";
import {
  applyEdits,
  type Engine,
  formatCount,
  groupBy,
  isSameName,
  type RunRecord,
  type RunResults,
  SlurmJob,
  type StoredRun,
  toAbsolutePath,
  UserError,
  type Version,
} from "../index";
import type { CommonFlags } from "./options";
import type { Session } from "./session";
import { printResults, type StudyFlags } from "./study";
import { printResult } from "./terminal";

const SPLIT_FLAGS = { tuning: "", "held-out": " --held-out", all: "" };

/** The last used run of each set, among `runs` of one study file and part, in the file's order. */
function selectLatestSets(runs: StoredRun[]): StoredRun[] {
  const getSet = ({ record }: StoredRun) => record.evaluation?.set;
  const setCount = getSet(runs[0]!)?.count;
  const candidates = runs.filter((run) => getSet(run)?.count === setCount);
  return [...groupBy(candidates, (run) => getSet(run)?.index ?? run.record.title).values()]
    .map(([latest]) => latest!)
    .reverse()
    .sort((a, b) => (getSet(a)?.index ?? 0) - (getSet(b)?.index ?? 0));
}

/**
 * The run, or the Slurm job's runs, with this id; or else the latest run of each set of this study file, or of the last
 * study that ran. Without `split`, the part is the one that ran last.
 */
function findRuns(engine: Engine, target: string | undefined, split?: RunRecord["split"]): StoredRun[] {
  const named =
    target === undefined ? undefined : (engine.findRun(target) ?? SlurmJob.find(engine, target)?.listRuns());
  const studies = engine.listRuns().filter(({ record }) => record.kind === "study");
  const file = target === undefined ? studies[0]?.record.path : toAbsolutePath(target);
  const runs = named ? [named].flat() : studies.filter(({ record }) => record.path === file);
  if (runs.length === 0)
    throw new UserError(
      "badOption",
      `${engine.store.root} holds ${target === undefined ? "no study" : `no run of "${target}"`}.`,
      'Run "second-read study FILE" in this folder first.',
    );
  const { path: studyFile, split: latestSplit } = runs[0]!.record;
  const ofSplit = runs.filter(({ record }) => record.split === (split ?? latestSplit));
  if (ofSplit.length > 0) return named ? ofSplit : selectLatestSets(ofSplit);
  const name = path.basename(studyFile);
  throw new UserError(
    "badOption",
    named ? `"${target}" is not a run of the ${split} split.` : `${name} has no run of the ${split} split.`,
    named
      ? `Give ${name} in its place.`
      : `${latestSplit === "all" ? "Add split: { heldOut: 0.5 } to it, and run" : "Run"} "second-read study ${name}${SPLIT_FLAGS[split!]}".`,
  );
}

function openOneRun(engine: Engine, target: string | undefined): Promise<RunResults> {
  const runs = findRuns(engine, target);
  if (runs.length === 1) return engine.openResults(runs[0]!);
  throw new UserError(
    "badOption",
    "This study has several sets.",
    `Give one set's run: ${runs.map(({ record }) => `${record.id} (${record.title})`).join(", ")}.`,
  );
}

export function runReport(session: Session, target: string | undefined, flags: StudyFlags & { tuning?: boolean }) {
  const split = flags.heldOut ? "held-out" : flags.tuning ? "tuning" : undefined;
  return printResults(session, findRuns(session.engine, target, split), flags);
}

interface VersionFlags extends CommonFlags {
  compare?: string[];
  restore?: string;
  note?: string[];
  force?: boolean;
}

export async function runVersions(
  { engine }: Session,
  target: string | undefined,
  flags: VersionFlags,
): Promise<boolean> {
  const results = await openOneRun(engine, target);
  const versions = await results.listVersions();
  const getVersion = (name = "") => {
    const version = versions.find((each) => isSameName(each.name, name));
    if (version) return version;
    throw new UserError(
      "badOption",
      `There is no version "${name}".`,
      `Choose from: ${versions.map((each) => `"${each.name}"`).join(", ")}.`,
    );
  };
  if (flags.note) {
    const version = getVersion(flags.note[0]);
    results.noteVersion(version, (version.note = flags.note.slice(1).join(" ")));
  }
  if (flags.restore) {
    const { run, armIndex } = getVersion(flags.restore);
    const edits = (await engine.openResults(run)).listRestoreEdits(armIndex);
    const unsaved = edits.find(({ losesEdits }) => losesEdits);
    if (unsaved && !flags.force)
      throw new UserError(
        "badOption",
        `${unsaved.file} has edits that were never run, so no history holds them.`,
        "Add --force to replace them.",
      );
    applyEdits(edits);
    const files = edits.map(({ file }) => path.relative(engine.workspaceDirectory, file));
    printResult(
      flags,
      { restored: files },
      files.length > 0 ? `Restored ${files.join(", ")}.` : "The arm is already this version.",
    );
  } else if (flags.compare) {
    const [a, b] = [0, 1].map((index) => getVersion(flags.compare![index])) as [Version, Version];
    const { rows, ...comparison } = results.compareVersions(a, b);
    printResult(
      flags,
      { a: a.name, b: b.name, metric: a.metric, ...comparison },
      `From ${a.name} to ${b.name}. ${describeComparison(a.metric, comparison)}`,
    );
  } else {
    const formatVersion = ({ name, metric, value, interval, scored, change, note, current }: Version) =>
      [
        `${current ? "*" : " "} ${name}`,
        `${metric} ${formatEstimate(value, interval)}`,
        formatCount(scored, "case"),
        change,
        note && `"${note}"`,
      ]
        .filter(Boolean)
        .join("  ");
    printResult(
      flags,
      { versions: versions.map(({ arm, ...version }) => ({ ...version, arm: arm.name, version: arm.version })) },
      versions.map(formatVersion).join("\n"),
    );
  }
  return true;
}

interface MarkFlags extends CommonFlags {
  case?: string;
  arm?: string;
  read?: number;
  set?: string;
  pin?: boolean;
}

export async function runMarks({ engine }: Session, target: string | undefined, flags: MarkFlags): Promise<boolean> {
  const results = await openOneRun(engine, target);
  const { case: caseId, arm = results.record.arms[0]?.name ?? "", read, set, pin } = flags;
  if ((set !== undefined || pin !== undefined) && caseId === undefined)
    throw new UserError("badOption", "--set and --pin need a case.", "Add --case ID.");
  if (set !== undefined && read === undefined)
    throw new UserError("badOption", "--set needs a read.", "Add --read N, counted from 1.");
  if (set !== undefined) results.markRead({ caseId: caseId!, arm, read: read! - 1, mark: set });
  if (pin !== undefined) results.pinCase(caseId!, pin);
  const { marks, pinned } = results.getAnnotations();
  const lines = [
    ...marks.map((each) => `${each.caseId}, ${each.arm}, read ${each.read + 1}: ${each.mark}`),
    ...pinned.map((id) => `${id}: pinned`),
  ];
  printResult(flags, { marks, pinned }, lines.join("\n") || "No read is marked, and no case is pinned.");
  return true;
}
