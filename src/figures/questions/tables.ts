import { formatCount } from "../../core/format";
import type { PairedDifference } from "../../core/estimates";
import { adjustHolm } from "../../core/holm";
import type { Accuracy, Overlap, QuestionAnalysis } from "../../core/question-analysis";
import { formatDifference, formatNumber, formatP, formatScoredCount } from "../format";
import { groupRows, type TableData } from "../table-data";
import { formatCountRange } from "../vote-counts";
import { BASELINES, formatAccuracy, formatShare } from "./format";
import { createSubgroupTable } from "./subgroups";

export const SCORING_RULE =
  "An answer is right if it equals a reference answer, apart from letter case, punctuation and a leading article. " +
  "An unreadable answer is wrong; a question whose reads failed or are still to come is not scored.";
export const OVERLAP_RULE =
  "BLEU-n is corpus BLEU up to n-grams, without smoothing. ROUGE is the mean F1 against the best reference, without " +
  "stemming. Both take the words of the answers in lower case, without punctuation or a leading article.";

const ACCURACY_HEAD = ["Accuracy, %", "Right", `${BASELINES.majority}, %`, `${BASELINES.questionOnly}, %`, "Questions"];
const formatAccuracyCells = (score: Accuracy, awaited: number) => [
  formatAccuracy(score),
  `${score.right}/${score.scored}`,
  formatShare(score.majority),
  formatShare(score.questionOnly),
  formatScoredCount(score.scored, score.cases, awaited),
];

function createResultsTable({ arms, awaited, focus }: QuestionAnalysis): TableData {
  const hasBothTypes = focus === "closed" && arms.some(({ open }) => open.cases > 0);
  const kinds = hasBothTypes ? (["closed", "open", "overall"] as const) : [focus];
  return {
    id: "accuracy",
    title: "Accuracy",
    caption: `${SCORING_RULE} Brackets hold 95% intervals, with images as the independent units. The baselines are scored on the same questions.`,
    head: ["Arm", "Type", ...ACCURACY_HEAD],
    rows: arms.flatMap((arm) =>
      groupRows(
        arm.name,
        kinds.map((kind) => [kind, ...formatAccuracyCells(arm[kind], kind === "overall" ? 0 : awaited)]),
      ),
    ),
  };
}

function createAblationTable({ ablation, arms, awaited, focus }: QuestionAnalysis): TableData {
  return {
    id: "table-1",
    title: "Follow-up and experts",
    caption: `Four arms that differ in these two things alone, on ${focus} questions.`,
    head: ["Arm", "Follow-up", "Fusion", ...ACCURACY_HEAD],
    rows: ablation.map(({ followUp, experts, arm }) => {
      const { name, specialist, [focus]: score } = arms[arm]!;
      const fusion = experts
        ? `top ${specialist!.recipe.topK} of ${formatCount(specialist!.recipe.experts, "expert")}`
        : "plain gate";
      return [name, followUp ? "on" : "off", fusion, ...formatAccuracyCells(score, awaited)];
    }),
  };
}

function createDifferencesTable({ arms, focus }: QuestionAnalysis): TableData {
  const tests = arms.flatMap(({ againstFirst, againstQuestionOnly }) => [againstFirst, againstQuestionOnly]);
  const adjusted = adjustHolm(tests.map((paired) => paired && paired.p));
  const createRow = (other: string, paired: PairedDifference | null) => {
    if (!paired) return [];
    const pValues = [paired.p, adjusted[tests.indexOf(paired)]!].map(formatP);
    return [[other, formatDifference(paired, formatShare), ...pValues, String(paired.cases)]];
  };
  return {
    id: "differences",
    title: "Paired differences",
    caption: `The arm's accuracy minus the other's, on the ${focus} questions that both scored, with 95% intervals. Interval and p are from McNemar's exact test, clustered by image, two-sided. Holm's adjustment is over all tests in this table.`,
    head: ["Arm", "Against", "Difference, points", "p", "p (Holm)", "Questions"],
    rows: arms.flatMap(({ name, againstFirst, againstQuestionOnly }) =>
      groupRows(name, [
        ...createRow(arms[0]!.name, againstFirst),
        ...createRow(BASELINES.questionOnly, againstQuestionOnly),
      ]),
    ),
  };
}

