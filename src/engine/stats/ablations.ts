import type { Ablation } from "../../core/analysis";
import type { Arm, ArmStage } from "../../core/run";

/** Groups arms that agree in everything but the part of one stage that `varied` reads; `fixed` reads the rest of it. */
function groupArms(
  arms: readonly Arm[],
  findStage: (arm: Arm) => ArmStage | undefined,
  varied: (stage: ArmStage) => string,
  fixed: (stage: ArmStage) => string,
): { arm: number; stage: ArmStage }[][] {
  const groups = new Map<string, { arm: number; stage: ArmStage }[]>();
  arms.forEach((each, arm) => {
    const { method, strategy, blank, samples, stages } = each;
    const own = findStage(each);
    if (!own) return;
    const rest = stages.map((each) => (each === own ? fixed(each) : [each.text, each.model, each.sampling]));
    const key = JSON.stringify([method, strategy, blank, samples, rest]);
    groups.set(key, [...(groups.get(key) ?? []), { arm, stage: own }]);
  });
  return [...groups.values()].filter((group) => new Set(group.map((member) => varied(member.stage))).size > 1);
}

const getModelId = ({ model }: ArmStage) => `${model.name}@${model.digest}`;
const getPromptText = ({ text }: ArmStage) => text;

/** The first stage, where it writes text. */
const findDescribeStage = ({ pipeline, stages }: Arm) =>
  pipeline.stages[0]!.output === "text" ? stages[0] : undefined;

/** A dictated prompt goes last, so that the paper's unconstrained one is the reference in any order of arms. */
export function describePrompts(arms: readonly Arm[]): Ablation[] {
  const getDictatedRank = ({ value }: Ablation[number]) => Number(value.includes("dictated"));
  return groupArms(arms, findDescribeStage, getPromptText, getModelId).map((group) =>
    group
      .map(({ arm, stage }) => ({ arm, value: stage.prompt }))
      .sort((a, b) => getDictatedRank(a) - getDictatedRank(b)),
  );
}

export function diagnoseModels(arms: readonly Arm[]): Ablation[] {
  return groupArms(arms, ({ stages }) => stages.find(({ hasImage }) => !hasImage), getModelId, getPromptText).map(
    (group) => group.map(({ arm, stage }) => ({ arm, value: stage.model.name })),
  );
}
