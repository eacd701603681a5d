// Migrates runs of store format 1 as they are read. Their files are never rewritten, so a migration that is killed,
// or a store that is read-only, loses nothing.

import * as z from "zod";
import type { Answer } from "../../core/answers";
import type { QuestionDetails } from "../../core/case";
import { ImageSource } from "../../core/image";
import { collectVotes, createRead, type Read, type Step, type Votes } from "../../core/read";
import { type Arm, ArmStage, type CaseResult, RunRecord } from "../../core/run";
import { RationaleSource, SpecialistRef } from "../../core/specialist";
import { type ArmSpec, Strategy } from "../../core/study";
import { QUESTION_TASK, Task } from "../../core/task";
import { getAssetPath } from "../assets";
import type { Question } from "../datasets/questions/entry";
import { mapSourcePath } from "../files/paths";
import { computeHash } from "../hash";
import { resolveArm, type ResolvedArm } from "../pipeline/arm";
import { runPipeline } from "../pipeline/interpreter";
import { Library } from "../prompts/library";
import { createQuestionCase } from "../tasks/question-case";
import type { Calls } from "./calls";
import { applyVote, type RunFormat } from "./run-format";
import type { Store } from "./store";

const OldArm = z.looseObject({
  name: z.string(),
  samples: z.int(),
  stages: z.array(ArmStage.omit({ hasImage: true })),
});
const ClassificationArm = OldArm.extend({
  version: z.string(),
  method: z.string(),
  strategy: Strategy,
  blank: z.boolean(),
});
const QuestionArm = OldArm.extend({
  rationale: RationaleSource,
  table: z.string().nullable(),
  specialist: SpecialistRef.nullable(),
});

const common = { format: z.literal(1), dataDirectory: z.string().default("") };
export const Format1Run = z.union([
  RunRecord.extend({ ...common, task: Task.omit({ kind: true }), arms: z.array(ClassificationArm) }),
  RunRecord.omit({ subject: true, split: true, task: true, threshold: true, classCounts: true }).extend({
    ...common,
    kind: z.enum(["ask", "questions"]),
    arms: z.array(QuestionArm),
  }),
]);

const OldLine = z
  .object({
    index: z.int(),
    id: z.string(),
    source: ImageSource,
    picture: z.string().nullable(),
    error: z.string().optional(),
    arms: z.array(z.unknown()),
  })
  .loose();
type ClassificationLine = z.infer<typeof OldLine> &
  Pick<CaseResult, "pixelHash" | "hasBurnedInText"> & { label: number | null; patient: string | null };
type QuestionLine = z.infer<typeof OldLine> & Question & QuestionDetails;
interface Chain extends Answer, Record<"initial" | "rationale" | "caption" | "reply" | "note", string | null> {
  index: number;
  effective: boolean | null;
  experts: number[] | null;
}

/** Format 1 had only the built-in methods. */
const builtIn = new Library(getAssetPath());
const pipelineCache = new Map<string, ResolvedArm>();

function migrateArm(old: z.infer<typeof ClassificationArm> | z.infer<typeof QuestionArm>, task: Task): Arm {
  const { name, samples } = old;
  const stages = old.stages.map((stage) => ({ ...stage, hasImage: stage.stage !== "diagnose" }));
  const isOneRound = stages[0]?.stage === "answer";
  const promptKeys = stages.map(
    ({ stage, prompt }, index) => [isOneRound ? ["prompt", "conclude"][index]! : stage, prompt] as const,
  );
  const { method, strategy = "direct", blank = false, version } = old as Partial<z.infer<typeof ClassificationArm>>;
  const { rationale, table, specialist } = old as Partial<z.infer<typeof QuestionArm>>;
  const source = rationale === "imported" ? { import: table! } : { rationale };
  const spec: ArmSpec = {
    ...(method ? { method, strategy, blank } : { ...source, specialist: specialist?.name }),
    ...Object.fromEntries(promptKeys),
  };
  const cacheKey = JSON.stringify(spec);
  if (!pipelineCache.has(cacheKey)) pipelineCache.set(cacheKey, resolveArm(builtIn, spec, task));
  const resolved = pipelineCache.get(cacheKey)!;
  return {
    name,
    spec,
    samples,
    strategy,
    blank,
    stages,
    rationale,
    version: version ?? computeHash([rationale, table, stages, specialist?.id]),
    method: resolved.method,
    pipeline: resolved.pipeline,
    specialist: specialist ?? undefined,
  };
}

