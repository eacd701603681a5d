import path from "node:path";
import { listPositiveClasses } from "../../core/binary-votes";
import { type Case, countClasses, listSources } from "../../core/case";
import { UserError } from "../../core/errors";
import { listComparators } from "../../core/evaluation";
import { getCtWindow } from "../../core/image";
import { findGatherIndex } from "../../core/pipeline";
import { type Arm, type ArmStage, getArmView, type RunRecord } from "../../core/run";
import type { ArmSpec } from "../../core/study";
import type { Task } from "../../core/task";
import { RELEASE } from "../assets";
import { countEach } from "../datasets/text";
import { findCommonDirectory, isInside, mapImagePaths } from "../files/paths";
import { suggestName } from "../files/suggest";
import { computeHash } from "../hash";
import { describeInputs, describeWiring, getModelName, loadPrompts, resolveArm } from "../pipeline/arm";
import { warnOfBurnedInText } from "../results/data-notes";
import { warnOfChangedSplit } from "../results/history";
import type { Services } from "../services";
import { type ImageSet, RENDER_REVISION } from "../store/images";
import { createFormat } from "../store/run-format";
import { findRun, listRuns, StoredRun } from "../store/runs";
import { planExamples } from "./examples";
import type { PlannedArm } from "./planned-arm";
import { assertCanRace, type Study } from "./study";

/** A study with its prompts read and its models found: all that decides its calls and trainings. */
export interface Plan {
  study: Study;
  run: StoredRun;
  arms: PlannedArm[];
  warnings: string[];
}

/** Enters run ids. Raise it with any change to how replies become votes, so that stored votes are derived again. */
const VOTE_REVISION = 1;

/** Reads and checks an arm's pipeline and prompts. */
export function loadArm(
  { library, specialists }: Pick<Services, "library" | "specialists">,
  spec: ArmSpec,
  task: Task,
) {
  const named = spec.specialist === undefined ? undefined : specialists.getByName(spec.specialist);
  const resolved = resolveArm(library, spec, task, named?.rationale);
  return { ...resolved, prompts: loadPrompts(library, resolved, spec, task) };
}

function warnOfCopies({ name, samples, gatherCount = samples, stages }: Arm): string[] {
  if (gatherCount === 1 || stages.some(({ sampling }) => sampling.temperature > 0 && sampling.topK !== 1)) return [];
  const cause = stages[0] ? `${stages[0].prompt}.prompt does not sample (temperature 0 or topK 1)` : "no stage samples";
  return [`${name}: ${cause}, so its ${gatherCount} votes are copies of one.`];
}

/** Refuses an arm that no case could satisfy. */
function checkImages({ task, view, cases }: Study, { name, spec, prompts }: PlannedArm): void {
  if (
    (spec.view?.layout ?? view.layout) === "slabs" &&
    task.kind !== "multilabel" &&
    listPositiveClasses(task).length === 0
  )
    throw new UserError(
      "badOption",
      `The arm "${name}" reads slab by slab, which needs one score to compare slabs by.`,
      "Name the task's positive class, or use another layout.",
    );
  for (const prompt of prompts)
    for (const imageName of prompt.imageNames.filter(
      (each) => cases.length > 1 && !cases.some(({ images }) => each in images),
    ))
      throw new UserError(
        "badOption",
        `${prompt.name}.prompt names images.${imageName}, which no case has.`,
        suggestName(imageName, Object.keys(cases[0]!.images)),
      );
}

