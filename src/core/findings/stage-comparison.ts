/** A text classifier on an arm's descriptions against the arm's verdicts on them, on the same cases. */
export interface StageComparison {
  caseCount: number;
  verdictAuc: number;
  classifierAuc: number;
  /** `classifierAuc − verdictAuc`, and its paired 95% interval. */
  difference: number;
  interval: [number, number];
  limitingStage: "description" | "verdict" | "neither" | "unknown";
}

const CONCLUSIONS: Record<StageComparison["limitingStage"], string> = {
  verdict: "The verdicts limit this arm: the descriptions separate the classes better than the verdicts do.",
  description: "The descriptions appear to limit this arm: a text classifier gets no more from them than the verdicts.",
  neither: "Neither stage limits this arm: its verdicts separate these cases almost perfectly.",
  unknown: "These cases cannot tell which stage limits this arm.",
};

export function describeStageComparison(comparison: StageComparison | null): string {
  if (!comparison) return `${CONCLUSIONS.unknown} It takes at least 10 patients with the disease and 10 without.`;
  const { limitingStage, classifierAuc, verdictAuc, difference, interval } = comparison;
  return (
    `${CONCLUSIONS[limitingStage]} AUC is ${classifierAuc.toFixed(2)} for the classifier and ` +
    `${verdictAuc.toFixed(2)} for the verdicts (difference ${difference.toFixed(2)}, ` +
    `95% interval ${interval[0].toFixed(2)} to ${interval[1].toFixed(2)}).`
  );
}
