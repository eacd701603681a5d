import type { Analysis, ArmAnalysis, Comparison, Ranking } from "../../core/analysis";
import { listComparators, type TuningFit } from "../../core/evaluation";
import { adjustHolm } from "../../core/holm";
import type { DecisionComparison } from "../../core/metrics";
import type { RunRecord } from "../../core/run";
import type { Tally } from "../../core/tally";
import { describePrompts, diagnoseModels } from "./ablations";
import { computeKappa } from "./agreement";
import { applyPlattScaling, computeCalibration } from "./calibration";
import { type ClassifiedCase, tallyArm } from "./cases";
import { computeCountRange, countFailureReasons } from "./completeness";
import { computeCurves } from "./curves";
import { type BinaryScores, computeDecisions, computeRecall, decideCases, predictClasses } from "./decisions";
import { getThreshold } from "./fitting";
import { createGroupings, type Grouping } from "./grouping";
import { computePaired, computeRanking } from "./intervals";
import { compareDecisions } from "./operating-point";
import { computePairedDifference } from "./paired-difference";
import { computeAucFromScores, computeLevels, type Levels } from "./ranking";
import { binarizeSample, createSample, isLabelled, type Sample } from "./sample";
import { drawReadSubsets, computeScalingCurve } from "./scaling";
import { getScoreColumn, listTargetClasses, rankTallies, type ScoreKind, createSubsetScorer } from "./scores";
import { analyzeSubgroups } from "./subgroups";

/** A comparator's scores are binned as those of this many reads would be. */
const COMPARATOR_HISTOGRAM_STEPS = 10;
/** Without a reader, more arms than this are a sweep, and their decisions are not compared pair by pair. */
const MAX_COMPARED_ARMS = 8;

interface AnalysisContext {
  run: RunRecord;
  /** It begins with the cases of `sample`; the rest have no label. */
  results: readonly ClassifiedCase[];
  sample: Sample;
  groupings: Grouping[];
}

interface RankedArm {
  analysis: ArmAnalysis;
  counted: Levels[];
  soft: Levels[] | null;
  binary: BinaryScores | null;
  predictions: Float64Array;
}

/** Reads of cases that have no result yet are pending too. */
function countReads(tallies: readonly Tally[], planned: number): ArmAnalysis["reads"] {
  const sumCounts = (key: "valid" | "invalid" | "refused" | "failed") =>
    tallies.reduce((sum, each) => sum + each[key], 0);
  const [valid, invalid, failed] = [sumCounts("valid"), sumCounts("invalid"), sumCounts("failed")];
  return { valid, invalid, refused: sumCounts("refused"), failed, pending: planned - valid - invalid - failed };
}

/** The figures that need a model's single reads: N = 1, and AUC against N. */
function analyzeReads({ run, results, sample }: AnalysisContext, armIndex: number, ranking: Ranking, hasSoft: boolean) {
  const { samples } = run.arms[armIndex]!;
  const votes = results.slice(0, sample.labels.length).map((result) => result.arms[armIndex]!);
  const createScorers = (kind: ScoreKind) =>
    listTargetClasses(run.task).map((target) => ({ target, score: createSubsetScorer(votes, samples, kind, target) }));
  const toAucGetters = (scorers: ReturnType<typeof createScorers>) =>
    scorers.map(
      ({ target, score }) =>
        (reads: readonly number[]) =>
          computeAucFromScores(score(reads), sample.labels, target),
    );
  const countedScorers = createScorers("shares");
  const singles = countedScorers.flatMap(({ target, score }) =>
    Array.from({ length: samples }, (_, read) => computeLevels(score([read]), sample.labels, target)),
  );
  const subsets = drawReadSubsets(samples, votes.length, run.seed);
  const softCurve = computeScalingCurve(subsets, hasSoft ? toAucGetters(createScorers("soft")) : []);
  const beatsChance = ranking.aucInterval !== null && ranking.aucInterval[0] > 0.5;
  const asGood = beatsChance ? softCurve.points.find(([, auc]) => auc >= ranking.auc!) : undefined;
  return {
    single: computeRanking(sample, singles, ranking.scored),
    scaling: {
      counted: computeScalingCurve(subsets, toAucGetters(countedScorers)),
      soft: softCurve,
      softReads: asGood?.[0] ?? null,
    },
  };
}

