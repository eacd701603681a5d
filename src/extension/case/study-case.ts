import type { CaseResult, Engine, RunResults, Vote } from "../../index";
import type { CaseRef, CaseState, ShownRun } from "../../protocol/messages";
import { pickMark } from "./choices";

/** The case of a study that a panel was opened from. The study holds its label, its pin and its marks. */
export class StudyCase {
  private constructor(
    private readonly results: RunResults,
    private readonly result: CaseResult,
  ) {}

  static async open(engine: Engine, reference?: CaseRef): Promise<StudyCase | undefined> {
    const run = reference && engine.findRun(reference.run);
    const result = run?.listResults().find(({ index }) => index === reference!.index);
    return result && new StudyCase(await engine.openResults(run!), result);
  }

  get reference(): CaseRef {
    return { run: this.results.record.id, index: this.result.index };
  }

  get title(): string {
    return this.result.details?.image ?? this.result.id;
  }

  /** Null unless `run` asks what the study asked. */
  getAnnotations(run: ShownRun | null): CaseState["studyCase"] {
    const { id, target, fields } = this.result;
    if (run?.record.task.name !== this.results.record.task.name || run.question !== fields.question) return null;
    return {
      ...this.results.getAnnotations(run.record, [{ id, imageHashes: run.imageHash ? [run.imageHash] : [] }]),
      target: run.record.task.kind === "question" ? (target as string[]).join(" or ") || null : (target as Vote | null),
    };
  }

  setPinned(isPinned: boolean): void {
    this.results.pinCase(this.result.id, isPinned);
  }

  /** Asks the user for a mark, and gives it to one read of `run`. */
  async markRead({ record, imageHash }: ShownRun, arm: string, read: number): Promise<void> {
    const mark = await pickMark(this.results.listMarkNames(), read);
    if (mark !== undefined && imageHash)
      this.results.markRead({ caseId: this.result.id, arm, read, mark }, { record, imageHash });
  }
}
