// The plots that a clinical reviewer asks for, beyond the curves.
import type { Analysis } from "../core/analysis";
import { MIN_SUBGROUP_CLASS_SIZE } from "../core/metrics";
import type { MultilabelAnalysis } from "../core/results";
import type { OnSelectCases } from "./case-selection";
import { ConfusionMatrixPlot } from "./ConfusionMatrixPlot";
import { describeThreshold } from "./decision-tables";
import type { Plot } from "./Figure";
import { SubgroupPlot } from "./ForestPlot";
import { TOO_SMALL } from "./format";
import { RiskCoveragePlot } from "./RiskCoveragePlot";

export function createConfusionPlots(analysis: Analysis, onSelect?: OnSelectCases): Plot[] {
  const { classes } = analysis;
  const rule =
    classes.length > 2
      ? "The predicted class has the most votes; of tied classes, it is the first."
      : describeThreshold(analysis);
  return analysis.arms.flatMap(({ name, source, confusion }, armIndex) => {
    if (!confusion.flat().some(Boolean)) return [];
    const selectCell = (trueClass: number, predictedClass: number) =>
      onSelect?.({ kind: "cell", armIndex, trueClass, predictedClass });
    return {
      id: `confusion-${armIndex + 1}`,
      title: `Confusion matrix of ${name}`,
      caption: source === "decisions" ? "The reader's own decisions." : (rule ?? ""),
      element: <ConfusionMatrixPlot classes={classes} confusion={confusion} onSelect={onSelect && selectCell} />,
    };
  });
}

export function createSubgroupPlots({ arms }: Analysis | MultilabelAnalysis, onSelect?: OnSelectCases): Plot[] {
  return arms.flatMap((arm, armIndex) => {
    const { name, subgroups, auc } = arm;
    if (subgroups.length === 0 || auc === null) return [];
    const selectGroup = (columnIndex: number, groupIndex: number) =>
      onSelect?.({ kind: "subgroup", armIndex, columnIndex, value: subgroups[columnIndex]!.groups[groupIndex]!.value });
    return {
      id: `subgroups-${armIndex + 1}`,
      title: `AUC of ${name} by subgroup`,
      caption:
        "Bars are 95% intervals. The dashed line is the AUC of all cases, and the dotted line is chance. p is from a Wald " +
        `test of equal AUCs, without adjustment. A group with under ${MIN_SUBGROUP_CLASS_SIZE} patients in a class is ${TOO_SMALL}.`,
      element: (
        <SubgroupPlot subgroups={subgroups} overall={arm} series={armIndex} onSelect={onSelect && selectGroup} />
      ),
    };
  });
}

export function createRiskCoveragePlot({ arms, positive, threshold }: Analysis): Plot | false {
  const confidence = positive === null ? "whose votes are most divided" : "whose scores are nearest to its threshold";
  const thresholdNote = typeof threshold === "number" ? `, ${threshold}` : ", as in the table of decisions";
  return (
    arms.some(({ riskCoverage }) => riskCoverage.points.length > 1) && {
      id: "risk-coverage",
      title: "Errors when the model may abstain",
      caption: `Each arm abstains on the cases ${confidence}${positive === null ? "" : thresholdNote}. A smaller area is better.`,
      element: <RiskCoveragePlot arms={arms} />,
    }
  );
}
