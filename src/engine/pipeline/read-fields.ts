// The flat fields that `--json` and the exports give for a read, besides its steps.

import { findInputSteps, joinSteps, listPredictionStages } from "../../core/description";
import { getStageId, listReferences, type Stage } from "../../core/pipeline";
import type { Read } from "../../core/read";
import type { Arm } from "../../core/run";

/** `description` is the text that the vote was made on; a one-round method has its reasoning in `reply`. */
export function getReadFields(arm: Arm, read: Read) {
  const stages = listPredictionStages(arm);
  const described = findInputSteps(read, stages[0]);
  return {
    description: described.length === 1 ? described[0]!.text : joinSteps(described),
    cut: described.some(({ isCut }) => isCut),
    reply: joinSteps(read.steps.filter((step) => stages.some(({ id }) => id === step.stage))),
    thoughts: read.steps.flatMap(({ thoughts }) => thoughts ?? []).join("\n\n") || null,
  };
}

/** Whether MedCoT's Follow-up Specialist kept the rationale; null if it gave no judgement. */
export const isEffective = ({ rationale }: Arm, choice: string | null | undefined) =>
  rationale === "follow-up" && choice ? choice === "effective" : null;

/** The parts of MedCoT's chain. */
export function getChainFields(arm: Arm, read: Read) {
  const stage = listPredictionStages(arm).at(-1);
  const getInput = (name: string) =>
    findInputSteps(read, stage, name).find(({ isDiscarded }) => !isDiscarded)?.text ?? null;
  return {
    answer: read.vote,
    initial: read.steps.find((step) => step.stage === "initial")?.text ?? null,
    effective: isEffective(arm, read.steps.find(({ choice }) => choice)?.choice),
    rationale: getInput("rationale"),
    caption: getInput("caption"),
    reply: getReadFields(arm, read).reply,
    experts: read.steps.find(({ experts }) => experts)?.experts ?? null,
  };
}

export const getStageText = ({ steps }: Read, stageId: string) =>
  joinSteps(steps.filter(({ stage }) => stage === stageId));

/** The stages whose texts none of the fields above holds. */
export function listOtherStages(arm: Arm): string[] {
  const described = listReferences(Object.values(listPredictionStages(arm)[0]?.inputs ?? {})[0] ?? []).map(getStageId);
  const isCovered = ({ id, output }: Stage) =>
    output === "prediction" || output === "weight" || (described.length === 1 && described[0] === id);
  return arm.rationale ? [] : arm.pipeline.stages.flatMap((stage) => (isCovered(stage) ? [] : stage.id));
}
