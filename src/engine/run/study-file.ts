import { existsSync } from "node:fs";
import path from "node:path";
import type * as z from "zod";
import type { DataSpec } from "../../core/data";
import { formatError, parseOptions, UserError } from "../../core/errors";
import { QuestionStudyFile, type StudyFile, type StudySet, type TrainRequest } from "../../core/study";
import { QUESTION_TASK, type Task } from "../../core/task";
import type { VqaSpec } from "../../core/vqa";
import { resolvePath } from "../datasets/files";
import type { Part } from "../datasets/questions/entry";
import { type Checked, readUserFile, requireValue } from "../files/text";
import { checkYaml } from "../files/yaml";
import { computeHash } from "../hash";
import { ArmError, loadPrompts, resolveArm } from "../pipeline/arm";
import type { Library } from "../prompts/library";
import type { Services } from "../services";
import type { IdentifyOptions } from "../store/identities";
import { createCaseKeys } from "../store/ledger";
import type { LoadedSet } from "../tasks/evaluator";
import { getEvaluator } from "../tasks/evaluators";
import { createEvaluation, listComparatorRequests, loadComparators, selectModelArms } from "./evaluation";
import { partitionSets } from "./partition";
import { getDefaultArms, type Study, withFields } from "./study";
import { getStudySchema, isStudyFile } from "./study-schema";
import { expandSweeps } from "./sweeps";

export interface StudyOptions extends IdentifyOptions {
  /** These replace the file's own. */
  samples?: number;
  model?: string;
  /** Score the held-out part, not the tuning part. */
  heldOut?: boolean;
  /** Race the arms, and drop those that are clearly behind. */
  race?: boolean;
}

const getStudyName = (file: string) => path.basename(file).replace(/(\.study)?\.\w+$/i, "");
const listSets = (spec: StudyFile): StudySet[] => spec.sets ?? [{ data: spec.data!, task: spec.task }];
const loadSetTask = (library: Library, { task, data }: StudySet) =>
  task === undefined ? QUESTION_TASK : withFields(library.loadTask(task), Object.keys((data as DataSpec).fields ?? {}));

/** An ordinal task's score is its expected grade over the highest, and by default it counts from half a grade below the cut. */
const getDefaultThreshold = ({ kind, positives, classes }: Task) =>
  kind === "ordinal" ? (positives![0]! - 0.5) / (classes.length - 1) : 0.5;

const PATH_KEYS = ["folder", "table", "npz", "images", "vqa", "train", "validation", "trainImages", "validationImages"];

/** Checks a study file against the workspace's tasks, pipelines and prompts; with `directory`, its data's paths too. */
export function checkStudy({ library }: Services, text: string, directory?: string): Checked<StudyFile> {
  const schema = (getStudySchema(text) as z.ZodType<StudyFile>).transform((spec, context) => {
    const collectProblems = <T>(keys: PropertyKey[], check: () => T): T | undefined => {
      try {
        return check();
      } catch (error) {
        // An error inside another file is reported with that file's name when the study is planned.
        if (error instanceof UserError && error.code === "badOption")
          context.addIssue({
            code: "custom",
            message: formatError(error).trim(),
            path: error instanceof ArmError ? [...keys, error.key] : keys,
          });
        return undefined;
      }
    };
    const tasks = listSets(spec).flatMap((set, index) => {
      const keys = spec.sets ? ["sets", index] : [];
      for (const [key, value] of Object.entries(set.data))
        if (directory && PATH_KEYS.includes(key) && !existsSync(resolvePath(directory, value as string)))
          context.addIssue({
            code: "custom",
            message: `${value as string} does not exist. A relative path starts at this file's directory.`,
            path: [...keys, "data", key],
          });
      return collectProblems([...keys, "task"], () => loadSetTask(library, set)) ?? [];
    });
    for (const {
      name,
      source,
      spec: { table },
    } of listComparatorRequests(spec.arms))
      if (directory && !existsSync(resolvePath(directory, table)))
        context.addIssue({
          code: "custom",
          message: `${table} does not exist.`,
          path: ["arms", name, source, "table"],
        });
    for (const task of tasks.slice(0, 1))
      for (const [name, arm] of Object.entries(selectModelArms(spec.arms ?? {})))
        collectProblems(["arms", name], () => loadPrompts(library, resolveArm(library, arm, task), arm, task));
    return spec;
  });
  return checkYaml(text, schema, 0, expandSweeps);
}

