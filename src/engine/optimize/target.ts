// The prompt that an optimization improves, and the rules for its candidates.

import { UserError } from "../../core/errors";
import type { OptimizationRequest } from "../../core/optimization";
import { findGatherIndex, getArmKey, type Stage } from "../../core/pipeline";
import type { Arm } from "../../core/run";
import type { Task } from "../../core/task";
import { formatList } from "../datasets/text";
import { suggestName } from "../files/suggest";
import { listSubproblems } from "../pipeline/subproblems";
import { checkPrompt, findDiseaseMentions, type Prompt } from "../prompts/prompt";
import type { Study } from "../run/study";

/** Returns the name of the arm to optimize, and throws if the study is not fit for it. */
export function findTargetArm({ path, split, arms }: Study, { arm }: OptimizationRequest): string {
  if (split === "held-out")
    throw new UserError("badOption", "The optimizer never uses the held-out part.", "Load the tuning part.");
  if (split === "all")
    throw new UserError(
      "badOption",
      `${path} has no split, so no cases would be left to test the new prompt.`,
      "Add split: { heldOut: 0.5 } to it.",
    );
  const names = Object.keys(arms);
  if (arm === undefined && names.length > 1)
    throw new UserError("badOption", "This study has several arms.", `Name one: ${formatList(names, Infinity)}.`);
  const name = arm ?? names[0]!;
  if (!names.includes(name))
    throw new UserError("badOption", `This study has no arm "${name}".`, suggestName(name, names));
  if (arms[name]!.train)
    throw new UserError(
      "badOption",
      `The arm "${name}" trains a specialist, and each candidate would train it again.`,
      'Train it once, and name it with "specialist:".',
    );
  return name;
}

/** `stageId` may also be the key by which an arm names the stage's prompt. */
export function findTargetPrompt(armName: string, prompts: readonly Prompt[], stageId?: string): Prompt {
  const prompt =
    stageId === undefined
      ? prompts.findLast(({ stage }) => stage.output === "prediction" && !stage.when)
      : (prompts.find(({ stage }) => stage.id === stageId) ??
        prompts.find(({ stage }) => getArmKey(stage) === stageId));
  if (prompt) return prompt;
  const ids = prompts.map(({ stage }) => stage.id);
  throw new UserError(
    "badOption",
    `The arm "${armName}" has no ${stageId === undefined ? "prediction stage" : `stage "${stageId}"`} with a prompt.`,
    ids.length > 0 ? `Name one of its stages: ${formatList(ids, Infinity)}.` : "Choose another arm.",
  );
}

/** The most calls that `arm` makes on one case, in its stages from `firstStageIndex` on. */
export function countMaxCalls({ pipeline, samples, gatherCount }: Arm, task: Task, firstStageIndex = 0): number {
  const gatherIndex = findGatherIndex(pipeline.stages);
  const countCalls = ({ forEach }: Stage, index: number) =>
    (index < gatherIndex ? gatherCount! : samples) * listSubproblems(forEach, task).length;
  return pipeline.stages.reduce(
    (sum, stage, index) => sum + (index < firstStageIndex ? 0 : countCalls(stage, index)),
    0,
  );
}

/** Whether `prompt` describes the image without naming the disease. Its candidates must not name it either. */
export function isUnconstrained({ stage, name, body }: Prompt, task: Task): boolean {
  const isDescription = stage.output === "text" && !stage.forEach && Object.keys(stage.inputs).length === 0;
  const namesDisease = findDiseaseMentions({ body, bodyAfter: 0 }, task).length > 0;
  return task.words.length > 0 && isDescription && !(/dictated/i.test(name) && namesDisease);
}

/** Why `text` must not replace `original`; null if it may. */
export function findCandidateError(original: Prompt, text: string, task: Task): string | null {
  const { value, problems } = checkPrompt(original.name, text, original.stage, task);
  if (!value) return problems.find(({ severity }) => severity === "error")!.message;
  if (value.hasImage !== original.hasImage) return "It changes whether the stage sees the picture.";
  if (isUnconstrained(original, task) && findDiseaseMentions({ body: value.body, bodyAfter: 0 }, task).length > 0)
    return "It names the disease, so it is no longer unconstrained.";
  return null;
}
