import { formatCount } from "../../core/format";
import type { Accuracy, QuestionAnalysis } from "../../core/question-analysis";
import { formatEstimate, formatNumber } from "../format";
import { describeVoteCounts } from "../vote-counts";

export const BASELINES = { majority: "Majority answer", questionOnly: "Question only" };

/** A share as a number of percent, without the sign. */
export const formatShare = (share: number | null) => formatNumber(share && share * 100, 1);

export const formatAccuracy = ({ accuracy, interval }: Accuracy) => formatEstimate(accuracy, interval, formatShare);

/** Caveats that apply to every accuracy, one paragraph each. */
export function listQuestionNotes({ arms, awaited, images, questions, trainingQuestions }: QuestionAnalysis): string[] {
  const overlap =
    `Test images that also occur in training: ${images.seen} of ${images.total}, ` +
    `with ${questions.seen} of the ${formatCount(questions.total, "test question")}.` +
    (images.seen > 0 ? " On these, a trained arm's accuracy does not show how it does on new images." : "");
  const voteCounts = describeVoteCounts(arms, "question");
  const fitted =
    trainingQuestions > 0
      ? `Both draw on the ${formatCount(trainingQuestions, "training question")}, closed and open ones apart.`
      : "The set has no training questions, so the first gives the test set's commonest answer, and the second draws on the test questions about the other images.";
  return [
    ...(awaited > 0 ? [`${formatCount(awaited, "question")} to go. A count with a + may still grow.`] : []),
    ...(voteCounts ? [voteCounts] : []),
    ...(trainingQuestions > 0 ? [overlap] : []),
    "The baselines see no image. One always gives the commonest answer; the other gives the answer of the most " +
      `similarly worded questions. ${fitted}`,
  ];
}