async function planArms(services: Services, study: Study) {
  const { task, view } = study;
  const sources = { library: services.library.withPrompts(study.prompts), specialists: services.specialists };
  const drafts = Object.entries(study.arms).map(([name, spec]) => ({ name, spec, ...loadArm(sources, spec, task) }));
  const modelNames = new Set(
    drafts.flatMap(({ prompts, spec }) => prompts.map((prompt) => getModelName(prompt, spec, study))),
  );
  const found = modelNames.size > 0 ? await services.servers.find([...modelNames]) : undefined;
  const arms: PlannedArm[] = [];
  const warnings = drafts.flatMap(({ prompts }) => prompts.flatMap((prompt) => prompt.warnings));
  for (const { name, spec, prompts, specialistName, ...resolved } of drafts) {
    const { strategy = "direct", blank = false, samples = study.samples } = spec;
    const stages = prompts.map((prompt): ArmStage => {
      const { stage, text, sampling, hasImage } = prompt;
      const { name: modelName, digest } = found!.models.get(getModelName(prompt, spec, study))!;
      return { stage: stage.id, prompt: prompt.name, text, model: { name: modelName, digest }, sampling, hasImage };
    });
    const counts = findGatherIndex(resolved.pipeline.stages) < 0 ? { samples } : { samples: 1, gatherCount: samples };
    const arm: PlannedArm = {
      name,
      version: "",
      spec,
      ...resolved,
      strategy,
      blank,
      ...counts,
      stages,
      prompts,
      imported: study.imported?.[spec.import ?? ""],
      ctWindow: getCtWindow(stages.find(({ hasImage }) => hasImage)?.model.name),
      examples: spec.examples && planExamples(services.library, study, name, spec.examples.perClass),
    };
    arm.examplePrompt = arm.examples?.prompt.text;
    checkImages(study, arm);
    if (task.kind === "question")
      warnings.push(...(await (await import("./training-plan")).planSpecialist(services, study, arm, specialistName)));
    const extras = [
      ...describeWiring(arm.pipeline),
      arm.gatherCount,
      arm.specialist?.id,
      arm.imported && computeHash(arm.imported),
      arm.examples && [
        arm.examples.prompt.body.trim(),
        arm.examples.candidates.map((cases) =>
          cases.map(({ contentHash, target, fields }) => [contentHash, target, fields]),
        ),
      ],
    ].filter(Boolean);
    arm.version = computeHash([
      arm.method,
      strategy,
      blank,
      describeInputs(prompts, stages),
      task.image,
      task.classes,
      { ...view, ...spec.view },
      ...extras,
    ]);
    arms.push(arm);
  }
  const unusedFields = Object.keys(study.cases[0]?.fields ?? {}).filter(
    (name) => task.fields && !drafts.some(({ prompts }) => prompts.some(({ variables }) => variables.includes(name))),
  );
  return {
    arms,
    warnings: [
      ...warnings,
      ...arms.flatMap(warnOfCopies),
      ...unusedFields.map((name) => `No prompt shows the field "${name}". Add {{${name}}} to one.`),
    ],
    server: found?.server ?? { kind: "none", version: "" },
  };
}

/** Hashes all that decides a run's results, and nothing that says where or when it is made. */
function computeRunId(study: Study, arms: Arm[], dataDirectory: string): string {
  const { kind, title, split, task, view, seed, threshold, skipped, heldOut = [], training } = study;
  const armInputs = arms.map(({ name, version, samples, stages, pipeline, specialist }) => [
    name,
    version,
    samples,
    stages,
    pipeline.text,
    specialist?.name,
  ]);
  const cases = study.cases.map(({ id, images, fields, target, groupId, metadata, details, contentHash }) =>
    computeHash([
      id,
      mapImagePaths(images, (file) => file.slice(dataDirectory.length).replaceAll("\\", "/")),
      contentHash,
      fields,
      target,
      groupId,
      metadata,
      details,
    ]),
  );
  const omitted = [
    skipped.length,
    heldOut.map(({ pixelHash }) => pixelHash),
    training && training.train.length + training.validation.length,
  ];
  return computeHash([
    VOTE_REVISION,
    RENDER_REVISION,
    kind,
    title,
    split,
    task,
    view,
    seed,
    threshold,
    armInputs,
    cases,
    omitted,
    ...listComparators(study),
    ...[study.isRace && "race", study.candidate].filter(Boolean),
  ]).slice(0, 16);
}

