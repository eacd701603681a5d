import type { Votes } from "../../core/read";
import type { Tally } from "../../core/tally";
import type { Task } from "../../core/task";
import { computeLevels, type Levels } from "./ranking";
import type { Sample } from "./sample";

/** Which of a tally's two scores: the counted or the soft. */
export type ScoreKind = "shares" | "soft";

/** The classes whose one-vs-rest figures are averaged. */
export function listTargetClasses({ classes, positive }: Task): number[] {
  return classes.length === 2 && positive !== null ? [positive] : [...classes.keys()];
}

/** Each case's score for one class; NaN where it has none. */
export function getScoreColumn(tallies: readonly Tally[], kind: ScoreKind, target: number): Float64Array {
  const column = new Float64Array(tallies.length);
  for (let i = 0; i < tallies.length; i++) column[i] = tallies[i]![kind]?.[target] ?? NaN;
  return column;
}

export function rankTallies(sample: Sample, task: Task, tallies: readonly Tally[], kind: ScoreKind): Levels[] {
  return listTargetClasses(task).map((target) =>
    computeLevels(getScoreColumn(tallies, kind, target), sample.labels, target),
  );
}

/**
 * Returns a function that scores the cases by any subset of their reads. It gives the scores of `tallyVotes`, but from
 * flat arrays, as the scaling curve asks for hundreds of subsets. Each call overwrites the array that the last returned.
 */
export function createSubsetScorer(
  cases: readonly Votes[],
  samples: number,
  kind: ScoreKind,
  target: number,
): (reads: readonly number[]) => Float64Array {
  const weights = new Float64Array(cases.length * samples);
  const weighted = new Float64Array(cases.length * samples);
  for (let i = 0; i < cases.length; i++) {
    const { votes, soft, credits, weights: voteWeights } = cases[i]!;
    for (let read = 0; read < Math.min(samples, votes.length); read++) {
      const value = kind === "soft" ? soft[read]?.[target] : (credits?.[read] ?? Number(votes[read] === target));
      if (votes[read]! < 0 || value === undefined) continue;
      const weight = voteWeights?.[read] ?? 1;
      weights[i * samples + read] = weight;
      weighted[i * samples + read] = weight * value;
    }
  }
  const scores = new Float64Array(cases.length);
  return (reads) => {
    for (let i = 0; i < scores.length; i++) {
      let sum = 0;
      let weight = 0;
      for (let r = 0; r < reads.length; r++) {
        sum += weighted[i * samples + reads[r]!]!;
        weight += weights[i * samples + reads[r]!]!;
      }
      scores[i] = sum / weight;
    }
    return scores;
  };
}
