import path from "node:path";
import {
  type ArmSpec,
  type Engine,
  findDefaultSpecialist,
  getArmSpec,
  listSources,
  resolvePath,
  type StoredRun,
} from "../../index";
import type { PanelRequest, ShownRun } from "../../protocol/messages";

/** The request that makes one case of a stored run again. */
export function createRequest({ settings }: Engine, run: StoredRun, caseIndex: number): PanelRequest {
  const { kind, path: file, task, view, seed, arms } = run.record;
  const result = run.listResults().find(({ index }) => index === caseIndex);
  const source = result && listSources(result)[0];
  const specs = arms.map((arm): [string, ArmSpec] => {
    const { train, samples, ...spec } = getArmSpec(arm, settings);
    const table = spec.import && kind === "study" ? resolvePath(path.dirname(file), spec.import) : spec.import;
    return [arm.name, { ...spec, import: table, specialist: arm.specialist?.name }];
  });
  return {
    path: source && source.kind !== "blank" ? source.path : file,
    images: result?.images,
    ...(task.kind === "question"
      ? { question: result?.fields.question ?? "", options: result?.details?.options, isAnswererChosen: true }
      : { task: task.name, fields: result?.fields }),
    view,
    seed,
    samples: Math.max(...arms.map(({ samples, gatherCount = samples }) => gatherCount)),
    arms: Object.fromEntries(specs),
  };
}

/** The request with the specialists that can answer now: the default one until the user chooses, and never a deleted one. */
export function resolveSpecialists(engine: Engine, request: PanelRequest): PanelRequest {
  if (request.question === undefined) return request;
  const names = engine.specialists.listNamed().map(({ name }) => name);
  const resolveArm = ([name, arm]: [string, ArmSpec], index: number): [string, ArmSpec] => {
    if (index === 0 && !request.isAnswererChosen)
      return [name, { ...arm, specialist: findDefaultSpecialist(engine, request) }];
    return [name, { ...arm, specialist: names.find((known) => known === arm.specialist) }];
  };
  return { ...request, arms: Object.fromEntries(Object.entries(request.arms).map(resolveArm)) };
}

export async function loadShownRun(run: StoredRun, caseIndex = 0): Promise<ShownRun> {
  const { result, arms } = await run.readCase(caseIndex);
  return {
    record: run.record,
    caseIndex,
    question: result?.fields.question,
    imageHash: result?.imageHashes[0],
    reads: arms,
  };
}

/** Whether `before` is the same task on the same case, with other reads in some arm and not only fewer of them. */
export function isEarlierVersion(before: ShownRun | null, { record, question }: ShownRun): before is ShownRun {
  if (
    !before ||
    before.record.task.name !== record.task.name ||
    before.question !== question ||
    before.reads.flat().every(({ vote }) => vote === null)
  )
    return false;
  return record.arms.some(({ name, version }) =>
    before.record.arms.some(
      (arm) => arm.name === name && (arm.version !== version || before.record.seed !== record.seed),
    ),
  );
}
