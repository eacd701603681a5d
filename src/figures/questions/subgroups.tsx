// The accuracy of a study of questions, by the columns in its `subgroups`.
import { formatInteger } from "../../core/format";
import { MIN_SUBGROUP_CLASS_SIZE } from "../../core/metrics";
import type { QuestionAnalysis } from "../../core/question-analysis";
import type { OnSelectCases } from "../case-selection";
import type { Plot } from "../Figure";
import { describeSubgroupTest, ForestPlot } from "../ForestPlot";
import { formatEstimate, TOO_SMALL } from "../format";
import { createSubgroupRows } from "../subgroup-rows";
import type { TableData } from "../table-data";
import { formatShare } from "./format";

export const SUBGROUP_RULE =
  "Subgroups are compared by a Wald test of equal logit accuracies, clustered by image. " +
  `A group with under ${MIN_SUBGROUP_CLASS_SIZE} images is ${TOO_SMALL}, and is excluded from the test.`;

export function createSubgroupTable({ arms, focus }: QuestionAnalysis): TableData {
  return {
    id: "subgroups",
    title: "Accuracy by subgroup",
    caption: `On ${focus} questions, with 95% intervals. ${SUBGROUP_RULE} Holm's adjustment is over all tests in this table.`,
    head: ["Arm", "Column", "Group", "Questions", "Images", "Accuracy, %", "p", "p (Holm)"],
    rows: createSubgroupRows(arms, (group) => [
      group.value,
      formatInteger(group.cases),
      formatInteger(group.patients),
      group.isTooSmall ? TOO_SMALL : formatEstimate(group.accuracy, group.accuracyInterval, formatShare),
    ]),
  };
}

export function createSubgroupPlots({ arms, focus }: QuestionAnalysis, onSelect?: OnSelectCases): Plot[] {
  return arms.flatMap(({ name, subgroups, [focus]: { scored, accuracy, interval } }, armIndex) => {
    if (subgroups.length === 0 || accuracy === null) return [];
    const overallRow = {
      label: `All ${focus} questions`,
      size: formatInteger(scored),
      estimate: accuracy,
      interval,
      isSummary: true,
    };
    const blocks = subgroups.map(({ column, groups, test }, columnIndex) => ({
      title: column,
      note: describeSubgroupTest(test),
      rows: groups.map(({ value, cases, accuracy, accuracyInterval, isTooSmall }) => ({
        label: value,
        size: formatInteger(cases),
        estimate: accuracy,
        interval: accuracyInterval,
        note: isTooSmall ? TOO_SMALL : undefined,
        onSelect: onSelect && (() => onSelect({ kind: "subgroup", armIndex, columnIndex, value })),
      })),
    }));
    return {
      id: `subgroups-${armIndex + 1}`,
      title: `Accuracy of ${name} by subgroup`,
      caption: `Bars are 95% intervals, and the dashed line is the accuracy on all ${focus} questions. ${SUBGROUP_RULE} p is not adjusted.`,
      element: (
        <ForestPlot
          metric="Accuracy"
          labelHeader="Subgroup"
          sizeHeader="Questions"
          blocks={[{ rows: [overallRow] }, ...blocks]}
          reference={accuracy}
          series={armIndex}
        />
      ),
    };
  });
}
