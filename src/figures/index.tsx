import type { Analysis } from "../core/analysis";
import { AblationPanels } from "./AblationPlot";
import type { OnSelectCases } from "./case-selection";
import { createConfusionPlots, createRiskCoveragePlot, createSubgroupPlots } from "./clinical-plots";
import { CalibrationPlot, PrecisionRecallPlot, RocPlot } from "./CurvePlots";
import { type Figure, type Plot, toFigures } from "./Figure";
import { HistogramPlot } from "./HistogramPlot";
import { ScalingPlot } from "./ScalingPlot";
import { getDiseaseName, getTestName } from "./format";
import { createTables } from "./tables";
import { labelWithVoteCount } from "./vote-counts";

const ABLATIONS = {
  describePrompts: { id: "figure-3a", varied: "Describe prompt", title: "Describe prompts compared" },
  diagnoseModels: { id: "figure-3b", varied: "Diagnose model", title: "Second-stage models on the same descriptions" },
};

/** The id, title and caption of the plot of `analysis[key][index]`. */
export function describeAblation(analysis: Analysis, key: keyof typeof ABLATIONS, index: number, testName: string) {
  const { id, varied, title } = ABLATIONS[key];
  const { positive, threshold } = analysis;
  const isDictated = key === "describePrompts" && analysis[key][index]!.some(({ value }) => value.includes("dictated"));
  const thresholdName = typeof threshold === "number" ? `a threshold of ${threshold}` : "each arm's selected threshold";
  return {
    id: index === 0 ? id : `${id}-${index + 1}`,
    varied,
    title: isDictated ? "Dictated against unconstrained descriptions" : title,
    caption:
      `Arms that differ in the ${varied.toLowerCase()} alone, by counted score, with 95% intervals. ` +
      `Differences are from the first row, on the cases that both scored; p is from ${testName}.` +
      (positive === null ? "" : ` Over-diagnosis is at ${thresholdName}.`),
  };
}

function createAblationPlots(analysis: Analysis): Plot[] {
  return (["describePrompts", "diagnoseModels"] as const).flatMap((key) =>
    analysis[key].map((ablation, index) => {
      const { varied, ...plot } = describeAblation(analysis, key, index, getTestName(analysis));
      return { ...plot, element: <AblationPanels panels={[{ analysis, ablation }]} varied={varied} /> };
    }),
  );
}

function createPlots(analysis: Analysis, onSelect?: OnSelectCases): (Plot | false)[] {
  const { arms, classes, positive } = analysis;
  const disease = getDiseaseName(analysis);
  const readers = arms.filter(
    ({ source, sensitivity, specificity }) => source === "decisions" && sensitivity && specificity,
  );
  const score = `${arms.every(({ source }) => source === "model") ? "Counted score" : "Each arm's score"}, ${disease === null ? "all classes pooled" : `${disease} against the rest`}.`;
  const hasRoc = arms.some(({ curves }) => curves.roc.length > 0);
  return [
    arms.some(({ scaling }) => scaling.counted.points.length > 1) && {
      id: "figure-2",
      title: "AUC against the number of reads",
      caption:
        "Each marker is the mean over subsets of the reads made. Lines are fitted power laws; with too few points for a fit, they join the markers.",
      element: <ScalingPlot arms={arms} />,
    },
    ...(hasRoc ? createAblationPlots(analysis) : []),
    (hasRoc || readers.length > 0) && {
      id: "roc",
      title: "ROC curves",
      caption: `${score} The diagonal is chance.${readers.length > 0 ? " A reader is a point, with 95% intervals." : ""}`,
      element: <RocPlot arms={arms} />,
    },
    hasRoc && {
      id: "precision-recall",
      title: "Precision-recall curves",
      caption: `${score} The level line is chance.`,
      element: <PrecisionRecallPlot arms={arms} />,
    },
    hasRoc &&
      arms.some(({ curves }) => curves.calibration.length > 0) && {
        id: "calibration",
        title: "Calibration",
        caption: `${score} Scores fall in ten bins, and a larger marker holds more cases. The diagonal is ideal.`,
        element: <CalibrationPlot arms={arms} />,
      },
    arms.some(({ curves }) => curves.calibration.length > 0) && {
      id: "histogram",
      title: "Scores by true class",
      caption: "The number of cases at each score.",
      element: <HistogramPlot arms={arms} classes={classes} positive={positive} />,
    },
    createRiskCoveragePlot(analysis),
    ...createConfusionPlots(analysis, onSelect),
    ...createSubgroupPlots(analysis, onSelect),
  ];
}

/** The tables and then the plots that apply to a study. */
export function createFigures(analysis: Analysis, onSelect?: OnSelectCases): Figure[] {
  return toFigures(
    createTables(analysis),
    createPlots({ ...analysis, arms: analysis.arms.map(labelWithVoteCount) }, onSelect),
  );
}
