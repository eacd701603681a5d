// The messages between the extension and its webviews. The host trusts none from a view; a view trusts the host's.

import * as z from "zod";
import { FindingQuery, type StudyFindings } from "../core/findings/study";
import { type ImageInfo, View } from "../core/image";
import type { Optimization } from "../core/optimization";
import type { Progress } from "../core/progress";
import type { Read, Vote } from "../core/read";
import type { Annotations, ArmComparison, CaseRow, SearchHit, StudyAnalysis, Version } from "../core/results";
import type { Activity, RunRecord } from "../core/run";
import type { Training } from "../core/specialist";
import { CaseRequest, TrainRequest } from "../core/study";

export interface ShownImage {
  name: string;
  info: ImageInfo;
  png: Uint8Array<ArrayBuffer>;
}

/** What every panel shows of its run. */
export interface Status {
  phase: "preparing" | "ready" | "running" | "done" | "stopped";
  progress: Progress | null;
  activity: Activity | null;
  /** `action` is the label of the button that recovers from it. */
  failure: { message: string; remedy: string; action: string | null } | null;
  warnings: string[];
  /** Where images go, and what the model runs on. */
  server: string;
}

export const PanelRequest = CaseRequest.required({ view: true, samples: true, seed: true, arms: true }).extend({
  /** Until the user chooses who answers a question, the default specialist does where it suits the question. */
  isAnswererChosen: z.boolean().optional(),
});
export type PanelRequest = z.infer<typeof PanelRequest>;

const CaseRef = z.object({ run: z.string(), index: z.int() });
export type CaseRef = z.infer<typeof CaseRef>;

/** What a panel keeps across a window reload. The results themselves come from the store. */
export const Bookmark = z.discriminatedUnion("kind", [
  z.object({
    kind: z.literal("case"),
    workspace: z.string(),
    request: PanelRequest,
    run: CaseRef.optional(),
    previous: CaseRef.optional(),
    studyCase: CaseRef.optional(),
  }),
  z.object({
    kind: z.literal("study"),
    workspace: z.string(),
    file: z.string(),
    runs: z.array(z.string()),
    training: TrainRequest.optional(),
  }),
]);
export type Bookmark = z.infer<typeof Bookmark>;

export interface ShownRun {
  record: RunRecord;
  caseIndex: number;
  question?: string;
  imageHash?: string;
  reads: Read[][];
}

export interface CaseState extends Status {
  title: string;
  /** What `run` answers, in the view on screen. The header and every button derive from it. */
  request: PanelRequest;
  /** A change that was asked for and whose run has not started. It replaces `request` when it does. */
  pending: PanelRequest | null;
  /** What the first arm gets in the view of `request`. */
  images: { hash: string; list: ShownImage[] } | null;
  run: ShownRun | null;
  /** The run before the last change. */
  previous: ShownRun | null;
  /** Only for a case of a study. */
  studyCase: (Annotations & { target: Vote | null }) | null;
}

export interface StudyState extends Status {
  title: string;
  /** The titles of the file's sets, and which is shown. */
  sets: string[];
  set: number;
  /** Whether the held-out part is the one that was last asked for. */
  isHeldOut: boolean;
  /** The panel trains specialists and scores nothing. */
  isTrainingOnly: boolean;
  preview: string[];
  record: RunRecord | null;
  summary: string;
  analysis: StudyAnalysis | null;
  rows: CaseRow[];
  annotations: Annotations;
  trainings: Training[];
  versions: Version[] | null;
  comparison: (ArmComparison & { a: Version; b: Version }) | null;
  findings: StudyFindings | null;
  optimization: Optimization | null;
  /** With `finding`, the hits are that finding's reads, and `query` is empty. */
  search: { query: string; finding?: FindingQuery; total: number; hits: SearchHit[]; done: boolean } | null;
}

export type ToWebview =
  | { type: "state"; kind: Bookmark["kind"]; state: Partial<CaseState | StudyState>; isWhole: boolean }
  | { type: "reads"; reads: { armIndex: number; read: Read }[] }
  | { type: "thumbnail"; index: number; jpeg: Uint8Array<ArrayBuffer> }
  | { type: "bookmark"; bookmark: Bookmark };

export const CommonAction = z.discriminatedUnion("type", [
  z.object({ type: z.literal(["ready", "run", "cancel", "recover"]) }),
  z.object({ type: z.literal("openFile"), kind: z.enum(["prompt", "pipeline"]), name: z.string() }),
]);

export const CaseAction = z.discriminatedUnion("type", [
  z.object({
    type: z.literal([
      "moreReads",
      "newSeed",
      "compareDictated",
      "compare",
      "chooseTask",
      "chooseSpecialist",
      "chooseRationale",
      "dismissPrevious",
      "pin",
    ]),
  }),
  z.object({ type: z.literal("ask"), question: z.string(), options: z.string() }),
  z.object({ type: z.literal("removeArm"), arm: z.string() }),
  z.object({ type: z.literal("chooseModel"), arm: z.string(), hasImage: z.boolean() }),
  z.object({ type: z.literal("view"), view: View }),
  z.object({ type: z.literal("mark"), arm: z.string(), read: z.int() }),
]);
export type CaseAction = z.infer<typeof CaseAction>;

const VersionRef = z.object({ run: z.string(), armIndex: z.int() });

export const StudyAction = z.discriminatedUnion("type", [
  z.object({
    type: z.literal([
      "openStudyFile",
      "export",
      "exportAnonymized",
      "listVersions",
      "listFindings",
      "improvePrompt",
      "acceptPrompt",
    ]),
  }),
  z.object({ type: z.literal("race"), isRace: z.boolean() }),
  z.object({ type: z.literal("showFinding"), query: FindingQuery }),
  z.object({ type: z.literal("showSet"), set: z.int() }),
  z.object({ type: z.literal("openCase"), index: z.int(), run: z.string().optional() }),
  z.object({ type: z.literal("pinCase"), id: z.string(), pinned: z.boolean() }),
  z.object({ type: z.literal("thumbnails"), indices: z.array(z.int()).max(200) }),
  z.object({ type: z.literal("search"), query: z.string() }),
  z.object({ type: z.literal("note"), version: VersionRef, text: z.string().max(2000) }),
  z.object({ type: z.literal("restore"), version: VersionRef }),
  z.object({ type: z.literal("compareVersions"), a: VersionRef, b: VersionRef }),
]);
export type StudyAction = z.infer<typeof StudyAction>;

export type ToHost = z.infer<typeof CommonAction> | CaseAction | StudyAction;
