import { getAssetPath } from "../../src/engine/assets";
import { Library } from "../../src/engine/prompts/library";
import { TASK_TYPES } from "../../src/engine/tasks/task-types";

/** The prompts, tasks and pipelines that ship with the package. */
export const library = new Library(getAssetPath());
export const task = library.loadTask("pneumonia");

export const getDefaultStage = (stageId, method = "describe-then-diagnose") =>
  library.loadPipeline(method).stages.find(({ id }) => id === stageId);

/** The variables of a prompt of the pneumonia task. */
export const createValues = (description) => ({
  ...TASK_TYPES.classification.getValues(task, undefined, task.classes),
  description,
});
