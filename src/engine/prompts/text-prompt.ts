// Prompts that belong to no pipeline: they take text variables from their caller, and no image.

import { QUESTION_TASK } from "../../core/task";
import { suggestName } from "../files/suggest";
import { type Checked, createProblem } from "../files/text";
import { checkPrompt, type Prompt, TEXT_CALL_STAGE_ID } from "./prompt";

/** The variables of the optimizer's proposer, with their meanings. */
export const PROPOSER_VARIABLES = {
  task: "What the model must do, in a sentence.",
  prompt: "The text to improve, without its settings and prefill.",
  errors: "Some tuning cases on which that text went wrong.",
  constraint: "A further rule for the new text; empty if there is none.",
};

/** Checks a prompt whose caller supplies `variableNames`. It must show each of `requiredNames`. */
export function checkTextPrompt(
  name: string,
  text: string,
  variableNames: readonly string[],
  requiredNames: readonly string[] = [],
): Checked<Prompt> {
  const inputs = Object.fromEntries(variableNames.map((variable) => [variable, []]));
  const checked = checkPrompt(name, text, { id: TEXT_CALL_STAGE_ID, inputs, output: "text" }, QUESTION_TASK);
  if (!checked.value) return checked;
  const { hasImage, variables, defaults } = checked.value;
  const findLine = (part: string) =>
    1 +
    Math.max(
      0,
      text.split("\n").findIndex((line) => line.includes(part)),
    );
  const errors = [
    ...(hasImage ? [createProblem(findLine("{{media"), "This prompt gets no picture. Remove {{media}}.")] : []),
    ...variables
      .filter((variable) => !variableNames.includes(variable) && !(variable in defaults))
      .map((variable) =>
        createProblem(
          findLine(variable),
          `No variable "${variable}" is given. ${suggestName(variable, [...variableNames])}`,
        ),
      ),
    ...requiredNames
      .filter((variable) => !variables.includes(variable))
      .map((variable) => createProblem(1, `This prompt never shows the ${variable}. Add {{${variable}}}.`)),
  ];
  return errors.length > 0 ? { problems: [...checked.problems, ...errors] } : checked;
}

export const checkProposerPrompt = (name: string, text: string) =>
  checkTextPrompt(name, text, Object.keys(PROPOSER_VARIABLES), ["prompt", "errors"]);
