// The report's methods section.

import { describeView, formatCount } from "../../core/format";
import { DEFAULT_MAX_SIDE } from "../../core/image";
import { DEFAULT_THINKING_TOKENS } from "../../core/model";
import type { Arm, ArmStage, RunRecord } from "../../core/run";
import type { SpecialistRef, Training, TrainingCurve } from "../../core/specialist";
import { describeVoteCounts } from "../../figures/vote-counts";
import { describeCoverage, describePatients, warnOfBurnedInText } from "../results/data-notes";
import { describeHistory, describeVersions } from "../results/history";
import { getEvaluator } from "../tasks/evaluators";
import {
  countComparatorCases,
  describeComparators,
  describeExclusions,
  describeLabels,
  describePartition,
  describeSample,
} from "./data-methods";
import { type ExportInput, stripDirectories } from "./input";

const RATIONALE_SOURCES = {
  none: "no rationale",
  initial: "the Initial Specialist's rationale",
  "follow-up": "the rationale that the Follow-up Specialist kept or rewrote, and its caption",
  imported: "imported rationales",
};

function describeStage({ stage, prompt, model, sampling }: ArmStage): string {
  const { temperature, topK, topP, minP, maxOutputTokens, contextTokens, think, thinkingTokens } = sampling;
  return (
    `Its ${stage} stage ran the prompt "${prompt}" on ${model.name} at temperature ${temperature} (top-k ${topK}, ` +
    `top-p ${topP}, min-p ${minP}, at most ${maxOutputTokens} output tokens, a context of at least ${contextTokens}, ` +
    `thinking ${think ? "on" : "not requested"}, with a budget of ${thinkingTokens ?? DEFAULT_THINKING_TOKENS} tokens).`
  );
}

function describeSpecialist({ name, recipe: trainingConfig }: SpecialistRef, curve: TrainingCurve | undefined): string {
  const { textModel, imageModel, trains, experts, topK, relu, epochs, learningRate, batchSize, weightDecay } =
    trainingConfig;
  const fusion =
    trainingConfig.fusion === "gate"
      ? "a plain gate"
      : `the top ${topK} of ${formatCount(experts, "expert")}${relu ? " with a ReLU" : ""}`;
  return (
    `The Diagnostic Specialist "${name}" gave the answer. It joins ${stripDirectories(textModel)} and ` +
    `${stripDirectories(imageModel)} through ${fusion}. Its ${trains === "all" ? "fusion layers and text model" : "fusion layers alone"} ` +
    `were trained for ${formatCount(epochs, "epoch")} (learning rate ${learningRate}, batches of ${batchSize}, weight decay ` +
    `${weightDecay}, seed ${trainingConfig.seed})${curve?.best ? `; epoch ${curve.best} was kept, by the validation questions` : ""}.`
  );
}

function describeArm(arm: Arm, trainings: readonly Training[]): string {
  const {
    name,
    version,
    method,
    strategy,
    blank,
    samples,
    gatherCount,
    stages,
    pipeline,
    rationale,
    specialist,
    spec,
  } = arm;
  const settings = [
    gatherCount
      ? `${formatCount(gatherCount, "read")} gathered into one vote a case`
      : `${formatCount(samples, "planned read")} a case`,
    rationale && RATIONALE_SOURCES[rationale] + (spec.import ? ` from ${stripDirectories(spec.import)}` : ""),
    strategy !== "direct" && `voting ${strategy}`,
    blank && "a blank picture in place of each image",
    spec.view && `its own view (${describeView(spec.view)})`,
    arm.ctWindow && "MedGemma's three windows for CT that has no other",
    spec.examples &&
      `${formatCount(spec.examples.perClass, "labelled example")} of each class, none held out or of the case's patient`,
    pipeline.stages.some(({ output }) => output === "weight") && "each vote weighted by a verifier",
  ];
  const ending = specialist
    ? describeSpecialist(specialist, trainings.find((each) => each.specialist.id === specialist.id)?.curve)
    : rationale && "The answer came from the last stage's model, with no trained specialist.";
  return [
    `Arm "${name}" (version ${version}) used the method ${method}, with ${settings.filter(Boolean).join(", ")}.`,
    ...stages.map(describeStage),
    ending,
  ]
    .filter(Boolean)
    .join(" ");
}

export function describeModels({ release, server, arms, createdAt }: RunRecord): string {
  const models = new Set(
    arms.flatMap(({ stages }) => stages.map(({ model }) => `${model.name} (digest ${model.digest})`)),
  );
  return (
    `The run began on ${createdAt.slice(0, 10)} with Second Read ${release}` +
    (models.size > 0 ? ` and the server ${server.kind} ${server.version}. Models: ${[...models].join(", ")}.` : ".")
  );
}

const DEFAULT_RENDERING = {
  window: "displayed as each file specifies",
  size: `padded to a square of at most ${DEFAULT_MAX_SIDE} pixels`,
};

export function describeRendering({ view, hasVolumes }: RunRecord): string {
  const choices = Object.entries(view).flatMap(([name, value]) =>
    value === undefined ? [] : `${name} ${JSON.stringify(value)}`,
  );
  const defaults = (["window", "size"] as const).flatMap((key) =>
    view[key] === undefined ? DEFAULT_RENDERING[key] : [],
  );
  return (
    `Pictures were made with ${choices.join(", ") || "the default settings"}: upright 8-bit PNG images` +
    `${defaults.length > 0 ? `, ${defaults.join(" and ")}` : ""}. No file name or DICOM tag was sent to a model.` +
    (hasVolumes ? ` ${describeCoverage(view)}` : "")
  );
}

const TASK_VERBS = {
  classification: "classified as one of",
  ordinal: "graded as one of",
  multilabel: "read for each of",
};

function describeTask({ task }: RunRecord): string {
  return task.kind === "question"
    ? "Each question was asked about one image."
    : `Each image (${task.image}) was ${TASK_VERBS[task.kind]}: ${task.classes.join(", ")}.`;
}

/** A paragraph at a time. */
export function describeMethods(input: ExportInput): string[] {
  const { run, analysis, trainings } = input;
  const seeds = `Each read's seed derives from the study's seed, ${run.seed}, the picture and the read's number.`;
  const paragraphs = [
    [
      describeTask(run),
      describeSample(input),
      describeLabels(run),
      describeExclusions(run),
      ...describePatients(run),
      describePartition(run),
    ],
    [describeModels(run), ...(run.arms.length > 0 ? [describeRendering(run), seeds] : [])],
    ...run.arms.map((arm) => [describeArm(arm, trainings)]),
    describeComparators(run, countComparatorCases(run, analysis)),
    [getEvaluator(run.task).describeStatistics(analysis)],
    [describeVoteCounts(analysis.arms, run.task.kind === "question" ? "question" : "case")],
  ];
  return paragraphs.map((sentences) => sentences.filter(Boolean).join(" ")).filter(Boolean);
}

const SPLIT_NOTES = {
  all: "These figures are from the whole set, with nothing held out.",
  tuning: "These figures are from the tuning split, so they flatter any prompt that was chosen on it.",
  "held-out": "These figures are from the held-out split.",
};

export function describeSplit({ run, history }: ExportInput): string {
  const hasHeldOut = run.split !== "all" || history.heldOutScorings > 0;
  return [
    SPLIT_NOTES[run.split],
    ...(run.arms.length === 0 ? [] : [hasHeldOut ? describeHistory(history) : describeVersions(history)]),
    ...warnOfBurnedInText(run),
  ].join(" ");
}
