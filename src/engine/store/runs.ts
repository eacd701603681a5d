import { existsSync, statSync } from "node:fs";
import path from "node:path";
import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import * as z from "zod";
import { Skipped } from "../../core/case";
import { formatError, UserError } from "../../core/errors";
import { formatCount } from "../../core/format";
import { DroppedArm } from "../../core/race";
import { createReads, getReadStatus, NO_VOTE, type Read, type Vote, type Votes } from "../../core/read";
import {
  type CaseReads,
  type CaseResult,
  getArmImageHashes,
  type RunRecord,
  type RunStatus,
  STORE_FORMAT,
} from "../../core/run";
import { Calls } from "./calls";
import { listSubdirectories } from "./directories";
import { Format1Run, migrateRun } from "./format-1";
import { withLease } from "./leases";
import { Log, parseRecord } from "./log";
import { ReplyIndex } from "./reply-index";
import { createFormat, formatLine, RunFile, type RunFormat } from "./run-format";
import type { Store } from "./store";

export const STOP_REASON_FILE = "stop-reason.txt";
/** Format 1 kept runs of questions in the second. */
const RUN_DIRECTORIES = ["runs", "questions"];

const AnyJson = z.unknown();

/** How far a case has got: a read with a reply counts for more than one that failed, and that more than none. */
function computeRank({ arms, imageHashes }: CaseResult): number {
  let rank = Math.min(1, imageHashes.length);
  for (const { votes } of arms)
    for (const vote of votes) rank += vote === NO_VOTE.pending ? 0 : vote === NO_VOTE.failed ? 1 : 1e6;
  return rank;
}

export const isArmComplete = ({ votes }: Votes<Vote>) => votes.every((vote) => getReadStatus(vote) === "done");
export const isArmStarted = ({ votes }: Votes<Vote>) => votes.some((vote) => vote !== NO_VOTE.pending);
export const isComplete = ({ arms }: CaseResult) => arms.every(isArmComplete);

/** One run in the store. A case may be written many times, by many processes: its furthest line counts, once. */
export class StoredRun {
  readonly record: RunRecord;
  private readonly log: Log;
  private readonly resultsByIndex = new Map<number, CaseResult>();
  /** The results whose calls have been found whole, which a preview and the run after it would each check. */
  private readonly verifiedResults = new WeakSet<CaseResult>();
  /** What a read-only store did not accept. Stored calls can rebuild it, so a finished study still has its results. */
  private unsaved?: { lines: string[]; skipped: Skipped[] };

  constructor(
    private readonly store: Store,
    private readonly format: RunFormat,
    readonly directory = store.getPath("runs", format.record.id),
  ) {
    this.record = format.record;
    this.log = this.openLog();
  }

  getFile(name: string): string {
    return path.join(this.directory, name);
  }

  openLog(): Log {
    return new Log(this.directory, "cases");
  }

  /** When the run was last started, in milliseconds since 1970. */
  get usedAt(): number {
    return statSync(this.getFile("run.json")).mtimeMs;
  }

  /** Records the run, or that it has been started again, with the paths that it has now. */
  start(skipped: readonly Skipped[]): void {
    const { store } = this;
    const isSaved = store.tryWrite(() => {
      if (skipped.length > 0) store.write(this.getFile("skipped.json"), JSON.stringify(skipped));
      store.write(
        this.getFile("run.json"),
        JSON.stringify({ format: STORE_FORMAT, workspaceDirectory: store.workspaceDirectory, ...this.record }, null, 2),
      );
    });
    this.unsaved = isSaved ? undefined : { lines: [], skipped: [...skipped] };
  }

  /** Holds a lease on the store during `work`, and stores the error that ended it early, for the report. */
  async track(work: () => Promise<RunStatus>): Promise<RunStatus> {
    const outcome = await withLease(this.store, work);
    try {
      if (outcome.status === "failed" && existsSync(this.getFile("run.json")))
        this.store.write(this.getFile(STOP_REASON_FILE), formatError(outcome.error));
    } catch {
      // The caller reports `outcome.error`, which may be this same failure to write.
    }
    return outcome;
  }

