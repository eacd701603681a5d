import { COMPARATOR_REASON_PREFIX } from "../core/evaluation";
import type { StudyAnalysis } from "../core/results";
import type { RunRecord } from "../core/run";
import type { Figure } from "./Figure";
import { FlowDiagram, type FlowStage } from "./FlowDiagram";

const MAX_REASON_COUNT = 8;
const SPLIT_LABELS = { all: "Included", tuning: "Included from the tuning split", "held-out": "Held-out split" };

/** The rows and files that did not become cases, by reason, the most frequent first. */
export function countExclusions({ skipped, evaluation }: RunRecord): { label: string; count: number }[] {
  return Object.entries({ ...skipped, "outside the study's row filter": evaluation?.filteredCount ?? 0 })
    .filter(([reason, count]) => count > 0 && !reason.startsWith(COMPARATOR_REASON_PREFIX))
    .map(([label, count]) => ({ label, count }))
    .sort((a, b) => b.count - a.count);
}

const sumCounts = (items: { count: number }[]) => items.reduce((sum, { count }) => sum + count, 0);

export function listFlowStages(record: RunRecord, { arms }: StudyAnalysis): FlowStage[] {
  const { cases, split, task, classCounts, evaluation } = record;
  const { eligibleCount = cases, partCount = cases, splitColumn } = evaluation ?? {};
  const exclusions = countExclusions(record);
  const otherPart = splitColumn ? "another part of the" : split === "held-out" ? "the tuning" : "the held-out";
  const scoredCount = Math.max(0, ...arms.map(({ scored }) => scored));
  return [
    {
      label: "Records in the data",
      count: eligibleCount + sumCounts(exclusions),
      exclusions: [
        ...exclusions.slice(0, MAX_REASON_COUNT),
        { label: "other reasons", count: sumCounts(exclusions.slice(MAX_REASON_COUNT)) },
      ],
    },
    {
      label: task.kind === "question" ? "Eligible questions" : "Eligible cases",
      count: eligibleCount,
      exclusions: [
        { label: `in ${otherPart} split`, count: eligibleCount - partCount },
        { label: "not drawn for the subset", count: partCount - cases },
      ],
    },
    {
      label: SPLIT_LABELS[split],
      count: cases,
      details: classCounts.map((count, index) => ({ label: task.classes[index]!, count })),
      exclusions: [{ label: "no score, even in the most complete arm", count: cases - scoredCount }],
    },
    {
      label: "Analysed",
      count: scoredCount,
      details: arms.map(({ name, scored }) => ({ label: name, count: scored })),
    },
  ];
}

export function createFlowFigure(record: RunRecord, analysis: StudyAnalysis): Figure {
  return {
    id: "flow",
    kind: "plot",
    title: "Cases included and excluded",
    caption:
      "A record is a case, or a row or file that did not become one. Each arm is analysed on the cases that it scored.",
    element: <FlowDiagram stages={listFlowStages(record, analysis)} />,
  };
}
