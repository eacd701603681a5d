import type { Finding } from "./extract";

export interface ReadId {
  caseIndex: number;
  readIndex: number;
}

export interface ReadOutcome extends ReadId {
  /** Whether the read voted for the disease; null where it cast no vote. */
  isPositiveVote: boolean | null;
  /** Whether the case has the disease; null where it has no label. */
  isPositiveCase: boolean | null;
}

/** Numbers of reads. */
export interface ReadCounts {
  reads: number;
  positiveVotes: number;
  negativeVotes: number;
  onNormalCases: number;
  onDiseasedCases: number;
  falsePositives: number;
  falseNegatives: number;
}

/** A read reports a finding if it mentions it as present or as uncertain. A rate with no reads to divide by is null. */
export interface FindingStats {
  name: string;
  /** The reads that report it. */
  counts: ReadCounts;
  /** The reads that report it only as uncertain, and those that mention it only as negated. */
  uncertainCount: number;
  negatedCount: number;
  reportRate: number;
  reportRateOnNormal: number | null;
  reportRateOnDiseased: number | null;
  /** The share of disease votes among the reads that report it, and among the other reads. */
  voteShareWith: number | null;
  voteShareWithout: number | null;
}

export interface FindingsSummary {
  totals: ReadCounts;
  /** The reads that report at least one finding. */
  reportingAny: ReadCounts;
  /** Most often reported first. */
  findings: FindingStats[];
}

interface Entry {
  counts: ReadCounts;
  uncertainCount: number;
  negatedCount: number;
  reads: ReadId[];
  /** The sequence number of the last read that mentioned it, and that read's strongest mention so far. */
  lastRead: number;
  lastPolarity: Finding["polarity"];
}

function createCounts(): ReadCounts {
  return {
    reads: 0,
    positiveVotes: 0,
    negativeVotes: 0,
    onNormalCases: 0,
    onDiseasedCases: 0,
    falsePositives: 0,
    falseNegatives: 0,
  };
}

function countRead(counts: ReadCounts, { isPositiveVote, isPositiveCase }: ReadOutcome): void {
  counts.reads++;
  if (isPositiveVote === true) counts.positiveVotes++;
  if (isPositiveVote === false) counts.negativeVotes++;
  if (isPositiveCase === true) counts.onDiseasedCases++;
  if (isPositiveCase === false) counts.onNormalCases++;
  if (isPositiveVote === true && isPositiveCase === false) counts.falsePositives++;
  if (isPositiveVote === false && isPositiveCase === true) counts.falseNegatives++;
}

const divideOrNull = (count: number, total: number) => (total === 0 ? null : count / total);

/** Counts the findings of one arm's reads, of a study or of one image. A read counts once for each finding. */
export class FindingCounter {
  private readonly totals = createCounts();
  private readonly reportingAny = createCounts();
  private readonly entries = new Map<string, Entry>();

  addRead(findings: readonly Finding[], outcome: ReadOutcome): void {
    countRead(this.totals, outcome);
    const mentioned: Entry[] = [];
    for (const { name, polarity } of findings) {
      let entry = this.entries.get(name);
      if (!entry) {
        const counts = createCounts();
        entry = { counts, uncertainCount: 0, negatedCount: 0, reads: [], lastRead: 0, lastPolarity: polarity };
        this.entries.set(name, entry);
      }
      if (entry.lastRead !== this.totals.reads) {
        entry.lastRead = this.totals.reads;
        entry.lastPolarity = polarity;
        mentioned.push(entry);
      } else if (polarity === "present" || entry.lastPolarity === "negated") entry.lastPolarity = polarity;
    }
    if (mentioned.some(({ lastPolarity }) => lastPolarity !== "negated")) countRead(this.reportingAny, outcome);
    const readId = { caseIndex: outcome.caseIndex, readIndex: outcome.readIndex };
    for (const entry of mentioned) {
      if (entry.lastPolarity === "negated") {
        entry.negatedCount++;
        continue;
      }
      if (entry.lastPolarity === "uncertain") entry.uncertainCount++;
      countRead(entry.counts, outcome);
      entry.reads.push(readId);
    }
  }

  /** The reads that report the finding `name`, in the order added. */
  getReads(name: string): readonly ReadId[] {
    return this.entries.get(name)?.reads ?? [];
  }

  getSummary(): FindingsSummary {
    const { totals } = this;
    const findings = [...this.entries].map(([name, { counts, uncertainCount, negatedCount }]): FindingStats => {
      const voteCount = counts.positiveVotes + counts.negativeVotes;
      const otherVoteCount = totals.positiveVotes + totals.negativeVotes - voteCount;
      return {
        name,
        counts: { ...counts },
        uncertainCount,
        negatedCount,
        reportRate: counts.reads / totals.reads,
        reportRateOnNormal: divideOrNull(counts.onNormalCases, totals.onNormalCases),
        reportRateOnDiseased: divideOrNull(counts.onDiseasedCases, totals.onDiseasedCases),
        voteShareWith: divideOrNull(counts.positiveVotes, voteCount),
        voteShareWithout: divideOrNull(totals.positiveVotes - counts.positiveVotes, otherVoteCount),
      };
    });
    findings.sort((a, b) => b.counts.reads - a.counts.reads || (a.name < b.name ? -1 : 1));
    return { totals: { ...totals }, reportingAny: { ...this.reportingAny }, findings };
  }
}
