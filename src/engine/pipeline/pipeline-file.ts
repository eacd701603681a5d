import * as z from "zod";
import { getErrorMessage } from "../../core/errors";
import { isSameName } from "../../core/files";
import {
  findGatherIndex,
  getArmKey,
  getChoices,
  getSchema,
  isGathered,
  listReferences,
  type Pipeline,
  PipelineFile,
  type Stage,
} from "../../core/pipeline";
import { ArmSpec } from "../../core/study";
import { suggestName } from "../files/suggest";
import { type Checked, normalize } from "../files/text";
import { checkYaml } from "../files/yaml";
import { RESERVED_VARIABLES } from "../prompts/template";
import { UNREADABLE } from "./interpreter";

type Report = (message: string, ...path: string[]) => void;

function checkReferences(stage: Stage, earlier: Stage[], gatherIndex: number, report: Report): void {
  const check = (reference: string, isAll: boolean, ...path: string[]) => {
    const [id = "", field] = reference.split(".");
    const sourceIndex = earlier.findIndex((each) => each.id === id);
    const source = earlier[sourceIndex];
    if (!source)
      return report(
        `No earlier stage has the id "${id}". ${suggestName(
          id,
          earlier.map((each) => each.id),
        )}`,
        ...path,
      );
    const fields = Object.keys(getSchema(source)?.properties ?? {});
    if (field !== undefined && !fields.includes(field))
      report(`The output of "${id}" has no field "${field}". ${suggestName(field, fields)}`, ...path);
    const isRepeated = sourceIndex < gatherIndex && earlier.length >= gatherIndex;
    if (isRepeated && !isAll)
      report(`"${id}" runs N times and this stage once, so only { all: ${id} } can name it.`, ...path);
    if (isAll && !isRepeated) report(`"${id}" runs once a case. Name it without all.`, ...path);
    return source;
  };
  for (const [name, input] of Object.entries(stage.inputs)) {
    if (RESERVED_VARIABLES.includes(name))
      report(`The name "${name}" is taken. Give this variable another.`, "inputs", name);
    for (const reference of listReferences(input)) check(reference, isGathered(input), "inputs", name);
  }
  const source = stage.when && check(stage.when.stage, false, "when");
  if (!source) return;
  const expected = String(stage.when!.equals);
  const choices = getChoices(source);
  if (source.output === "text")
    report(`"${source.id}" gives free text. Test a stage with choices, a prediction or a schema.`, "when");
  if (getSchema(source) && stage.when!.stage === source.id) report(`Name a field, as in ${source.id}.FIELD.`, "when");
  if (choices && ![...choices, UNREADABLE].some((choice) => isSameName(choice, expected)))
    report(`"${source.id}" has no choice "${expected}". ${suggestName(expected, choices)}`, "when");
}

function checkStage(stage: Stage, earlier: Stage[], gatherIndex: number, report: Report): void {
  if (Boolean(stage.prompt) === Boolean(stage.specialist)) report("Give either prompt or specialist.");
  if (stage.specialist && stage.output !== "prediction") report("A specialist's output is a prediction.", "output");
  const armKey = getArmKey(stage);
  if (armKey in ArmSpec.shape || earlier.some((other) => getArmKey(other) === armKey))
    report(`An arm's key "${armKey}" has another meaning. Give this stage another id.`);
  const predictions = earlier.slice(Math.max(0, gatherIndex)).filter(({ output }) => output === "prediction");
  if (stage.output === "weight" && (predictions.length === 0 || stage.forEach))
    report("A weight is one call that follows the prediction.", "output");
  if (stage.output === "prediction" && predictions.some(({ forEach }) => forEach !== stage.forEach))
    report("All prediction stages need the same forEach.");
  try {
    if (getSchema(stage)) z.fromJSONSchema(getSchema(stage)!);
  } catch (error) {
    report(`This is not a usable JSON Schema: ${getErrorMessage(error)}.`, "output");
  }
  checkReferences(stage, earlier, gatherIndex, report);
}

/** Checks a pipeline file. `checkMore` can add what only the workspace knows, such as a missing prompt. */
export function checkPipeline(
  name: string,
  source: string,
  checkMore?: (stage: Stage, report: Report) => void,
): Checked<Pipeline> {
  const schema = PipelineFile.transform(({ description, stages: stagesById }, context): Pipeline => {
    const stages = Object.entries(stagesById).map(([id, stage]) => ({ id, ...stage }));
    const addIssue: Report = (message, ...path) =>
      context.addIssue({ code: "custom", message: message.trim(), path: ["stages", ...path] });
    const gatherIndex = findGatherIndex(stages);
    stages.forEach((stage, index) => {
      const report: Report = (message, ...path) => addIssue(message, stage.id, ...path);
      checkStage(stage, stages.slice(0, index), gatherIndex, report);
      checkMore?.(stage, report);
    });
    if (!stages.slice(Math.max(0, gatherIndex)).some(({ output, optional }) => output === "prediction" && !optional))
      addIssue("No stage gives the vote. Add output: prediction to the last one.");
    return { name, text: normalize(source), description, stages };
  });
  return checkYaml(source, schema);
}
