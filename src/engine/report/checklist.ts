// The items of two reporting guidelines, paraphrased, with what a run can answer. Numbers are those of CLAIM's 2024 update.
import { formatCount } from "../../core/format";
import { describeFindingThresholds, describeThreshold } from "../../figures/decision-tables";
import { listFlowStages } from "../../figures/flow";
import { formatEstimate } from "../../figures/format";
import type { TableData } from "../../figures/table-data";
import { describePatients } from "../results/data-notes";
import { getEvaluator } from "../tasks/evaluators";
import {
  countComparatorCases,
  describeComparators,
  describeExclusions,
  describeLabels,
  describePartition,
  describeSample,
} from "./data-methods";
import type { ExportInput } from "./input";
import { describeModels, describeRendering, describeSplit } from "./methods";

const FOR_THE_AUTHOR = "For the author";

type Item = [topic: string, tripodItems: string, claimItems: string, answer?: string | false];

function listItems(input: ExportInput): Item[] {
  const { run, analysis, trainings } = input;
  const evaluator = getEvaluator(run.task);
  const hasModel = run.arms.length > 0;
  const subgroupColumns = run.evaluation?.subgroups.map(({ column }) => column) ?? [];
  const promptNames = new Set(run.arms.flatMap(({ stages }) => stages.map(({ prompt }) => prompt)));
  const readCount = analysis.arms.reduce((sum, { reads }) => sum + reads.valid, 0);
  const results = analysis.arms.flatMap(({ name }, index) => {
    const { metric, value, interval } = evaluator.getHeadline(analysis, index);
    return value === null ? [] : `${name}: ${metric} ${formatEstimate(value, interval)}`;
  });
  const flow = listFlowStages(run, analysis).map(({ label, count }) => `${label}: ${count}`);
  const caseFile = `${evaluator.getRowFiles(run).caseFile}.csv`;
  return [
    ["Title and abstract", "1, 2", "1, 2"],
    ["Clinical background, intended use and aims", "3, 4", "3, 4, 6"],
    ["Prospective or retrospective design, and dates of the data", "5c", "5"],
    ["Data and their amount", "5a, 5b", "7", `${describeSample(input)} Add their origin and setting.`],
    ["Inclusion and exclusion", "5e", "8", `${describeExclusions(run)} Add any selection that preceded this data set.`],
    ["Preprocessing, and the part of each image used", "5d", "9, 10", hasModel && describeRendering(run)],
    ["De-identification and acquisition protocol", "", "11, 13"],
    ["Missing data", "5e", "12", "Nothing was imputed. Each result states how many cases were scored."],
    ["Definition of the reference standard", "7c", "14", describeLabels(run)],
    ["Who made the reference standard, why it was chosen, and raters' agreement", "7d, 8", "15–18"],
    [
      "Partitions, and the level at which they are disjoint",
      "5a",
      "19, 20",
      [describePartition(run), ...describePatients(run)].join(" "),
    ],
    ["Reason for the sample size", "", "21"],
    ["Models, versions and software", "6a", "22, 23", hasModel && describeModels(run)],
    [
      "Training or tuning of weights",
      "6b, 11",
      "24, 25",
      hasModel &&
        (trainings.length > 0
          ? "The methods text gives each specialist's training."
          : "This study changed no weights. Add each model's own training data and cut-off date."),
    ],
    [
      "Prompts, and how they were chosen",
      "9",
      "26",
      hasModel && `The report ends with ${formatCount(promptNames.size, "prompt")} in full. ${describeSplit(input)}`,
    ],
    [
      "Sampling settings and seeds",
      "6c",
      "22",
      hasModel && `The seed was ${run.seed}. The methods text gives each stage's settings.`,
    ],
    [
      "From replies to predictions",
      "6d",
      "27",
      hasModel &&
        "Each read's reply was parsed into one vote, and a case's votes were pooled. The export has every reply.",
    ],
    [
      "Scores and thresholds",
      "6e",
      "22",
      analysis.kind === "multilabel"
        ? describeFindingThresholds(analysis)
        : analysis.kind === "classification" && describeThreshold(analysis),
    ],
    ["Metrics, intervals and tests", "7a", "28, 29", "The last paragraphs of the methods text define them."],
    [
      "Comparison with readers or other models",
      "7e",
      "37",
      describeComparators(run, countComparatorCases(run, analysis)).join(" "),
    ],
    [
      "Robustness and subgroups",
      "",
      "30",
      subgroupColumns.length > 0 && `Results are broken down by ${subgroupColumns.join(", ")}.`,
    ],
    ["Explainability", "", "31"],
    ["Internal and external testing, and relevance to deployment", "7b", "32, 33"],
    [
      "Computing resources",
      "12",
      "",
      hasModel && `The arms gave ${formatCount(readCount, "valid read")}. Add the hardware and the time.`,
    ],
    ["Flow of cases", "16a, 16d", "35", `${flow.join("; ")}. The flow diagram gives the reasons.`],
    [
      "Demographic and clinical characteristics",
      "16b, 16c",
      "36",
      subgroupColumns.length > 0 && "The table of subgroups gives each group's size. Add other characteristics.",
    ],
    ["Performance and its precision", "17", "37, 38", results.length > 0 && `${results.join("; ")}.`],
    ["Analysis of errors", "", "39", `${caseFile} has each case's result. Add your reading of the errors.`],
    ["Updating the model", "18", ""],
    ["Interpretation, limitations and implications", "19", "40, 41"],
    ["Ethics approval, and involvement of patients", "13, 15", ""],
    ["Funding, conflicts, protocol, registration, and access to data and code", "14", "34, 42–44"],
  ];
}

export function createChecklist(input: ExportInput): TableData {
  return {
    id: "checklist",
    title: "Reporting checklist",
    caption:
      "The items of TRIPOD-LLM and CLAIM (2024), paraphrased and grouped by topic, with what this run can answer. " +
      "Submit the guidelines' own forms, and check each answer against their wording.",
    head: ["Topic", "TRIPOD-LLM", "CLAIM", "Answer"],
    rows: listItems(input).map(([topic, tripodItems, claimItems, answer]) => [
      topic,
      tripodItems,
      claimItems,
      answer || FOR_THE_AUTHOR,
    ]),
  };
}
