import { setImmediate as yieldToEventLoop } from "node:timers/promises";
import { UserError } from "../../core/errors";
import type { ArmComparison, Version } from "../../core/results";
import type { Arm, RunRecord } from "../../core/run";
import { Notes } from "../store/notes";
import { openRun } from "../store/runs";
import type { Store } from "../store/store";
import type { RunArm } from "../tasks/evaluator";
import { getEvaluator } from "../tasks/evaluators";
import { listRelatedStudies, traceVersions } from "./history";

export type VersionRef = Pick<Version, "run" | "armIndex">;

/** What sets a version apart from the one before it; empty for a first version. */
function describeChange(previous: Arm | undefined, arm: Arm): string {
  if (!previous) return "";
  if (previous.pipeline.name !== arm.pipeline.name) return `method ${arm.pipeline.name}`;
  const changes = arm.stages.flatMap(({ stage, prompt, text, model }) => {
    const before = previous.stages.find((other) => other.stage === stage);
    return [
      before?.prompt !== prompt ? `uses ${prompt}.prompt` : before.text !== text && `${prompt}.prompt edited`,
      before && before.model.digest !== model.digest && `${stage} on ${model.name}`,
    ];
  });
  changes.push(
    previous.pipeline.text !== arm.pipeline.text && "pipeline edited",
    previous.specialist?.id !== arm.specialist?.id && "another specialist",
  );
  return changes.filter(Boolean).join(", ") || "another view, task or strategy";
}

/** Each version is shown by the run that gave it the most reads. */
export async function listVersions(store: Store, current: RunRecord): Promise<Version[]> {
  const notes = new Map(new Notes(store, current.subject).list("version").map(({ version, text }) => [version, text]));
  const best = new Map<string, Version>();
  const countReads = ({ scored, arm }: Version) => scored * arm.samples;
  const records = listRelatedStudies(store, current).map(({ record }) => record);
  const versionsByName = traceVersions(records);
  const armsByVersion = new Map(records.flatMap(({ arms }) => arms.map((arm) => [arm.version, arm] as const)));
  const usersVersions = new Set(
    records.flatMap(({ arms, candidate }) => (candidate?.imageHashes.length ? [] : arms.map(({ version }) => version))),
  );
  const isCandidate = (version: string) => !usersVersions.has(version);
  for (const record of records.filter(({ split }) => split === current.split).reverse()) {
    const evaluator = getEvaluator(record.task);
    // The run is opened anew, so that its results are not kept in the ledger's cache.
    const analysis = evaluator.analyze(record, openRun(store, record.id).listResults());
    for (const [armIndex, arm] of record.arms.entries()) {
      const lineage = versionsByName.get(arm.name) ?? [];
      const number = lineage.indexOf(arm.version) + 1;
      const version = {
        ...evaluator.getHeadline(analysis, armIndex),
        name: number > 0 ? `${arm.name} v${number}` : arm.name,
        change: isCandidate(arm.version)
          ? "the optimizer's candidate"
          : describeChange(
              armsByVersion.get(lineage.slice(0, Math.max(0, number - 1)).findLast((each) => !isCandidate(each)) ?? ""),
              arm,
            ),
        arm,
        run: record.id,
        armIndex,
        createdAt: record.createdAt,
        note: notes.get(arm.version) ?? "",
        current: current.arms.some((other) => other.version === arm.version),
      };
      const known = best.get(arm.version);
      if (!known || countReads(version) > countReads(known)) best.set(arm.version, version);
    }
    await yieldToEventLoop();
  }
  // A candidate's few cases were chosen by the search, so its figure is not ranked with the others.
  const getGroup = ({ arm }: Version) => Number(isCandidate(arm.version));
  return [...best.values()].sort((a, b) => getGroup(a) - getGroup(b) || (b.value ?? -1) - (a.value ?? -1));
}

/** Compares two arms, of one run or of two, on the cases whose ids both hold. */
export function compareVersions(store: Store, first: VersionRef, second: VersionRef): ArmComparison {
  const runA = openRun(store, first.run);
  const runB = openRun(store, second.run);
  const resultsById = new Map(runB.listResults().map((result) => [result.id, result]));
  const a = {
    record: runA.record,
    results: runA.listResults().filter(({ id }) => resultsById.has(id)),
    armIndex: first.armIndex,
  };
  const b = {
    record: runB.record,
    results: a.results.map(({ id }) => resultsById.get(id)!),
    armIndex: second.armIndex,
  };
  const describeLabels = ({ record: { task }, results }: RunArm) =>
    JSON.stringify([task.kind, task.positive, task.classes.length, results.map(({ target }) => target)]);
  if (describeLabels(a) !== describeLabels(b))
    throw new UserError(
      "badOption",
      "These two runs differ in their classes or labels, so their cases cannot be paired.",
      "Choose two runs of one task on the same labels.",
    );
  const evaluator = getEvaluator(a.record.task);
  const rowsB = evaluator.listRows(b.record, b.results);
  return {
    ...evaluator.compare(a, b),
    rows: evaluator.listRows(a.record, a.results).map((row, index) => ({ a: row, b: rowsB[index]! })),
  };
}