/** `mainRole` is the part of questions that their file does not assign to one. */
async function createStudies(
  services: Services,
  spec: StudyFile,
  file: string,
  options: StudyOptions,
  mainRole?: Part,
): Promise<Study[]> {
  if (options.heldOut && !spec.split)
    throw new UserError("badOption", `${file} has no held-out part.`, "Add split: { heldOut: 0.5 } to it.");
  const { library, settings, workspaceDirectory } = services;
  const directory = path.dirname(file);
  const part = !spec.split ? "all" : options.heldOut ? "held-out" : "tuning";
  const sets: (LoadedSet & { set: StudySet; task: Task })[] = [];
  for (const set of listSets(spec)) {
    const task = loadSetTask(library, set);
    sets.push({ set, task, ...(await getEvaluator(task).loadSet({ spec, set, task, directory, mainRole })) });
  }
  const comparators = await loadComparators(spec, sets, directory);
  const exampleCount = Math.max(0, ...Object.values(spec.arms ?? {}).map(({ examples }) => examples?.perClass ?? 0));
  const partitions = await partitionSets(services, sets, { ...spec, part, exampleCount }, options);
  return sets.map(({ set, task, mapping, training, imported }, setIndex): Study => {
    const { cases, heldOut, patientSources, examples, skipped } = partitions[setIndex]!;
    const data = set.data as Partial<DataSpec & VqaSpec>;
    const location =
      data.medmnist ??
      path.relative(workspaceDirectory, path.resolve(directory, data.folder ?? data.table ?? data.npz ?? data.vqa!));
    const subject = computeHash([location, data.split ?? "test", data.sheet, task.name]);
    const name = set.name ?? (set.task ? task.name : getStudyName(data.vqa!));
    return {
      kind: "study",
      path: file,
      title: getStudyName(file) + (spec.sets ? `: ${name}` : ""),
      subject,
      split: part,
      isRace: options.race || undefined,
      task,
      view: { ...spec.view, ...set.view },
      seed: spec.seed,
      threshold: typeof spec.threshold === "number" ? spec.threshold : getDefaultThreshold(task),
      evaluation: createEvaluation(spec, sets, {
        index: setIndex,
        name,
        comparators: comparators[setIndex]!,
        partition: partitions[setIndex]!,
      }),
      samples: options.samples ?? spec.samples ?? (task.kind === "question" ? 1 : settings.samples),
      arms: selectModelArms(spec.arms ?? getDefaultArms(task)),
      model: options.model ?? spec.model ?? settings.model,
      diagnoseModel: spec.diagnoseModel,
      cases,
      heldOut: heldOut.map((item) => createCaseKeys(subject, item)),
      patientSources,
      skipped,
      mapping,
      training,
      imported,
      examples,
    };
  });
}

export function loadStudies(services: Services, file: string, options: StudyOptions = {}): Promise<Study[]> {
  return createStudies(services, requireValue(checkStudy(services, readUserFile(file)), file), file, options);
}

export async function loadTrainingStudy(
  services: Services,
  file: string,
  { data, arm, trainSubset }: TrainRequest,
  options: StudyOptions = {},
): Promise<Study> {
  const stem =
    getStudyName(file)
      .replace(/[^\p{L}\p{N}]+/gu, "-")
      .replace(/^-|-$/g, "")
      .toLowerCase() || "specialist";
  const train = { name: `${stem}.${arm.train?.preset ?? "quick"}`, ...arm.train };
  const spec = isStudyFile(file)
    ? requireValue(checkStudy(services, readUserFile(file)), file)
    : parseOptions(QuestionStudyFile, {
        data: { ...data, vqa: file },
        trainSubset,
        arms: { trained: { ...arm, train } },
      });
  const arms = Object.fromEntries(Object.entries(spec.arms ?? {}).filter(([, each]) => each.train));
  if (Object.keys(arms).length === 0)
    throw new UserError("badOption", `No arm of ${file} trains.`, "Give one the line train: { preset: quick }.");
  if (listSets(spec).length > 1)
    throw new UserError("badOption", `${file} has several sets.`, "Run the study, which trains a specialist for each.");
  // Nothing is scored here, so a file that marks no split is all for training.
  const [study] = await createStudies(
    services,
    { ...spec, arms, split: undefined, subset: 1 },
    file,
    options,
    isStudyFile(file) ? undefined : "train",
  );
  return { ...study!, cases: [] };
}
