import { listPositiveClasses } from "../../core/binary-votes";
import type { Case, Skipped } from "../../core/case";
import { listComparators } from "../../core/evaluation";
import { formatCount, formatDuration } from "../../core/format";
import type { SpecialistRef } from "../../core/specialist";
import { formatList, groupBy } from "../datasets/text";
import { describeCoverage, describePatients } from "../results/data-notes";
import { computeHistory, describeHeldOutLooks } from "../results/history";
import type { Services } from "../services";
import { estimateAucIntervalWidth } from "../stats/intervals";
import { getEvaluator } from "../tasks/evaluators";
import { createQuestionCase } from "../tasks/question-case";
import { type Estimate, estimateWork } from "./estimate";
import { findModelNeeds } from "./model-needs";
import type { Plan } from "./plan";
import type { Study } from "./study";
import { listUntrainedArms, type Shard } from "./work";

/** What a researcher should see before a study runs. */
export interface Preview extends Estimate {
  /** The specialists that are left to train. */
  trainings: number;
  /** The expected width of the 95% interval of an AUC of 0.8; null unless two classes have cases. */
  aucIntervalWidth: number | null;
  lines: string[];
}

const SPLIT_NAMES = { all: "", tuning: " (tuning split)", "held-out": " (held-out split)" };
const MAX_NAMED_SKIPS = 5;
const ASSUMED_AUC = 0.8;

function describeSkipped(skipped: readonly Skipped[]): string[] {
  return [...groupBy(skipped, ({ reason }) => reason)].map(([reason, all]) => {
    const named = all.slice(0, MAX_NAMED_SKIPS);
    const more = all.length > named.length ? `; and ${all.length - named.length} more` : "";
    return `Skipped ${all.length}, ${reason}: ${named.map(({ where }) => where).join("; ")}${more}`;
  });
}

function describeComparatorCoverage(study: Study): string[] {
  return listComparators(study).map(({ name, source, fileName }, index) => {
    const missingIds = study.cases.filter(({ comparators }) => !comparators?.[index]).map(({ id }) => id);
    const hasUnboundedScores = study.cases.some(({ comparators }) => comparators?.[index]?.some((value) => value < 0));
    const sentences = [
      `${name}: ${fileName} has ${source} for ${study.cases.length - missingIds.length} of ${formatCount(study.cases.length, "case")}.`,
      missingIds.length > 0 && `It has none for ${formatList(missingIds, MAX_NAMED_SKIPS)}.`,
      hasUnboundedScores &&
        !study.evaluation?.thresholdRule &&
        `Some are outside 0 to 1, so the threshold ${study.threshold} may not suit them; "threshold: youden" selects one.`,
    ];
    return sentences.filter(Boolean).join(" ");
  });
}

/** From the patients with and without the disease or, if the task names none, its rarest class. */
function predictIntervalWidth({ cases, task }: Study): number | null {
  const countPatients = (predicate: (target: number) => boolean) =>
    new Set(
      cases.flatMap(({ target, groupId }, index) =>
        typeof target === "number" && predicate(target) ? (groupId ?? index) : [],
      ),
    ).size;
  const [rarest] = task.classes
    .map((_, index) => ({ index, count: countPatients((target) => target === index) }))
    .filter(({ count }) => count > 0)
    .sort((a, b) => a.count - b.count);
  const named = listPositiveClasses(task);
  const isPositive = (target: number) => (named.length > 0 ? named.includes(target) : target === rarest?.index);
  return estimateAucIntervalWidth(
    countPatients(isPositive),
    countPatients((target) => !isPositive(target)),
    ASSUMED_AUC,
  );
}

function describeWork({ calls, seconds }: Estimate): string {
  const time =
    seconds === null ? "; the time is known once these models have run here" : `, about ${formatDuration(seconds)}`;
  return calls === 0 ? "No call is left to make." : `Up to ${formatCount(calls, "call")} to make${time}.`;
}

function describeTrainingWork({ specialists }: Services, { name, recipe: trainingConfig, id }: SpecialistRef): string {
  const fusion =
    trainingConfig.fusion === "gate"
      ? "a plain gate"
      : `${trainingConfig.topK} of ${formatCount(trainingConfig.experts, "expert")}`;
  const epochs = specialists.getState(id)?.curve.epochs ?? [];
  const remaining = trainingConfig.epochs - epochs.length;
  const time = epochs.length > 0 ? ` left, about ${formatDuration(remaining * epochs.at(-1)!.seconds)}` : "";
  const part = trainingConfig.trains === "all" ? "all weights of" : "the fusion layers over";
  return `To train "${name}": ${part} ${trainingConfig.textModel}, ${fusion}, ${formatCount(remaining, "epoch")}${time}.`;
}

export async function previewStudy(services: Services, plan: Plan, shard?: Shard): Promise<Preview> {
  const {
    study,
    arms,
    run: { record },
  } = plan;
  // A request that cannot fit is refused here too, before the user starts anything.
  if (record.hasVolumes || arms.some(({ examples, gatherCount }) => examples ?? gatherCount))
    await findModelNeeds(services, plan);
  const work = await estimateWork(services, plan, shard);
  const untrainedArms = listUntrainedArms(services, plan);
  const describeCases = (cases: Case[]) => getEvaluator(study.task).describeCases(cases, study.task);
  const describePart = (name: "train" | "validation") => describeCases(study.training![name].map(createQuestionCase));
  const precision = predictIntervalWidth(study);
  const lines = [
    record.cases > 0 &&
      `${record.title}${SPLIT_NAMES[record.split]}: ${describeCases(study.cases)}, ${formatCount(arms.length + listComparators(study).length, "arm")}.`,
    study.mapping,
    record.hasVolumes && describeCoverage(record.view),
    arms.some(({ spec }) => spec.train) &&
      `Training: ${describePart("train")}; validation: ${describePart("validation")}.`,
    ...describePatients(record),
    ...describeSkipped(study.skipped),
    ...describeComparatorCoverage(study),
    precision &&
      `At an AUC of ${ASSUMED_AUC}, its 95% interval will be about ${precision.toFixed(2)} wide for these cases.`,
    record.split === "held-out" &&
      `So far: ${describeHeldOutLooks(computeHistory(services.store, record, study.heldOut))}`,
    record.split === "held-out" &&
      !record.evaluation?.thresholdRule &&
      listPositiveClasses(study.task).length > 0 &&
      record.evaluation?.fits?.includes(null) &&
      "Recalibration needs a complete run of the tuning split with the same arms. To get it, run that split first.",
    study.isRace && "The arms race: those that are clearly behind are dropped, which saves their remaining calls.",
    describeWork(work),
    ...untrainedArms.map(({ specialist }) => describeTrainingWork(services, specialist!)),
  ];
  return {
    ...work,
    trainings: untrainedArms.length,
    aucIntervalWidth: precision,
    lines: lines.filter((line) => typeof line === "string"),
  };
}
