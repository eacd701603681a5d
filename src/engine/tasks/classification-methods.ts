import type { Analysis } from "../../core/analysis";
import { formatCount } from "../../core/format";
import { MIN_SUBGROUP_CLASS_SIZE } from "../../core/metrics";
import { describeThreshold } from "../../figures/decision-tables";
import { getDiseaseName, getTestName } from "../../figures/format";
import { formatList } from "../datasets/text";

function describeRecalibration({ split, arms }: Analysis): string | false {
  if (arms.some(({ recalibrated }) => recalibrated))
    return "Scores were recalibrated by Platt scaling, fitted on the tuning split.";
  return split === "held-out" && "Scores were not recalibrated, for lack of a complete tuning run with both classes.";
}

/** The methods text's account of a classification's metrics. */
export function describeStatistics(analysis: Analysis): string {
  const { arms, classes, patients, comparisons, decisionComparisons } = analysis;
  const target = classes.length > 2 ? "each class" : getDiseaseName(analysis);
  const subgroupColumns = arms.find(({ subgroups }) => subgroups.length > 0)?.subgroups.map(({ column }) => column);
  const sentences = [
    arms.some(({ source }) => source === "model") &&
      `A case's counted score is the share of its valid votes for ${target}. Unreadable, refused and failed reads were ` +
        "not votes, and a case with no valid vote was left unscored.",
    arms.some(({ soft }) => soft) && "Its soft score is the mean probability of the class at the verdict's token.",
    "AUC counts ties as half, and average precision (AP) is not interpolated.",
    classes.length > 2 && "Both are macro averages of each class against the rest.",
    "Their 95% intervals are t intervals on the logit scale, from DeLong's variance for AUC and the infinitesimal",
    "jackknife's for AP; where the cases gave no variance, or a class had under five independent cases,",
    "Newcombe's and Wilson's score intervals were used.",
    describeThreshold(analysis),
    "Proportions have Wilson's intervals; F1, Cohen's kappa and the Brier score have delta-method intervals.",
    patients === null
      ? "Cases were treated as independent."
      : `Variances were computed over the ${formatCount(patients, "patient")} by Obuchowski's method for clustered data.`,
    comparisons.length > 0 && `AUCs were compared on the cases that both arms scored, by ${getTestName(analysis)}.`,
    decisionComparisons.length > 0 &&
      `Decisions were compared by McNemar's exact test${patients === null ? "" : ", with its counts divided by the design effect"}.`,
    comparisons.length + decisionComparisons.length > 0 &&
      "Tests are two-sided, each difference's interval agrees with its test, and p-values are given with and without Holm's adjustment.",
    subgroupColumns &&
      `AUCs were compared between the groups of ${formatList(subgroupColumns)} by a Wald test on the logit scale, ` +
        `without groups of under ${formatCount(MIN_SUBGROUP_CLASS_SIZE, "patient")} in a class.`,
    ...(arms.some(({ calibration }) => calibration)
      ? [
          "Calibration was measured by the Brier score, and by the expected calibration error in ten bins.",
          describeRecalibration(analysis),
        ]
      : []),
  ];
  return sentences.filter(Boolean).join(" ");
}
