// Turns an arm, as a user writes it, into the stages that it runs.

import { UserError } from "../../core/errors";
import { FileName, isSameName } from "../../core/files";
import { getArmKey, type Pipeline, type Stage } from "../../core/pipeline";
import type { Arm, ArmStage } from "../../core/run";
import { RationaleSource } from "../../core/specialist";
import { ArmSpec } from "../../core/study";
import type { Task, TaskKind } from "../../core/task";
import { suggestName } from "../files/suggest";
import { type Library, readDefaultFile } from "../prompts/library";
import type { Prompt } from "../prompts/prompt";

const DEFAULT_METHODS: Record<TaskKind, string> = {
  classification: "describe-then-diagnose",
  ordinal: "describe-then-diagnose",
  multilabel: "describe-then-diagnose",
  question: "medcot",
};
const MEDCOT_PIPELINES: Record<RationaleSource, string> = {
  none: "medcot.none",
  initial: "medcot.initial",
  "follow-up": "medcot",
  imported: "medcot.none",
};
const FOR_EACH = { direct: undefined, "one-vs-all": "class", "one-vs-one": "class-pair" } as const;

export const getDefaultMethod = ({ kind }: Pick<Task, "kind">) => DEFAULT_METHODS[kind];

/** An error in one key of an arm. */
export class ArmError extends UserError {
  constructor(
    readonly key: string,
    message: string,
    remedy = "",
  ) {
    super("badOption", message, remedy);
  }
}

/** Gives `key` to the error of a name that the workspace lacks. */
function attachKeyToError<T>(key: string, load: () => T): T {
  try {
    return load();
  } catch (error) {
    throw error instanceof UserError && error.code === "badOption"
      ? new ArmError(key, error.message, error.remedy)
      : error;
  }
}

export interface ResolvedArm extends Pick<Arm, "method" | "pipeline" | "rationale"> {
  /** The name of the trained specialist that answers. */
  specialistName?: string;
}

/** `trainedRationale` is what the arm's specialist was trained on. */
export function resolveArm(
  library: Library,
  spec: ArmSpec,
  task: Task,
  trainedRationale?: RationaleSource,
): ResolvedArm {
  const unsuitableKeys =
    task.kind === "question"
      ? ["strategy", "examples"]
      : ["rationale", "import", "specialist", "train", ...(task.kind === "multilabel" ? ["strategy"] : [])];
  const unsuitable = unsuitableKeys.find((key) => spec[key] !== undefined && spec[key] !== "direct");
  if (unsuitable)
    throw new ArmError(
      unsuitable,
      `${unsuitable} does not apply to ${task.kind === "question" ? "questions" : "this kind of task"}.`,
      "Remove it.",
    );
  const method = spec.method ?? getDefaultMethod(task);
  const isMedcot = isSameName(method, DEFAULT_METHODS.question);
  if (!isMedcot && (spec.rationale ?? spec.import))
    throw new ArmError(
      "method",
      "rationale and import choose among MedCoT's pipelines.",
      "Remove them, or the method.",
    );
  const chosen = spec.import
    ? "imported"
    : (spec.rationale ?? (trainedRationale === "imported" ? undefined : trainedRationale) ?? "follow-up");
  const pipeline = attachKeyToError("method", () => library.loadPipeline(isMedcot ? MEDCOT_PIPELINES[chosen] : method));
  const rationale = isMedcot
    ? chosen
    : RationaleSource.options.find((source) => MEDCOT_PIPELINES[source] === pipeline.name);
  const stageKeys = pipeline.stages.map(getArmKey);
  for (const [key, value] of Object.entries(spec)) {
    if (key in ArmSpec.shape || value === undefined) continue;
    if (!stageKeys.includes(key))
      throw new ArmError(
        key,
        `Unknown key "${key}": ${pipeline.name} has no such stage.`,
        suggestName(key, [...stageKeys, ...Object.keys(ArmSpec.shape)]),
      );
    const { error } = FileName.safeParse(value);
    if (error) throw new ArmError(key, `${key} takes the name of a prompt.`, error.issues[0]!.message);
  }
  const active = pipeline.stages.filter((stage) => !stage.optional || spec[getArmKey(stage)]);
  const lastPrediction = active.findLast(({ output }) => output === "prediction");
  const stages = active.map((stage): Stage => {
    const key = getArmKey(stage);
    const hasSpecialist = stage === lastPrediction && Boolean(spec.specialist ?? spec.train);
    if (hasSpecialist && spec[key]) throw new ArmError(key, "The specialist gives this arm's answer.", "Remove it.");
    const prompt = hasSpecialist ? undefined : ((spec[key] as string | undefined) ?? stage.prompt);
    const strategy = task.kind === "multilabel" ? "one-vs-all" : (spec.strategy ?? "direct");
    const forEach = (stage.output === "prediction" ? FOR_EACH[strategy] : undefined) ?? stage.forEach;
    if (task.kind === "question" ? forEach : !prompt)
      throw new ArmError(
        "method",
        `The stage "${stage.id}" of ${pipeline.name} does not suit this task.`,
        "forEach needs classes, and a specialist needs questions.",
      );
    return { ...stage, prompt, forEach };
  });
  const specialistName = spec.train ? undefined : (spec.specialist ?? stages.find(({ prompt }) => !prompt)?.specialist);
  return {
    method: isMedcot ? DEFAULT_METHODS.question : pipeline.name,
    pipeline: { ...pipeline, stages },
    rationale,
    specialistName,
  };
}

