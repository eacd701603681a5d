import type { Case } from "../../core/case";
import { formatError, UserError } from "../../core/errors";
import { describeRate, formatCount, formatInteger, formatPercent } from "../../core/format";
import { createRead, createReads } from "../../core/read";
import { type Activity, getArmView, type RunStatus } from "../../core/run";
import type { SpecialistRef, TrainingCurve } from "../../core/specialist";
import { awaitAll } from "../pipeline/interpreter";
import type { Services } from "../services";
import { createQuestionCase, toQuestion } from "../tasks/question-case";
import { getSpecialistInput, groupByImage } from "./calls";
import { isCaseError } from "./dispatcher";
import { BLANK_SOURCES, createRunContext, ensureFeatures, ImageRun, type ReadRequest } from "./image-run";
import type { Plan } from "./plan";
import type { PlannedArm } from "./planned-arm";
import { ProgressTracker } from "./progress";
import { hashTrainingQuestions, listTrainingQuestions } from "./training-plan";
import { type IndexedCase, listUntrainedArms } from "./work";

type OnActivity = (activity: Activity) => void;
type SpecialistInput = ReturnType<typeof getSpecialistInput>;

/** A training question in one arm. `input` is set when the pipeline reaches the specialist. */
interface TrainingExample {
  arm: PlannedArm;
  item: Case;
  input?: SpecialistInput;
}

function describeStep({ progress }: ProgressTracker, unit: string): Activity {
  const text = [
    `${formatInteger(progress.reads)} of ${formatInteger(progress.totalReads)} ${unit}`,
    describeRate(progress, ""),
  ]
    .filter(Boolean)
    .join(" · ");
  return { done: progress.reads, total: progress.totalReads, text };
}

function describeCurve(specialist: SpecialistRef, curve: TrainingCurve): Activity {
  const { epochs } = specialist.recipe;
  const loss = curve.losses.at(-1)?.[1];
  const lastEpoch = curve.epochs.at(-1);
  const parts = [
    `Training ${specialist.name}, epoch ${Math.min(epochs, curve.epochs.length + 1)} of ${epochs}`,
    loss !== undefined && `loss ${loss.toFixed(3)}`,
    lastEpoch && `validation ${formatPercent(lastEpoch.validationAccuracy)}`,
  ];
  return {
    done: curve.step,
    total: curve.steps,
    text: parts.filter(Boolean).join(" · "),
    training: { specialist, curve, finished: false },
  };
}

/**
 * Runs each example's pipeline up to its specialist. The reads of `testCases` are made as far too: most test images
 * are training images, and would otherwise be encoded a second time.
 */
async function makeInputs(
  services: Services,
  plan: Plan,
  examples: TrainingExample[],
  testCases: IndexedCase[],
  signal: AbortSignal,
  onActivity: OnActivity,
) {
  const requests: (ReadRequest & { isRequired?: boolean })[] = [
    ...examples.map((example) => ({
      ...example,
      read: createRead(0),
      isRequired: true,
      onSpecialistInput: (input: SpecialistInput) => void (example.input = input),
    })),
    ...testCases.flatMap(({ item }) =>
      plan.arms.flatMap((arm) => createReads(arm.samples).map((read) => ({ arm, item, read, onSpecialistInput() {} }))),
    ),
  ];
  const groups = groupByImage(requests);
  const tracker = new ProgressTracker(groups.length, requests.length);
  const context = await createRunContext(services, plan, tracker, () => {});
  return context.dispatcher.forEach(groups, requests.length / groups.length, signal, async (group, turn) => {
    const handleError = (isRequired: boolean | undefined) => (error: unknown) => {
      if (!isCaseError(error)) throw error;
      if (!isRequired) return false;
      // Training on what is left would give a specialist that its id does not describe.
      const message = `No rationale could be made for a training question on ${group[0]!.item.details!.image}. ${formatError(error)}`;
      throw new UserError("badData", message, "Correct or remove it, and run again. Finished rationales are kept.");
    };
    const makeRead = async (run: ImageRun, request: (typeof requests)[number]) => {
      tracker.addRead(await run.makeRead(request).catch(handleError(request.isRequired)));
      onActivity(describeStep(tracker, "rationales"));
    };
    await ImageRun.open(context, group[0]!.item, turn, (run) =>
      awaitAll(group.map((request) => makeRead(run, request))),
    ).catch(handleError(group.some(({ isRequired }) => isRequired)));
  });
}

