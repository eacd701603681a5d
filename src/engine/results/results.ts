import type * as z from "zod";
import { parseOptions, UserError } from "../../core/errors";
import { FindingQuery, type StudyFindings } from "../../core/findings/study";
import { formatCount } from "../../core/format";
import type { Annotations, ArmComparison, CaseRow, SearchHit, StudyAnalysis, Version } from "../../core/results";
import type { CaseResult, RunRecord } from "../../core/run";
import { suggestName } from "../files/suggest";
import type { ExportInput } from "../report/input";
import type { ExportOptions } from "../report/output-directory";
import { describeData, formatTextReport } from "../report/text";
import { isInShard, type Shard } from "../run/work";
import type { Services } from "../services";
import { Notes } from "../store/notes";
import type { StoredRun } from "../store/runs";
import type { Evaluator } from "../tasks/evaluator";
import { getEvaluator } from "../tasks/evaluators";
import { markDroppedArms } from "./dropped-arms";
import { analyzeFindings, findFindingReads, type FindingsOptions, readDescriptions } from "./findings";
import { computeHistory, describeHistory, type History } from "./history";
import { type FileEdit, listRestoreEdits } from "./restore";
import { compareVersions, listVersions, type VersionRef } from "./versions";

const MAX_HITS = 200;

/** A stored run's results, and what the researcher adds to them. */
export class RunResults {
  readonly record: RunRecord;
  private readonly evaluator: Evaluator;
  private readonly notes: Notes;

  constructor(
    private readonly services: Services,
    readonly run: StoredRun,
  ) {
    this.record = run.record;
    this.evaluator = getEvaluator(run.record.task);
    this.notes = new Notes(services.store, run.record.subject);
  }

  /** The task's metrics on the results so far; with `shard`, on that shard's cases. */
  analyze(shard?: Shard): StudyAnalysis {
    const cases = shard ? Math.ceil((this.record.cases - shard.index + 1) / shard.count) : this.record.cases;
    const analysis = this.evaluator.analyze(
      { ...this.record, cases },
      this.run.listResults().filter(({ index }) => isInShard(index, shard)),
    );
    return markDroppedArms(analysis, this.run);
  }

  listRows(): CaseRow[] {
    return this.evaluator.listRows(this.record, this.run.listResults());
  }

  /** How many prompt versions, and looks at the held-out part, preceded this result. */
  getHistory(): History {
    return computeHistory(this.services.store, this.record);
  }

  /** The data, and how often a split one has been tried, in a few sentences. */
  describe(): string {
    return (
      describeData(this.record) +
      (this.record.split === "all" || this.record.arms.length === 0 ? "" : ` ${describeHistory(this.getHistory())}`)
    );
  }

  /** The headline tables or all of them, for a terminal. */
  formatText(analysis = this.analyze(), allTables = false): string {
    return formatTextReport(this.record, analysis, this.describe(), this.run.getStopReason(), allTables);
  }

  /** The marks on the reads of this run, or of another on the same cases, and the pinned cases. */
  getAnnotations(
    { arms, seed } = this.record,
    results: readonly Pick<CaseResult, "id" | "imageHashes">[] = this.run.listResults(),
  ): Annotations {
    const imageHashes = new Map(results.map(({ id, imageHashes: [hash] }) => [id, hash]));
    const marks = this.notes
      .list("mark")
      .filter((note) => note.mark !== "" && note.seed === seed && imageHashes.get(note.caseId) === note.picture)
      .flatMap(({ version, caseId, read, mark }) =>
        arms.flatMap((arm) =>
          arm.version === version && read < arm.samples ? { caseId, arm: arm.name, read, mark } : [],
        ),
      );
    return {
      marks,
      pinned: this.notes.list("pin").flatMap(({ caseId, pinned }) => (pinned && imageHashes.has(caseId) ? caseId : [])),
    };
  }

  /** Every mark that has been used on this data. */
  listMarkNames(): string[] {
    return [...new Set(this.notes.list("mark").flatMap(({ mark }) => mark || []))];
  }

  private getResult(caseId: string): CaseResult {
    const results = this.run.listResults();
    const result = results.find(({ id, imageHashes }) => id === caseId && imageHashes.length > 0);
    if (result) return result;
    throw new UserError(
      "badOption",
      `This run has no result for the case "${caseId}".`,
      `Give a case's id, such as "${results[0]?.id}".`,
    );
  }

