// Decides which specialist answers for an arm, and names the one that it must first train.

import { createHash } from "node:crypto";
import { existsSync } from "node:fs";
import { readFile, stat } from "node:fs/promises";
import path from "node:path";
import pMap from "p-map";
import { DownloadsNeeded, UserError } from "../../core/errors";
import { formatBytes, formatCount } from "../../core/format";
import type { ImageSource } from "../../core/image";
import { PRESETS, type TrainingConfig, type TrainSpec } from "../../core/specialist";
import { resolvePath } from "../datasets/files";
import type { Question } from "../datasets/questions/entry";
import { formatList } from "../datasets/text";
import { computeHash } from "../hash";
import { describeInputs, describeWiring } from "../pipeline/arm";
import type { Services } from "../services";
import { listMissingDownloads } from "../specialist/downloads";
import { getWeightsIds } from "../specialist/sources";
import { getFileFingerprint } from "../store/images";
import { hasLearntType, type SpecialistRecord } from "../store/specialists";
import { toQuestion } from "../tasks/question-case";
import type { PlannedArm } from "./planned-arm";
import { getSpecialistName, type Study } from "./study";

/** The counts that the paper found best. */
const PAPER_EXPERTS: Record<string, number> = { "VQA-RAD": 6, SLAKE: 10, "VQA-Med 2019": 5, PathVQA: 5 };

function resolveConfig({ preset, name, ...changes }: TrainSpec, { path: file, training }: Study): TrainingConfig {
  const defaults = PRESETS[preset];
  const experts =
    changes.experts ?? (preset === "paper" ? PAPER_EXPERTS[training!.format] : undefined) ?? defaults.experts;
  const config = { ...defaults, experts, topK: Math.min(defaults.topK, experts), ...changes };
  if (config.topK > experts)
    throw new UserError(
      "badOption",
      `topK is ${config.topK}, with only ${experts} experts.`,
      "Lower it, or add experts.",
    );
  const locateWeights = (weights: string) => {
    const directory = resolvePath(path.dirname(file), weights);
    return /^[\w-][\w.-]*\/[\w.-]+$/.test(weights) && !existsSync(directory) ? weights : directory;
  };
  return { ...config, textModel: locateWeights(config.textModel), imageModel: locateWeights(config.imageModel) };
}

async function identifyWeights(config: TrainingConfig): Promise<SpecialistRecord["weights"]> {
  const missing = await listMissingDownloads(config);
  if (missing.length === 0) return getWeightsIds(config);
  throw new DownloadsNeeded(
    config,
    formatList(missing.map(({ name, bytes }) => `${name} (${bytes === null ? "size unknown" : formatBytes(bytes)})`)),
  );
}

async function hashContent(source: ImageSource): Promise<string> {
  const stats = source.kind === "file" ? await stat(source.path).catch(() => undefined) : undefined;
  if (source.kind !== "file" || !stats?.isFile()) return computeHash([source, getFileFingerprint(source)]);
  return createHash("sha256")
    .update(await readFile(source.path))
    .digest("hex");
}

/** Names each question by its words and its image's bytes, so that moving or copying the data retrains nothing. */
function hashQuestions(questions: readonly Question[]): Promise<string[]> {
  const contents = new Map<string, Promise<string>>();
  const hashQuestion = async ({ source, question, options, answers }: Question) => {
    const key = JSON.stringify(source);
    if (!contents.has(key)) contents.set(key, hashContent(source));
    return computeHash([await contents.get(key), question, options, answers[0]]).slice(0, 16);
  };
  return pMap(questions, hashQuestion, { concurrency: 8 });
}

export const listTrainingQuestions = ({ training }: Study) => [
  ...(training?.train ?? []),
  ...(training?.validation ?? []),
];

const trainingHashes = new WeakMap<Study, Promise<string[]>>();

export function hashTrainingQuestions(study: Study): Promise<string[]> {
  if (!trainingHashes.has(study)) trainingHashes.set(study, hashQuestions(listTrainingQuestions(study)));
  return trainingHashes.get(study)!;
}

