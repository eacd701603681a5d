// Runs a study's arms as a race: round by round, on the arms that have not been dropped.

import { UserError } from "../../core/errors";
import type { DroppedArm } from "../../core/race";
import type { RunStatus } from "../../core/run";
import { createObjective } from "../optimize/objective";
import { raceArms, type RaceResult } from "../optimize/race";
import { isArmComplete, isArmStarted } from "../store/runs";
import type { Plan } from "./plan";
import type { ProgressTracker } from "./progress";
import type { IndexedCase } from "./work";

/** Carries the status of a round that was cancelled or failed out of the race. */
class RoundEndedError extends Error {
  constructor(readonly outcome: RunStatus) {
    super(`A round of the race ended with status "${outcome.status}".`);
  }
}

/**
 * The rounds depend only on the seed and the results, so a stopped race replays its stored rounds and continues. The
 * arms that are never dropped are evaluated on every case.
 */
export async function runRace(
  { run, study, arms }: Plan,
  tracker: ProgressTracker,
  runCases: (cases: IndexedCase[]) => Promise<RunStatus>,
): Promise<RunStatus> {
  const objective = createObjective(study.task, study.cases);
  const { studyIndices, cases, metric, metricName } = objective;
  const countReads = (armIndices: number[]) => armIndices.reduce((sum, index) => sum + arms[index]!.samples, 0);
  const getResults = () => new Map(run.listResults().map((result) => [result.index, result]));
  const unseenIndices = new Set(study.cases.keys());
  Object.assign(tracker.counts, { cases: 0, reads: 0 });

  const runRound = async (armIndices: number[], caseIndices: number[]) => {
    tracker.totalReads = tracker.counts.reads + unseenIndices.size * countReads(armIndices);
    const results = getResults();
    const work: IndexedCase[] = [];
    for (const index of caseIndices) {
      unseenIndices.delete(index);
      const result = results.get(index);
      if (result && armIndices.every((arm) => isArmComplete(result.arms[arm]!)) && !run.mayLackCalls(result)) {
        tracker.counts.cases++;
        tracker.counts.reads += countReads(armIndices);
        continue;
      }
      // A case's furthest line counts, so the new one must repeat every arm that the stored one has.
      const isStarted = (arm: number) => result !== undefined && isArmStarted(result.arms[arm]!);
      const caseArms = [...arms.keys()].filter((arm) => armIndices.includes(arm) || isStarted(arm));
      tracker.totalReads += countReads(caseArms) - countReads(armIndices);
      work.push({ index, item: study.cases[index]!, armIndices: caseArms });
    }
    const outcome = work.length > 0 ? await runCases(work) : undefined;
    if (outcome && outcome.status !== "completed") throw new RoundEndedError(outcome);
  };
  const evaluate = async (armIndices: number[], caseIndices: number[]) => {
    const indices = caseIndices.map((index) => studyIndices[index]!);
    await runRound(armIndices, indices);
    const results = getResults();
    return armIndices.map((arm) => indices.map((index) => objective.getScores(run.record, results.get(index)!, arm)));
  };
  const saveDroppedArms = (race: RaceResult) => {
    const droppedArms = race.arms.map(({ caseCount, dropped }): DroppedArm | null => {
      if (!dropped) return null;
      return {
        cases: caseCount,
        leader: arms[dropped.leaderIndex]!.name,
        metric: metricName,
        deficit: dropped.deficit,
      };
    });
    run.saveDroppedArms(droppedArms);
  };

  try {
    if (!metric.isDefined([...cases.keys()]))
      throw new UserError(
        "badData",
        `The ${cases.length} labelled cases are too few for a race: it needs at least 5 with a class and 5 without.`,
        "Run the study without a race.",
      );
    const { seed } = study;
    const race = await raceArms({ armCount: arms.length, cases, metric, evaluate, seed, onProgress: saveDroppedArms });
    await runRound(
      [...arms.keys()].filter((arm) => !race.arms[arm]!.dropped),
      [...unseenIndices],
    );
    return { status: "completed" };
  } catch (error) {
    return error instanceof RoundEndedError ? error.outcome : { status: "failed", error };
  }
}
