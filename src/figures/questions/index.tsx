import type { Accuracy, QuestionAnalysis, QuestionArmAnalysis } from "../../core/question-analysis";
import type { OnSelectCases } from "../case-selection";
import { type Figure, type Plot, toFigures } from "../Figure";
import { AccuracyPlot } from "./AccuracyPlot";
import { ExpertsPlot } from "./ExpertsPlot";
import { SweepPlot } from "./SweepPlot";
import { createSubgroupPlots } from "./subgroups";
import { createQuestionTables } from "./tables";

function createPlots(analysis: QuestionAnalysis): (Plot | false)[] {
  const { arms, organs, focus, awaited, expertCounts, gates, topK } = analysis;
  const createRows = (getAccuracy: (arm: QuestionArmAnalysis) => Accuracy) =>
    arms.map((arm) => ({ name: arm.name, score: getAccuracy(arm) }));
  const organBlocks = organs.map((title, index) => ({ title, rows: createRows((arm) => arm.organs[index]!) }));
  const sharedProps = { axis: `Accuracy on ${focus} questions, %`, awaited };
  const rowCaption = "Bars are 95% intervals. The baselines are scored on each row's own questions.";
  const sweepCaption =
    "Each marker is one trained specialist, with its 95% interval, which leaves out the luck of training.";
  const scored = arms.some((arm) => arm[focus].scored > 0);
  return [
    scored && {
      id: "accuracy-by-arm",
      title: "Accuracy by arm",
      caption: rowCaption,
      element: <AccuracyPlot {...sharedProps} blocks={[{ rows: createRows((arm) => arm[focus]) }]} />,
    },
    scored &&
      expertCounts.length > 0 && {
        id: "figure-7",
        title: "Accuracy against the number of experts",
        caption: `${sweepCaption}${gates.length > 0 ? " The plain gate has no experts, so its line is level." : ""}`,
        element: <SweepPlot analysis={analysis} sweeps={expertCounts} gates={gates} varied="Number of experts" />,
      },
    scored &&
      topK.length > 0 && {
        id: "top-k",
        title: "Accuracy against k",
        caption: sweepCaption,
        element: <SweepPlot analysis={analysis} sweeps={topK} gates={[]} varied="Experts used for each token, k" />,
      },
    scored &&
      organs.length > 1 && {
        id: "figure-6-accuracy",
        title: "Accuracy by organ",
        caption: rowCaption,
        element: <AccuracyPlot {...sharedProps} blocks={organBlocks} />,
      },
    arms.some((arm) => arm.organs.some(({ experts }) => experts)) && {
      id: "figure-6-experts",
      title: "Expert weights by organ",
      caption: `Mean weights over the ${focus} questions; each row adds up to 1. An expert's number means nothing across arms.`,
      element: <ExpertsPlot analysis={analysis} />,
    },
  ];
}

/** The accuracy table, the plots that the arms allow, and then the other tables. */
export function createQuestionFigures(analysis: QuestionAnalysis, onSelect?: OnSelectCases): Figure[] {
  const tables = createQuestionTables(analysis);
  const isLeading = ({ id }: { id: string }) => id === "accuracy" || id === "table-1";
  const trailingTables = tables.filter((table) => !isLeading(table));
  const plots = [...createPlots(analysis), ...createSubgroupPlots(analysis, onSelect)];
  return [...toFigures(tables.filter(isLeading), plots), ...toFigures(trailingTables)];
}
