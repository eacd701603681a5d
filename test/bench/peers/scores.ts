import { computeMedian, printTable, formatSpread } from "../table";
import type { Result } from "./contestants";

export const [CLI, PANEL, LOOP] = ["Second Read, CLI", "Second Read, panel", "loop"];

/**
 * Batching rounds differently, and so writes other texts from the same seeds. A job that `writes` texts has its ratio
 * cut in proportion where ours are shorter.
 */
export type JobTable = Record<string, { title: string; writes?: true }>;

const isOurs = (name: string) => name === CLI || name === PANEL;

export class Scores {
  private results: (Result & { job: string; name: string })[] = [];

  constructor(private readonly jobs: JobTable) {}

  add(job: string, name: string, expected: number, result: Result): void {
    const { seconds, reads, votes, characters } = result;
    const work = `${reads} reads, ${votes} readable votes, ${characters} characters`;
    console.log(`- ${job}, ${name}: ${seconds.toFixed(2)} s (${work})`);
    if (reads < expected) throw new Error(`${name} finished ${reads} of ${expected} reads.`);
    this.results.push({ ...result, job, name });
  }

  /** Counts what was measured in one job for another too. */
  copy(from: string, job: string, names: string[]): void {
    const expected = this.results.filter((result) => result.job === from && names.includes(result.name));
    this.results.push(...expected.map((result) => ({ ...result, job })));
  }

  print(): void {
    printTable(Object.keys(this.jobs).flatMap((job) => this.listRows(job)));
  }

  private listRows(job: string) {
    const { title, writes } = this.jobs[job];
    const results = this.results.filter((result) => result.job === job);
    const names = [...new Set(results.map(({ name }) => name))];
    const listValues = (name, key) => results.flatMap((result) => (result.name === name ? (result[key] ?? []) : []));
    const sumValues = (name, key) => listValues(name, key).reduce((sum, value) => sum + value, 0);
    const computeRoundedMedian = (name, key) =>
      listValues(name, key).length > 0 ? Math.round(computeMedian(listValues(name, key))) : undefined;
    const peers = names.filter((name) => !isOurs(name));
    const getMedianSeconds = (name) => computeMedian(listValues(name, "seconds"));
    const [best] = peers.toSorted((a, b) => getMedianSeconds(a) - getMedianSeconds(b));
    const share = (name) => (writes ? Math.min(1, sumValues(name, "characters") / sumValues(best, "characters")) : 1);
    return [...peers, ...names.filter(isOurs)].map((name, index) => {
      const ratio = isOurs(name) && best ? (share(name) * getMedianSeconds(best)) / getMedianSeconds(name) : undefined;
      return {
        Job: index === 0 ? title : "",
        Contestant: name,
        Seconds: formatSpread(listValues(name, "seconds"), 2),
        "Readable votes": `${sumValues(name, "votes")} of ${sumValues(name, "reads")}`,
        "Characters written": computeRoundedMedian(name, "characters"),
        "Tokens written": computeRoundedMedian(name, "tokens"),
        Ratio: ratio && `${ratio.toFixed(2)}×`,
      };
    });
  }
}