  /** The last error that ended this run early. */
  getStopReason(): string | undefined {
    return this.store.read(this.getFile(STOP_REASON_FILE))?.toString();
  }

  /** For each arm of a race, why it was dropped, or null. Empty for a run that is no race. */
  listDroppedArms(): (DroppedArm | null)[] {
    const stored = this.record.isRace && this.store.readJson(this.getFile("race.json"), DroppedArm.nullable().array());
    return stored || [];
  }

  saveDroppedArms(arms: (DroppedArm | null)[]): void {
    this.store.tryWrite(() => this.store.write(this.getFile("race.json"), JSON.stringify(arms)));
  }

  /** Like `isComplete`, but a case that a dropped arm never reached is complete without it. */
  createCompletenessTest(): (result: CaseResult) => boolean {
    const dropped = this.listDroppedArms();
    return ({ arms }) => arms.every((votes, index) => isArmComplete(votes) || (dropped[index] && !isArmStarted(votes)));
  }

  listSkipped(): Skipped[] {
    return this.store.readJson(this.getFile("skipped.json"), z.array(Skipped)) ?? this.unsaved?.skipped ?? [];
  }

  append(result: CaseResult, arms: Read[][]): void {
    const line = formatLine(this.record, result, arms);
    if (this.unsaved) this.unsaved.lines.push(JSON.stringify(line));
    else this.log.append(line);
  }

  private *readLines(log: Log): Generator<string> {
    yield* log.readNewLines();
    yield* this.unsaved?.lines ?? [];
  }

  /** The result on a line; undefined where a crash or a full disk has damaged it. */
  parseLine(text: string): CaseResult | undefined {
    try {
      const result = this.format.parseResult(
        JSON.parse(`${text.slice(0, text.lastIndexOf(`,"${this.format.tailKey}":`))}}`),
      );
      return result.arms.length === this.record.arms.length && text.endsWith(result.arms.length > 0 ? "]]}" : "[]}")
        ? result
        : undefined;
    } catch {
      return undefined;
    }
  }

  /** The result of every case so far, in the study's order. Each call reads only what is new. */
  listResults(): CaseResult[] {
    for (const text of this.readLines(this.log)) {
      const result = this.parseLine(text);
      const known = result && this.resultsByIndex.get(result.index);
      if (result && (!known || computeRank(result) > computeRank(known))) this.resultsByIndex.set(result.index, result);
    }
    return [...this.resultsByIndex.values()].sort((a, b) => a.index - b.index);
  }

  /** A power cut can keep a case's line and lose the end of the calls that it names. */
  mayLackCalls(result: CaseResult): boolean {
    const [imageHash] = result.imageHashes;
    if (imageHash === undefined || this.verifiedResults.has(result)) return false;
    const { isCut } = new Log(this.store.getImageDirectory(imageHash), "calls");
    if (!isCut) this.verifiedResults.add(result);
    return isCut;
  }