function migrateChain(arm: Arm, chain: Chain): Read {
  const { index, status, answer, initial, effective, rationale, caption, reply, experts, note } = chain;
  const label = arm.rationale === "imported" ? "imported" : undefined;
  const steps = [
    { stage: "initial", text: initial, isDiscarded: (rationale === null && effective !== false) || undefined },
    { stage: "review", text: effective === null ? null : "", choice: effective ? "effective" : "ineffective" },
    label
      ? { stage: "rationale", label, text: rationale }
      : { stage: "rewrite", text: effective === false ? (rationale ?? "") : null, isDiscarded: !rationale },
    { stage: "caption", label, text: caption },
    { stage: "final", text: reply, experts: experts ?? undefined },
  ];
  return {
    ...createRead(index),
    status,
    vote: answer,
    note,
    steps: steps.filter(({ text }) => text !== null) as Step[],
  };
}

/** Format 1 has a read's calls but not its notes, so the recorded replies pass through the pipeline again. */
async function replayRead(
  arm: Arm,
  task: Task,
  item: CaseResult,
  index: number,
  references: string[],
  calls?: Calls,
): Promise<Read> {
  const read = createRead(index);
  const callModel = () => {
    const reference = references.shift() ?? "";
    const reply = calls?.resolveReference(reference);
    return reply ? Promise.resolve({ ...reply, reference }) : Promise.reject(new Error("The call was not made."));
  };
  return runPipeline({ arm, task, item, read, callModel }).catch(() => ({ ...read, note: item.error ?? null }));
}

export function migrateRun(store: Store, old: z.infer<typeof Format1Run>): RunFormat {
  const origin = store.inferOrigin(old.path);
  const file = store.relocate(old.path, origin);
  const task: Task = "task" in old ? { ...old.task, kind: "classification" } : QUESTION_TASK;
  const arms = old.arms.map((arm) => migrateArm(arm, task));
  const kind = old.kind === "image" || old.kind === "ask" ? "image" : "study";
  const record: RunRecord = {
    subject: computeHash([store.toStoredPath(file), task.name]),
    split: "all",
    threshold: 0.5,
    classCounts: [],
    ...old,
    kind,
    path: file,
    task,
    arms,
  };
  const migrateChains = (chains: unknown) =>
    (chains as Chain[][]).map((reads, armIndex) =>
      reads.map((chain, index) => migrateChain(arms[armIndex]!, { ...chain, index })),
    );
  return {
    record,
    tailKey: "task" in old ? "calls" : "chains",
    parseResult(json) {
      const line = OldLine.parse(json);
      const { index, id, picture, error } = line;
      const source = mapSourcePath(line.source, (each) => store.relocate(each, origin));
      const outcome = { index, imageHashes: picture ? [picture] : [], error };
      if (!("task" in old))
        return {
          ...createQuestionCase({ ...(line as QuestionLine), source }),
          ...outcome,
          arms: migrateChains(line.arms).map(collectVotes),
        };
      const { label: target, patient: groupId, pixelHash, hasBurnedInText } = line as ClassificationLine;
      return {
        id,
        images: { image: source },
        fields: {},
        target,
        groupId,
        metadata: {},
        pixelHash,
        hasBurnedInText,
        ...outcome,
        arms: line.arms as Votes[],
      };
    },
    async parseReads(tail, result, getCalls) {
      if (!("task" in old)) return migrateChains(tail);
      const replayArm = (reads: string[][], armIndex: number) =>
        Promise.all(
          reads.map(async (references, index) =>
            applyVote(
              await replayRead(arms[armIndex]!, task, result, index, references, getCalls(armIndex)),
              result.arms[armIndex]!,
            ),
          ),
        );
      return Promise.all((tail as string[][][]).map(replayArm));
    },
  };
}
