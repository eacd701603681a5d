import * as z from "zod";
import { type Case, PatientSource } from "./case";
import { Evaluation } from "./evaluation";
import { type RenderView, View } from "./image";
import { ModelRef, Sampling } from "./model";
import { Pipeline } from "./pipeline";
import type { Progress } from "./progress";
import type { Read, Vote, Votes } from "./read";
import { RationaleSource, SpecialistRef, type Training } from "./specialist";
import { ArmSpec, Strategy } from "./study";
import { Task } from "./task";

/** The version of what is written under `.second-read/`. */
export const STORE_FORMAT = 2;

/** A stage's prompt and model. */
export const ArmStage = z.object({
  stage: z.string(),
  /** The prompt's name, without `.prompt`, and the whole text of its file. */
  prompt: z.string(),
  text: z.string(),
  model: ModelRef,
  sampling: Sampling,
  hasImage: z.boolean(),
});
export type ArmStage = z.infer<typeof ArmStage>;

export const Arm = z.object({
  name: z.string(),
  /** A hash of all that decides the arm's calls, apart from their number. */
  version: z.string(),
  /** As the user wrote it. */
  spec: ArmSpec,
  method: z.string(),
  pipeline: Pipeline,
  strategy: Strategy,
  /** A control: the model gets a blank image in place of each case's. */
  blank: z.boolean(),
  /** The votes for each case. It is 1 where the pipeline gathers `gatherCount` reads into one. */
  samples: z.int(),
  gatherCount: z.int().optional(),
  /** The stages that call a model. */
  stages: z.array(ArmStage),
  /** The window for CT that the model was trained with. */
  ctWindow: z.literal("medgemma").optional(),
  /** The text of the prompt that presents each few-shot example. */
  examplePrompt: z.string().optional(),
  /** Only in MedCoT's pipelines. */
  rationale: RationaleSource.optional(),
  specialist: SpecialistRef.optional(),
});
export type Arm = z.infer<typeof Arm>;

export const RunRecord = z.object({
  /** A hash of the run's content, so running the same thing again continues the same run, wherever it lies. */
  id: z.string(),
  createdAt: z.iso.datetime(),
  kind: z.enum(["image", "study"]),
  /** The image or the study file. */
  path: z.string(),
  /** The directory that holds all images. Stored cases name theirs relative to it. */
  dataDirectory: z.string(),
  /** The name of the study's set, or of the image. */
  title: z.string(),
  /** Runs with one subject were made on the same labelled data (or image) and task, whatever the split or subset. */
  subject: z.string(),
  split: z.enum(["all", "tuning", "held-out"]),
  /** The arms race, so some may be dropped before the last case. */
  isRace: z.boolean().optional(),
  /** Set in the optimizer's run of one candidate. Its prompt was written from the descriptions of these images. */
  candidate: z.object({ imageHashes: z.array(z.string()) }).optional(),
  task: Task,
  view: View,
  seed: z.int(),
  /** A case counts as diseased when its score is at least this. */
  threshold: z.number(),
  /** Absent in a run of one image, and in store format 1. */
  evaluation: Evaluation.optional(),
  arms: z.array(Arm),
  cases: z.int(),
  /** Cases per class, in the task's order; empty without labels. */
  classCounts: z.array(z.int()),
  /** How many rows or files were left out, by reason. */
  skipped: z.record(z.string(), z.int()),
  /** Counts of the cases that were grouped. Absent in a run of one image, and in some of store format 1. */
  patientSources: z.partialRecord(PatientSource, z.int()).optional(),
  /** Cases whose files declare burned-in text. */
  burnedInCount: z.int().optional(),
  /** Whether some image has several frames. */
  hasVolumes: z.boolean().optional(),
  /** The training and validation questions that the baselines drew on. */
  trainingQuestions: z.int().optional(),
  server: z.object({ kind: z.string(), version: z.string() }),
  release: z.string(),
});
export type RunRecord = z.infer<typeof RunRecord>;

export const getArmView = (
  { view }: Pick<RunRecord, "view">,
  { spec, ctWindow }: Pick<Arm, "spec" | "ctWindow">,
): RenderView => ({ ...view, ...spec.view, ctWindow });

export const getArmImageHashes = ({ imageHashes, arms }: CaseResult, armIndex: number) =>
  arms[armIndex]!.imageHashes ?? imageHashes;

export interface CaseResult extends Case {
  /** The case's index in the study. */
  index: number;
  /** The first arm's `ImageSet.hashes`; empty if the images could not be read. */
  imageHashes: string[];
  /** Why the image or some of its calls failed. */
  error?: string;
  /** In the order of the run's arms. */
  arms: Votes<Vote>[];
}

/** A case with the texts of each arm's reads. */
export interface CaseReads {
  result: CaseResult;
  arms: Read[][];
}

/** A step that is not counted in reads, such as training. */
export interface Activity {
  done: number;
  total: number;
  text: string;
  training?: Training;
}

export interface RunStatus {
  status: "completed" | "cancelled" | "failed";
  /** What stopped a failed run. */
  error?: unknown;
}

export type RunEvent =
  | { type: "started"; record: RunRecord }
  // `stageText` comes only in a run of one case, as the last step of `read` grows.
  | { type: "stageText" | "readFinished"; caseIndex: number; armIndex: number; read: Read }
  | { type: "progress"; progress: Progress }
  | { type: "activity"; activity: Activity }
  | ({ type: "finished"; record: RunRecord; progress: Progress } & RunStatus);