const NO_SCALING = { counted: { points: [], fit: null }, soft: { points: [], fit: null }, softReads: null };

/** An arm's scores for the positive class, with their threshold. A reader's are 0 or 1, and have no `selection`. */
function scorePositives(
  { run, sample }: Pick<AnalysisContext, "run" | "sample">,
  armIndex: number,
  tallies: Tally[],
  isReader: boolean,
) {
  const { positive } = run.task;
  if (positive === null) return { binary: null, selection: null };
  const binarySample = binarizeSample(sample, [positive]);
  const scores = getScoreColumn(tallies, "shares", positive);
  const selection = isReader
    ? null
    : getThreshold(run, run.evaluation?.fits?.[armIndex]?.selection, binarySample, scores);
  return {
    binary: { sample: binarySample, scores, threshold: isReader ? 1 : (selection?.threshold ?? null) },
    selection,
  };
}

function analyzeCalibration(binary: BinaryScores | null, fit: TuningFit | null | undefined) {
  const recalibratedScores = binary && fit?.scaling && applyPlattScaling(fit.scaling, binary.scores);
  return {
    tuningCaseCount: (binary && fit?.caseCount) ?? null,
    calibration: binary && computeCalibration(binary.sample, binary.scores),
    recalibrated: recalibratedScores ? computeCalibration(binary.sample, recalibratedScores) : null,
  };
}

function analyzeArm(context: AnalysisContext, armIndex: number): RankedArm {
  const { run, results, sample, groupings } = context;
  const { task } = run;
  const { name, samples, source } = run.arms[armIndex]
    ? { ...run.arms[armIndex], source: "model" as const }
    : { ...listComparators(run)[armIndex - run.arms.length]!, samples: 0 };
  const isReader = source === "decisions";
  const allTallies = results.map((result) => tallyArm(result, armIndex, sample.classes));
  const tallies = allTallies.slice(0, sample.labels.length);
  const scored = allTallies.filter(({ shares }) => shares).length;
  const softScored = allTallies.filter(({ soft }) => soft).length;

  // Decisions rank no cases.
  const rankedTallies = isReader ? tallies.map((tally) => ({ ...tally, shares: null })) : tallies;
  const counted = rankTallies(sample, task, rankedTallies, "shares");
  const soft = softScored > 0 ? rankTallies(sample, task, tallies, "soft") : null;
  const ranking = computeRanking(sample, counted, scored);
  const { binary, selection } = scorePositives(context, armIndex, tallies, isReader);
  const predictions = predictClasses(tallies, binary, task.positive);
  const perClass = (sample.classes > 2 ? counted : []).map((levels) => ({
    ...computeRanking(sample, [levels], scored),
    recall: computeRecall(sample, tallies, levels.target),
  }));
  const classScores = counted.map(({ target }) => ({ target, scores: getScoreColumn(tallies, "shares", target) }));
  const analysis = {
    name,
    source,
    samples,
    cases: run.cases,
    ...ranking,
    reads: countReads(allTallies, run.cases * samples),
    validVotes: computeCountRange(allTallies.flatMap(({ shares, valid }) => (shares && valid > 0 ? valid : []))),
    softVotes: computeCountRange(allTallies.flatMap(({ soft, softCount }) => (soft ? softCount : []))),
    ...(source === "model"
      ? analyzeReads(context, armIndex, ranking, soft !== null)
      : { single: ranking, scaling: NO_SCALING }),
    soft: soft && computeRanking(sample, soft, softScored),
    threshold: selection?.threshold ?? null,
    isThresholdDegenerate: selection?.isDegenerate ?? false,
    ...analyzeCalibration(isReader ? null : binary, run.evaluation?.fits?.[armIndex]),
    ...computeDecisions(sample, tallies, binary, predictions, isReader),
    subgroups: isReader ? [] : groupings.map((grouping) => analyzeSubgroups(sample, classScores, grouping)),
    perClass,
    curves: computeCurves(sample, rankedTallies, task.positive, samples || COMPARATOR_HISTOGRAM_STEPS),
  };
  return { analysis, counted, soft, binary, predictions };
}

