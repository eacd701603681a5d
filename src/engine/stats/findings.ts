import { FindingCounter, type FindingsSummary, type ReadId, type ReadOutcome } from "../../core/findings/counter";
import { FindingParser } from "../../core/findings/extract";
import type { StageComparison } from "../../core/findings/stage-comparison";
import { computePaired } from "./intervals";
import { computeLevels } from "./ranking";
import { createSample } from "./sample";
import { computeCrossValidatedScores, FeatureTable } from "./text-classifier";

/** The classifier uses the first cases of each label, up to this many, which bounds its memory. */
const MAX_CASES_PER_LABEL = 2500;
const MIN_PATIENTS_PER_LABEL = 10;
/** A difference in AUC below this is negligible. */
const AUC_MARGIN = 0.02;

interface CaseVotes {
  label: number;
  positiveCount: number;
  voteCount: number;
}

/** Accumulates one arm's descriptions, and keeps no text. */
export class FindingsAccumulator {
  private readonly parser: FindingParser;
  private readonly counter = new FindingCounter();
  private readonly features = new FeatureTable();
  private readonly cases = new Map<number, CaseVotes>();
  private readonly caseCounts = [0, 0];

  /** `extraWords` are the task's disease words. */
  constructor(extraWords: readonly string[] = []) {
    this.parser = new FindingParser(extraWords);
  }

  addRead(text: string, outcome: ReadOutcome): void {
    const parsed = this.parser.parseText(text);
    this.counter.addRead(parsed.findings, outcome);
    const { caseIndex, isPositiveCase, isPositiveVote } = outcome;
    if (isPositiveCase === null || isPositiveVote === null) return;
    let votes = this.cases.get(caseIndex);
    if (!votes) {
      const label = Number(isPositiveCase);
      if (this.caseCounts[label] === MAX_CASES_PER_LABEL) return;
      this.caseCounts[label]!++;
      votes = { label, positiveCount: 0, voteCount: 0 };
      this.cases.set(caseIndex, votes);
    }
    votes.voteCount++;
    if (isPositiveVote) votes.positiveCount++;
    this.features.addText(caseIndex, parsed);
  }

  getSummary(): FindingsSummary {
    return this.counter.getSummary();
  }

  /** The reads that report the finding `name`. */
  getReads(name: string): readonly ReadId[] {
    return this.counter.getReads(name);
  }

  /** Compares the classifier's AUC with the verdicts'. Null with fewer than 10 patients of either label. */
  compareStages(getPatient: (caseIndex: number) => string | null): StageComparison | null {
    const examples = [...this.cases]
      .sort(([a], [b]) => a - b)
      .map(([caseIndex, { label, positiveCount, voteCount }]) => ({
        row: this.features.getRow(caseIndex)!,
        label,
        patient: getPatient(caseIndex),
        voteShare: positiveCount / voteCount,
      }));
    const patients = [new Set(), new Set()];
    examples.forEach(({ label, patient }, index) => patients[label]!.add(patient ?? index));
    if (patients.some(({ size }) => size < MIN_PATIENTS_PER_LABEL)) return null;

    const sample = createSample(examples, 2);
    const voteShares = Float64Array.from(examples, ({ voteShare }) => voteShare);
    const verdicts = computeLevels(voteShares, sample.labels, 1);
    const classifier = computeLevels(computeCrossValidatedScores(examples), sample.labels, 1);
    const { aucA, aucB, interval } = computePaired(sample, [verdicts], [classifier]);
    if (aucA === null || aucB === null || interval === null) return null;

    let limitingStage: StageComparison["limitingStage"] = "unknown";
    if (aucA > 1 - AUC_MARGIN) limitingStage = "neither";
    else if (interval[0] > 0) limitingStage = "verdict";
    else if (interval[1] < AUC_MARGIN) limitingStage = "description";
    const caseCount = examples.length;
    return { caseCount, verdictAuc: aucA, classifierAuc: aucB, difference: aucB - aucA, interval, limitingStage };
  }
}
