import { existsSync } from "node:fs";
import { parseDocument } from "yaml";
import type { Arm, RunRecord } from "../../core/run";
import { type ArmSpec, MAX_ARM_NAME_LENGTH, type StudyFile } from "../../core/study";
import { normalize, readUserFile } from "../files/text";
import { getArmSpec, getModelName } from "../pipeline/arm";
import { readDefaultFile } from "../prompts/library";
import { EXAMPLE_PROMPT } from "../run/examples";
import { loadArm } from "../run/plan";
import { getDefaultArms } from "../run/study";
import { expandSweeps, isSweep } from "../run/sweeps";
import type { Services } from "../services";
import { listRuns } from "../store/runs";

const RESTORED_SUFFIX = " restored";

/** A file's content as a restored version needs it. */
export interface FileEdit {
  file: string;
  text: string;
  /** The file has edits that were never run, so no history holds them. */
  losesEdits: boolean;
}

/** The study file with `arm` as it was run; undefined if the file already says the same. */
function restoreArm(services: Services, record: RunRecord, arm: Arm): FileEdit | undefined {
  const text = readUserFile(record.path);
  const document = parseDocument(text);
  const file = (document.toJS() ?? {}) as Partial<StudyFile>;
  const { model = services.settings.model, diagnoseModel, arms = {} } = expandSweeps(file).data as typeof file;
  const spec = getArmSpec(arm, { model, diagnoseModel });
  const describeArm = (each: ArmSpec) => {
    const { pipeline, prompts } = loadArm(services, each, record.task);
    return JSON.stringify([
      pipeline,
      prompts.map((prompt) => getModelName(prompt, each, { model, diagnoseModel })),
      each.blank ?? false,
      each.view,
      each.examples,
      each.import,
      each.specialist,
    ]);
  };
  const present = arms[arm.name] ?? (document.has("arms") ? undefined : getDefaultArms(record.task)[arm.name]);
  try {
    if (present && !spec.train && describeArm(present) === describeArm(spec)) return undefined;
  } catch {
    // A prompt that is missing or broken is restored too, and then the arm is written out.
  }
  if (!document.has("arms")) document.set("arms", document.createNode(getDefaultArms(record.task)));
  // A sweep's line also defines other arms, so the restored arm gets a line of its own.
  const entry = file.arms?.[arm.name];
  const isInSweep = entry === undefined ? Object.hasOwn(arms, arm.name) : isSweep(entry);
  const name = isInSweep
    ? `${arm.name.slice(0, MAX_ARM_NAME_LENGTH - RESTORED_SUFFIX.length)}${RESTORED_SUFFIX}`
    : arm.name;
  document.setIn(["arms", name], document.createNode({ ...spec, samples: present?.samples }, { flow: true }));
  return { file: record.path, text: document.toString({ lineWidth: 0 }), losesEdits: false };
}

/** The edits that make a run's prompts and pipelines, or one arm with its line in the study file, what they were. */
export function listRestoreEdits(services: Services, record: RunRecord, armIndex?: number): FileEdit[] {
  const { library, store } = services;
  const listFiles = ({ stages, pipeline, examplePrompt }: Arm) => [
    ...(examplePrompt ? [{ kind: "prompt" as const, name: EXAMPLE_PROMPT, text: examplePrompt }] : []),
    ...stages.map(({ prompt, text }) => ({ kind: "prompt" as const, name: prompt, text })),
    { kind: "pipeline" as const, ...pipeline },
  ];
  const storedTexts = new Set(
    listRuns(store).flatMap((run) => run.record.arms.flatMap(listFiles).map(({ text }) => text)),
  );
  const arms = armIndex === undefined ? record.arms : [record.arms[armIndex]!];
  const edits = new Map<string, FileEdit>();
  for (const { kind, name, text } of arms.flatMap(listFiles)) {
    const file = library.getWorkspacePath(kind, name);
    const own = existsSync(file) ? normalize(readUserFile(file)) : undefined;
    if ((own ?? readDefaultFile(kind, name)) !== text)
      edits.set(file, { file, text, losesEdits: own !== undefined && !storedTexts.has(own) });
  }
  const studyEdit = armIndex === undefined ? undefined : restoreArm(services, record, arms[0]!);
  return [...edits.values(), ...(studyEdit ? [studyEdit] : [])];
}
