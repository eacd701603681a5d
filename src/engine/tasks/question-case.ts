import type { Case, QuestionDetails } from "../../core/case";
import type { Question } from "../datasets/questions/entry";

/** A question as a case. Questions about one image are split and resampled together. */
export function createQuestionCase(entry: Question & Partial<QuestionDetails>): Case {
  const { id, source, question, answers, image, closed, options, organ, guesses = null, seen = false } = entry;
  return {
    id,
    images: { image: source },
    fields: { question },
    target: answers,
    groupId: image,
    metadata: entry.metadata ?? {},
    details: { image, closed, options, organ, guesses, seen },
  };
}

export function toQuestion({ id, images, fields, target, metadata, details }: Case): Question & QuestionDetails {
  return {
    id,
    source: Object.values(images)[0]!,
    question: fields.question!,
    answers: target as string[],
    metadata,
    ...details!,
  };
}
