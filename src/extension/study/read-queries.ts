import type { FindingQuery, RunResults } from "../../index";
import type { StudyState } from "../../protocol/messages";

/** The queries of a study panel's Reads view. Each reads the run's texts, and cancels the last of its kind. */
export class ReadQueries {
  private searchController = new AbortController();
  private findingsController = new AbortController();

  constructor(private readonly update: (change: Partial<StudyState>) => void) {}

  cancelFindings(): void {
    this.findingsController.abort();
  }

  cancelAll(): void {
    this.searchController.abort();
    this.cancelFindings();
  }

  private restartSearch(): AbortSignal {
    this.searchController.abort();
    return (this.searchController = new AbortController()).signal;
  }

  async searchReads(results: RunResults, query: string): Promise<void> {
    const signal = this.restartSearch();
    this.update({ search: query ? { query, total: 0, hits: [], done: false } : null });
    if (query) this.update({ search: { query, ...(await results.searchReads(query, signal)), done: true } });
  }

  async showFindings(results: RunResults): Promise<void> {
    this.cancelFindings();
    const { signal } = (this.findingsController = new AbortController());
    const onProgress = (findings: StudyState["findings"]) => this.update({ findings });
    onProgress(await results.analyzeFindings({ signal, onProgress }));
  }

  /** The search stops at the last read that is shown, so the total comes from `findings`. */
  async showFindingReads(results: RunResults, finding: FindingQuery, findings: StudyState["findings"]): Promise<void> {
    const signal = this.restartSearch();
    this.update({ search: { query: "", finding, total: 0, hits: [], done: false } });
    const hits = await results.findFindingReads(finding, signal);
    const armFindings = findings?.arms.find(({ arm }) => arm === finding.arm)?.findings;
    const count = armFindings?.find(({ name }) => name === finding.finding)?.counts[finding.subset] ?? 0;
    this.update({ search: { query: "", finding, total: Math.max(count, hits.length), hits, done: true } });
  }
}
