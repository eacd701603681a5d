import type { Analysis, ArmAnalysis, Paired, Ranking, Rate } from "../core/analysis";
import { formatCount } from "../core/format";
import { adjustHolm } from "../core/holm";
import { createDecisionsTable, createPredictiveValuesTable, describeThreshold } from "./decision-tables";
import {
  formatDifference,
  formatEstimate,
  formatNumber,
  formatP,
  formatScoredCount,
  getDiseaseName,
  getTestName,
} from "./format";
import { createCalibrationTable, createDecisionComparisonTable, createSubgroupTable } from "./metric-tables";
import { groupRows, type TableData } from "./table-data";
import {
  createVoteColumn,
  describeVoteCounts,
  formatCountRange,
  formatCountRangeWithMedian,
  hasMissingVotes,
} from "./vote-counts";

const formatRate = (rate: Rate | null) => formatEstimate(rate && rate.value, rate && rate.interval);
const formatRanking = ({ auc, aucInterval, ap, apInterval, scored }: Ranking, cases: number) => [
  formatEstimate(auc, aucInterval),
  formatEstimate(ap, apInterval),
  formatScoredCount(scored, cases),
];

function describePlannedVotes(arms: ArmAnalysis[]): string {
  const plannedCounts = new Set(arms.filter(hasMissingVotes).map(({ samples }) => String(samples)));
  if (plannedCounts.size === 0) return "";
  return ` N is the number of valid votes of a scored case, out of ${[...plannedCounts].join(" or ")} planned.`;
}

function createResultsTable(analysis: Analysis): TableData {
  const { classes, patients, arms } = analysis;
  const subject =
    classes.length > 2
      ? "Each class is ranked against the rest, and the classes that have cases are averaged."
      : `The disease is ${getDiseaseName(analysis)}.`;
  const unit = patients === null ? "" : `, with the ${formatCount(patients, "patient")} as the independent units`;
  const singleNote = arms.some(({ samples }) => samples > 1) ? " N = 1 is the mean over the single reads." : "";
  return {
    id: "table-1",
    title: "AUC and average precision",
    caption: `${subject} Brackets hold 95% intervals${unit}.${describePlannedVotes(arms)}${singleNote}`,
    head: ["Arm", "Score", "AUC", "AP", "Cases"],
    rows: arms.flatMap((arm) => {
      const createRow = (score: string, ranking: Ranking) => [score, ...formatRanking(ranking, arm.cases)];
      if (arm.source !== "model")
        return arm.source === "scores" ? groupRows(arm.name, [createRow("its own", arm)]) : [];
      return groupRows(arm.name, [
        createRow(`counted, N = ${formatCountRangeWithMedian(arm.validVotes)}`, arm),
        ...(arm.samples > 1 ? [createRow("counted, N = 1", arm.single)] : []),
        ...(arm.soft ? [createRow(`soft, N = ${formatCountRangeWithMedian(arm.softVotes)}`, arm.soft)] : []),
      ]);
    }),
  };
}

function createReadsTable(analysis: Analysis): TableData {
  const disease = getDiseaseName(analysis);
  const diseaseHead = disease === null ? [] : ["Over-diagnosis", "False votes"];
  const overDiagnosis = ` Over-diagnosis is the share of the cases without ${disease} that were called so; false votes is their mean share of votes for it.`;
  const voteColumn = createVoteColumn(analysis.arms);
  return {
    id: "reads",
    title: disease === null ? "Reads" : "Reads and over-diagnosis",
    caption: `Only valid reads vote: an invalid one gave no readable verdict or was a refusal, and a failed one no reply.${disease === null ? "" : overDiagnosis}`,
    head: ["Arm", "Valid", "Invalid", "Failed", "Not made", ...diseaseHead, "Cases", ...voteColumn.head],
    rows: analysis.arms
      .filter(({ source }) => source === "model")
      .map(({ name, reads, overDiagnosis, normalScore, scored, cases, validVotes }) => [
        name,
        String(reads.valid),
        reads.refused > 0 ? `${reads.invalid} (${reads.refused} refused)` : String(reads.invalid),
        ...[reads.failed, reads.pending].map(String),
        ...(disease === null ? [] : [formatRate(overDiagnosis), formatNumber(normalScore)]),
        formatScoredCount(scored, cases),
        ...voteColumn.getCells(validVotes),
      ]),
  };
}

function createClassesTable({ arms, classes }: Analysis): TableData {
  const voteColumn = createVoteColumn(arms);
  return {
    id: "classes",
    title: "Each class against the rest",
    caption: "Recall is the share of a class's cases in which it got the most votes.",
    head: ["Arm", "Class", "AUC", "AP", "Cases", "Recall", ...voteColumn.head],
    rows: arms.flatMap(({ name, source, perClass, cases, validVotes }) =>
      groupRows(
        name,
        perClass.map((figures, c) => [
          classes[c]!,
          ...formatRanking(figures, cases),
          formatRate(figures.recall),
          ...voteColumn.getCells(source === "model" ? validVotes : undefined),
        ]),
      ),
    ),
  };
}

