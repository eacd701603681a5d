import { isCorrectAnswer, normalizeAnswer } from "../../../core/answers";
import { compareText, countEach, groupBy, memoize } from "../text";
import type { Question } from "./entry";
import { type Neighbour, createNeighbourFinder } from "./neighbours";
import { createSeenTest } from "./seen";
import { selectQuestionSubset } from "./select";

export interface TestQuestion extends Question {
  /** The baselines' answers; null without labels. */
  guesses: { majority: string; questionOnly: string } | null;
  /** Whether its image also occurs in the training questions. */
  seen: boolean;
}

/** The numbers of neighbours that are tried. The first wins a tie, and is the default without tuning data. */
const NEIGHBOURS = [10, 20, 40, 5, 3, 1];
const TUNING_QUESTIONS = 2000;

const filterLabelled = (questions: readonly Question[]) => questions.filter(({ answers }) => answers.length > 0);

/** Both baselines, fitted on `pool`. If that is the test set, `questionOnly` ignores the image's own questions. */
function fitBaselines(pool: readonly Question[], poolIsTest: boolean): (question: Question) => TestQuestion["guesses"] {
  const answers = pool.map((question) => normalizeAnswer(question.answers[0]!));
  const ranking = [...countEach(answers)].sort((a, b) => b[1] - a[1] || compareText(a[0], b[0]));
  const byImage = groupBy(pool.keys(), (index) => pool[index]!.image);
  const find = createNeighbourFinder(pool.map(({ question }) => question));

  function findMajority(excludedImage: string | null): string | undefined {
    const imageAnswerCounts = countEach(
      excludedImage === null ? [] : (byImage.get(excludedImage) ?? []).map((index) => answers[index]!),
    );
    const left = ranking
      .slice(0, imageAnswerCounts.size + 1)
      .map(([answer, n]) => ({ answer, n: n - (imageAnswerCounts.get(answer) ?? 0) }));
    return left.filter(({ n }) => n > 0).sort((a, b) => b.n - a.n)[0]?.answer;
  }
  function findNeighbours(question: Question, excludedImage: string | null): Neighbour[] {
    const options = question.options.map(normalizeAnswer);
    const isCandidate = (index: number) =>
      pool[index]!.image !== excludedImage && (options.length === 0 || options.includes(answers[index]!));
    return find(question.question, Math.max(...NEIGHBOURS), isCandidate);
  }
  function aggregateVotes(nearest: Neighbour[], count: number): string | undefined {
    const votes = new Map<string, number>();
    for (const { index, similarity } of nearest.slice(0, count))
      votes.set(answers[index]!, (votes.get(answers[index]!) ?? 0) + similarity ** 2);
    return [...votes].sort((a, b) => b[1] - a[1])[0]?.[0];
  }

  const trials = selectQuestionSubset(poolIsTest ? [] : pool, TUNING_QUESTIONS, 0).map((question) => ({
    question,
    near: findNeighbours(question, question.image),
  }));
  const scores = NEIGHBOURS.map(
    (count) =>
      trials.filter(({ question, near: nearest }) => isCorrectAnswer(aggregateVotes(nearest, count) ?? null, question))
        .length,
  );
  const count = NEIGHBOURS[scores.indexOf(Math.max(...scores))]!;
  return (question) => {
    const excludedImage = poolIsTest ? question.image : null;
    const majorityAnswer = findMajority(excludedImage);
    if (majorityAnswer === undefined) return null;
    // The majority answer is constant. Leaving each image out would score below chance on a balanced test set.
    return {
      majority: ranking[0]![0],
      questionOnly: aggregateVotes(findNeighbours(question, excludedImage), count) ?? majorityAnswer,
    };
  };
}

/**
 * Adds the baseline answers, which use no image, to each test question. The baselines are fitted on the training questions of its
 * type, or, without any training questions, on the test questions.
 */
export function addBaselines(test: readonly Question[], training: readonly Question[]): TestQuestion[] {
  const pool = filterLabelled(training.length > 0 ? training : test);
  const getBaseline = memoize((type: boolean | "any") => {
    const sameType = pool.filter(({ closed }) => type === "any" || closed === type);
    return fitBaselines(sameType, training.length === 0);
  });
  const seen = createSeenTest(training);
  return test.map((question) => ({
    ...question,
    guesses:
      question.answers.length === 0 ? null : (getBaseline(question.closed)(question) ?? getBaseline("any")(question)),
    seen: seen(question),
  }));
}