/** A case that the caller made has no hash yet. For a study of one case, those of its renderings cost nothing more. */
async function addContentHashes({ images, identities }: Services, study: Study, arms: Arm[]): Promise<Case[]> {
  const { kind, cases } = study;
  if (cases.every((item) => "contentHash" in item)) return cases;
  if (kind === "study")
    return (await identities.identifyCases(cases)).map(({ contentHash, frameCounts }, index) => ({
      ...cases[index]!,
      contentHash,
      frameCounts,
    }));
  const item = cases[0]!;
  const sets: ImageSet[] = [];
  for (const arm of arms) sets.push(await images.get(item.images, getArmView(study, arm)));
  const frameCounts = Object.keys(item.images).map(
    (name) => sets[0]!.images.find((image) => image.name === name)!.info.frames,
  );
  return [
    {
      ...item,
      contentHash: sets.map(({ hashes }) => hashes[0]).join(),
      frameCounts: frameCounts.some((count) => count > 1) ? frameCounts : undefined,
    },
  ];
}

/** Checks every file before a server is asked anything, and stores no run. */
export async function planStudy(services: Services, givenStudy: Study): Promise<Plan> {
  const { store } = services;
  store.check();
  if (givenStudy.isRace) assertCanRace(givenStudy);
  const { arms, warnings, server } = await planArms(services, givenStudy);
  const study = { ...givenStudy, cases: await addContentHashes(services, givenStudy, arms) };
  const {
    kind,
    path: file,
    title,
    split,
    task,
    view,
    seed,
    threshold,
    cases,
    skipped,
    heldOut = [],
    training,
    patientSources,
  } = study;
  const dataDirectory =
    findCommonDirectory(cases.flatMap(listSources).flatMap((source) => (source.kind === "blank" ? [] : source.path))) ??
    path.dirname(file);
  const id = computeRunId(study, arms, dataDirectory);

  // A subject names the data relative to the workspace, so it would change if only the workspace moved.
  const isSameData = ({ record }: StoredRun) =>
    record.dataDirectory === dataDirectory &&
    record.title === title &&
    record.task.name === task.name &&
    record.path === file;
  const stored = findRun(store, id)?.record;
  const earlier =
    stored ??
    (isInside(path.relative(store.workspaceDirectory, dataDirectory)) || kind === "image"
      ? undefined
      : listRuns(store).find(isSameData)?.record);
  const record: RunRecord = {
    id,
    createdAt: stored?.createdAt ?? new Date().toISOString(),
    kind,
    path: file,
    dataDirectory,
    title,
    subject: earlier?.subject ?? study.subject,
    split,
    isRace: study.isRace,
    candidate: study.candidate,
    task,
    view,
    seed,
    threshold,
    evaluation: study.evaluation,
    arms: arms.map(({ prompts, imported, specialistRecord, examples, ...arm }) => arm),
    cases: cases.length,
    classCounts: kind === "image" ? [] : countClasses(cases, task.classes.length),
    skipped: Object.fromEntries(countEach(skipped.map(({ reason }) => reason))),
    patientSources,
    burnedInCount: cases.filter(({ hasBurnedInText }) => hasBurnedInText).length || undefined,
    hasVolumes: cases.some(({ frameCounts }) => frameCounts) || undefined,
    trainingQuestions: training && training.train.length + training.validation.length,
    server: stored?.server ?? server,
    release: stored?.release ?? RELEASE,
  };
  if (split === "held-out" && study.evaluation)
    record.evaluation = {
      ...study.evaluation,
      fits: (await import("../results/tuning-fits")).fitOnTuningRuns(store, record),
    };
  warnings.push(...warnOfBurnedInText(record), ...warnOfChangedSplit(store, record, heldOut));
  return { study, run: new StoredRun(store, createFormat(record)), arms, warnings: [...new Set(warnings)] };
}
