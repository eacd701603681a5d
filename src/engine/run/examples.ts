// Few-shot examples: which labelled cases an arm shows before the one that it reads.

import type { Case } from "../../core/case";
import { UserError } from "../../core/errors";
import { formatCount } from "../../core/format";
import { EXAMPLE_STAGE } from "../../core/pipeline";
import { includesVote, type Vote } from "../../core/read";
import type { Task } from "../../core/task";
import { draw } from "../datasets/select";
import type { Library } from "../prompts/library";
import type { Prompt } from "../prompts/prompt";
import type { Study } from "./study";

export const EXAMPLE_PROMPT = "example";

export interface ArmExamples {
  prompt: Prompt;
  perClass: number;
  /** For each class, `perClass` cases of different patients and one spare. */
  candidates: Case[][];
}

/** A stage that sees the image and depends on no earlier one. */
export const takesExamples = ({ stage, hasImage }: Prompt) => hasImage && Object.keys(stage.inputs).length === 0;

const getPatientKey = ({ groupId, id }: Case) => (groupId === null ? `case ${id}` : `patient ${groupId}`);

/** For each class, up to `count` of `cases` in the order of their draws, no two of one patient. */
export function drawExamples(cases: readonly Case[], { classes }: Task, count: number, seed: number): Case[][] {
  const drawn = cases.map((item) => ({ item, lot: draw("example", seed, item.id) })).sort((a, b) => a.lot - b.lot);
  return classes.map((_, classIndex) => {
    const byPatient = new Map<string, Case>();
    for (const { item } of drawn) {
      if (byPatient.size === count) break;
      if (item.target !== null && includesVote(item.target as Vote, classIndex) && !byPatient.has(getPatientKey(item)))
        byPatient.set(getPatientKey(item), item);
    }
    return [...byPatient.values()];
  });
}

export function planExamples(
  library: Library,
  { task, examples }: Study,
  armName: string,
  perClass: number,
): ArmExamples {
  if (!examples)
    throw new UserError(
      "badOption",
      `The arm "${armName}" draws its examples from a study's labelled cases.`,
      "Run it in a study, or remove it.",
    );
  const candidates = examples.map((cases) => cases.slice(0, perClass + 1));
  const shortIndex = task.kind === "multilabel" ? -1 : candidates.findIndex(({ length }) => length < perClass);
  if (shortIndex >= 0)
    throw new UserError(
      "badData",
      `The arm "${armName}" needs ${perClass} examples of "${task.classes[shortIndex]}", and ${formatCount(candidates[shortIndex]!.length, "patient")} can supply one.`,
      "Lower perClass, or add cases that are not held out.",
    );
  return { prompt: library.loadPrompt(EXAMPLE_PROMPT, EXAMPLE_STAGE, task), perClass, candidates };
}

/** The examples for one case, class after class in turns. One of the case's own patient gives way to the spare. */
export function selectExamples({ examples }: { examples?: ArmExamples }, item: Case): Case[] {
  if (!examples) return [];
  const byClass = examples.candidates.map((cases) =>
    cases.filter((each) => getPatientKey(each) !== getPatientKey(item)),
  );
  return [
    ...new Set(
      Array.from({ length: examples.perClass }, (_, rank) => byClass.flatMap((cases) => cases[rank] ?? [])).flat(),
    ),
  ];
}