function listPairs(arms: RankedArm[]) {
  return arms.flatMap((first, a) =>
    arms.slice(a + 1).map((second, offset) => ({ a, b: a + 1 + offset, first, second })),
  );
}

const isReader = ({ analysis }: RankedArm) => analysis.source === "decisions";

function compareRankings(sample: Sample, arms: RankedArm[]): Comparison[] {
  const comparisons = listPairs(arms)
    .filter(({ first, second }) => !isReader(first) && !isReader(second))
    .map(({ a, b, first, second }) => {
      const soft = first.soft && second.soft && computePaired(sample, first.soft, second.soft);
      return { a, b, ...computePaired(sample, first.counted, second.counted), soft };
    });
  const adjusted = adjustHolm(comparisons.map(({ p }) => p));
  return comparisons.map((comparison, index) => ({ ...comparison, adjustedP: adjusted[index]! }));
}

function compareArmDecisions(sample: Sample, first: RankedArm, second: RankedArm): DecisionComparison {
  if (first.binary && second.binary)
    return compareDecisions(first.binary.sample, decideCases(first.binary), decideCases(second.binary));
  const scoreOutcomes = ({ predictions }: RankedArm) =>
    predictions.map((prediction, index) =>
      Number.isNaN(prediction) ? NaN : Number(prediction === sample.labels[index]),
    );
  return {
    kappa: computeKappa(sample, first.predictions, second.predictions),
    accuracy: computePairedDifference(sample, scoreOutcomes(second), scoreOutcomes(first)),
    sensitivity: null,
    specificity: null,
  };
}

/** Every figure of a study, from the results so far. The same results in any order give the same analysis. */
export function analyzeClassification(run: RunRecord, results: readonly ClassifiedCase[]): Analysis {
  const { classes, positive } = run.task;
  const sorted = results.toSorted((a, b) => a.index - b.index);
  const labelled = sorted.filter(isLabelled);
  const sample = createSample(labelled, classes.length);
  const labelledFirst = [...labelled, ...sorted.filter(({ label }) => label === null)];
  const groupings = createGroupings(run, labelledFirst);
  const context = { run, results: labelledFirst, sample, groupings };
  const arms = [...run.arms, ...listComparators(run)].map((_, armIndex) => analyzeArm(context, armIndex));
  const decisionComparisons = listPairs(arms)
    .filter(({ first, second }) =>
      arms.some(isReader) ? isReader(first) || isReader(second) : arms.length <= MAX_COMPARED_ARMS,
    )
    .map(({ a, b, first, second }) => ({ a, b, ...compareArmDecisions(sample, first, second) }));
  return {
    classes,
    positive,
    threshold: run.evaluation?.thresholdRule ?? run.threshold,
    split: run.split,
    cases: run.cases,
    patients: sample.patientEnds.length < labelled.length ? sample.patientEnds.length : null,
    arms: arms.map(({ analysis }) => analysis),
    failureReasons: countFailureReasons(sorted),
    comparisons: compareRankings(sample, arms),
    decisionComparisons,
    describePrompts: describePrompts(run.arms),
    diagnoseModels: diagnoseModels(run.arms),
  };
}

/** For each arm and then each comparator, the class that it predicts for each of `results`; NaN where it has none. */
export function listPredictions(run: RunRecord, results: readonly ClassifiedCase[]): Float64Array[] {
  const classCount = run.task.classes.length;
  const labelled = results.filter(isLabelled);
  const context = { run, sample: createSample(labelled, classCount) };
  return [...run.arms.map(() => "model"), ...listComparators(run).map(({ source }) => source)].map(
    (source, armIndex) => {
      const tallies = labelled.map((result) => tallyArm(result, armIndex, classCount));
      const predictions = predictClasses(
        tallies,
        scorePositives(context, armIndex, tallies, source === "decisions").binary,
        run.task.positive,
      );
      let position = 0;
      return Float64Array.from(results, (result) => (isLabelled(result) ? predictions[position++]! : NaN));
    },
  );
}