  /**
   * Every case with its texts, or only the one at `caseIndex`, one at a time and in the study's order.
   * With `stageIds`, the reads may lack all but those stages' texts, which is several times faster.
   */
  async *readCases(caseIndex?: number, stageIds?: ReadonlySet<string>): AsyncGenerator<CaseReads> {
    const { format } = this;
    const tailPrefix = `,"${format.tailKey}":`;
    // As text, a line takes a fraction of the memory that it does parsed.
    const best = new Map<number, { text: string; result: CaseResult }>();
    for (const text of this.readLines(this.openLog())) {
      const result =
        caseIndex === undefined || text.startsWith(`{"index":${caseIndex},`) ? this.parseLine(text) : undefined;
      const known = result && best.get(result.index);
      if (result && (!known || computeRank(result) > computeRank(known.result)))
        best.set(result.index, { text, result });
    }
    for (const [, { text, result }] of [...best].sort(([a], [b]) => a - b)) {
      const openByArm = <T>(open: (directory: string) => T) => {
        const hashes = result.arms.map((_, armIndex) => getArmImageHashes(result, armIndex)[0]);
        const byHash = new Map(
          [...new Set(hashes)].map((hash) => [hash, hash ? open(this.store.getImageDirectory(hash)) : undefined]),
        );
        return (armIndex: number) => byHash.get(hashes[armIndex]);
      };
      const tail = parseRecord(text.slice(text.lastIndexOf(tailPrefix) + tailPrefix.length, -1), AnyJson);
      if (tail && stageIds && format.parseStageTexts)
        yield {
          result,
          arms: format.parseStageTexts(
            tail,
            result,
            openByArm((directory) => new ReplyIndex(directory)),
            stageIds,
          ),
        };
      else if (tail)
        yield {
          result,
          arms: await format.parseReads(
            tail,
            result,
            openByArm((directory) => new Calls(directory)),
          ),
        };
      // The store is read synchronously, and the editor must stay responsive meanwhile.
      await yieldToEventLoop();
    }
  }

  /** One case with its texts. A case that has no result yet has pending reads. */
  async readCase(caseIndex = 0): Promise<Partial<CaseReads> & Pick<CaseReads, "arms">> {
    for await (const reads of this.readCases(caseIndex)) return reads;
    return { arms: this.record.arms.map(({ samples }) => createReads(samples)) };
  }
}

/** A run with failed calls is incomplete. An image that cannot be read is no failed call: running again cannot help it. */
export function requireNoFailedCalls(runs: readonly StoredRun[]): void {
  const countFailed = ({ arms }: CaseResult) =>
    arms.reduce((sum, { votes }) => sum + votes.filter((vote) => vote === NO_VOTE.failed).length, 0);
  const failed = runs
    .flatMap((run) => run.listResults())
    .filter((result) => result.imageHashes.length > 0 && countFailed(result) > 0);
  if (failed.length === 0) return;
  const readCount = failed.reduce((sum, result) => sum + countFailed(result), 0);
  throw new UserError(
    "callFailed",
    `The run is incomplete: ${formatCount(readCount, "read")} of ${formatCount(failed.length, "case")} failed.`,
    failed[0]!.error ?? "",
  );
}

function readRun(store: Store, directory: string): StoredRun | undefined {
  const file = store.readJson(path.join(directory, "run.json"), z.union([RunFile, Format1Run]));
  if (file?.id !== path.basename(directory)) return undefined;
  if (file.format === 1) return new StoredRun(store, migrateRun(store, file), directory);
  const { format, workspaceDirectory, ...record } = file;
  const [studyPath = "", dataDirectory = ""] = [record.path, record.dataDirectory].map((each) =>
    store.relocate(each, workspaceDirectory),
  );
  return new StoredRun(store, createFormat({ ...record, path: studyPath, dataDirectory }), directory);
}

export function findRun(store: Store, id: string): StoredRun | undefined {
  store.check();
  return RUN_DIRECTORIES.map((name) => readRun(store, store.getPath(name, path.basename(id)))).find(
    (run) => run?.record.id === id,
  );
}

/** Every run, the last used first. */
export function listRuns(store: Store): StoredRun[] {
  store.check();
  return RUN_DIRECTORIES.flatMap((name) =>
    listSubdirectories(store.getPath(name)).flatMap((id) => readRun(store, store.getPath(name, id)) ?? []),
  )
    .map((run) => ({ run, usedAt: run.usedAt }))
    .sort((a, b) => b.usedAt - a.usedAt)
    .map(({ run }) => run);
}

export function openRun(store: Store, id: string): StoredRun {
  const run = findRun(store, id);
  if (run) return run;
  throw new UserError("badOption", `${store.root} holds no run "${id}".`, "It may have been removed; run it again.");
}
