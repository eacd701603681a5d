import { listSources } from "../../core/case";
import { formatError, UserError } from "../../core/errors";
import { collectVotes, createReads, hasEnded, type Read } from "../../core/read";
import { getArmView, type RunEvent, type RunStatus } from "../../core/run";
import type { Services } from "../services";
import { recordHeldOut } from "../store/ledger";
import { groupByImage } from "./calls";
import { isCaseError } from "./dispatcher";
import { createRunContext, ImageRun, type RunContext } from "./image-run";
import type { Plan } from "./plan";
import { ProgressTracker } from "./progress";
import { createUntrainedError } from "./study";
import { findRemainingWork, type IndexedCase, listUntrainedArms, type Shard } from "./work";

export interface RunOptions {
  signal?: AbortSignal;
  shard?: Shard;
  /** Evaluate only these of the study's cases. */
  caseIndices?: readonly number[];
}

type Emit = (event: RunEvent) => void;

/** Makes every read of one case, and stores how far they got. `imageRun` is an error if the image could not be read. */
async function runCase(
  context: RunContext,
  { index: caseIndex, item, armIndices }: IndexedCase,
  imageRun: ImageRun | Error,
  emit: Emit,
): Promise<void> {
  const { services, plan, dispatcher, tracker } = context;
  const isInteractive = plan.study.kind === "image";
  const arms = plan.arms.map(({ samples }) => createReads(samples));
  // One image needs its pixel hash to count as a look at a held-out case. Its reads do not wait for that.
  const identity = isInteractive ? services.identities.identify(listSources(item)) : undefined;
  identity?.catch(() => {});
  let error: string | undefined;
  const save = async () => {
    const pixelHash = (await identity)?.[0]?.pixelHash ?? item.pixelHash;
    const votes = arms.map(collectVotes);
    const imageHashes = imageRun instanceof Error ? [] : await imageRun.addImageHashes(item, votes);
    plan.run.append(
      {
        index: caseIndex,
        ...item,
        contentHash: undefined,
        pixelHash,
        imageHashes,
        error,
        arms: votes,
      },
      arms,
    );
  };
  const makeRead = async (read: Read, armIndex: number) => {
    const onStep = () =>
      emit({ type: "stageText", caseIndex, armIndex, read: Object.assign(read, { status: "running" }) });
    let isNew = false;
    try {
      if (imageRun instanceof Error) throw imageRun;
      isNew = await imageRun.makeRead({
        arm: plan.arms[armIndex]!,
        item,
        read,
        onStep: isInteractive ? onStep : undefined,
      });
      if (isInteractive && isNew) await save();
    } catch (cause) {
      if (!isCaseError(cause)) {
        if (read.status === "running")
          emit({ type: "stageText", caseIndex, armIndex, read: Object.assign(read, { status: "pending" }) });
        return dispatcher.fail(cause);
      }
      error = formatError(cause);
      Object.assign(read, { status: "failed", note: error });
    }
    tracker.addRead(isNew);
    emit({ type: "readFinished", caseIndex, armIndex, read });
    context.onProgress();
  };
  await Promise.all(
    (armIndices ?? [...arms.keys()]).flatMap((index) => arms[index]!.map((read) => makeRead(read, index))),
  );
  if (arms.some((reads) => reads.some(hasEnded))) await save();
  if (!dispatcher.signal.aborted) tracker.counts.cases++;
}

function runCases(
  context: RunContext,
  cases: IndexedCase[],
  readsPerCase: number,
  signal: AbortSignal,
  emit: Emit,
): Promise<RunStatus> {
  const groups = groupByImage(cases);
  return context.dispatcher.forEach(
    groups,
    (readsPerCase * cases.length) / groups.length,
    signal,
    async (group, turn) => {
      const runGroup = (imageRun: ImageRun | Error) =>
        Promise.all(group.map((entry) => runCase(context, entry, imageRun, emit)));
      await ImageRun.open(context, group[0]!.item, turn, runGroup).catch((error: Error) => {
        if (!isCaseError(error)) throw error;
        return runGroup(error);
      });
      context.onProgress();
    },
  );
}

/** Trains and makes the calls that the store lacks. It throws only before any work; after that, the status says what happened. */
export async function executePlan(
  services: Services,
  plan: Plan,
  { signal, shard, caseIndices }: RunOptions & { signal: AbortSignal },
  emit: Emit,
) {
  const { run, study, arms } = plan;
  const { store, images } = services;
  if (study.isRace && (shard ?? caseIndices))
    throw new UserError("badOption", "A race cannot be cut into shards.", "Run it in one process.");
  const { remaining, caseCount } = findRemainingWork(plan, shard, caseIndices);
  if (shard && listUntrainedArms(services, plan).length > 0) throw createUntrainedError(study.path);
  const readsPerCase = arms.reduce((sum, { samples }) => sum + samples, 0);
  const tracker = new ProgressTracker(caseCount, caseCount * readsPerCase);
  tracker.counts.cases = caseCount - remaining.length;
  tracker.counts.reads = tracker.counts.cases * readsPerCase;
  const onProgress = () => emit({ type: "progress", progress: tracker.progress });
  const context =
    remaining.length > 0 && arms.length > 0 ? await createRunContext(services, plan, tracker, onProgress) : undefined;
  if (study.kind === "image") await images.keep(await images.get(study.cases[0]!.images, getArmView(study, arms[0]!)));
  if (study.cases.length > 0) run.start(study.skipped);
  if (remaining.length > 0) store.tryWrite(() => recordHeldOut(run, study.heldOut ?? []));
  emit({ type: "started", record: run.record });

  const outcome = await run.track(async () => {
    if (arms.some(({ spec }) => spec.train)) {
      const { trainSpecialists } = await import("./training");
      const trained = await trainSpecialists(services, plan, remaining, signal, (activity) =>
        emit({ type: "activity", activity }),
      );
      if (trained.status !== "completed") return trained;
      tracker.restartClock();
    }
    // A study of comparators alone has no read to make, and needs no image.
    if (arms.length === 0)
      for (const { index, item } of remaining) {
        run.append({ index, ...item, contentHash: undefined, imageHashes: [], arms: [] }, []);
        tracker.counts.cases++;
      }
    if (!context) return { status: "completed" };
    const runSome = (cases: IndexedCase[]) => runCases(context, cases, readsPerCase, signal, emit);
    return study.isRace ? (await import("./race")).runRace(plan, tracker, runSome) : runSome(remaining);
  });
  return { type: "finished" as const, record: run.record, progress: tracker.progress, ...outcome };
}
