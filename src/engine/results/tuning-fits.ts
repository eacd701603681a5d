// Fits each arm's threshold and recalibration on the tuning split, for a run of the held-out split.
import { listPositiveClasses } from "../../core/binary-votes";
import path from "node:path";
import { UserError } from "../../core/errors";
import { listComparators, type TuningFit } from "../../core/evaluation";
import { getReadStatus } from "../../core/read";
import type { CaseResult, RunRecord } from "../../core/run";
import { formatList, memoize, quoteText } from "../datasets/text";
import { listRuns, type StoredRun } from "../store/runs";
import type { Store } from "../store/store";
import { getEvaluator } from "../tasks/evaluators";

/** Identifies the scores of each arm and then each comparator, whatever its name. */
const listScoreKeys = (record: RunRecord) => [
  ...record.arms.map(({ version, samples }) => `${version} ${samples} ${record.seed}`),
  ...listComparators(record).map(({ version }) => version),
];

/** An image that cannot be read stays without votes, however often it is run. */
const hasAllReads = ({ arms, imageHashes }: CaseResult, armIndex: number) =>
  imageHashes.length === 0 || (arms[armIndex]?.votes ?? []).every((vote) => getReadStatus(vote) === "done");

/**
 * Each arm's fit on the last used complete tuning run that has the same scores. Throws if `record` has a threshold
 * rule and an arm has no such run, since the held-out cases must not select the threshold.
 */
export function fitOnTuningRuns(store: Store, record: RunRecord): (TuningFit | null)[] | undefined {
  const { fitArm } = getEvaluator(record.task);
  const { evaluation } = record;
  if (!fitArm || !evaluation) return undefined;
  const tuningRuns = listRuns(store).filter(
    ({ record: other }) =>
      other.split === "tuning" &&
      other.evaluation?.splitHash === evaluation.splitHash &&
      listPositiveClasses(other.task).join() === listPositiveClasses(record.task).join(),
  );
  const listResults = memoize((run: StoredRun) => run.listResults());
  const fits = listScoreKeys(record).map((key): TuningFit | null => {
    for (const run of tuningRuns) {
      const armIndex = listScoreKeys(run.record).indexOf(key);
      if (armIndex < 0) continue;
      const results = listResults(run);
      if (results.length < run.record.cases || !results.every((result) => hasAllReads(result, armIndex))) continue;
      return { run: run.record.id, ...fitArm({ record: run.record, results, armIndex }, evaluation.thresholdRule) };
    }
    return null;
  });
  if (!evaluation.thresholdRule) return fits;

  const arms = [...record.arms, ...listComparators(record)];
  const listNames = (predicate: (fit: TuningFit | null) => boolean) =>
    arms.flatMap((arm, index) =>
      !("source" in arm && arm.source === "decisions") && predicate(fits[index]!) ? quoteText(arm.name) : [],
    );
  const unfittedNames = listNames((fit) => fit === null);
  if (unfittedNames.length > 0)
    throw new UserError(
      "badOption",
      `The threshold is selected on the tuning split, which has no complete run of the present version of ${formatList(unfittedNames)}.`,
      `Run "second-read study ${path.basename(record.path)}" to its end, with the same options but without --held-out. Then score the held-out split.`,
    );
  const oneClassNames = listNames((fit) => !fit?.selection && !fit?.findingSelections?.some(Boolean));
  if (oneClassNames.length > 0)
    throw new UserError(
      "badData",
      `No threshold can be selected for ${formatList(oneClassNames)}: the scored tuning cases are not of both classes.`,
      'Raise "subset:", or give "threshold:" a number.',
    );
  return fits;
}
