import * as z from "zod";
import type { Case } from "../../core/case";
import type { RunRecord } from "../../core/run";
import { computeHash } from "../hash";
import { Log } from "./log";
import { listRuns, type StoredRun } from "./runs";
import type { Store } from "./store";

/** The hashes by which a case is recognised in another run. */
export const CaseKeys = z.object({
  pixelHash: z.string().optional(),
  /** A hash of the run's subject and the case's id. It matches only results that were stored without `pixelHash`. */
  nameHash: z.string(),
  picture: z.string().optional(),
});
export type CaseKeys = z.infer<typeof CaseKeys>;

export const createCaseKeys = (subject: string, { id, pixelHash }: Pick<Case, "id" | "pixelHash">): CaseKeys => ({
  pixelHash,
  nameHash: computeHash([subject, id]),
});

// A case's line is mostly votes, and parsing those of every run would take ten times as long as these patterns.
const CASE_ID = /^\{"index":\d+,"id":("(?:[^"\\]|\\.)*")/;
const PIXEL_HASH = /"pixelHash":"(\w+)"/;
const IMAGE_HASH = /"(?:picture":|imageHashes":\[)"(\w+)"/;
const VALID_VOTE = /"votes":\[(?:-\d,)*[\d"[]|"status":"done","answer":"/;

/** The cases for which one run has shown a vote. */
export class LedgerEntry {
  private readonly log: Log;
  private readonly casesById = new Map<string, CaseKeys>();
  private readonly hashes = new Set<string | undefined>();

  constructor(readonly run: StoredRun) {
    this.log = run.openLog();
  }

  get record(): RunRecord {
    return this.run.record;
  }

  get cases(): CaseKeys[] {
    return [...this.casesById.values()];
  }

  /** Reads the lines that have been added since the last call. */
  refresh(): this {
    for (const line of this.log.readNewLines()) {
      const id = CASE_ID.exec(line)?.[1];
      if (!id || !VALID_VOTE.test(line)) continue;
      // A substring would keep its whole chunk of the file in memory.
      const [pixelHash, picture] = [PIXEL_HASH, IMAGE_HASH].map((pattern) => structuredClone(pattern.exec(line)?.[1]));
      const keys = { ...createCaseKeys(this.record.subject, { id: JSON.parse(id) as string, pixelHash }), picture };
      this.casesById.set(keys.nameHash, keys);
      this.hashes.add(pixelHash ?? keys.nameHash).add(picture);
    }
    this.hashes.delete(undefined);
    return this;
  }

  includes({ pixelHash, nameHash, picture }: CaseKeys): boolean {
    return this.hashes.has(pixelHash) || this.hashes.has(picture) || this.hashes.has(nameHash);
  }
}

const cachedEntries = new WeakMap<Store, Map<string, LedgerEntry>>();

/** A task is the same after a change of its name or of its classes, but not of both. */
const hasSameTask = ({ task }: RunRecord, other: RunRecord) =>
  task.name === other.task.name || task.classes.join("\n") === other.task.classes.join("\n");

/**
 * The ledger for the task of `record`, oldest run first: which cases' results have been seen, under which arms. It is
 * derived from the runs' own results, so it cannot disagree with them, and it names cases by content alone.
 */
export function readLedger(store: Store, record: RunRecord): LedgerEntry[] {
  const previous = cachedEntries.get(store);
  const entries = new Map<string, LedgerEntry>();
  for (const run of listRuns(store)) {
    // A run that was cleared and made again has the same id.
    const key = `${run.record.id} ${run.record.createdAt}`;
    entries.set(key, previous?.get(key) ?? new LedgerEntry(run));
  }
  cachedEntries.set(store, entries);
  return [...entries.values()]
    .filter((entry) => hasSameTask(record, entry.record))
    .map((entry) => entry.refresh())
    .sort((a, b) => Date.parse(a.record.createdAt) - Date.parse(b.record.createdAt));
}

/** The held-out part of a run's study, which a run of the tuning part does not otherwise name. */
export function readHeldOut(store: Store, record: RunRecord): CaseKeys[] {
  const records = new Log(store.getPath("runs", record.id), "held-out").readNewRecords(CaseKeys);
  return [...new Map([...records].map((keys) => [keys.nameHash, keys])).values()];
}

export function recordHeldOut(run: StoredRun, heldOut: readonly CaseKeys[]): void {
  const log = new Log(run.directory, "held-out");
  if (heldOut.length === 0 || new Set(log.readNewLines()).size >= heldOut.length) return;
  for (const keys of heldOut) log.append(keys);
}