/** The prompts of the stages that call a model. */
export function loadPrompts(library: Library, { pipeline }: ResolvedArm, spec: ArmSpec, task: Task): Prompt[] {
  const prompts = pipeline.stages.flatMap((stage) =>
    stage.prompt
      ? attachKeyToError(spec[getArmKey(stage)] ? getArmKey(stage) : "method", () =>
          library.loadPrompt(stage.prompt!, stage, task),
        )
      : [],
  );
  if (spec.diagnoseModel && prompts.every(({ hasImage }) => hasImage))
    throw new ArmError(
      "diagnoseModel",
      `${pipeline.name} has no second stage that sees only text.`,
      "Remove diagnoseModel.",
    );
  return prompts;
}

export interface DefaultModels {
  model: string;
  diagnoseModel?: string;
}

export function getModelName({ stage, hasImage, model }: Prompt, spec: ArmSpec, defaults: DefaultModels): string {
  if (hasImage) return spec.model ?? stage.model ?? model ?? defaults.model;
  return spec.diagnoseModel ?? stage.model ?? model ?? defaults.diagnoseModel ?? spec.model ?? defaults.model;
}

/** The arm that makes a recorded arm's calls again from today's files. It names only the models that differ from `defaults`. */
export function getArmSpec({ spec, stages, pipeline }: Arm, defaults: DefaultModels): ArmSpec {
  const findModel = (hasImage: boolean) =>
    stages.find((each) => each.hasImage === hasImage && !pipeline.stages.find(({ id }) => id === each.stage)?.model)
      ?.model.name;
  const imageModel = findModel(true) ?? defaults.model;
  const textModel = findModel(false);
  const model = spec.model ?? (imageModel === defaults.model ? undefined : imageModel);
  const diagnoseModel =
    spec.diagnoseModel ?? (textModel === (defaults.diagnoseModel ?? imageModel) ? undefined : textModel);
  return { ...spec, model, diagnoseModel };
}

/** What decides the calls of these prompts, without their names and comments. Stored versions and ids depend on its layout. */
export function describeInputs(prompts: readonly Prompt[], stages: readonly ArmStage[]) {
  return prompts.map(({ stage, body, defaults, sampling }, index) => [
    stage.id,
    body.trim(),
    defaults,
    sampling,
    stages[index]!.model.digest,
  ]);
}

/** The wiring of a pipeline that is not one of the built-in ones, whose names already say it. */
export function describeWiring({ name, text, stages }: Pipeline): unknown[] {
  if (readDefaultFile("pipeline", name) === text) return [];
  return [
    stages.map(({ id, inputs, output, when, forEach, allowEmpty }) => [id, inputs, output, when, forEach, allowEmpty]),
  ];
}