/** A specialist's id is a hash of all that decides its weights, so it is trained once for every study that needs it. */
async function createSpecialistRecord(study: Study, arm: PlannedArm): Promise<SpecialistRecord> {
  const { train = [], validation = [] } = study.training ?? {};
  if (train.length === 0)
    throw new UserError(
      "badData",
      "The data has no training questions to train a specialist on.",
      'Name their file with "train:" under "data:".',
    );
  if (validation.length === 0)
    throw new UserError(
      "badData",
      "The training questions are about too few images to set some aside for validation.",
      'Add images, or name a file with "validation:" under "data:".',
    );
  const { rationale, stages, prompts, imported, spec } = arm;
  const trainingConfig = resolveConfig(spec.train!, study);
  const weights = await identifyWeights(trainingConfig);
  const { trains, fusion, experts, topK, relu, epochs, learningRate, batchSize, weightDecay, seed } = trainingConfig;
  const id = computeHash([
    [weights, trains, fusion === "gate" ? fusion : [experts, topK, relu]],
    [epochs, learningRate, batchSize, weightDecay, seed],
    [
      rationale,
      describeInputs(prompts, stages),
      stages.length > 0 ? study.seed : null,
      { ...study.view, ...spec.view },
    ],
    [
      await hashTrainingQuestions(study),
      train.length,
      imported && listTrainingQuestions(study).map((question) => imported[question.id]),
    ],
    ...[...describeWiring(arm.pipeline), arm.gatherCount, arm.blank].filter(Boolean),
  ]).slice(0, 16);
  const name = getSpecialistName(study, arm.name);
  const closed = train.filter((question) => question.closed).length;
  return {
    id,
    name,
    recipe: trainingConfig,
    createdAt: new Date().toISOString(),
    weights,
    rationale,
    stages,
    train: train.length,
    validation: validation.length,
    closed,
  };
}

function requireRationales({ imported, spec }: PlannedArm, questions: readonly Question[]): void {
  const missing = imported ? questions.filter(({ id }) => !Object.hasOwn(imported, id)) : [];
  if (missing.length === 0) return;
  const { id, image, question } = missing[0]!;
  throw new UserError(
    "badData",
    `${spec.import} has no rationale for ${formatCount(missing.length, "question")}, such as ${id} on ${image}: "${question}".`,
    "Add a row for every question that the arm trains on or answers.",
  );
}

/** Gives `arm` its specialist, if it has one, and returns warnings about how well that suits the study. */
export async function planSpecialist(
  { specialists }: Services,
  study: Study,
  arm: PlannedArm,
  specialistName?: string,
): Promise<string[]> {
  const questions = study.cases.map(toQuestion);
  requireRationales(arm, arm.spec.train ? [...listTrainingQuestions(study), ...questions] : questions);
  const record =
    specialistName === undefined
      ? arm.spec.train && (await createSpecialistRecord(study, arm))
      : specialists.getByName(specialistName);
  if (!record) return [];
  const { id, name, recipe: trainingConfig, weights } = record;
  arm.specialistRecord = record;
  arm.specialist = { id, name, recipe: trainingConfig };
  if (arm.spec.train) return [];
  if (computeHash(await identifyWeights(trainingConfig)) !== computeHash(weights))
    throw new UserError(
      "modelUnsuitable",
      `${trainingConfig.textModel} or ${trainingConfig.imageModel} has changed since "${name}" was trained.`,
      "Put the earlier weights back, or train it again.",
    );
  const learnt = new Set(specialists.getTrainingSet(id).questions);
  const learntCount =
    study.kind === "image" ? 0 : (await hashQuestions(questions)).filter((hash) => learnt.has(hash)).length;
  const warnings = [
    record.rationale !== arm.rationale &&
      arm.rationale !== "imported" &&
      `was trained with rationale: ${record.rationale ?? "of another pipeline"}, not ${arm.rationale ?? arm.method}.`,
    questions.some(({ closed }) => !hasLearntType(record, closed)) &&
      `was trained on ${record.closed ? "closed" : "open"} questions only.`,
    learntCount > 0 && `has learnt ${formatCount(learntCount, "test question")} in training.`,
  ];
  return warnings.flatMap((warning) => (warning ? `${arm.name}: "${name}" ${warning}` : []));
}
