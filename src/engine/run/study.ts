import { existsSync } from "node:fs";
import path from "node:path";
import { inferOptions } from "../../core/answers";
import type { Case, Skipped } from "../../core/case";
import { parseOptions, UserError } from "../../core/errors";
import { UNCONSTRAINED } from "../../core/files";
import type { ImageSource } from "../../core/image";
import type { RunRecord } from "../../core/run";
import { type Arms, CaseRequest, getCaseImages, QuestionText } from "../../core/study";
import { QUESTION_TASK, type Task } from "../../core/task";
import { resolvePath } from "../datasets/files";
import type { Question } from "../datasets/questions/entry";
import type { Rationale } from "../datasets/questions/imported";
import { mapImagePaths, mapSourcePath, toAbsolutePath } from "../files/paths";
import { computeHash } from "../hash";
import type { DefaultModels } from "../pipeline/arm";
import type { Services } from "../services";
import type { CaseKeys } from "../store/ledger";
import { hasLearntType } from "../store/specialists";
import { createQuestionCase } from "../tasks/question-case";

/** Cases × arms × N, as the user asked for it. It is plain data, and can be changed before it is run. */
export interface Study
  extends
    DefaultModels,
    Pick<
      RunRecord,
      | "kind"
      | "path"
      | "title"
      | "subject"
      | "split"
      | "task"
      | "view"
      | "seed"
      | "threshold"
      | "evaluation"
      | "patientSources"
    > {
  samples: number;
  arms: Arms;
  isRace?: boolean;
  candidate?: RunRecord["candidate"];
  /** The texts of prompts that are no files, by the names that the arms give them. */
  prompts?: Record<string, string>;
  cases: Case[];
  /** The held-out part, whichever part `cases` is. */
  heldOut?: CaseKeys[];
  skipped: Skipped[];
  /** Which labels became which class. */
  mapping?: string;
  /** A set of questions' other parts, and the name of its published format. */
  training?: { train: Question[]; validation: Question[]; format: string };
  /** For each class, the cases that few-shot arms may show, in the order of their draws. */
  examples?: Case[][];
  /** Rationales and captions, by the table's name in `arms` and then by case id. */
  imported?: Record<string, Record<string, Rationale>>;
}

export function getCaseTitle(request: CaseRequest): string {
  const getName = (source: ImageSource) =>
    source.kind === "blank"
      ? "blank"
      : path.basename(source.path) + (source.kind === "npz" ? ` ${source.array} ${source.index}` : "");
  const names = Object.values(getCaseImages(request)).map(getName);
  return names.length > 3 ? `${names[0]} + ${names.length - 1} more` : names.join(" + ");
}

const getOptions = (question: string, typedOptions: readonly string[] = []) =>
  typedOptions.length > 0 ? [...typedOptions] : inferOptions(question);

/** The name of the specialist that was last trained by itself, if it has learnt questions of this one's type. */
export function findDefaultSpecialist(
  { specialists }: Services,
  { question = "", options }: Pick<CaseRequest, "question" | "options">,
): string | undefined {
  const specialist = specialists.getDefault();
  return specialist && hasLearntType(specialist, getOptions(question, options).length > 0)
    ? specialist.name
    : undefined;
}

export const withFields = (task: Task, names: string[]): Task =>
  names.length > 0 ? { ...task, fields: [...new Set(names)] } : task;

export const getDefaultArms = ({ kind }: Task): Arms => (kind === "question" ? { medcot: {} } : UNCONSTRAINED);

export async function createCaseStudy(
  { library, settings, store }: Services,
  typedRequest: CaseRequest,
): Promise<Study> {
  const request = parseOptions(CaseRequest, typedRequest);
  const { path: file, view = {}, seed = 0, samples = settings.samples } = request;
  const images = mapImagePaths(getCaseImages(request), (each) =>
    toAbsolutePath(path.resolve(store.workspaceDirectory, each)),
  );
  for (const source of Object.values(images))
    if (source.kind !== "blank" && !existsSync(source.path))
      throw new UserError("badImage", `There is no file ${source.path}.`, "Check the path.");
  const { fields = {} } = request;
  const task =
    request.question === undefined
      ? withFields(library.loadTask(request.task ?? "pneumonia"), [...library.listFieldNames(), ...Object.keys(fields)])
      : QUESTION_TASK;
  const arms = request.arms ?? getDefaultArms(task);
  const source = Object.values(images)[0]!;
  const title = getCaseTitle(request);
  let item: Case = { id: title, images, fields, target: null, groupId: null, metadata: {} };
  const imported: Study["imported"] = {};
  if (task.kind === "question") {
    const { question, options: typedOptions } = parseOptions(QuestionText, request);
    const options = getOptions(question, typedOptions);
    item = createQuestionCase({
      id: title,
      image: title,
      source,
      question,
      options,
      closed: options.length > 0,
      answers: [],
      organ: null,
    });
    item.images = images;
    for (const table of Object.values(arms).flatMap((arm) => arm.import ?? [])) {
      const { findRationale } = await import("../datasets/questions/imported");
      imported[table] = { [title]: await findRationale(resolvePath(store.workspaceDirectory, table), file, question) };
    }
  }
  const subject = computeHash([mapSourcePath(source, (each) => store.toStoredPath(each)), task.name]);
  return {
    kind: "image",
    path: file,
    title,
    subject,
    split: "all",
    task,
    view,
    seed,
    threshold: 0.5,
    samples,
    arms,
    model: settings.model,
    skipped: [],
    cases: [item],
    imported,
  };
}

/** The name under which an arm's `train` publishes its specialist. */
export const getSpecialistName = ({ title, arms }: Study, armName: string) =>
  arms[armName]!.train!.name ?? `${title}.${armName}`.replace(/[^\p{L}\p{N}_. -]+/gu, "-").replace(/^[. -]+/, "");

/** Shards would each train the same specialist, in one directory. */
export const createUntrainedError = (file: string) =>
  new UserError(
    "badOption",
    "A specialist must be trained before its study is cut into shards.",
    `Run "second-read train ${path.basename(file)}" first.`,
  );

export function assertCanRace({ split, arms }: Study): void {
  if (split === "held-out")
    throw new UserError(
      "badOption",
      "A race chooses among the arms, so it never uses the held-out part.",
      "Race on the tuning part, and then score the held-out part without a race.",
    );
  if (Object.keys(arms).length < 2)
    throw new UserError("badOption", "A race needs at least two arms.", "Add an arm, or list several prompts in one.");
}
