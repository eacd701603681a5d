// Which of a read's steps hold the text that its vote was made on.

import { findGatherIndex, getStageId, listReferences, type Stage } from "./pipeline";
import type { Read, Step } from "./read";
import type { Arm } from "./run";

export const joinSteps = (steps: Step[]) =>
  steps.map(({ label, text }) => (label ? `${label}: ${text}` : text)).join("\n") || null;

/** The steps that supplied the variable `name` to `stage`. */
export function findInputSteps(
  { steps }: Read,
  stage: Stage | undefined,
  name = Object.keys(stage?.inputs ?? {})[0] ?? "",
): Step[] {
  const ids = [name, ...listReferences(stage?.inputs[name] ?? []).map(getStageId)];
  const id = ids.findLast((each) => steps.some((step) => step.stage === each));
  return steps.filter((step) => step.stage === id);
}

export const listPredictionStages = ({ pipeline: { stages } }: Arm) =>
  stages.slice(Math.max(0, findGatherIndex(stages))).filter(({ output }) => output === "prediction");

/** Whether the arm's verdicts are made on the text of an earlier stage. */
export const hasDescription = (arm: Arm) =>
  Object.values(listPredictionStages(arm)[0]?.inputs ?? {}).some((input) => listReferences(input).length > 0);

/** Returns a function that gives a read's description or, in a method of one round, its reasoning. */
export function createDescriptionGetter(arm: Arm): (read: Read) => string {
  const [stage] = listPredictionStages(arm);
  const isDescribed = hasDescription(arm);
  return (read) =>
    (isDescribed ? findInputSteps(read, stage) : read.steps.filter((step) => step.stage === stage?.id))
      .map(({ text }) => text)
      .join("\n");
}

/** The stages whose texts `createDescriptionGetter` may need. */
export function listDescriptionStages(arm: Arm): string[] {
  const [stage] = listPredictionStages(arm);
  if (!hasDescription(arm)) return stage ? [stage.id] : [];
  const [name, input] = Object.entries(stage!.inputs)[0]!;
  return [name, ...listReferences(input).map(getStageId)];
}
