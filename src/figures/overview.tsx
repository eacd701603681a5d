// The tables and plots of a study with several sets, laid out as in the first paper.
import type { Ablation, Analysis } from "../core/analysis";
import type { Headline, StudyAnalysis } from "../core/results";
import { AblationPanels } from "./AblationPlot";
import type { Plot } from "./Figure";
import { formatEstimate, formatNumber, formatScoredCount } from "./format";
import { describeAblation } from "./index";
import { ScalingPanels } from "./ScalingPlot";
import { type CellRank, groupRows, type TableData } from "./table-data";
import { describeVoteCounts } from "./vote-counts";

export interface SetSummary {
  name: string;
  analysis: StudyAnalysis;
  /** In the order of the analysis's arms. */
  headlines: Headline[];
}

interface RankedSet {
  name: string;
  analysis: Analysis;
}

const RANK_NOTE = "In each row, the best value of a metric is bold and the second best is underlined.";
const NO_VALUE = "–";

const listRankedSets = (sets: SetSummary[]): RankedSet[] =>
  sets.flatMap(({ name, analysis }) => (analysis.kind === "classification" ? { name, analysis } : []));

/** Ranks the values as they are printed, so that equal cells get the same mark. */
function rankValues(values: (number | null)[]): (CellRank | undefined)[] {
  const rounded = values.map((value) => (value === null ? null : Number(value.toFixed(3))));
  const known = rounded.filter((value) => value !== null);
  const [best, second] = [...new Set(known)].sort((a, b) => b - a);
  return rounded.map((value) =>
    known.length < 2 ? undefined : value === best ? "best" : value === second ? "second" : undefined,
  );
}

const formatValue = (value: number | null) => (value === null ? NO_VALUE : formatNumber(value));

function createRankingTable(sets: RankedSet[]): TableData {
  const arms = sets[0]!.analysis.arms.filter(({ source }) => source !== "decisions");
  const columns = arms.flatMap(({ name, source, samples }) => [
    ...(samples > 1 ? [{ name, label: "Single", isSingle: true }] : []),
    { name, label: source === "scores" ? "Scores" : samples > 1 ? `TTS (N = ${samples})` : "Single", isSingle: false },
  ]);
  const rows = sets.map(({ name, analysis }) => {
    const rankings = columns.map((column) => {
      const arm = analysis.arms.find((each) => each.name === column.name);
      return column.isSingle ? arm?.single : arm;
    });
    const aucRanks = rankValues(rankings.map((ranking) => ranking?.auc ?? null));
    const apRanks = rankValues(rankings.map((ranking) => ranking?.ap ?? null));
    return {
      cells: [name, ...rankings.flatMap((ranking) => [ranking?.auc ?? null, ranking?.ap ?? null].map(formatValue))],
      ranks: [undefined, ...aucRanks.flatMap((rank, index) => [rank, apRanks[index]])],
    };
  });
  const voteNotes = sets.flatMap(({ name, analysis }) => {
    const note = describeVoteCounts(analysis.arms);
    return note ? `${name}: ${note}` : [];
  });
  const corner = { label: "", span: 1 };
  return {
    id: "table-1",
    title: "AUC and average precision by data set",
    caption: [
      "Single is the mean over single reads (N = 1). Test-time scaling (TTS) scores a case by its share of N votes.",
      "AUC is the area under the ROC curve, and AP is average precision.",
      RANK_NOTE,
      ...voteNotes,
    ].join(" "),
    headGroups: [
      [
        corner,
        ...arms.map(({ name }) => ({ label: name, span: 2 * columns.filter((column) => column.name === name).length })),
      ],
      [corner, ...columns.map(({ label }) => ({ label, span: 2 }))],
    ],
    head: ["Data set", ...columns.flatMap(() => ["AUC", "AP"])],
    rows: rows.map(({ cells }) => cells),
    ranks: rows.map(({ ranks }) => ranks),
  };
}

/** For sets whose tasks have other headline metrics than AUC and AP. */
function createHeadlineTable(sets: SetSummary[]): TableData {
  const names = sets[0]!.analysis.arms.map(({ name }) => name);
  const values = sets.map(({ analysis, headlines }) =>
    names.map((name) => headlines[analysis.arms.findIndex((arm) => arm.name === name)]?.value ?? null),
  );
  return {
    id: "table-1",
    title: "Results by data set",
    caption: RANK_NOTE,
    head: ["Data set", "Metric", ...names],
    rows: sets.map(({ name, headlines }, index) => [name, headlines[0]!.metric, ...values[index]!.map(formatValue)]),
    ranks: values.map((row) => [undefined, undefined, ...rankValues(row)]),
  };
}

function createIntervalsTable(sets: SetSummary[]): TableData {
  return {
    id: "intervals",
    title: "Intervals and cases by data set",
    caption:
      "Each arm's result with all its reads. Brackets hold 95% intervals, with patients as the independent units.",
    head: ["Data set", "Arm", "Metric", "Value", "Cases"],
    rows: sets.flatMap(({ name, analysis, headlines }) =>
      groupRows(
        name,
        headlines.map(({ metric, value, interval, scored }, index) => {
          const arm = analysis.arms[index]!;
          return [arm.name, metric, formatEstimate(value, interval), formatScoredCount(scored, arm.cases)];
        }),
      ),
    ),
  };
}

/** Table 1, and then its intervals. */
export function createOverviewTables(sets: SetSummary[]): TableData[] {
  const rankedSets = listRankedSets(sets);
  const hasRankings =
    rankedSets.length === sets.length && sets.every(({ headlines }) => headlines[0]?.metric === "AUC");
  return [hasRankings ? createRankingTable(rankedSets) : createHeadlineTable(sets), createIntervalsTable(sets)];
}

/** Figures 2 and 3, each with one panel for each set. */
export function createOverviewPlots(summaries: SetSummary[]): Plot[] {
  const sets = listRankedSets(summaries).filter(({ analysis }) => analysis.arms.some(({ auc }) => auc !== null));
  if (sets.length === 0) return [];
  const getTitle = (index: number) =>
    `(${index < 26 ? String.fromCharCode(97 + index) : index + 1}) ${sets[index]!.name}`;
  const createAblationPlots = (key: "describePrompts" | "diagnoseModels") =>
    sets[0]!.analysis[key].map((ablation: Ablation, index) => {
      const { varied, ...plot } = describeAblation(sets[0]!.analysis, key, index, "each set's paired DeLong test");
      const panels = sets.map(({ analysis }, setIndex) => ({
        title: getTitle(setIndex),
        analysis,
        ablation: analysis[key][index] ?? ablation,
      }));
      return { ...plot, element: <AblationPanels panels={panels} varied={varied} /> };
    });
  const scalingPlot = {
    id: "figure-2",
    title: "AUC against the number of reads",
    caption:
      "Each marker is the mean AUC of the counted score over subsets of the reads made. Lines are fitted power laws.",
    element: (
      <ScalingPanels panels={sets.map(({ analysis }, index) => ({ title: getTitle(index), arms: analysis.arms }))} />
    ),
  };
  const hasScaling = sets.some(({ analysis }) =>
    analysis.arms.some(({ scaling }) => scaling.counted.points.length > 1),
  );
  return [
    ...(hasScaling ? [scalingPlot] : []),
    ...createAblationPlots("describePrompts"),
    ...createAblationPlots("diagnoseModels"),
  ];
}
