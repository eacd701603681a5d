import type { Question } from "./entry";
import { draw } from "../select";
import { groupBy } from "../text";

/**
 * Returns a prefix of a seeded order in which an image's questions are adjacent, since encoding the image is the
 * main cost. Only the last image may lose some of its questions.
 */
export function selectQuestionSubset<Q extends Question>(
  questions: readonly Q[],
  size: number | undefined,
  seed: number,
): Q[] {
  return [...groupBy(questions, ({ image }) => image)]
    .map(([image, members]) => ({ members, lot: draw("subset", seed, image) }))
    .sort((a, b) => a.lot - b.lot)
    .flatMap(({ members }) => members)
    .slice(0, size);
}
