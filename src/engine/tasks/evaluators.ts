import type { Task } from "../../core/task";
import { classificationEvaluator } from "./classification";
import type { Evaluator } from "./evaluator";
import { groupedClassesEvaluator } from "./grouped-classes";
import { multilabelEvaluator } from "./multilabel";
import { questionEvaluator } from "./question";

export function getEvaluator({ kind, positives }: Task): Evaluator {
  if (positives) return groupedClassesEvaluator;
  return kind === "question"
    ? questionEvaluator
    : kind === "multilabel"
      ? multilabelEvaluator
      : classificationEvaluator;
}