async function trainSpecialist(
  services: Services,
  { study }: Plan,
  examples: TrainingExample[],
  signal: AbortSignal,
  onActivity: OnActivity,
): Promise<void> {
  const { arm } = examples[0]!;
  const record = arm.specialistRecord!;
  const groups = groupByImage(examples);
  const tracker = new ProgressTracker(groups.length, groups.length);
  const featureFiles = new Map<TrainingExample, string>();
  const imageHashes = new Set<string>();
  for (const group of groups) {
    signal.throwIfAborted();
    const view = getArmView(study, arm);
    const set = await services.images.get(group[0]!.item.images, view);
    const file = await ensureFeatures(
      services,
      record,
      arm.blank ? await services.images.get(BLANK_SOURCES, view) : set,
    );
    imageHashes.add(set.hashes[0]!);
    for (const example of group) featureFiles.set(example, file);
    tracker.addRead(true);
    onActivity(describeStep(tracker, "pictures' features"));
  }
  const inputs = examples.map((example) => ({
    // A pipeline that stopped early gives the question alone.
    ...(example.input ?? getSpecialistInput(example.item, {})),
    features: featureFiles.get(example)!,
    // Sets write "Yes" and "yes" at random, which is nothing to learn.
    answer: toQuestion(example.item).answers[0]!.toLowerCase(),
  }));
  services.specialists.startTraining(record, {
    pictures: [...imageHashes],
    questions: await hashTrainingQuestions(study),
  });
  const job = {
    directory: services.specialists.getDirectory(record.id),
    recipe: record.recipe,
    train: inputs.slice(0, record.train),
    validation: inputs.slice(record.train),
  };
  await (
    await services.getSpecialistProcess()
  ).train(job, { signal, onCurve: (curve) => onActivity(describeCurve(arm.specialist!, curve)) });
  services.specialists.publish(record);
}

/** Trains the specialists that the study lacks, from where each has got to, and publishes all under their names. */
export async function trainSpecialists(
  services: Services,
  plan: Plan,
  testCases: IndexedCase[],
  signal: AbortSignal,
  onActivity: OnActivity,
): Promise<RunStatus> {
  const questions = listTrainingQuestions(plan.study);
  const examplesByArm = listUntrainedArms(services, plan).map((arm) =>
    questions.map((question): TrainingExample => ({ arm, item: createQuestionCase(question) })),
  );
  try {
    if (examplesByArm.length > 0) {
      const unanswered = questions.filter(({ answers }) => answers.length === 0);
      if (unanswered.length > 0)
        throw new UserError(
          "badData",
          `There is no answer to ${formatCount(unanswered.length, "training question")}, such as ${unanswered[0]!.id}.`,
          "Train on the file that holds the answers.",
        );
      const outcome = await makeInputs(services, plan, examplesByArm.flat(), testCases, signal, onActivity);
      if (outcome.status !== "completed") return outcome;
    }
    for (const examples of examplesByArm) await trainSpecialist(services, plan, examples, signal, onActivity);
    for (const { spec, specialist } of plan.arms) if (spec.train) services.specialists.publish(specialist!);
    // A specialist that is trained by itself becomes the one that answers typed questions.
    if (plan.study.cases.length === 0 && plan.arms.length === 1)
      services.specialists.setDefault(plan.arms[0]!.specialist!.id);
    return { status: "completed" };
  } catch (error) {
    return signal.aborted ? { status: "cancelled" } : { status: "failed", error };
  }
}
