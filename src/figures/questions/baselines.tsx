import type { Accuracy } from "../../core/question-analysis";
import { fitScale, Lines, Rule } from "../drawing";
import { BASELINES } from "./format";

/** Baselines are drawn without colour, to distinguish them from arms. */
const BASELINE_RULES = [
  { key: "majority", kind: "guide" },
  { key: "questionOnly", kind: "level" },
] as const;

/** A scale that holds these accuracies, their intervals and their baselines. */
export function createAccuracyScale(scores: Accuracy[], range: number[]) {
  const values = scores
    .flatMap(({ interval, majority, questionOnly }) => [...(interval ?? []), majority, questionOnly])
    .filter((value) => value !== null);
  return fitScale(values, range).nice(6);
}

/** One rule for each baseline of `score`, between the points that `getEndpoints` returns for its accuracy. */
export function drawBaselines(score: Accuracy, getEndpoints: (accuracy: number) => { from: number[]; to: number[] }) {
  return BASELINE_RULES.map(
    ({ key, kind }) => score[key] !== null && <Rule kind={kind} {...getEndpoints(score[key])} />,
  );
}

export function BaselineLegend({ x, y }: { x: number; y: number }) {
  return (
    <g>
      {BASELINE_RULES.map(({ key, kind }, index) => (
        <g>
          <Rule kind={kind} from={[x + index * 160, y]} to={[x + index * 160 + 36, y]} />
          <Lines x={x + index * 160 + 44} y={y + 4} lines={[BASELINES[key]]} />
        </g>
      ))}
    </g>
  );
}
