// Removes what `traces.ts` has found.
import { closeSync, openSync, rmSync, statSync, utimesSync, writeSync } from "node:fs";
import path from "node:path";
import * as z from "zod";
import { UserError } from "../../core/errors";
import type { RunRecord } from "../../core/run";
import { countEach } from "../datasets/text";
import type { Services } from "../services";
import { listSubdirectories } from "./directories";
import { extractFileNames } from "./forget-target";
import { assertNoActiveRun } from "./leases";
import { createStoreError, parseRecord } from "./log";
import { STOP_REASON_FILE, type StoredRun } from "./runs";
import type { Store } from "./store";
import {
  describeTraces,
  findTraces,
  FORGOTTEN,
  isTracedCase,
  isTracedText,
  listFiles,
  listLogs,
  readLines,
  type Traces,
} from "./traces";

const NoteTrace = z.object({ note: z.object({ caseId: z.string().optional(), picture: z.string().optional() }) });

const remove = (target: string) => rmSync(target, { recursive: true, force: true, maxRetries: 3 });

/** Overwrites the lines that match `predicate` with spaces, so that other processes' offsets into `file` stay valid. */
function eraseLines(file: string, predicate: (text: string) => boolean): void {
  let descriptor: number | undefined;
  try {
    for (const { text, offset, length } of readLines(file))
      if (predicate(text)) writeSync((descriptor ??= openSync(file, "r+")), " ".repeat(length), offset);
  } finally {
    if (descriptor !== undefined) closeSync(descriptor);
  }
}

function removeNotes(store: Store, traces: Traces): void {
  for (const log of listLogs(store.getPath("notes"))) {
    const caseIds = traces.cases.get(path.basename(log).split(".")[0]!);
    eraseLines(log, (text) => {
      const note = parseRecord(text, NoteTrace)?.note;
      if (!note) return isTracedText(text, traces);
      return traces.tracedHashes.has(note.picture ?? "") || (caseIds?.has(note.caseId ?? "") ?? false);
    });
  }
}

/** The file's modification time orders the runs, and is kept. */
function updateRunFile(store: Store, run: StoredRun, changes: Partial<RunRecord>): void {
  const file = run.getFile("run.json");
  const { atime, mtime } = statSync(file);
  store.write(file, JSON.stringify({ ...store.readJson(file, z.looseObject({})), ...changes }, null, 2));
  utimesSync(file, atime, mtime);
}

function redactSkipped(store: Store, { skipped }: Traces): void {
  for (const { run, indices } of skipped) {
    const entries = run.listSkipped().map((entry, index) => {
      if (!indices.has(index)) return entry;
      // A quoted label may be the name of the image's directory.
      const hasName = /["“]/.test(entry.reason) || extractFileNames(entry.reason).length > 0;
      return { where: FORGOTTEN, reason: hasName ? FORGOTTEN : entry.reason };
    });
    updateRunFile(store, run, { skipped: Object.fromEntries(countEach(entries.map(({ reason }) => reason))) });
    store.write(run.getFile("skipped.json"), JSON.stringify(entries));
  }
}

function removeStudyEntries(store: Store, traces: Traces): void {
  for (const run of traces.studies) {
    const { directory, record } = run;
    if (traces.target.contains(record.dataDirectory))
      updateRunFile(store, run, {
        dataDirectory: path.dirname(traces.file),
        evaluation: record.evaluation && { ...record.evaluation, mapping: undefined, origin: undefined },
      });
    const stopReasonFile = path.join(directory, STOP_REASON_FILE);
    if (isTracedText(store.read(stopReasonFile)?.toString() ?? "", traces)) remove(stopReasonFile);
    for (const file of listFiles(directory)) if (file.endsWith(".tmp")) remove(file);
    for (const log of listLogs(directory, "cases."))
      eraseLines(log, (text) => {
        const result = run.parseLine(text);
        return result ? isTracedCase(result, traces) : isTracedText(text, traces);
      });
  }
}

/** Removes the calls on other images that depend on a traced one, as on an example. */
function removeDependentCalls(store: Store, { tracedHashes }: Traces): void {
  const isDependent = (text: string) =>
    /"imageHashes":\[([^\]]*)/
      .exec(text)?.[1]!
      .match(/\w+/g)
      ?.some((hash) => tracedHashes.has(hash)) ?? false;
  for (const prefix of listSubdirectories(store.getPath("pictures")))
    for (const name of listSubdirectories(store.getPath("pictures", prefix)))
      for (const log of listLogs(store.getPath("pictures", prefix, name), "calls.")) eraseLines(log, isDependent);
}

function removeIdentities(store: Store, { pixelHashes }: Traces): void {
  const heldOutLogs = listSubdirectories(store.getPath("runs")).flatMap((id) =>
    listLogs(store.getPath("runs", id), "held-out."),
  );
  for (const log of [...heldOutLogs, ...listLogs(store.getPath("identities"))])
    eraseLines(log, (text) => pixelHashes.has(/"pixelHash":"(\w+)/.exec(text)?.[1] ?? ""));
}

function runRemoval(store: Store, removal: () => void): void {
  store.check();
  assertNoActiveRun(store);
  try {
    removal();
  } catch (cause) {
    throw cause instanceof UserError ? cause : createStoreError(cause);
  }
}

/** Removes the traces. What leads to the others goes last, so that a removal which fails can be repeated. */
function removeTraces({ store, specialists }: Services, traces: Traces): void {
  runRemoval(store, () => {
    for (const { id } of traces.specialists) remove(specialists.getDirectory(id));
    traces.jobs.forEach(remove);
    for (const hash of traces.tracedHashes) remove(store.getImageDirectory(hash));
    removeDependentCalls(store, traces);
    removeNotes(store, traces);
    redactSkipped(store, traces);
    removeStudyEntries(store, traces);
    traces.runs.forEach(remove);
    removeIdentities(store, traces);
    traces.sourceEntries.forEach(remove);
  });
}

export interface FoundTraces {
  /** What would be removed, in a sentence; undefined if there is nothing. */
  description?: string;
  counts: { pictures: number; runs: number; studies: number; specialists: string[] };
  /** A run may add traces while the user decides, so after a wait they should be found again first. */
  remove(): void;
}

export async function prepareToForget(services: Services, file: string): Promise<FoundTraces> {
  services.store.check();
  assertNoActiveRun(services.store);
  const traces = await findTraces(services, file);
  const { tracedHashes, runs, studies, specialists } = traces;
  const counts = {
    pictures: tracedHashes.size,
    runs: runs.length,
    studies: studies.length,
    specialists: specialists.map(({ name }) => name),
  };
  return { description: describeTraces(traces), counts, remove: () => removeTraces(services, traces) };
}

/** Removes the whole store. Prompts, study files and exported reports are not part of it. */
export function clearStore(store: Store): void {
  runRemoval(store, () => remove(store.root));
}
