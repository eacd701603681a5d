// The findings in a stored run's descriptions.

import { createDescriptionGetter, hasDescription, listDescriptionStages } from "../../core/description";
import { UserError } from "../../core/errors";
import { findHighlights } from "../../core/findings/highlight";
import { type FindingQuery, hasDisease, isDisease, isInSubset, type StudyFindings } from "../../core/findings/study";
import type { SearchHit } from "../../core/results";
import type { CaseReads, RunRecord } from "../../core/run";
import { suggestName } from "../files/suggest";
import { FindingsAccumulator } from "../stats/findings";
import type { StoredRun } from "../store/runs";

export interface FindingsOptions {
  signal?: AbortSignal;
  /** Receives the figures so far, a few times a second, while a large run is read. */
  onProgress?: (findings: StudyFindings) => void;
}

const PROGRESS_INTERVAL_MS = 400;

export const readDescriptions = (run: StoredRun) =>
  run.readCases(undefined, new Set(run.record.arms.flatMap(listDescriptionStages)));

/** A read counts if it has ended with a description, whether or not it then cast a vote. */
export async function analyzeFindings(
  { task, arms }: RunRecord,
  cases: AsyncIterable<CaseReads>,
  { signal, onProgress }: FindingsOptions = {},
): Promise<StudyFindings> {
  const counters = arms.map((arm) => ({
    arm,
    getDescription: createDescriptionGetter(arm),
    accumulator: new FindingsAccumulator(task.words),
  }));
  const patients = new Map<number, string | null>();
  const summarize = (isComplete: boolean): StudyFindings => ({
    arms: counters.map(({ arm, accumulator }) => ({
      arm: arm.name,
      ...accumulator.getSummary(),
      stages:
        isComplete && hasDisease(task) && hasDescription(arm)
          ? accumulator.compareStages((index) => patients.get(index)!)
          : undefined,
    })),
    caseCount: patients.size,
    isComplete,
  });
  let reportTime = performance.now();
  for await (const { result, arms: readsByArm } of cases) {
    signal?.throwIfAborted();
    patients.set(result.index, result.groupId);
    const isPositiveCase = isDisease(task, result.target);
    counters.forEach(({ getDescription, accumulator }, armIndex) => {
      for (const read of readsByArm[armIndex]!) {
        const text = read.status === "done" ? getDescription(read) : "";
        if (text === "") continue;
        const isPositiveVote = isDisease(task, read.vote);
        accumulator.addRead(text, { caseIndex: result.index, readIndex: read.index, isPositiveCase, isPositiveVote });
      }
    });
    if (onProgress && performance.now() - reportTime > PROGRESS_INTERVAL_MS) {
      onProgress(summarize(false));
      reportTime = performance.now();
    }
  }
  return summarize(true);
}

/** The first `maxCount` reads that `query` names. */
export async function findFindingReads(
  { task, arms }: RunRecord,
  cases: AsyncIterable<CaseReads>,
  { arm, finding, subset }: FindingQuery,
  maxCount: number,
  signal?: AbortSignal,
): Promise<SearchHit[]> {
  const names = arms.map(({ name }) => name);
  const armIndex = names.indexOf(arm);
  if (armIndex < 0) throw new UserError("badOption", `This run has no arm "${arm}".`, suggestName(arm, names));
  const getDescription = createDescriptionGetter(arms[armIndex]!);
  const hits: SearchHit[] = [];
  for await (const { result, arms: readsByArm } of cases) {
    signal?.throwIfAborted();
    const isPositiveCase = isDisease(task, result.target);
    for (const read of readsByArm[armIndex]!) {
      const { index, status, vote } = read;
      if (status !== "done" || !isInSubset(subset, { isPositiveCase, isPositiveVote: isDisease(task, vote) })) continue;
      const text = getDescription(read);
      if (findHighlights(text, task.words, finding).length === 0) continue;
      if (hits.push({ index: result.index, id: result.id, arm, read: index, vote, text }) === maxCount) return hits;
    }
  }
  return hits;
}