function createOverlapTable({ arms, baselineOverlap, awaited }: QuestionAnalysis): TableData {
  const createRow = (name: string, overlap: Overlap | null) => {
    if (!overlap) return [];
    const scores = [...overlap.bleu, ...overlap.rouge].map(formatShare);
    return [[name, ...scores, formatScoredCount(overlap.scored, arms[0]!.open.cases, awaited)]];
  };
  const armRows = arms.flatMap(({ name, overlap }) => createRow(name, overlap));
  const baselines = (["majority", "questionOnly"] as const).flatMap((key) =>
    armRows.length > 0 ? createRow(BASELINES[key], baselineOverlap[key]) : [],
  );
  return {
    id: "open-questions",
    title: "Word overlap on open questions",
    caption: `From 0 to 100. ${OVERLAP_RULE}`,
    head: ["Arm", "BLEU-1", "BLEU-2", "BLEU-3", "BLEU-4", "ROUGE-1", "ROUGE-2", "ROUGE-L", "Questions"],
    rows: [...armRows, ...baselines],
  };
}

function createOrgansTable({ arms, organs, awaited, focus }: QuestionAnalysis): TableData {
  return {
    id: "organs",
    title: "Accuracy by organ",
    caption: `On ${focus} questions, with 95% intervals.`,
    head: ["Organ", "Arm", ...ACCURACY_HEAD],
    rows: organs.flatMap((organ, index) =>
      groupRows(
        organ,
        arms.map((arm) => [arm.name, ...formatAccuracyCells(arm.organs[index]!, awaited)]),
      ),
    ),
  };
}

function createExpertsTable({ arms, organs, focus }: QuestionAnalysis): TableData {
  const expertCount = Math.max(0, ...arms.flatMap((arm) => arm.organs.map(({ experts }) => experts?.length ?? 0)));
  const expertIndices = [...Array(expertCount).keys()];
  const formatWeights = (weights: number[]) =>
    expertIndices.map((index) => (index < weights.length ? formatNumber(weights[index]!, 2) : ""));
  return {
    id: "experts",
    title: "Expert weights by organ",
    caption: `Each expert's weight, averaged over a question's tokens and then over the ${focus} questions.`,
    head: ["Arm", "Organ", ...expertIndices.map((index) => `Expert ${index}`), "Questions"],
    rows: arms.flatMap((arm) =>
      groupRows(
        arm.name,
        arm.organs.flatMap(({ experts, weighed }, index) =>
          experts ? [[organs[index]!, ...formatWeights(experts), String(weighed)]] : [],
        ),
      ),
    ),
  };
}

function createReadsTable({ arms }: QuestionAnalysis): TableData {
  const hasJudgements = arms.some(({ judged }) => judged > 0);
  const judgementHead = hasJudgements ? ["Rationales judged effective"] : [];
  return {
    id: "reads",
    title: "Reads",
    caption:
      "An arm's answer is the one that most of its readable reads gave; of equals, the first. N is the number of readable reads of a scored question.",
    head: ["Arm", "N", "Readable", "Unreadable", "Failed", "Not made", ...judgementHead],
    rows: arms.map(({ name, samples, validVotes, reads, judged, effective }) => [
      name,
      formatCountRange(validVotes) + (validVotes?.min === samples ? "" : ` of ${samples}`),
      ...[reads.valid, reads.unreadable, reads.failed, reads.pending].map(String),
      ...(hasJudgements ? [judged > 0 ? `${effective} of ${judged} (${formatShare(effective / judged)}%)` : ""] : []),
    ]),
  };
}

/** The tables that apply to a question study, the accuracies first. */
export function createQuestionTables(analysis: QuestionAnalysis): TableData[] {
  return [
    createResultsTable,
    createAblationTable,
    createDifferencesTable,
    createOverlapTable,
    createSubgroupTable,
    createOrgansTable,
    createExpertsTable,
    createReadsTable,
  ]
    .map((createTable) => createTable(analysis))
    .filter(({ rows }) => rows.length > 0);
}
