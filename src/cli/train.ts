import {
  type ArmSpec,
  describeTraining,
  isStudyFile,
  toAbsolutePath,
  type TrainRequest,
  type TrainSpec,
  UserError,
  type VqaSpec,
} from "../index";
import type { Session } from "./session";
import { printPreview, type StudyFlags } from "./study";
import { print, printJson } from "./terminal";

interface TrainFlags
  extends
    StudyFlags,
    Partial<TrainSpec>,
    Partial<Pick<VqaSpec, "questions" | "images" | "validation">>,
    Pick<ArmSpec, "rationale" | "import"> {
  subset?: number;
}

const omitUndefined = <T extends object>(values: T) =>
  Object.fromEntries(Object.entries(values).filter(([, value]) => value !== undefined)) as Partial<T>;

/** Paths on a command line start at the current directory, and those in a request at the data's. */
const resolveFile = (file: string | undefined) => file && toAbsolutePath(file);
const resolveWeights = (weights: string | undefined) =>
  weights && /^\.|^[^/]*$/.test(weights) ? resolveFile(weights) : weights;

function createTrainRequest(flags: TrainFlags): TrainRequest {
  const { preset, name, fusion, experts, topK, epochs, learningRate, seed, questions, rationale } = flags;
  const weights = { textModel: resolveWeights(flags.textModel), imageModel: resolveWeights(flags.imageModel) };
  const train = omitUndefined({ preset, name, fusion, experts, topK, epochs, learningRate, seed, ...weights });
  return {
    data: omitUndefined({ questions, images: resolveFile(flags.images), validation: resolveFile(flags.validation) }),
    arm: omitUndefined({
      rationale,
      import: resolveFile(flags.import),
      train: Object.keys(train).length > 0 ? train : undefined,
    }),
    trainSubset: flags.subset,
  };
}

export async function runTrain(session: Session, file: string, flags: TrainFlags): Promise<boolean> {
  const { engine } = session;
  const request = createTrainRequest(flags);
  if (
    isStudyFile(file) &&
    Object.keys({ ...request.data, ...request.arm, ...omitUndefined({ subset: flags.subset }) }).length > 0
  )
    throw new UserError("badOption", "A study file states its own data and training.", "Change them there.");
  const plan = await session.planStudy(await engine.loadTrainingStudy(file, request, { model: flags.model }));
  if (!(await printPreview(session, [plan], flags))) return true;
  const hasFinished = await session.runPlan(plan);
  const specialists = plan.arms.map(({ specialistRecord }) => {
    const { id, name, recipe: trainingConfig, rationale, train, validation } = specialistRecord!;
    const { curve = null, finished = false } = engine.specialists.getState(id) ?? {};
    return { id, name, recipe: trainingConfig, rationale, train, validation, finished, curve };
  });
  if (flags.json) printJson({ specialists });
  else for (const { name, curve, finished } of specialists) if (finished) print(`${name}: ${describeTraining(curve!)}`);
  return hasFinished;
}