function createComparisonsTable(analysis: Analysis): TableData {
  const getArmName = (arm: number) => analysis.arms[arm]!.name;
  const voteCounts = describeVoteCounts(analysis.arms);
  // Counted and soft scores are separate families of tests.
  const softAdjusted = adjustHolm(analysis.comparisons.map(({ soft }) => soft && soft.p));
  const formatCells = (paired: Paired, adjustedP: number | null) => [
    formatDifference(paired),
    formatP(paired.p),
    formatP(adjustedP),
    String(paired.cases),
  ];
  return {
    id: "comparisons",
    title: "Paired comparisons",
    caption: `The first arm's AUC minus the second's, on the cases that both scored. Interval and p are from ${getTestName(analysis)}, two-sided. Holm's adjustment is over the comparisons of one score.${voteCounts ? ` ${voteCounts}` : ""}`,
    head: ["Arms", "Score", "Difference in AUC", "p", "p (Holm)", "Cases"],
    rows: analysis.comparisons.flatMap((pair, index) =>
      groupRows(`${getArmName(pair.b)} vs ${getArmName(pair.a)}`, [
        [analysis.arms[pair.a]!.source === "model" ? "counted" : "their own", ...formatCells(pair, pair.adjustedP)],
        ...(pair.soft ? [["soft", ...formatCells(pair.soft, softAdjusted[index]!)]] : []),
      ]),
    ),
  };
}

function createPairedDecisionsTable(analysis: Analysis): TableData {
  const { arms, decisionComparisons } = analysis;
  const table = createDecisionComparisonTable(
    decisionComparisons.map((comparison) => ({
      nameA: arms[comparison.a]!.name,
      nameB: arms[comparison.b]!.name,
      comparison,
    })),
  );
  return { ...table, caption: [table.caption, describeThreshold(analysis)].join(" ").trim() };
}

function createScalingTable({ arms }: Analysis): TableData {
  const scaled = arms.filter(({ scaling }) => scaling.counted.points.length > 1);
  const isShown = (size: number) => Number.isInteger(Math.log2(size)) || scaled.some((arm) => arm.samples === size);
  const sizes = [...new Set(scaled.flatMap(({ scaling }) => scaling.counted.points.map(([size]) => size)))]
    .filter(isShown)
    .sort((a, b) => a - b);
  const voteColumn = createVoteColumn(scaled);
  // A subset of reads holds fewer votes than its size wherever one of them gave none.
  const relation = scaled.some(hasMissingVotes) ? "≤" : "=";
  return {
    id: "scaling",
    title: "AUC by number of reads",
    caption: "Means over subsets of the reads made, and the power law AUC = 1 − a / N^b fitted to them.",
    head: ["Arm", "Score", ...sizes.map((size) => `N ${relation} ${size}`), "a", "b", "Cases", ...voteColumn.head],
    rows: scaled.flatMap(({ name, scaling, scored, soft, cases, validVotes, softVotes }) =>
      groupRows(
        name,
        (["counted", "soft"] as const)
          .filter((kind) => scaling[kind].points.length > 0)
          .map((kind) => {
            const { points, fit } = scaling[kind];
            const aucs = new Map(points);
            const values = [...sizes.map((size) => aucs.get(size)), fit?.scale, fit?.exponent];
            return [
              kind,
              ...values.map((value) => (value === undefined ? "" : formatNumber(value))),
              formatScoredCount(kind === "soft" && soft ? soft.scored : scored, cases),
              ...voteColumn.getCells(kind === "soft" ? softVotes : validVotes),
            ];
          }),
      ),
    ),
  };
}

function createSoftGainTable({ arms }: Analysis): TableData {
  return {
    id: "soft-reads",
    title: "Soft reads against counted ones",
    caption: "The fewest soft reads whose mean AUC reaches that of all the counted reads, for arms that beat chance.",
    head: ["Arm", "Counted reads", "Soft reads that rank as well"],
    rows: arms
      .filter(({ soft, samples, aucInterval }) => soft && samples > 1 && aucInterval && aucInterval[0] > 0.5)
      .map(({ name, samples, validVotes, scaling }) => [
        name,
        formatCountRange(validVotes),
        String(scaling.softReads ?? `more than ${samples}`),
      ]),
  };
}

/** The tables that apply, Table 1 first. */
export function createTables(analysis: Analysis): TableData[] {
  return [
    createResultsTable,
    createDecisionsTable,
    createPredictiveValuesTable,
    createReadsTable,
    createClassesTable,
    createComparisonsTable,
    createPairedDecisionsTable,
    ({ arms }: Analysis) => createSubgroupTable(arms),
    ({ arms }: Analysis) => createCalibrationTable(arms.map((arm) => ({ ...arm, raw: arm.calibration }))),
    createScalingTable,
    createSoftGainTable,
  ]
    .map((createTable) => createTable(analysis))
    .filter(({ rows }) => rows.length > 0);
}