  /** Marks a read, counted from 0; an empty `mark` removes it. `other` is another run of the case that the read is in. */
  markRead(
    { caseId, arm: armName, read, mark }: Annotations["marks"][number],
    other?: { record: RunRecord; imageHash: string },
  ): void {
    const { arms, seed } = other?.record ?? this.record;
    const arm = arms.find(({ name }) => name === armName);
    if (!arm)
      throw new UserError(
        "badOption",
        `This run has no arm "${armName}".`,
        suggestName(
          armName,
          arms.map(({ name }) => name),
        ),
      );
    if (!Number.isInteger(read) || read < 0 || read >= arm.samples)
      throw new UserError(
        "badOption",
        `The arm "${armName}" has ${formatCount(arm.samples, "read")} of each case.`,
        "Give one of them.",
      );
    const imageHash = other?.imageHash ?? this.getResult(caseId).imageHashes[0]!;
    this.notes.add({ kind: "mark", version: arm.version, seed, caseId, picture: imageHash, read, mark: mark.trim() });
  }

  pinCase(caseId: string, pinned = true): void {
    if (!this.run.listResults().some(({ id }) => id === caseId)) this.getResult(caseId);
    this.notes.add({ kind: "pin", caseId, pinned });
  }

  /** Every arm ever run on this data and split, best first. */
  listVersions(): Promise<Version[]> {
    return listVersions(this.services.store, this.record);
  }

  noteVersion({ arm }: Pick<Version, "arm">, text: string): void {
    this.notes.add({ kind: "version", version: arm.version, text });
  }

  /** The edits that restore this run's prompts and pipelines; with `armIndex`, that arm's, and its line in the study file. */
  listRestoreEdits(armIndex?: number): FileEdit[] {
    return listRestoreEdits(this.services, this.record, armIndex);
  }

  compareVersions(a: VersionRef, b: VersionRef): ArmComparison {
    return compareVersions(this.services.store, a, b);
  }

  /** The reads whose text holds `query`, in any letter case: the first few, and how many there are. */
  async searchReads(query: string, signal?: AbortSignal): Promise<{ total: number; hits: SearchHit[] }> {
    const lowerQuery = query.toLowerCase();
    const hits: SearchHit[] = [];
    let total = 0;
    for await (const { result, arms } of this.run.readCases()) {
      signal?.throwIfAborted();
      for (const [armIndex, reads] of arms.entries())
        for (const { index, vote, steps } of reads) {
          const text = steps.find((step) => step.text.toLowerCase().includes(lowerQuery))?.text;
          if (text && ++total <= MAX_HITS)
            hits.push({
              index: result.index,
              id: result.id,
              arm: this.record.arms[armIndex]!.name,
              read: index,
              vote,
              text,
            });
        }
    }
    return { total, hits };
  }

  /** For each arm, the findings that its descriptions report, and the stage that limits it. It reads every text. */
  analyzeFindings(options?: FindingsOptions): Promise<StudyFindings> {
    return analyzeFindings(this.record, readDescriptions(this.run), options);
  }

  /** The reads that report a finding, up to `maxCount`. */
  findFindingReads(
    query: z.input<typeof FindingQuery>,
    signal?: AbortSignal,
    maxCount = MAX_HITS,
  ): Promise<SearchHit[]> {
    return findFindingReads(
      this.record,
      readDescriptions(this.run),
      parseOptions(FindingQuery, query),
      maxCount,
      signal,
    );
  }

  async createExportInput({ anonymize }: ExportOptions = {}): Promise<ExportInput> {
    const { run, record, services } = this;
    const input = {
      run: record,
      results: run.listResults(),
      analysis: this.analyze(),
      skipped: run.listSkipped(),
      stopReason: run.getStopReason(),
      readCases: () => run.readCases(),
      history: this.getHistory(),
      trainings: services.specialists.listTrainings(record.arms),
      ...this.getAnnotations(),
    };
    return anonymize
      ? (await import("../report/anonymize")).anonymizeInput(input, services.identities.getSalt())
      : input;
  }

  /** Writes the report, figures, tables and rows into `directory`. Returns their paths, the HTML report first. */
  async export(directory: string, options?: ExportOptions): Promise<string[]> {
    return (await import("../report/export")).exportRun(await this.createExportInput(options), directory, options);
  }
}
