import { QUESTION_TASK } from "../../core/task";
import { readUserFile, requireValue } from "../files/text";
import { selectModelArms } from "../run/evaluation";
import { loadArm } from "../run/plan";
import { getDefaultArms } from "../run/study";
import { checkStudy } from "../run/study-file";
import type { Services } from "../services";

export interface PromptUse {
  arm: string;
  stage: string;
  prompt: string;
}

/** Each stage with a prompt, in each arm of a study file. It loads no data and asks no server. */
export function listPromptUses(services: Services, file: string): PromptUse[] {
  const spec = requireValue(checkStudy(services, readUserFile(file)), file);
  const taskName = spec.task ?? spec.sets?.[0]?.task;
  const task = taskName === undefined ? QUESTION_TASK : services.library.loadTask(taskName);
  return Object.entries(selectModelArms(spec.arms ?? getDefaultArms(task))).flatMap(([arm, armSpec]) =>
    loadArm(services, armSpec, task).prompts.map(({ stage, name }) => ({ arm, stage: stage.id, prompt: name })),
  );
}
