import { describeRace, labelDroppedArms } from "../core/race";
import type { Annotations, StudyAnalysis } from "../core/results";
import type { RunRecord } from "../core/run";
import { describeTraining, type Training } from "../core/specialist";
import type { OnSelectCases } from "./case-selection";
import { type Figure, toFigures } from "./Figure";
import { createFigures } from "./index";
import { createGradeFigures, presentMultilabel } from "./other-tasks";
import { createQuestionFigures } from "./questions";
import { TrainingPlot } from "./questions/TrainingPlot";
import { listQuestionNotes } from "./questions/format";
import { createQuestionTables } from "./questions/tables";
import type { TableData } from "./table-data";
import { createTables } from "./tables";

/** What the panel, the terminal and the report show of an analysis of any task. */
export function present(analysis: StudyAnalysis) {
  const presentation = presentTask(labelDroppedArms(analysis));
  return { ...presentation, notes: [...describeRace(analysis.arms), ...presentation.notes] };
}

function presentTask(analysis: StudyAnalysis) {
  if (analysis.kind === "question")
    return {
      notes: listQuestionNotes(analysis),
      getTables: () => createQuestionTables(analysis),
      getFigures: (onSelect?: OnSelectCases) => createQuestionFigures(analysis, onSelect),
    };
  if (analysis.kind === "multilabel") return presentMultilabel(analysis);
  const grades = createGradeFigures(analysis);
  return {
    notes: [],
    getTables: () => [...grades.tables, ...createTables(analysis)],
    getFigures: (onSelect?: OnSelectCases) => [
      ...toFigures(grades.tables, grades.plots),
      ...createFigures(analysis, onSelect),
    ],
  };
}

export function createTrainingFigures(trainings: readonly Training[]): Figure[] {
  return trainings.map(({ specialist, curve, finished }, index) => ({
    id: `training-${index + 1}`,
    kind: "plot",
    title: `Training of ${specialist.name}`,
    caption:
      (finished ? describeTraining(curve) : `${curve.epochs.length} of ${specialist.recipe.epochs} epochs are done.`) +
      " Validation accuracy is the share of validation answers that were written exactly.",
    element: <TrainingPlot curve={curve} />,
  }));
}

export function createMarksTable({ arms }: RunRecord, marks: Annotations["marks"]): TableData {
  const names = [...new Set(marks.map(({ mark }) => mark))].sort();
  const count = (name: string, armName: string) =>
    String(marks.filter(({ mark, arm }) => mark === name && arm === armName).length);
  const rows = names.length === 0 ? [] : arms.map((arm) => [arm.name, ...names.map((name) => count(name, arm.name))]);
  return { id: "marks", title: "Marked reads", caption: "The reads given each mark.", head: ["Arm", ...names], rows };
}
